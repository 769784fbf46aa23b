"""A proposal for importance sampling of an event: normal laws shifted to where it is likely.

They are fitted by weighted expectation-maximisation, as in the cross-entropy method with a mixture
(Kurtz and Song, 2013). Each has a twin of unit variance, since a narrower law gives a half-space
weights of infinite variance.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.surrogates.blend import LEAST_EXPONENT

COMPONENTS, SWEEPS = 24, 4
CHAINS, STEPS = 96, 16
ACCEPTED = 0.3  # the share of its moves that a chain aims to take, near the best for a random walk
TRIALS = 2**11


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


def fitted(Z: Array, weights: Array, start: Shifts | None = None) -> Shifts:
    """The mixture for these weighted rows, from `start` or else from rows that lie far apart."""
    weights, dim = weights / weights.sum(), Z.shape[1]
    effective = 1 / (weights @ weights)
    mixture = start or _spread(Z[weights > 0])
    for _ in range(SWEEPS):
        terms = mixture.terms(Z)[0]
        members = terms / terms.sum(0) * weights
        # Each old component counts as one more row, which keeps it where no row speaks for it.
        masses = members.sum(1) + 1 / effective
        centres = (members @ Z + mixture.centres / effective) / masses[:, None]
        squares = members @ (Z**2).sum(1) + ((mixture.centres**2).sum(1) + dim) / effective
        variances = (squares / masses - (centres**2).sum(1)) / dim
        mixture = Shifts(masses / masses.sum(), centres, variances)
    return mixture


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
    for _ in range(STEPS):
        moved = stepped(Z, steps, rng)
        new = log_chance(moved)
        taken = new + rng.exponential(size=CHAINS) > logs
        Z, logs = np.where(taken[:, None], moved, Z), np.where(taken, new, logs)
        steps = (steps * np.exp((taken[:, None] - ACCEPTED) / 2)).clip(max=1)
        states.append(Z)
    Z = np.vstack(states[STEPS // 2 :])
    mixture = fitted(Z, np.ones(len(Z)))
    Z, weights = guarded(mixture).draw(TRIALS, rng)
    logs = np.log(weights.clip(np.finfo(float).tiny)) + log_chance(Z)
    return fitted(Z, np.exp(logs - logs.max()), mixture) if logs.max() > -np.inf else mixture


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
