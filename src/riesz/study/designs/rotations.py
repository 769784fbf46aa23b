"""The scheme for a sphere: a product Gauss rule, turned at random.

With m nodes for each polar angle and 2m for the longitude, the rule is exact for the spherical
harmonics of degree below 2m (Stroud, *Approximate Calculation of Multiple Integrals*, 1971). Each
random rotation of it is unbiased, so a few of them give Student's interval.
"""

import numpy as np
from scipy.special import roots_gegenbauer, stdtrit

from riesz.checks import Array
from riesz.measures import Sphere
from riesz.runtime.threads import serial_blas
from riesz.study.designs.sampling import Sampling, extrapolated
from riesz.study.moments.running import ROUNDING
from riesz.study.result import Interim

ROTATIONS = 4  # Student's factor is then 3.2; with three it is 4.3, for a quarter fewer points
FIRST_ORDER = 4  # m; lower degrees are the surrogates' to find
MOST_POINTS = 2**20


def sphere_rule(dim: int, order: int) -> tuple[Array, Array]:
    """Unit vectors, and weights that add up to 1, exact for polynomials of degree 2·order − 1."""
    angles = np.pi * np.arange(2 * order) / order
    points, weights = np.column_stack([np.cos(angles), np.sin(angles)]), np.ones(2 * order)
    for inner in range(2, dim):
        # The height on the sphere of R^(k + 1) has the density (1 − t²)^(k/2 − 1).
        heights, shares = roots_gegenbauer(order, (inner - 1) / 2)
        rings = np.kron(np.sqrt(1 - heights**2)[:, None], points)
        points = np.column_stack([rings, np.repeat(heights, len(weights))])
        weights = np.kron(shares, weights)
    return points, weights / weights.sum()


def _cost(dim: int, order: int) -> int:
    return ROTATIONS * 2 * order ** (dim - 1)


def open_rotations(direct: Sampling) -> "Rotations | None":
    """Open once the first rule costs no more than a few times what has been spent."""
    runs = direct.stream.runs
    if not (direct.settled and isinstance(runs.measure, Sphere)) or direct.stream.goal.log:
        return None
    cheap = _cost(runs.measure.dim, FIRST_ORDER) <= ROTATIONS * runs.count
    return Rotations(direct) if cheap and (direct.excess > 2).any() else None


class Rotations:
    """Takes rules of about twice the size each, for as long as they beat the direct stream."""

    def __init__(self, direct: Sampling) -> None:
        self.direct, self.runs, self.goal = direct, direct.stream.runs, direct.stream.goal
        self.interims: list[Interim] = []
        self._rng, self._order, self._spent = direct.spawn(), FIRST_ORDER, 0

    def outlook(self, room: int) -> Array | float:
        """See `Scheme`."""
        left = min(self.goal.max_evals - self.runs.count, MOST_POINTS)
        if _cost(self.runs.measure.dim, self._order) > left:
            return np.nan
        if not self.interims:
            return 0.0
        error = self.interims[-1].error
        return self.direct.turn(error, self._spent, extrapolated(self.interims, room))

    def step(self, room: int) -> None:
        """See `Scheme`."""
        dim, direct = self.runs.measure.dim, self.direct.interims[-1]
        points, weights = sphere_rule(dim, self._order)
        with serial_blas():
            # The orthogonal factor of a normal matrix, with these signs, has Haar's law.
            Q, R = np.linalg.qr(self._rng.standard_normal((ROTATIONS, dim, dim)))
            X = points @ (Q * np.sign(np.einsum("kii->ki", R))[:, None, :])
        values = self.runs.evaluate(X.reshape(-1, dim)).reshape(ROTATIONS, len(weights), -1)
        level, unit = values[0, 0], np.abs(values).max((0, 1)) + np.finfo(float).tiny
        means = np.einsum("i,kij->kj", weights, (values - level) / unit)
        student = stdtrit(ROTATIONS - 1, (1 + self.goal.confidence) / 2)
        error = unit * (student * means.std(0, ddof=1) / np.sqrt(ROTATIONS) + ROUNDING)
        # Values that repeat, as across a jump, can make all the rotations agree by chance.
        # Twice is no repeat: the rule holds each point's opposite, where an even f is the same.
        ordered = np.sort(values, axis=1)
        repeats = (ordered[:, 2:] == ordered[:, :-2]).any((0, 1))
        estimate, error, rounding = (
            part.reshape(direct.estimate.shape)
            for part in (level + unit * means.mean(0), np.where(repeats, np.inf, error), unit)
        )
        self._spent += X.size // dim
        self._order = int(np.ceil(self._order * 2 ** (1 / (dim - 1))))
        self.interims.append(
            direct._replace(
                n_evals=self._spent,
                estimate=estimate,
                error=error,
                method="rotations",
                rounding=ROUNDING * rounding,
            )
        )
