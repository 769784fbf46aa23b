"""riesz study"""

import os
from contextlib import chdir
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from typer import Argument, Option

import riesz
from riesz import files
from riesz.checks import as_count
from riesz.cli.app import say
from riesz.cli.formula import FILE_NAME
from riesz.cli.inputs import parse_inputs
from riesz.cli.messages import library_call, translate
from riesz.cli.options import Column, Confidence, Correlations, Inputs, Output, Plot, command
from riesz.cli.outputs import draw, unused_name
from riesz.cli.program import Program
from riesz.cli.questions import Questions, as_data
from riesz.cli.reading import Reading
from riesz.cli.report import Report
from riesz.cli.run_tables import (
    SAME_POINT,
    RunsInTable,
    append_points,
    read_runs,
    require_rewritable,
)
from riesz.cli.runs import RESCUE_TABLE, keep, write_runs
from riesz.cli.simulator import ResumedSeed, Simulator
from riesz.errors import InputError
from riesz.files.atomic import as_path
from riesz.phrases import count
from riesz.study.analysis import FEWEST_RUNS

DEFAULT_RUNS = 128


@dataclass(frozen=True)
class Products:
    """The files that a study writes."""

    output: Annotated[Path | None, Output(help="Write the runs as a table.")] = None
    report: Annotated[Path | None, Option(metavar="FILE", help="Write a report as HTML.")] = None
    title: Annotated[str, Option(metavar="TEXT", help="The report's title.")] = "Uncertainty study"
    plot: Plot = None
    save: Annotated[
        Path | None, Option(metavar="FILE", help="Save the study, for riesz.load in Python.")
    ] = None


@command
def study(
    questions: Questions,
    simulator: Simulator,
    products: Products,
    reading: Reading,
    source: Annotated[
        str | None,
        Argument(metavar="SOURCE", help="A formula, a table of runs, or a .toml file of options."),
    ] = None,
    inputs: Inputs = None,
    correlations: Correlations = None,
    target: Annotated[
        list[str] | None,
        Column("--target", "-t", metavar="NAME", help="The name of a result. Repeat for several."),
    ] = None,
    size: Annotated[
        float | None,
        Option("-n", "--size", metavar="N", help="The runs in all: 128, or what --rtol needs."),
    ] = None,
    runs: Annotated[
        Path | None, Option(metavar="TABLE", help="Old runs of the model, to start from.")
    ] = None,
    suggest: Annotated[
        int | None, Option(min=1, metavar="N", help="Add points to the table, for you to run.")
    ] = None,
    retry_failed: Annotated[
        bool, Option("--retry-failed", help="Run the model again where it failed.")
    ] = False,
    folder: Annotated[
        Path | None, Option(metavar="PATH", help="Where the program and its files are.")
    ] = None,
    confidence: Confidence = 0.95,
    seed: ResumedSeed = None,
) -> Report:
    """Find how a model's result varies, how likely it is to pass a limit, and which inputs matter.

    \b
    Examples:
      riesz study "load / width^2" -i "load=normal(10,2)" -i "width=uniform(4,6)" --above 1
      riesz study --run "./solve beam.inp" --template beam.inp.in -i ... -j 8 --report beam.html
      riesz study runs.csv --target stress -i ...
      riesz study beam.toml
    """
    names, measure = parse_inputs(inputs, correlations)
    expression, path = _formula_or_table(source, names, runs)
    old = read_runs(reading, path, names, target, need_results=not suggest) if path else None
    named = [name.strip() for item in target or () for name in item.split(",")]
    # A series has one name, and a column for each of its values.
    targets = old.targets if old and not len(old.targets) > len(named) == 1 else named
    n = None if size is None else as_count(size, "-n", most=int(questions.max_evals or 2**31))
    rescue = RESCUE_TABLE
    if folder and not os.path.samefile(_existing(folder), "."):
        say(f"note: The program runs in {folder}, and the paths of its files start there.")
        rescue = rescue.absolute()
        simulator = _anchored(simulator, "checkpoint")
        products = _anchored(products, "output", "report", "plot", "save")
        path = path and os.path.abspath(path)

    with chdir(as_path(folder or ".")):
        model = simulator.model(expression, names, named)
        _check_purpose(model, old, suggest, products.output, size is not None or retry_failed)
        outputs = products.output, products.report, products.save
        simulator.check_outputs(model, *outputs, plot=products.plot, inputs=(path,))
        if n is None and not (questions.rtol or questions.atol):
            n = DEFAULT_RUNS
        if old and isinstance(model, Program):
            model.earlier = list(zip(old.X[old.done], old.y, strict=True))

        @library_call()
        def solve(model: Any, **options: Any) -> tuple[Any, dict[str, Any]]:
            options |= {"rng": simulator.seed(seed), "checkpoint": simulator.checkpoint}
            found = riesz.Study(model, measure, confidence=confidence, **options)
            if model:  # Each question opens the checkpoint again, which is no news.
                model.checkpoint_label.on_resume = None
            if old and old.done.any():
                found.add(old.X[old.done], old.y)
            if model:
                found.run(n or 0)
            if retry_failed:
                found.retry_failed()
            too_soon = suggest and (~found.failed).sum() < FEWEST_RUNS
            return found, {} if too_soon else questions.answers(found)

        table = products.output or (None if simulator.checkpoint else rescue)
        found, answers = simulator.drive(model, names, solve, table, *outputs[1:], products.plot)
        if len(targets) == found.values[:1].size and (target or len(targets) == 1):
            found.outputs = targets
        if isinstance(model, Program):
            products = _for_program(model, simulator, products, rescue)
        report = _report(found, answers)
        if suggest:
            _suggest(found, suggest, old, products.output or Path(str(path)), targets, report)
            products = replace(products, output=None)
        try:
            _store(found, targets, products, report)
        except (InputError, OSError) as error:
            if not isinstance(model, Program) or "Runs" in dict(report.lines):
                raise
            kept = keep(names, found.points, found.values, None, simulator.checkpoint, (), targets)
            raise InputError(f"{error}{kept}") from None
        if answers:
            _show(found, products, report)
    return report


def _formula_or_table(
    source: str | None, names: list[str], runs: Path | None
) -> tuple[str | None, str | Path | None]:
    if (
        source is None
        or source in names
        or not (FILE_NAME.fullmatch(source) or os.path.exists(source))
    ):
        return source, runs
    if source.lower().endswith(".toml"):
        raise InputError(f"Put {source} first, as in: riesz study {source} --jobs 8.")
    if runs:
        raise InputError(f"Both {source} and --runs {runs} are tables of runs. Join them in one.")
    return None, source


def _existing(folder: Path) -> Path:
    if not as_path(folder).is_dir():
        raise InputError(f"--folder: there is no folder {folder}. Check its name.")
    return as_path(folder)


def _anchored(options: Any, *names: str) -> Any:
    """The options, with these paths still right after a change of folder."""
    paths = {name: getattr(options, name) for name in names}
    return replace(options, **{name: p and as_path(p).absolute() for name, p in paths.items()})


def _check_purpose(
    model: Any, old: RunsInTable | None, suggest: int | None, output: Path | None, runs: bool
) -> None:
    if model and suggest:
        raise InputError("--suggest is for a model that you run yourself. Leave one of them out.")
    if not (model or old or (suggest and output)):
        raise InputError(
            'Give a formula, --run "./simulate {x}", a table of runs, or a .toml file. To start a '
            "table for a model that you run yourself, pass --suggest 64 -o runs.csv."
        )
    if runs and not model:
        raise InputError("-n and --retry-failed need a model to run. For a table, use --suggest.")
    if suggest and output and as_path(output).is_file() and as_path(output).stat().st_size:
        raise InputError(f"{output} exists, and may hold results. Choose another name.")


def _for_program(
    program: Program, simulator: Simulator, products: Products, rescue: Path
) -> Products:
    """Show a failed run in full, and see that runs which took hours are kept somewhere."""
    if program.failures:
        say(f"warning: {program.failures[0][1]}")
    if simulator.checkpoint:
        return products
    if not (products.output or products.save):
        return replace(products, output=unused_name(rescue))
    if not program.failures:
        return products
    # The files of an earlier study may hold the results that these runs failed to give.
    output, save = (path and unused_name(path) for path in (products.output, products.save))
    return replace(products, output=output, save=save)


def _store(found: Any, targets: list[str], products: Products, report: Report) -> None:
    if products.output:
        write_runs(list(found.names), found.points, found.values, products.output, targets)
        report.add("Runs", str(products.output))
    if products.save:
        found.save(products.save)
        report.add("Study", str(products.save))


def _report(found: Any, answers: dict[str, Any]) -> Report:
    data = {"inputs": found.names, "outputs": found.outputs, "n_evals": found.n_evals}
    data |= {"failed": int(found.failed.sum()), "sobol": None}
    report = Report(data | {name: as_data(answer) for name, answer in answers.items()})
    report.converged = all(answer.converged for answer in answers.values())
    return report


def _suggest(
    found: Any, n: int, old: RunsInTable | None, output: Path, targets: list[str], report: Report
) -> None:
    """Write the table with n more points. Its pending rows are not suggested again."""
    if old is None:
        columns = dict(zip(found.names, found.suggest(n).T, strict=True))
        files.write_table(columns | dict.fromkeys(targets or ["result"], np.nan), output)
    else:
        if output.name == "-":
            raise InputError("The table came from standard input. Name the new one with -o.")
        require_rewritable(old.table, output, "Name a new table with -o.")
        pending = old.X[~old.done]
        X = found.suggest(n + len(pending))
        near = np.abs(X[:, None] - pending) <= SAME_POINT * old.X.std(0)
        X = X[~near.all(2).any(1)][:n]
        append_points(old.table, old.columns, X, output)
        n = len(X)
    report.data["suggested"] = n
    report.add("Next", f"run the last {count(n, 'row')} of {output}, and fill in their results")


def _show(found: Any, products: Products, report: Report) -> None:
    report.summary = translate(str(found))
    if products.report:
        found.report(products.report, title=products.title)
        report.add("Report", str(products.report))
    draw(found.plot, products.plot, report)
