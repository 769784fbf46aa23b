"""What the checks find in each curve of a fit, and the message that says so."""

from collections.abc import Iterator

import numpy as np

from riesz.checks import Array
from riesz.inversion import diagnostics
from riesz.inversion.data import Data
from riesz.inversion.solution import Solution
from riesz.inversion.thresholds import FALSE_ALARMS, significant
from riesz.runtime.threads import serial_blas

# Curves whose faults are spelled out in the message.
CURVES_NAMED = 3
NARROW = (
    "A peak is narrower than the grid's cells, which the intervals allow for. To sharpen it, "
    "narrow the domain or raise nodes=."
)


def curves(fits: list[Solution]) -> Iterator[tuple[Solution, int]]:
    """Yield each curve as its fit and its column there."""
    return ((fit, column) for fit in fits for column in range(fit.values.shape[1]))


@serial_blas()
def faults(data: Data, fits: list[Solution], fitted: Array, nonnegative: bool) -> list[list[str]]:
    """Return each curve's faults. `fitted` has the model's data, in the problem's units."""
    problem, found = data.problem, []
    for curve, (fit, column) in enumerate(curves(fits)):
        one = data.curve(curve)
        count = one.y.size * one.parts - len(fit.baseline)
        in_residuals = diagnostics.residual_faults(
            one.whiten(one.y - fitted[:, [curve]])[:, 0],
            fitted[:, curve] + problem.free @ data.offset[:, curve] / data.scale[curve],
            problem.x,
            np.concatenate([each.families.rows for each in data.sets]),
            count - fit.effective_dimension[column],
            None if one.sigma is None else one.sigma[0],
            problem.curves,
            fit.misfit_ratio[column],
            fit.proven_ratio[column],
            fit.unresolved[column],
        )
        found.append([*fit.faults, *in_residuals, *_at_edges(fit, column, nonnegative)])
    return found


def message(data: Data, fits: list[Solution], found: list[list[str]]) -> str:
    """Return the faults, followed by what else the user should know."""
    faulty = [(curve, " ".join(texts)) for curve, texts in enumerate(found) if texts]
    lines = [f"Curve {curve}: " * data.many + text for curve, text in faulty]
    if len(lines) > CURVES_NAMED:
        lines[CURVES_NAMED:] = [f"{len(lines) - CURVES_NAMED} more curves have faults."]
    narrow = any(np.any(fit.unresolved > significant() * fit.sigma) for fit in fits)
    lines = lines or ["The fit leaves only noise" + " and the grid's error" * narrow + "."]
    if narrow:
        lines.append(NARROW)
    lines += diagnostics.blind_regions(fits[0].grid, fits[0].blindness.min(axis=1))
    lines += next((fit.remarks for fit in fits if fit.remarks), ())
    if copies := sum(len(each.measured) - len(each.x) for each in data.sets):
        lines.append(f"{copies:,} rows are copies of others, and were not counted again.")
    return " ".join(lines)


def _at_edges(fit: Solution, column: int, nonnegative: bool) -> Iterator[str]:
    """A signed fit rings, so its mass counts only where it surely differs from zero."""
    values = fit.values[:, column] * (fit.blindness[:, column] < 0.5)
    if not nonnegative:
        values *= abs(values) > fit.upper_margin[:, column]

    def strength(part: Array) -> float:
        # No single node of a plane is sure, but the whole of an edge may be.
        if fit.operator.dim == 2 and not nonnegative:
            low, high = fit.uncertainty.interval(
                1.0 * (part.ravel() > 0), None, 1 - 2 * FALSE_ALARMS
            )
            if low[column] <= 0 <= high[column]:
                return 0.0
        return fit.strength(column, part)

    values = values * fit.operator.support(fit.grid.nodes)
    return diagnostics.edge_faults(fit.grid, fit.operator.open_ends, values, strength)
