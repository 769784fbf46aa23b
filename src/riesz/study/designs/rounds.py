"""One round of importance sampling: a net drawn from one mixture, and the sums over it."""

from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from riesz.checks import Array
from riesz.points.sobol import sobol
from riesz.study.designs.proposal import Mixture
from riesz.study.designs.residual import Residual
from riesz.study.designs.stream import chunk_size
from riesz.study.moments.running import RunningMoments

MOST_LEARNED = 2**16  # points, after which a round is only extended


class Drawn(NamedTuple):
    """Scores, the logarithms of their weights, and those of the weighted sizes of the residual."""

    scores: Array
    log_weights: Array
    log_sizes: Array


def joined(parts: list[Drawn]) -> Drawn:
    """The points of all these parts, in order."""
    return Drawn(*map(np.concatenate, zip(*parts, strict=True)))


class Round:
    """One net, drawn from one mixture.

    Attributes
    ----------
    kept : list of Drawn
        Its first points.
    lost : array
        See `Residual.lost`.
    log_total, log_held_back, log_largest : float
        Of the weighted sizes: their sum, that of the points held back at a limit, and the largest.
    """

    def __init__(
        self, mixture: Mixture, residual: Residual, rng: np.random.Generator, earlier: list[Drawn]
    ) -> None:
        self.mixture, self._residual = mixture, residual
        self._sequence = sobol(residual.integrand.dim + 1, rng)
        self.moments = RunningMoments(log=residual.log, weighted=True)
        self.kept: list[Drawn] = []
        self.log_total = self.log_held_back = self._log_squares = self._log_foreseen = -np.inf
        self.log_largest, self.lost = -np.inf, np.zeros(len(residual.integral))
        self._earlier_count = sum(len(part.scores) for part in earlier)
        if earlier:
            Z, log_weights, log_sizes = joined(earlier)
            self._log_foreseen = logsumexp(2 * log_sizes - log_weights + mixture.log_weights(Z))

    @property
    def doubt(self) -> float:
        """A bar for heavy points that earlier rounds met and this one has not, over the mass.

        All points estimate the mean square under this mixture. What their estimate has beyond its
        own, and beyond chance, adds to the variance as it would for independent points.
        """
        pooled = np.logaddexp(self._log_squares, self._log_foreseen)
        with np.errstate(all="ignore"):
            squares = np.exp(np.r_[pooled, self._log_squares] - 2 * self.log_total)
            excess = squares[0] / (1 + self._earlier_count / self.count) - 2 * squares[1]
        return 2 * float(np.sqrt(np.fmax(excess, 0)))

    def tail_index(self, most: int) -> float:
        """Hill's estimate for the residual under the measure, which the weights would disguise."""
        _, log_weights, log_sizes = joined(self.kept)
        logs = log_sizes - log_weights
        top = np.argsort(-logs)[: min(most, np.isfinite(logs).sum() // 4) + 1]
        if len(top) < 2:
            return np.inf
        return float(softmax(log_weights[top[:-1]]) @ (logs[top[:-1]] - logs[top[-1]]))

    @property
    def count(self) -> int:
        """The number of points so far."""
        return self.moments.count

    def extend(self, count: int) -> None:
        """Evaluate points until there are this many."""
        residual = self._residual
        while self.count < count:
            stop = min(count, self.count + chunk_size(residual.integrand.runs))
            Z = self.mixture.scores(self._sequence.coordinates(self.count, stop).T)
            probes = residual.integrand.following_mass(Z)
            log_weights = self.mixture.log_weights(Z)
            values = residual.values(probes, log_weights)
            sizes = residual.log_sizes(values)
            self.kept += [Drawn(Z, log_weights, sizes)] if self.count < MOST_LEARNED else []
            held = sizes[(probes.scores != Z).any(1)]
            self.log_total = np.logaddexp(self.log_total, logsumexp(sizes))
            self._log_squares = np.logaddexp(self._log_squares, logsumexp(2 * sizes))
            self.log_held_back = np.logaddexp.reduce(np.r_[self.log_held_back, held])
            self.log_largest = max(self.log_largest, sizes.max())
            self.lost = self.lost + residual.lost(probes, log_weights)
            self.moments.add(values)
