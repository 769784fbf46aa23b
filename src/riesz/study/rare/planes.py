"""The greatest of a few planes: a rival to the surface for systems that can fail in several ways.

A smooth surface bends round the few runs at which a steep mode shows, and then is sure that the
mode is far off. A plane through them points to where it is nearest. The fit alternates between
sharing out the runs and least squares (Magnani and Boyd, 2009), and adds one plane at a time.
Where the planes prove exact, they take the surface's place.
"""

from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.tolerances import EXACT
from riesz.study.rare.surface import Warp, warps

MOST_PLANES = 6
STARTS, SWEEPS = 4, 12  # tries for each new plane, and steps in each
CLOSE = 1e-3  # of the values' deviation: the planes fit, as far as those steps can tell
SPARE = 2  # runs on each plane, beyond those that determine it
DAMPING = 0.05  # as a share of one run, it holds a plane that too few runs determine


class Planes(NamedTuple):
    """Rows of slopes with the constant last, and the typical error of their greatest."""

    rows: Array
    error: float

    def __call__(self, T: Array) -> Array:
        return (self.rows[:, :-1] @ T + self.rows[:, -1:]).max(0)


class Facets(NamedTuple):
    """The warped output as `shape` times the greatest of planes, with the methods of `Surface`.

    Its error is taken to be half the same everywhere, and half independent.
    """

    planes: Planes
    shape: int
    warp: Warp
    T: Array
    roughness: float = 0.0

    @property
    def error(self) -> float:
        return self.planes.error

    @property
    def noise(self) -> float:
        return EXACT * self.error

    @property
    def floor(self) -> float:
        return EXACT * self.error**2

    def is_exact(self) -> bool:
        """Whether the runs lie on several planes, and on each more of them than could by chance."""
        rows = self.planes.rows
        tops = (rows[:, :-1] @ self.T + rows[:, -1:]).argmax(0)
        fewest = np.bincount(tops, minlength=len(rows)).min()
        fits = self.error <= CLOSE * self.mean(self.T).std()
        return bool(fits and len(rows) > 1 and fewest >= rows.shape[1] + SPARE)

    def mean(self, T: Array) -> Array:
        return self.shape * self.planes(T)

    def predict(self, T: Array) -> tuple[Array, Array]:
        return self.mean(T), np.full(T.shape[1], self.error)

    def covariance(self, T: Array) -> Array:
        return self.error**2 * (1 + np.eye(T.shape[1])) / 2

    def finest(self, T: Array) -> Array:
        return np.zeros(T.shape[1])


def rival(T: Array, y: Array, warp: Warp) -> Facets:
    """The likeliest of the greatest and the least of planes, in the values or in this warp."""
    rivals = [
        Facets(fitted(T, shape * scale(y)), shape, scale, T)
        for scale in dict.fromkeys([warps(y)[0], warp])
        for shape in (1, -1)
    ]
    return min(rivals, key=lambda it: (len(y) - 1) * np.log(it.error) - it.warp.log_jacobian(y))


def fitted(T: Array, y: Array) -> Planes:
    """The number of planes, and their error, come from generalised cross-validation."""
    A, radii = np.vstack([T, np.ones(len(y))]).T, np.linalg.norm(T, axis=0).clip(1)
    found = [_judged(A, y, np.linalg.lstsq(A, y)[0][None])]
    for _ in range(1, min(MOST_PLANES, 2 * len(y) // (3 * A.shape[1]))):
        if found[-1].error <= CLOSE * y.std():
            break
        tries = []
        for run in np.argsort(found[-1](T) - y, kind="stable")[:STARTS]:
            # The new plane passes through this run, and well below the others.
            rise = 3 / 2 * (y[run] - np.median(y) + y.std())
            plane = np.r_[rise * T[:, run] / radii[run] ** 2, y[run] - rise]
            tries.append(_judged(A, y, _polished(A, y, np.vstack([found[-1].rows, plane]))))
        found.append(min(tries, key=lambda planes: planes.error))
    best = min(found, key=lambda planes: planes.error)
    # An early plane may have served only until a later one took its runs.
    for index in reversed(range(len(best.rows))):
        if len(best.rows) > 1 and best.error <= CLOSE * y.std():
            fewer = _judged(A, y, _polished(A, y, np.delete(best.rows, index, 0)))
            best = fewer if fewer.error <= CLOSE * y.std() else best
    return best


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
