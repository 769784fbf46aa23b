"""A study's figures: which panels there are, and what each is given."""

from collections.abc import Callable
from functools import partial

import numpy as np
from matplotlib.figure import Figure, FigureBase

from riesz.plots import studies
from riesz.study.effects import main_effects
from riesz.study.report.findings import Findings

PANEL = (5.0, 3.8)  # inches
BANDS = (0.9, 0.5)  # the probabilities within the bands of a series

Panel = Callable[[FigureBase], None]


def of_output(findings: Findings, output: int) -> list[Panel]:
    """The panels of one output that have something to show."""
    drawn = [_distribution]
    if not findings.analysis.flat[output]:
        drawn += [_shares, _effects, *[_check] * findings.analysis.emulator.is_checked]
    return [partial(draw, findings, output) for draw in drawn]


def of_series(findings: Findings) -> list[Panel]:
    """The panels that run along a series, if the outputs are one."""
    is_series = findings.outputs.places is not None
    return [partial(draw, findings) for draw in (_band, _shares_along) if is_series]


def arranged(panels: list[Panel], new: Callable[..., Figure]) -> Figure:
    """A figure from `new`, with these panels in two columns."""
    columns, rows = min(len(panels), 2), -(-len(panels) // 2)
    figure = new(figsize=(PANEL[0] * columns, PANEL[1] * rows), layout="constrained")
    parts = figure.subfigures(rows, columns, squeeze=False).flat
    for panel, part in zip(panels, parts, strict=False):
        panel(part)
    return figure


def _distribution(findings: Findings, output: int, figure: FigureBase) -> None:
    _, rows, weights = findings.outcomes(output)
    mean, _, *asked = findings.statistics
    marks = {
        answer.question: findings.ends(answer)[0, output]
        for answer in (mean, *(answer for answer in asked if answer.question.endswith("quantile")))
    }
    marks |= {f"limit of {limit:.6g}": limit for _, limit in findings.limits(output).values()}
    studies.distribution(figure, rows[output], weights, marks, findings.outputs.names[output])


def _shares(findings: Findings, output: int, figure: FigureBase) -> None:
    kinds = {kind: found[..., output] for kind, found in findings.shares.items()}
    studies.shares(figure, findings.analysis.names, kinds, findings.outputs.names[output])


def _effects(findings: Findings, output: int, figure: FigureBase) -> None:
    analysis, effects = findings.analysis, {}
    failed = analysis.table.points[analysis.table.failed]
    curves = analysis.cached("main effects", partial(main_effects, analysis))
    for column in findings.ranked(output):
        at, means = curves[column]
        effects[analysis.names[column]] = at, means[output], failed[:, column]
    studies.main_effects(figure, effects, findings.outputs.names[output])


def _check(findings: Findings, output: int, figure: FigureBase) -> None:
    values = findings.analysis.sample.rows[output]
    predictions = values - findings.analysis.emulator.left_out[output]
    studies.left_out(figure, values, predictions, findings.outputs.names[output])


def _band(findings: Findings, figure: FigureBase) -> None:
    _, axis, places = findings.outputs
    assert places is not None
    _, rows, weights = findings.outcomes(findings.shown[0])
    levels = 0.5 + np.outer(BANDS, [-0.5, 0.5])
    ends = np.quantile(rows, levels, axis=1, weights=weights, method="inverted_cdf")
    bands = {f"{share:.0%} of outcomes": pair for share, pair in zip(BANDS, ends, strict=True)}
    studies.band(figure, places, findings.ends(findings.statistics[0])[0], bands, axis)


def _shares_along(findings: Findings, figure: FigureBase) -> None:
    _, axis, places = findings.outputs
    assert places is not None
    kind, found = [*findings.shares.items()][-1]
    found = np.where(findings.analysis.flat, np.nan, found)
    studies.shares_along(figure, places, findings.analysis.names, found, kind, axis)
