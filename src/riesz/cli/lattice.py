"""riesz lattice"""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from riesz import kernels, rules
from riesz.checks import as_count
from riesz.cli.formula import formula
from riesz.cli.options import Output, Plot, Seed, command
from riesz.cli.outputs import check_outputs, draw
from riesz.cli.report import Report
from riesz.errors import InputError
from riesz.files.names import MOST_LISTED, listing
from riesz.phrases import count
from riesz.points.sobol import MAX_DIM


@command
def lattice(
    size: Annotated[
        int, Option("-n", "--size", metavar="N", help="Points: a prime or a power of two.")
    ],
    dim: Annotated[int, Option("-d", "--dim", metavar="D", help="Dimensions.")],
    smoothness: Annotated[
        float, Option(metavar="ORDER", help="The order of the Korobov space to build it for.")
    ] = 1,
    importance: Annotated[
        str,
        Option(
            metavar="WEIGHTS",
            help="How much each coordinate matters: one number, a list with commas, or a formula "
            "in its number j, such as 1/j^2.",
        ),
    ] = "1",
    extensible: Annotated[
        bool, Option("--extensible", help="Make the first 2^k points a good rule for every k.")
    ] = False,
    shift: Annotated[bool, Option("--shift", help="Add a random shift, from --seed.")] = False,
    output: Annotated[Path | None, Output(help="Write the generating vector.")] = None,
    plot: Plot = None,
    seed: Seed = 0,
) -> Report:
    """Construct a rank-1 lattice rule, component by component.

    \b
    Example:
      riesz lattice -n 65536 -d 100 --importance 0.1 -o lattice.txt
    """
    check_outputs(output, plot=plot)
    numbers = np.arange(1.0, as_count(dim, "-d", most=MAX_DIM) + 1)
    weights = formula(importance, ["j"])(numbers[:, None])
    if weights.ndim > 1 and weights.shape[1] != dim:
        raise InputError(
            f"--importance lists {weights.shape[1]} numbers for {count(dim, 'dimension')}. "
            "Give one for each, with decimal points."
        )
    if weights.ndim > 1:  # A list of formulas: coordinate j takes the j-th.
        weights = weights.diagonal()
    rule = rules.lattice(
        size,
        dim,
        smoothness=smoothness,
        importance=weights,
        extensible=extensible,
        shift=shift,
        rng=seed,
    )
    kernel = kernels.Korobov(smoothness=smoothness, importance=weights)
    vector, error = rule.generator.vector, rule.worst_case_error(kernel)
    report = Report({"size": size, "dim": dim, "vector": vector, "worst_case_error": error})
    report.add("Lattice", f"{count(size, 'point')} in {count(dim, 'dimension')}")
    report.add("Vector", listing(vector, MOST_LISTED if output else dim, " "))
    report.add("Worst-case error", f"{error:.4g}, in the Korobov space of order {smoothness:g}")
    if output:
        rule.write(output)
        report.add("File", str(output))
    draw(rule.plot, plot, report)
    return report
