"""A few points, of which one is likely to lie in any rare region beyond a plane.

At a corner z of the cube [−c, c]^d in normal scores, a·z has the mean square c² for every unit
vector a, however many inputs there are. A region a·z > t with t < c is therefore hit by a fixed
share of the corners, and not by a share as small as its probability.
"""

import math
from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr

from riesz.checks import Array
from riesz.measures import Independent, Measure
from riesz.runtime.threads import serial_blas
from riesz.study.designs.integrand import RARE_SCORE

REACH = 4.0  # c: far enough beyond RARE_SCORE for a loss to show, and as far as models are defined
OVERSIGHT = 1 / 30  # the chance of missing the region, within the 5% that is promised
# The least share of the opposite pairs that hit. The worst a has three equal entries: as
# 1/√3 < RARE_SCORE / c, all three signs must then agree.
LEAST_SHARE = 1 / 4
UNIFORM_REACH = math.sqrt(3)  # the end of a uniform law, in standard deviations


class Corners:
    """The corners of a measure, in opposite pairs."""

    def __init__(self, measure: Measure) -> None:
        self.measure, self._correlated = measure, list(_correlated(measure))

    @serial_blas()
    def scores(self, rng: np.random.Generator) -> Array:
        """As few as will do. The first of them are as good as any others, if fewer must serve."""
        dim, reach = self.measure.unit_dim, self._reach()
        # A plane in the inputs themselves is harder to pass where they are bounded.
        share = min(LEAST_SHARE, 2 * ndtr(-RARE_SCORE / np.sqrt(np.mean(reach**2))))
        pairs = math.ceil(math.log(OVERSIGHT) / math.log1p(-share))
        order = 1 << (dim - 1).bit_length()
        if self._correlated:
            # Pulling a corner in may undo it in a narrow direction, unless sizes vary too.
            signs = rng.choice([-1.0, 1.0], (pairs, dim))
            for axes, _ in self._correlated:
                signs[:, axes] *= np.abs(rng.standard_normal(signs[:, axes].shape))
        elif order <= pairs and reach.min() > RARE_SCORE:
            # The columns of a Hadamard matrix are orthogonal, so some row surely has |a·z| ≥ c.
            signs = _walsh(rng.permutation(order), np.arange(dim)) * rng.choice([-1, 1], dim)
        elif dim <= 2 * pairs.bit_length():
            rows = rng.permutation(2 ** (dim - 1))[:pairs]
            signs = _walsh(rows, 1 << np.arange(dim))
        else:
            signs = rng.choice([-1.0, 1.0], (pairs, dim))
        return self.pulled_in(REACH * np.stack([signs, -signs], axis=1).reshape(-1, dim))

    @serial_blas()
    def pulled_in(self, Z: Array) -> Array:
        """The nearest scores, or nearly, at which each input's own score is within `REACH`."""
        within = np.clip(Z, -REACH, REACH)
        for axes, loadings in self._correlated:
            moved = np.clip(Z[:, axes] @ loadings.T, -REACH, REACH) @ np.linalg.pinv(loadings).T
            excess = np.abs(moved @ loadings.T).max(1, keepdims=True) / REACH
            within[:, axes] = moved / excess.clip(1)
        return within

    def _reach(self) -> Array:
        """Half the distance between each input's corners, in its standard deviations."""
        scores = np.linspace(-REACH, REACH, 65)
        X = self.measure.from_normal(np.outer(scores, np.ones(self.measure.unit_dim)))
        weights = np.exp(-(scores**2) / 2)
        with np.errstate(all="ignore"):
            X = (X - np.average(X, 0, weights)) / np.ptp(X, axis=0)
            reach = 0.5 / np.sqrt(np.average(X**2, 0, weights))
        return np.nan_to_num(reach, nan=REACH).clip(UNIFORM_REACH, REACH)


def are_corners(U: Array) -> Array:
    """Which rows of quantiles are corners, but for rounding. A lone one is an ordinary draw."""
    found = (np.abs(np.minimum(U, 1 - U) / ndtr(-REACH) - 1) < 0.05).all(1)
    return found & (found.sum() > 1)


def _walsh(rows: Array, columns: Array) -> Array:
    return (-1.0) ** np.bitwise_count(rows[:, None] & columns)


def _correlated(measure: Measure, start: int = 0) -> Iterator[tuple[slice, Array]]:
    """The axes of each correlated group, and the matrix from them to its inputs' own scores."""
    if isinstance(measure, Independent):
        for part in measure.parts:
            yield from _correlated(part, start)
            start += part.unit_dim
    elif (factor := getattr(measure, "factor", None)) is not None:
        lengths = np.linalg.norm(factor, axis=1, keepdims=True)
        yield slice(start, start + measure.unit_dim), factor / np.where(lengths > 0, lengths, 1)
