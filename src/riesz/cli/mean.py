"""riesz mean"""

from typing import Annotated

import numpy as np

import riesz
from riesz.cli.app import say
from riesz.cli.inputs import parse_inputs
from riesz.cli.integrals import integral_report
from riesz.cli.messages import library_call, translate
from riesz.cli.options import Column, Confidence, Inputs, Plot, Seed, command
from riesz.cli.outputs import check_outputs, draw
from riesz.cli.reading import Reading, TableFile, find_columns, results_of_runs
from riesz.cli.report import Report
from riesz.errors import InputError
from riesz.files.names import listing


@command
def mean(
    path: TableFile,
    reading: Reading,
    inputs: Inputs = None,
    target: Annotated[
        list[str] | None,
        Column(
            "--target",
            "-t",
            help="The results; repeat for several. By default, the one column that is no input.",
        ),
    ] = None,
    confidence: Confidence = 0.95,
    plot: Plot = None,
    seed: Seed = 0,
) -> Report:
    """Find the mean of a model, and its interval, from runs in a table.

    Each input names a column. In a table without a header, the inputs are its columns in order.

    \b
    Example:
      riesz mean runs.csv --target flow -i "radius=normal(0.1,0.016)" -i "head=uniform(990,1110)"
    """
    names, measure = parse_inputs(inputs)
    check_outputs(plot=plot, inputs=(path,))
    table = reading.read(path, *names, *(target or []))
    targets = find_columns(table, target)
    others = [name for name in table.variables if name not in targets]
    if table.has_header or any(map(str.isdecimal, names)) or len(others) < len(names):
        columns = [table.find(name) for name in names]
    else:
        columns = others[: len(names)]
    if len(set(columns)) < len(columns):
        raise InputError(f"Two inputs name one column of {path}. Give each its own.")
    targets = targets or [name for name in others if name not in columns]
    if not targets:
        raise InputError(f"{path} has no results yet. Add them as a column beside the inputs.")
    if not target and len(targets) > 1:
        choices = listing(targets, between=" or ")
        raise InputError(f"Say which column holds the results: --target {choices}.")
    X = np.column_stack([table.numbers(column) for column in columns])
    done, y = results_of_runs(table, targets)
    with library_call(table.lines[done]):
        result = riesz.integrate_samples(X[done], y, measure, confidence=confidence, rng=seed)
    report = integral_report(result, targets if len(targets) > 1 else (), table.lines[done], names)
    if result.converged and np.isnan(y).any():
        say(f"note: {translate(result.message, table.lines[done], names)}")
    draw(result.plot, plot, report)
    return report
