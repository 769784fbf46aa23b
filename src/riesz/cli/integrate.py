"""riesz integrate"""

from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Argument, Option

import riesz
from riesz.checks import as_count, as_positive
from riesz.cli.app import say
from riesz.cli.external.layout import Layout
from riesz.cli.formula import formula
from riesz.cli.inputs import parse_inputs
from riesz.cli.integrals import integral_report
from riesz.cli.messages import library_call
from riesz.cli.options import Confidence, Inputs, Output, Plot, command
from riesz.cli.outputs import check_outputs, draw
from riesz.cli.program import Program
from riesz.cli.report import Report
from riesz.cli.runs import drive, keep, write_runs
from riesz.errors import InputError
from riesz.files.atomic import as_path
from riesz.phrases import count
from riesz.study.runs.label import Label

# Each job is a thread and a process, and more than this would strain one machine.
MOST_JOBS = 1024


@command
def integrate(
    expression: Annotated[
        str | None, Argument(metavar="FORMULA", help="Arithmetic in the inputs, in quotes.")
    ] = None,
    inputs: Inputs = None,
    run: Annotated[
        str | None,
        Option(
            metavar="COMMAND",
            help="A program to run for each point, with {name} for each input. The last line "
            "that it prints is its result.",
        ),
    ] = None,
    rtol: Annotated[float, Option(metavar="X", help="The relative error to reach.")] = 1e-3,
    atol: Annotated[float, Option(metavar="X", help="An absolute error that is enough.")] = 0.0,
    min_evals: Annotated[float | None, Option(metavar="N", help="Look at least this hard.")] = None,
    max_evals: Annotated[float, Option(metavar="N", help="Never evaluate more.")] = 2**22,
    confidence: Confidence = 0.95,
    method: Annotated[
        Literal["auto", "net", "lattice", "monte_carlo"],
        Option(metavar="NAME", help="auto, or a plain rule: net, lattice or monte_carlo."),
    ] = "auto",
    log: Annotated[bool, Option("--log", help="The values and the result are logarithms.")] = False,
    jobs: Annotated[
        int, Option("--jobs", "-j", min=1, max=MOST_JOBS, metavar="N", help="Runs at a time.")
    ] = 1,
    timeout: Annotated[
        float | None, Option(metavar="SECONDS", help="The time limit of each run.")
    ] = None,
    share: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="A file or folder that all runs may write to, such as a log."),
    ] = None,
    copy: Annotated[
        list[Path] | None,
        Option(metavar="PATH", help="Give each run its own copy of this, however large it is."),
    ] = None,
    checkpoint: Annotated[
        Path | None, Option(metavar="FILE", help="Record each run here, and resume from here.")
    ] = None,
    trust_checkpoint: Annotated[
        bool,
        Option("--trust-checkpoint", help="Its runs still hold, though the program was edited."),
    ] = False,
    output: Annotated[Path | None, Output(help="Write the runs as a table.")] = None,
    plot: Plot = None,
    seed: Annotated[
        int | None, Option(min=0, metavar="N", help="By default the checkpoint's, or else 0.")
    ] = None,
) -> Report:
    """Find the mean of a formula, or of a program's result, over random inputs.

    \b
    Examples:
      riesz integrate "exp(-x*y^2)" -i "x=uniform(0,1)" -i "y=normal(0,2)" --rtol 1e-6
      riesz integrate --run "./simulate {x}" -i "x=gamma(a=2)" --jobs 8 --checkpoint runs.ckpt
    """
    if (expression is None) == (run is None):
        raise InputError('Give either a formula, such as "x*y", or --run "./simulate {x} {y}".')
    names, measure = parse_inputs(inputs)
    limit = None if timeout is None else as_positive(timeout, "--timeout")
    program = None if run is None else Program(run, names, limit)
    used = tuple(program.named_files.values()) if program else ()
    check_outputs(checkpoint, output, plot=plot, inputs=used)
    checkpoint = checkpoint and as_path(checkpoint)
    resuming = checkpoint is not None and checkpoint.is_file() and checkpoint.stat().st_size > 0
    integral = partial(
        riesz.integrate,
        over=measure,
        rtol=as_positive(rtol, "--rtol", zero_ok=True),
        atol=as_positive(atol, "--atol", zero_ok=True),
        min_evals=as_count(min_evals, "--min-evals") if min_evals else None,
        max_evals=as_count(max_evals, "--max-evals"),
        confidence=confidence,
        method=method,
        log=log,
        rng=seed if resuming else seed or 0,
        checkpoint=checkpoint,
    )
    solve = library_call()(integral)
    label = (
        program.checkpoint_label
        if program
        else Label(f"{expression} with inputs {', '.join(names)}")
    )
    label.trusted, label.on_resume = trust_checkpoint, partial(_tell_of_reuse, checkpoint)
    if program:
        own = [as_path(path) for path in (checkpoint, output, plot) if path]
        layout = Layout(jobs, map(as_path, share or ()), map(as_path, copy or ()), own)
        result = drive(program, solve, jobs, layout, output, checkpoint)
    else:
        result = _integrate_formula(str(expression), names, label, solve)
    report = integral_report(result)
    try:
        if output and result.points is None:
            say(f"warning: There are too many runs to keep, so {output} was not written.")
        elif output:
            write_runs(names, result.points, result.values, output)
            report.add("Runs", str(output))
        draw(result.plot, plot, report)
    except InputError as error:
        if not program or result.points is None or "Runs" in dict(report.lines):
            raise
        kept = keep(names, result.points, result.values, None, checkpoint)
        raise InputError(f"{error}{kept}") from None
    return report


def _tell_of_reuse(checkpoint: Path | None, runs: int, checked: bool) -> None:
    say(f"note: Resuming from {checkpoint}, and reusing its {count(runs, 'finished run')}.")
    if not checked:
        say(
            f"warning: {checkpoint} does not record the program's files, so an edit since those "
            "runs cannot be seen. If there was one, delete the checkpoint."
        )


def _integrate_formula(expression: str, names: list[str], label: Label, solve: Callable) -> Any:
    f = formula(expression, names)
    f.checkpoint_label = label  # type: ignore[attr-defined]
    try:
        return solve(f)
    except riesz.EvaluationError as error:
        if error.point is None:
            raise
        where = ", ".join(f"{name} = {x:.8g}" for name, x in zip(names, error.point, strict=True))
        problem = str(error).partition(" at x = ")[0].replace("f returned", "The formula is")
        raise InputError(f"{problem} at {where}. Check it there, or narrow the inputs.") from None
