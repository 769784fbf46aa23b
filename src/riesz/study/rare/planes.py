"""The greatest of a few planes: a rival to the surface for systems that can fail in several ways.

A smooth surface bends round the few runs at which a steep mode shows, and then is sure that the
mode is far off. A plane through them points to where it is nearest. The fit alternates between
sharing out the runs and least squares (Magnani and Boyd, 2009), and adds one plane at a time.
"""

from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.tolerances import EXACT
from riesz.study.rare.surface import Warp, warps

MOST_PLANES = 6
STARTS, SWEEPS = 4, 12  # tries for each new plane, and steps in each
DAMPING = 0.05  # as a share of one run, it holds a plane that too few runs determine


class Planes(NamedTuple):
    """Rows of slopes with the constant last, and the typical error of their greatest."""

    rows: Array
    error: float

    def __call__(self, T: Array) -> Array:
        return (self.rows[:, :-1] @ T + self.rows[:, -1:]).max(0)


class Rival(NamedTuple):
    """The warped excess of sign · y over a limit, as `shape` times the greatest of planes."""

    planes: Planes
    shape: int
    warp: Warp
    sign: int
    limit: float

    def __call__(self, T: Array) -> Array:
        return self.shape * self.planes(T)

    @property
    def error(self) -> float:
        return self.planes.error

    def excess(self, y: Array) -> Array:
        return self.sign * (self.warp(y) - self.warp(np.array(self.sign * self.limit)))


def rival(T: Array, y: Array, sign: int, limit: float, warp: Warp) -> Rival:
    """The likeliest of a series and a parallel system, in the values or in this warp of them."""
    rivals = []
    for scale in dict.fromkeys([warps(y)[0], warp]):
        excess = sign * (scale(y) - scale(np.array(sign * limit)))
        rivals += [Rival(fitted(T, shape * excess), shape, scale, sign, limit) for shape in (1, -1)]
    return min(rivals, key=lambda it: (len(y) - 1) * np.log(it.error) - it.warp.log_jacobian(y))


def fitted(T: Array, y: Array) -> Planes:
    """The number of planes, and their error, come from generalised cross-validation."""
    A, radii = np.vstack([T, np.ones(len(y))]).T, np.linalg.norm(T, axis=0).clip(1)
    found = [_judged(A, y, np.linalg.lstsq(A, y)[0][None])]
    for _ in range(1, min(MOST_PLANES, 2 * len(y) // (3 * A.shape[1]))):
        tries = []
        for run in np.argsort(found[-1](T) - y, kind="stable")[:STARTS]:
            # The new plane passes through this run, and well below the others.
            rise = 3 / 2 * (y[run] - np.median(y) + y.std())
            plane = np.r_[rise * T[:, run] / radii[run] ** 2, y[run] - rise]
            tries.append(_judged(A, y, _polished(A, y, np.vstack([found[-1].rows, plane]))))
        found.append(min(tries, key=lambda planes: planes.error))
    return min(found, key=lambda planes: planes.error)


def _polished(A: Array, y: Array, rows: Array) -> Array:
    """Planes within the error of the top one share a run, which lets them trade places."""
    for _ in range(SWEEPS):
        values = rows @ A.T
        top = values.max(0)
        softness = np.sqrt(np.mean((y - top) ** 2)) / 2 + EXACT * y.std()
        shares = np.exp((values - top) / softness)
        shares /= shares.sum(0)
        grams = (shares[:, None] * A.T) @ A + DAMPING * np.eye(A.shape[1])
        rows = rows + np.linalg.solve(grams, ((shares * (y - values)) @ A)[..., None])[..., 0]
    return rows


def _judged(A: Array, y: Array, rows: Array) -> Planes:
    error = np.sqrt(np.mean((y - (rows @ A.T).max(0)) ** 2)) + EXACT * y.std()
    return Planes(rows, error / (1 - rows.size / len(y)) if rows.size < len(y) else y.std())
