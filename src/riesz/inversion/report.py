"""What the checks find in each curve of a fit, and the message that says so."""

from collections.abc import Iterable, Iterator

from riesz.checks import Array
from riesz.gaussian.significance import FALSE_ALARMS
from riesz.inversion import diagnostics
from riesz.inversion.data import Data
from riesz.inversion.noise.learned import Solved
from riesz.inversion.solution import Solution
from riesz.inversion.thresholds import significant
from riesz.runtime.threads import serial_blas

# Curves whose faults are spelled out in the message.
CURVES_NAMED = 3
NARROW = (
    "A peak is narrower than the grid's cells, which the intervals allow for. To sharpen it, "
    "narrow the domain or raise nodes=."
)


def curves(fits: list[Solution]) -> list[tuple[Solution, int]]:
    """Return each curve in turn as its fit and its column there."""
    found = {curve: (fit, column) for fit in fits for column, curve in enumerate(fit.curves)}
    return [found[curve] for curve in range(max(found) + 1)]


@serial_blas()
def faults(data: Data, solved: Solved, nonnegative: bool) -> list[list[str]]:
    """Return each curve's faults."""
    problem, found, known = data.problem, [], data.stated.kind not in ("learned", "white")
    for curve, (fit, column) in enumerate(curves(solved.fits)):
        count = len(problem.y) * problem.parts - len(fit.baseline)
        in_residuals = diagnostics.residual_faults(
            solved.whitened[curve],
            problem.x,
            count - fit.effective_dimension[column],
            fit.sigma[column] if known else None,
            problem.curves,
            fit.misfit_ratio[column],
            fit.proven_ratio[column],
            fit.unresolved[column],
        )
        of_noise = _of_sets(own.faults(problem.curves) for own in solved.accounts[curve])
        found.append([*fit.faults, *in_residuals, *of_noise, *_at_edges(fit, column, nonnegative)])
    return found


def message(data: Data, solved: Solved, found: list[list[str]]) -> str:
    """Return the faults, followed by what else the user should know."""
    fits, lines = solved.fits, _of_curves(found, data.many, "have faults")
    narrow = any(fit.unresolved[k] > significant() * fit.sigma[k] for fit, k in curves(fits))
    lines = lines or ["The fit leaves only noise" + " and the grid's error" * narrow + "."]
    learned = [_of_sets(own.remarks() for own in accounts) for accounts in solved.accounts]
    lines += _of_curves(learned, data.many, "have noise that is not white")
    if narrow:
        lines.append(NARROW)
    lines += diagnostics.blind_regions(fits[0].grid, fits[0].blindness.min(axis=1))
    lines += next((fit.remarks for fit in fits if fit.remarks), ())
    if copies := sum(len(each.measured) - len(each.x) for each in data.sets):
        lines.append(f"{copies:,} rows are copies of others, and were not counted again.")
    return " ".join(lines)


def _of_curves(found: list[list[str]], many: bool, rest: str) -> list[str]:
    lines = [f"Curve {k}: " * many + " ".join(texts) for k, texts in enumerate(found) if texts]
    if len(lines) > CURVES_NAMED:
        lines[CURVES_NAMED:] = [f"{len(lines) - CURVES_NAMED} more curves {rest}."]
    return lines


def _of_sets(texts: Iterable[Iterable[str]]) -> list[str]:
    sets = list(texts)
    return [f"Set {k}: " * (len(sets) > 1) + text for k, own in enumerate(sets) for text in own]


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
