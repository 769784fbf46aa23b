"""riesz mean"""

from typing import Annotated

import numpy as np

import riesz
from riesz.cli.app import say
from riesz.cli.inputs import parse_inputs
from riesz.cli.integrals import integral_report
from riesz.cli.messages import library_call, translate
from riesz.cli.options import Column, Confidence, Correlations, Inputs, Plot, Seed, command
from riesz.cli.outputs import check_outputs, draw
from riesz.cli.reading import Reading, TableFile
from riesz.cli.report import Report
from riesz.cli.run_tables import read_runs


@command
def mean(
    path: TableFile,
    reading: Reading,
    inputs: Inputs = None,
    correlations: Correlations = None,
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
    names, measure = parse_inputs(inputs, correlations)
    check_outputs(plot=plot, inputs=(path,))
    table, _, targets, X, done, y = read_runs(reading, path, names, target)
    with library_call(table.lines[done]):
        result = riesz.integrate_samples(X[done], y, measure, confidence=confidence, rng=seed)
    report = integral_report(result, targets if len(targets) > 1 else (), table.lines[done], names)
    if result.converged and np.isnan(y).any():
        say(f"note: {translate(result.message, table.lines[done], names)}")
    draw(result.plot, plot, report)
    return report
