"""The choice of the ground and the noise level that go with some atoms."""

from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.tolerances import JITTER
from riesz.inversion.line.atoms.curve import Curve, Level
from riesz.inversion.line.atoms.dictionary import Ground
from riesz.inversion.line.atoms.fit import Fit, fitted, simplified

# A change is taken up if it gains this cost, which is one standard error.
WORTHWHILE = 1.0
# Atoms and level are fitted in turn, at most this many times.
ROUNDS = 6
# Atoms may not bring the noise level below this share of its first estimate. Enough of them would
# pass through a short curve.
LEAST_NOISE = 0.5


class Scan(NamedTuple):
    """Levels, and two rows of costs: for the atoms as they are, and after a linear step."""

    grounds: list[Ground]
    amplitudes: Array
    sigmas: Array
    costs: Array

    def best(self, stepped: bool) -> tuple[float, Level]:
        row = int(stepped)
        at = int(self.costs[row].argmin())
        level = Level(self.grounds[at], self.amplitudes[row, at], self.sigmas[row, at])
        return self.costs[row, at], level


def scan(curve: Curve, fit: Fit, sigma: float) -> Scan:
    """Return the cost of every level, with the atoms linearised about a fit.

    Where the noise level is not known, it is scaled from `sigma` together with the amplitude.
    """
    atoms, z = fit.atoms, fit.atoms.scores
    columns = np.vstack([atoms.prior.root[:, atoms.free].T @ fit.slopes, -fit.values])
    grounds: list[Ground] = []
    amplitudes, products, costs = [], [], []
    for ground in curve.grounds:
        own = curve.amplitudes(ground) if grounds else np.append(curve.amplitudes(ground), 0)
        rows = columns @ ground.matrix.T
        rows[-1] += ground.rotation @ curve.y
        variances = sigma**2 + np.outer(own, ground.strengths) ** 2
        products.append((rows / variances[:, None]).reshape(-1, rows.shape[1]) @ rows.T)
        costs.append(
            np.log(variances / sigma**2).sum(axis=1) + curve.prior_cost(atoms, ground, own)
        )
        grounds += [ground] * len(own)
        amplitudes.append(own)

    # The last pivot of each Cholesky factor is the residual of a least-squares step.
    size, prior = len(columns), np.c_[np.eye(len(z)), -z]
    matrices = np.vstack(products).reshape(-1, size, size) + prior.T @ prior
    matrices[:, range(size), range(size)] *= 1 + JITTER
    matrices[:, -1, -1] += curve.leftover / sigma**2 + JITTER
    pivots = np.linalg.cholesky(matrices).diagonal(axis1=1, axis2=2) ** 2
    energies = np.maximum(np.stack([matrices[:, -1, -1], pivots[:, -1]]) - z @ z, 0)
    freedom = np.maximum(curve.freedom - (1 - 1 / pivots[:, :-1]).sum(axis=1), 1)
    least = (LEAST_NOISE * curve.sigma / sigma) ** 2
    ratios = np.ones(energies.shape) if curve.known else np.maximum(energies / freedom, least)
    total = np.concatenate(costs) + np.log(pivots[:, :-1]).sum(axis=1) + z @ z
    total = total + energies / ratios + freedom * np.log(ratios) + 2 * curve.freedom * np.log(sigma)
    return Scan(grounds, np.concatenate(amplitudes) * ratios**0.5, sigma * ratios**0.5, total)


def settled(curve: Curve, fit: Fit, bar: float = np.inf) -> Fit:
    """Fit the level and the atoms in turn, while that may bring the cost below the bar."""
    for _ in range(ROUNDS):
        fit = simplified(curve, fit)
        found = scan(curve, fit, fit.level.sigma)
        (safe, cautious), (hoped, bold) = found.best(stepped=False), found.best(stepped=True)
        if hoped > min(fit.cost - WORTHWHILE, bar):
            break
        other = fitted(curve, fit.atoms, bold)
        if safe < min(other.cost, fit.cost - WORTHWHILE):  # The step was too long to be linear.
            other = fitted(curve, fit.atoms, cautious)
        if other.cost > fit.cost:
            break
        fit = other
    return fit
