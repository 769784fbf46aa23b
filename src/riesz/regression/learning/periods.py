"""Periods in numeric columns, such as a day in a count of hours.

The highest peak of a column's periodogram is a period if it stands out from the frequencies around
it. With M of those, a ratio g to their mean has the chance (1 + g/M)^−M (Fisher, 1929). A smooth or
wandering function has much power at low frequencies, but no such peak.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import fft, optimize

from riesz.checks import Array
from riesz.gaussian.significance import FALSE_ALARMS
from riesz.regression.polynomials import Polynomials, on_unit_range, some_rows
from riesz.regression.support import EXACT
from riesz.runtime.devices import namespace, to_host
from riesz.runtime.threads import serial_blas

# A column must span this many periods, and have this many values.
FEWEST_TURNS, FEWEST_VALUES = 2.5, 16
MOST_PERIODS, HARMONICS = 3, 3
# The periodogram has this many frequencies in the width of a peak, and as many bins in a wave.
OVERSAMPLING = 4


@dataclass(frozen=True, eq=False)
class Cycles:
    """Appends the cosine and the sine of 2π(x − origin)/period, for each of some columns x."""

    columns: Array
    origins: Array
    periods: Array

    def __call__(self, X: Array) -> Array:
        columns, origins, periods = map(
            namespace(X).asarray, (self.columns, self.origins, self.periods)
        )
        angles = 2 * np.pi * ((X[:, columns] - origins) / periods % 1)
        return np.hstack([X, np.cos(angles), np.sin(angles)])

    @classmethod
    @serial_blas()
    def find(cls, X: Array, y: Array, weights: Array, columns: Array) -> Self | None:
        """The periods that targets (n,) have in these columns of X."""
        some = some_rows(len(y), 2 * X.shape[1])
        X, y = to_host(X[namespace(X).asarray(some)]), y[some]
        lows, highs = X.min(axis=0), X.max(axis=0)
        if len(y) < FEWEST_VALUES or not np.ptp(y) or not (highs > lows)[columns].any():
            return None
        u = on_unit_range(X, lows, highs)
        fit = Polynomials.fit(u, (y - y.min()) / np.ptp(y), weights[some], 2)
        columns, residuals = columns[fit.levels[columns] >= FEWEST_VALUES], fit.residuals
        found: list[tuple[int, float]] = []
        while len(columns) and len(found) < MOST_PERIODS and residuals.std() > EXACT:
            peaks = [_peak(u[:, j], residuals, fit.levels[j]) for j in columns]
            (_, turns), column = max(zip(peaks, columns, strict=True))
            turns, chance, residuals = _tested(u[:, column], residuals, fit.levels[column], turns)
            if chance * fit.levels[columns].sum() / 2 > FALSE_ALARMS:
                break
            found.append((column, (highs - lows)[column] / turns))
        if not found:
            return None
        columns, periods = map(np.array, zip(*found, strict=True))
        return cls(columns, lows[columns], periods)


def _periodogram(u: Array, y: Array, values: int) -> tuple[Array, Array]:
    """Turns over the column's range, up to Nyquist's limit for so many values, and their power."""
    bins = fft.next_fast_len(OVERSAMPLING * values // 2)
    sums = np.bincount(np.rint((u + 1) / 2 * bins).astype(int), y)
    powers = abs(fft.rfft(sums, OVERSAMPLING * bins)[: OVERSAMPLING * (values - 1) // 2]) ** 2
    return np.arange(len(powers)) / OVERSAMPLING, powers


def _peak(u: Array, y: Array, values: int) -> tuple[float, float]:
    turns, powers = _periodogram(u, y, values)
    best = np.argmax(powers * (turns >= FEWEST_TURNS))
    return powers[best], turns[best]


def _tested(u: Array, y: Array, values: int, turns: float) -> tuple[float, float, Array]:
    """The turns of the best wave near these, the chance of such a peak, and what it leaves of y."""

    def left(turns: float, harmonics: int = HARMONICS) -> Array:
        angles = np.pi * turns * u[:, None] * np.arange(1, harmonics + 1)
        design = np.hstack([np.vander(u, 3), np.cos(angles), np.sin(angles)])
        return y - design @ np.linalg.lstsq(design, y)[0]

    def chance(turns: float) -> float:
        rest = left(turns, 1)
        others, powers = _periodogram(u, rest, values)
        band = (turns / 2 < others) & (others < 2 * turns - 1)
        count = band.sum() / OVERSAMPLING - 1
        ratio = (y @ y - rest @ rest) * len(y) / 2 / (powers[band].sum() / OVERSAMPLING + 1e-290)
        return float((1 + max(ratio, 0)) ** -count)

    def best(harmonics: int, around: float, reach: float) -> float:
        def misfit(offset: float) -> float:
            return float(np.linalg.norm(left(around + offset, harmonics)))

        options = {"xatol": 1e-9}
        return around + optimize.minimize_scalar(misfit, bounds=(-reach, reach), options=options).x

    if (rough := chance(turns)) > 1 / values:
        return turns, rough, y
    turns = best(1, turns, 1 / OVERSAMPLING)
    sharper = best(HARMONICS, turns, 1 / (OVERSAMPLING * HARMONICS))
    return sharper, chance(turns), left(sharper)
