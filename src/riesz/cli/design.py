"""riesz design"""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

from riesz import files, plots
from riesz.checks import Array, as_count, as_rng
from riesz.cli.inputs import parse_inputs
from riesz.cli.options import Correlations, Inputs, Output, Plot, Seed, command
from riesz.cli.outputs import check_outputs, draw
from riesz.cli.reading import Reading
from riesz.cli.report import Report
from riesz.cli.run_tables import SAME_POINT, append_points, require_rewritable
from riesz.errors import InputError
from riesz.phrases import count
from riesz.points.sobol import sobol
from riesz.runtime import memory

# The cells of a design. As text, this many take about a gigabyte, and writing holds several copies.
MOST_CELLS, BYTES_PER_CELL = 2**26, 80


@command
def design(
    size: Annotated[float, Option("-n", "--size", metavar="N", help="The number of runs in all.")],
    output: Annotated[Path, Output(help="The table to write.")],
    reading: Reading,
    inputs: Inputs = None,
    correlations: Correlations = None,
    extend: Annotated[
        Path | None, Option(metavar="FILE", help="Start from this design, and leave it as it is.")
    ] = None,
    plot: Plot = None,
    seed: Seed = 0,
) -> Report:
    """Choose where to run an expensive model. Add a column of results, then use riesz mean.

    If the output exists, it is extended: its rows and results stay, and new points follow.

    \b
    Example:
      riesz design -i "radius=normal(0.1,0.016)" -i "head=uniform(990,1110)" -n 128 -o runs.csv
    """
    names, measure = parse_inputs(inputs, correlations)
    n = as_count(size, "-n", most=MOST_CELLS // len(names))
    memory.require(BYTES_PER_CELL * n * len(names), f"A design of {n:,} runs", "Lower -n.")
    check_outputs(output, plot=plot)
    source = extend or (output if output.is_file() and output.stat().st_size else None)
    if extend and output.exists() and not (extend.exists() and output.samefile(extend)):
        raise InputError(f"{output} exists, and may hold results. Choose another name.")
    sequence = sobol(measure.unit_dim, as_rng(seed))
    if source is None:
        points = added = measure.from_unit(sequence.points(0, n))
        files.write_table(dict(zip(names, points.T, strict=True)), output)
    else:
        table = reading.read(source)
        require_rewritable(table, output, f"Pass --extend {output} with another output.")
        columns = [table.find(name, by_number=False) for name in names]
        old = np.column_stack([table.numbers(column) for column in columns])
        if n < len(old):
            raise InputError(f"{source} has {len(old):,} runs already. -n is the total: raise it.")
        # Rows may have been sorted or deleted, so look for them well beyond their number.
        candidates = measure.from_unit(sequence.points(0, max(n, 4 * len(old), 64)))
        added = _unused(candidates, old, table)[: n - len(old)]
        points = np.vstack([old, added])
        if len(added) or not output.exists():
            append_points(table, columns, added, output)
    report = Report({"size": n, "added": len(added), "names": names, "output": str(output)})
    news = f", {len(added):,} of them new" if source else ""
    report.add("Design", f"{count(n, 'run')} of {count(len(names), 'input')}{news}, in {output}")
    report.add("Next", f"add a column of results, then: riesz mean {output} -i ...")
    draw(lambda: plots.weighted_points(points, np.full(n, 1 / n), names=names), plot, report)
    return report


def _unused(candidates: Array, old: Array, table: "files.Table") -> Array:
    """The candidates that are not among the old rows. Discrete inputs may repeat a point."""
    from scipy.spatial import KDTree

    distinct, group = np.unique(candidates, axis=0, return_inverse=True)
    spread = np.where(np.ptp(candidates, axis=0) > 0, candidates.std(axis=0), 1)
    distances, nearest = KDTree(distinct / spread).query(
        old / spread, p=np.inf, distance_upper_bound=SAME_POINT
    )
    if np.isinf(distances).any():
        raise InputError(
            f"{table.source}, line {table.lines[np.argmax(distances)]}, is not a point of this "
            "design. To extend it, give the same inputs, order and --seed. To start afresh, "
            "choose another name."
        )
    # The k-th candidate at a point is unused if fewer than k old rows are there.
    order = np.argsort(group, kind="stable")
    repeat = np.empty(len(group), int)
    repeat[order] = np.arange(len(group)) - np.searchsorted(group[order], group[order])
    return candidates[repeat >= np.bincount(nearest, minlength=len(distinct))[group]]
