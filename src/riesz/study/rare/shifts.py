"""A proposal for importance sampling of an event: normal laws shifted to where it is likely.

They are fitted by weighted expectation-maximisation, as in the cross-entropy method with a mixture
(Kurtz and Song, 2013). Each has a twin of unit variance, since a narrower law gives a half-space
weights of infinite variance.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy.spatial.distance import cdist

from riesz.checks import Array
from riesz.surrogates.blend import LEAST_EXPONENT

COMPONENTS, SWEEPS = 16, 4  # before merging; and steps of expectation-maximisation
CHAINS, KEPT_STEPS = 96, 8
ACCEPTED = 0.3  # the share of its moves that a chain aims to take, near the best for a random walk
TRIALS, MOST_ROUNDS = 2**11, 3  # of importance sampling, to weigh the regions


class Shifts(NamedTuple):
    """The mixture Σ aₖ N(cₖ, vₖI) in normal scores."""

    shares: Array
    centres: Array
    variances: Array

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Independent rows of scores, and the standard normal density over the mixture's."""
        picks = rng.choice(len(self.shares), count, p=self.shares)
        Z = rng.standard_normal((count, self.centres.shape[1]))
        Z = self.centres[picks] + Z * np.sqrt(self.variances[picks, None])
        terms, largest = self.terms(Z)
        return Z, np.exp(-(Z**2).sum(1) / 2 - largest) / terms.sum(0)

    def terms(self, Z: Array) -> tuple[Array, Array]:
        """Each component's part of the density over the largest, and the logarithm of that."""
        logs = self.centres @ Z.T - (Z**2).sum(1) / 2 - (self.centres**2).sum(1)[:, None] / 2
        logs /= self.variances[:, None]
        logs += (np.log(self.shares) - Z.shape[1] / 2 * np.log(self.variances))[:, None]
        largest = logs.max(0)
        return np.exp((logs - largest).clip(LEAST_EXPONENT)), largest


def blended(*parts: tuple[float, Shifts]) -> Shifts:
    """The mixture of these mixtures, in proportion to their numbers."""
    shares = np.concatenate([size * part.shares for size, part in parts])
    centres = np.vstack([part.centres for _, part in parts])
    return Shifts(shares / shares.sum(), centres, np.concatenate([p.variances for _, p in parts]))


def wide(dim: int) -> Shifts:
    """The law itself, and the law widened two and three times."""
    return Shifts(np.full(3, 1 / 3), np.zeros((3, dim)), np.array([1.0, 4.0, 9.0]))


def fitted(Z: Array, weights: Array, effective: float, start: Shifts | None = None) -> Shifts:
    """The mixture for weighted rows that are worth so many independent ones.

    It begins from `start`, or else from rows that lie far apart. An error δ in a centre multiplies
    the variance of an estimate by exp|δ|², so components that chance could have parted are merged.
    """
    weights = weights / weights.sum()
    mixture = start or _spread(Z[weights >= weights.mean() / 2])
    for _ in range(SWEEPS):
        mixture = _swept(
            mixture._replace(variances=np.ones(len(mixture.shares))), Z, weights, effective
        )
    mixture = _merged(mixture, effective)
    for _ in range(SWEEPS // 2):
        mixture = _swept(mixture, Z, weights, effective)
    return mixture


def effective_size(weights: Array) -> float:
    """(Σw)²/Σw², the number of equal weights that these are worth."""
    return float(1 / np.sum((weights / weights.sum()) ** 2))


def _swept(mixture: Shifts, Z: Array, weights: Array, effective: float) -> Shifts:
    """Each old component counts as one more row, which keeps it where no row speaks for it."""
    terms, dim = mixture.terms(Z)[0], Z.shape[1]
    members = terms / terms.sum(0) * weights
    masses = members.sum(1) + 1 / effective
    centres = (members @ Z + mixture.centres / effective) / masses[:, None]
    squares = members @ (Z**2).sum(1) + ((mixture.centres**2).sum(1) + dim) / effective
    return Shifts(masses / masses.sum(), centres, (squares / masses - (centres**2).sum(1)) / dim)


def _merged(mixture: Shifts, effective: float) -> Shifts:
    """Ward's method, while Akaike's criterion favours it. A component has d + 2 parameters."""
    counts, centres = mixture.shares * effective, mixture.centres.copy()
    while len(counts) > 1:
        costs = cdist(centres, centres, "sqeuclidean") / np.add.outer(1 / counts, 1 / counts)
        np.fill_diagonal(costs, np.inf)
        if costs.min() > 2 * (centres.shape[1] + 2):
            break
        pair = list(np.unravel_index(costs.argmin(), costs.shape))
        centres[pair[0]] = np.average(centres[pair], 0, counts[pair])
        counts[pair[0]] += counts[pair[1]]
        counts, centres = np.delete(counts, pair[1]), np.delete(centres, pair[1], 0)
    return Shifts(counts / counts.sum(), centres, np.ones(len(counts)))


def guarded(mixture: Shifts) -> Shifts:
    """The mixture with its twins of unit variance, and a wide part."""
    twins = mixture._replace(variances=mixture.variances.clip(1))
    return blended((4, mixture), (3, twins), (1, wide(mixture.centres.shape[1])))


def located(
    log_chance: Callable[[Array], Array], starts: Array, rng: np.random.Generator
) -> Shifts:
    """The mixture for the law in proportion to φ(z) times a chance, given some scores to try.

    Markov chains slide from the best starts to the likely part of their own region. None is
    dropped, so no region is. Importance sampling then gives each region its share.
    """
    Z = np.vstack([starts, wide(starts.shape[1]).draw(TRIALS // 2, rng)[0]])
    logs = log_chance(Z)
    best = np.argsort(-(logs + rng.gumbel(size=len(Z))), kind="stable")[:CHAINS]
    Z, logs, steps, states = Z[best], logs[best], np.full((CHAINS, 1), 1 / 2), []
    for _ in range(2 * max(Z.shape[1], KEPT_STEPS)):
        moved = stepped(Z, steps, rng)
        new = log_chance(moved)
        taken = new + rng.exponential(size=CHAINS) > logs
        Z, logs = np.where(taken[:, None], moved, Z), np.where(taken, new, logs)
        steps = (steps * np.exp((taken[:, None] - ACCEPTED) / 2)).clip(max=1)
        states.append(Z)
    Z = np.vstack(states[-KEPT_STEPS:])
    mixture = first = fitted(Z, np.ones(len(Z)), 2 * CHAINS)
    for _ in range(MOST_ROUNDS):
        Z, weights = guarded(blended((3, mixture), (1, first))).draw(TRIALS, rng)
        logs = np.log(weights.clip(np.finfo(float).tiny)) + log_chance(Z)
        weights = np.exp(logs - logs.max())
        effective = effective_size(weights)
        mixture = fitted(
            Z, weights, effective, blended((1, first), (1, _spread(Z[weights >= weights.mean()])))
        )
        if effective >= CHAINS:
            break
    return mixture


def stepped(Z: Array, step: Array | float, rng: np.random.Generator) -> Array:
    """A move that keeps the normal law in any dimension (Cotter and others, 2013)."""
    return np.sqrt(1 - step**2) * Z + step * rng.standard_normal(Z.shape)


def _spread(Z: Array) -> Shifts:
    """Each centre is the row that is farthest from those before it (Gonzalez, 1985)."""
    chosen, gaps = [0], np.full(len(Z), np.inf)
    for _ in range(COMPONENTS - 1):
        gaps = np.minimum(gaps, ((Z - Z[chosen[-1]]) ** 2).sum(1))
        chosen.append(int(gaps.argmax()))
    return Shifts(np.full(COMPONENTS, 1 / COMPONENTS), Z[chosen], np.ones(COMPONENTS))
