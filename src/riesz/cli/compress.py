"""riesz compress"""

from pathlib import Path
from typing import Annotated

import numpy as np
from typer import Option

import riesz
from riesz import files, plots
from riesz.cli.app import say
from riesz.cli.options import Column, Output, Plot, Seed, command
from riesz.cli.outputs import check_outputs, draw
from riesz.cli.reading import Reading, TableFile, find_columns
from riesz.cli.report import Report
from riesz.errors import InputError
from riesz.files.names import IDENTIFIER_NAME, listing, unused
from riesz.phrases import count


@command
def compress(
    path: TableFile,
    size: Annotated[int, Option("-n", "--size", min=1, metavar="N", help="The rows to keep.")],
    reading: Reading,
    output: Annotated[Path | None, Output(help="Write the rows here, not to the screen.")] = None,
    ignore: Annotated[
        list[str] | None, Column(help="Carry this along, but do not match it.")
    ] = None,
    weights: Annotated[str | None, Column(help="The weights that the rows have already.")] = None,
    plot: Plot = None,
    seed: Seed = 0,
) -> Report:
    """Choose a few rows, with weights, whose weighted means stand for those of the whole table.

    \b
    Example:
      riesz compress chain.csv -n 100 -o few.csv
    """
    check_outputs(output, plot=plot, inputs=(path,))
    table = reading.read(path, weights, *(ignore or []))
    prior = table.numbers(table.find(weights)) if weights else None
    ignored = find_columns(table, [*(ignore or []), *filter(None, [weights])])
    candidates = [name for name in table.variables if name not in ignored]
    names = [name for name in candidates if _is_measured(table, name)]
    if not names:
        raise InputError(f"{path} has no column of numbers to match.")
    if others := [name for name in candidates if name not in names]:
        say(f"note: Carried along but not matched, as labels or identifiers: {listing(others)}.")
    X = np.column_stack([table.numbers(name) for name in names])
    if size > len(X):
        raise InputError(f"-n is {size:,}, but {path} has {count(len(X), 'row')}. Ask for fewer.")
    rule = riesz.compress(X, size, weights=prior, rng=seed)
    indices, shares = rule.indices, rule.weights
    few = table.verbatim().iloc[indices]
    heading = unused("weight", few)
    few = few.assign(**{heading: shares})
    report = Report({"indices": indices, "weights": shares, "columns": names})
    if output:
        files.write_table(few, output, like=table)
        spread = np.where(np.ptp(X, axis=0) > 0, X.std(axis=0), np.inf)
        gap = np.max(np.abs(shares @ X[indices] - np.average(X, 0, prior)) / spread)
        rows = count(len(X), "row")
        report.add("Kept", f"{len(few):,} of {rows}, with a {heading!r}, in {output}")
        report.add("Means", f"of {listing(names)}, within {gap:.2g} standard deviations")
    else:
        report.table = files.format_table(few, like=table)
    draw(lambda: plots.weighted_points(X[indices], shares, background=X, names=names), plot, report)
    return report


def _is_measured(table: "files.Table", name: str) -> bool:
    """Whether a column holds numbers, and not such as only tell the rows apart."""
    if table.kind(name) != "numbers":
        return False
    values = table.numbers(name, blanks_ok=True)
    return not (np.isnan(values).all() or (IDENTIFIER_NAME.fullmatch(name) and not any(values % 1)))
