"""riesz integrate"""

from functools import partial
from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

import riesz
from riesz.checks import as_count, as_positive
from riesz.cli.app import say
from riesz.cli.inputs import parse_inputs
from riesz.cli.integrals import integral_report
from riesz.cli.messages import library_call
from riesz.cli.options import Confidence, Correlations, Inputs, Output, Plot, command
from riesz.cli.outputs import draw
from riesz.cli.report import Report
from riesz.cli.runs import keep, write_runs
from riesz.cli.simulator import EITHER, ResumedSeed, Simulator
from riesz.errors import InputError


@command
def integrate(
    simulator: Simulator,
    expression: Annotated[
        str | None, Argument(metavar="FORMULA", help="Arithmetic in the inputs, in quotes.")
    ] = None,
    inputs: Inputs = None,
    correlations: Correlations = None,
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
    output: Annotated[Path | None, Output(help="Write the runs as a table.")] = None,
    plot: Plot = None,
    seed: ResumedSeed = None,
) -> Report:
    """Find the mean of a formula, or of a program's result, over random inputs.

    \b
    Examples:
      riesz integrate "exp(-x*y^2)" -i "x=uniform(0,1)" -i "y=normal(0,2)" --rtol 1e-6
      riesz integrate --run "./simulate {x}" -i "x=gamma(a=2)" --jobs 8 --checkpoint runs.ckpt
    """
    if expression is None and simulator.run is None:
        raise InputError(EITHER)
    names, measure = parse_inputs(inputs, correlations)
    model = simulator.model(expression, names)
    simulator.check_outputs(model, output, plot=plot)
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
        rng=simulator.seed(seed),
        checkpoint=simulator.checkpoint,
    )
    result = simulator.drive(model, names, library_call()(integral), output, plot)
    report = integral_report(result)
    try:
        if output and result.points is None:
            say(f"warning: There are too many runs to keep, so {output} was not written.")
        elif output:
            write_runs(names, result.points, result.values, output)
            report.add("Runs", str(output))
        draw(result.plot, plot, report)
    except InputError as error:
        if not simulator.run or result.points is None or "Runs" in dict(report.lines):
            raise
        kept = keep(names, result.points, result.values, None, simulator.checkpoint)
        raise InputError(f"{error}{kept}") from None
    return report
