"""How good answers are, on both sides: whether their intervals hold, and what they waste."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy import stats

from calibration.contract import Answer

ROUNDING = 1e-13  # of the scale: smaller errors and widths all count as this


class Score(NamedTuple):
    """One answer, summed up over its entries. Sizes are relative to its scale."""

    error: float  # the root mean square
    width: float  # the median half-width
    waste: float  # that half-width over the median error
    covered: float  # the share of entries whose interval holds, and is finite where it can be
    miss: float  # the largest error, in bars
    infinite: float  # the share of entries with an infinite bar where a finite one exists


# That of a problem on which riesz raised: it has no estimate and no bar.
RAISED = Score(error=np.inf, width=np.inf, waste=np.nan, covered=0.0, miss=0.0, infinite=1.0)


def errors_and_bars(answer: Answer) -> tuple[np.ndarray, np.ndarray]:
    """Each entry's error, and the interval's reach towards the truth, relative to the scale."""
    truth, estimate, low, high = np.broadcast_arrays(*map(np.ravel, answer[:4]))
    with np.errstate(invalid="ignore"):
        sizes = (
            np.abs(truth - estimate),
            np.where(truth > estimate, high - estimate, estimate - low),
        )
    errors, bars = (np.where(np.isnan(s), np.inf, s / answer.scale).clip(ROUNDING) for s in sizes)
    return errors, bars


def score(answer: Answer) -> Score:
    errors, bars = errors_and_bars(answer)
    failed = np.isinf(bars) & answer.boundable
    with np.errstate(invalid="ignore"):
        width = max(np.median(np.subtract(answer.high, answer.low)) / (2 * answer.scale), ROUNDING)
        waste = width / np.median(errors)
    return Score(
        error=float(np.sqrt(np.mean(errors**2))),
        width=float(width),
        waste=float(waste),
        covered=float(np.mean((errors <= bars) & ~failed)),
        miss=float(np.max(errors[np.isfinite(bars)] / bars[np.isfinite(bars)], initial=0)),
        infinite=float(failed.mean()),
    )


def summary(scores: Sequence[Score]) -> Score:
    """Medians of the sizes, means of the shares, and the worst miss."""
    error, width, waste, covered, miss, infinite = np.transpose(scores)
    # An answer that is exact to rounding says nothing about waste.
    telling = waste[np.isfinite(waste) & (error > ROUNDING)]
    return Score(
        np.median(error),
        np.median(width),
        np.median(telling) if len(telling) else np.nan,
        covered.mean(),
        miss.max(),
        infinite.mean(),
    )


def most_misses(runs: int, coverage: float = 0.95, false_alarm: float = 1e-3) -> int:
    """The misses that intervals of this true coverage exceed with at most this probability."""
    return int(stats.binom.isf(false_alarm, runs, 1 - coverage))
