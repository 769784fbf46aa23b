"""A line that takes over far outside the training rows, where the table is linear.

Inside the data a line and a curve that levels off past them can fit equally well, so the evidence
cannot choose, and the kernel may level off.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.gaussian.factorizations import choice
from riesz.gaussian.gram import Features
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Independent
from riesz.gaussian.request import Request
from riesz.runtime.devices import namespace, to_host
from riesz.runtime.threads import serial_blas

# A line is trusted only if it explains this share of the variance of rows that are left out.
LEAST_EXPLAINED = 0.8
# Its leave-one-out error may be at most this many times the kernel's. Where the kernel has found
# more, such as a bend, a line would carry the wrong slope outwards.
AS_GOOD = 1.1
# It makes half the prediction where leaving the data has moved it by this share of their range.
HALFWAY = 0.2
# It is fitted to at most this many rows and entries.
MOST_ROWS, MOST_ENTRIES = 4096, 2**19


@dataclass(frozen=True, eq=False)
class Trend:
    """`level + height · ((X − lows) / spans) @ slopes`, where the targets' range is `height`."""

    lows: Array
    spans: Array
    slopes: Array
    level: float
    height: float

    @classmethod
    @serial_blas()
    def of(
        cls, X: Array, y: Array, weights: Array, rival: float, rng: np.random.Generator
    ) -> Self | None:
        """The ridge fit to targets (n,), unless it is a poor one or the `rival` error is less."""
        lows, highs, height = to_host(X.min(axis=0)), to_host(X.max(axis=0)), float(np.ptp(y))
        spans = np.where(highs > lows, highs - lows, np.inf)
        rows = rng.permutation(len(y))[: min(MOST_ROWS, MOST_ENTRIES // X.shape[1])]
        if len(rows) < 3 or not np.ptp(y[rows]):
            return None
        points = (to_host(X[namespace(X).asarray(rows)]) - lows) / spans
        targets, weights = (y[rows] - y.min()) / height, weights[rows] / weights[rows].mean()
        units = np.where(np.ptp(points, axis=0) > 0, points.std(axis=0), np.inf)
        features, intercept = Features.of(points / units), np.ones((len(rows), 1))
        model = LinearModel(features, targets[:, None], intercept, Independent(weights))
        ridge = choice.fit(model, Request(searching=True))
        residuals = ridge.left_out().residuals
        unexplained = (1 - LEAST_EXPLAINED) * np.cov(targets, aweights=weights, ddof=0)
        most = min(unexplained, (AS_GOOD * rival / height) ** 2)
        if not residuals.size or np.mean(residuals**2) > most:
            return None
        level = float(y.min() + height * ridge.free_coefficients[0, 0])
        return cls(lows, spans, ridge.coefficients[:, 0] / units, level, height)

    def blend(self, X: Array, predictions: Array) -> Array:
        """Move predictions (n, 1) towards the line. Inside the data's box they stay as they are."""
        points = (X - self.lows) / self.spans
        beyond = np.einsum("ij,j->i", points - np.clip(points, 0, 1), self.slopes)
        shares = (beyond / np.hypot(beyond, HALFWAY))[:, None] ** 2
        line = self.level + self.height * np.einsum("ij,j->i", points, self.slopes)
        return predictions + shares * (line[:, None] - predictions)

    def __repr__(self) -> str:
        return f"Trend({len(self.slopes)} columns)"
