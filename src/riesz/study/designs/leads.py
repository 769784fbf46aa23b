"""Following a surprise at a corner back towards the centre, to the plane where it begins.

This is one step of the first-order reliability method (Hasofer and Lind, 1974): find the plane's
normal, and then search along it from the origin.
"""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import serial_blas
from riesz.study.designs.corners import REACH, Corners
from riesz.study.designs.integrand import Integrand, Probes

# The distances at which the normal is sampled. The first three lie short of any rare region.
STEP = 0.5
DISTANCES = np.arange(1, 5 + STEP, STEP)
# The edge of a plateau is found on the ray to the corner, by so many batches of so many points.
EDGE_BATCHES, EDGE_POINTS = 3, 3
# Regressing the side on n random steps from the edge gives tan² = (π/2 − 1)d/(n − d) for the angle
# to the normal. With this n/d, the shift's error costs less than a factor e in variance.
STEPS_PER_INPUT = 8
MOST = 7 / 8  # of a surprise: the share that counts as all of it


class Lead(NamedTuple):
    """A unit vector in normal scores, and f at `DISTANCES` along it."""

    normal: Array
    line: Probes


class Pursuit(NamedTuple):
    """A corner, the size of its surprise, and how to measure that elsewhere."""

    corner: Array
    size: float
    miss: Callable[[Probes], Array]
    integrand: Integrand
    rng: np.random.Generator

    def follow(self, suspects: Array, room: int) -> list[Lead]:
        """Its leads, or none if they take more than `room`. These inputs may each cause it."""
        runs = self.integrand.runs
        end = runs.count + room - len(DISTANCES)
        ways = partial(self._single_inputs, suspects), self._by_slope, self._by_edge
        for way in ways if len(self.corner) > 1 else [lambda _: self.corner]:
            if runs.count <= end and (found := way(end - runs.count)) is not None:
                normals = np.atleast_2d(found)[: 1 + (end - runs.count) // len(DISTANCES)]
                normals = normals / np.linalg.norm(normals, axis=1, keepdims=True)
                return [Lead(normal, self._at(np.outer(DISTANCES, normal))) for normal in normals]
        return []

    def _single_inputs(self, suspects: Array, room: int) -> Array | None:
        """The axes of the inputs that have a part in it alone, if those parts make up most."""
        axes = np.diag(self.corner)[suspects[:room]]
        parts = self.miss(self._at(axes)) / self.size if len(axes) else np.zeros(0)
        order = np.argsort(-parts, kind="stable")[: np.count_nonzero(parts > 1 - MOST)]
        return axes[order] if parts[order].sum() > MOST else None

    def _by_slope(self, room: int) -> Array | None:
        """The gradient, from a step of one deviation on each input, unless this is a plateau."""
        if room < len(self.corner):
            return None
        stepped = self._at(self.corner - np.diag(np.sign(self.corner)))
        changes = np.where(np.isnan(stepped.values).any(1), 0, self.miss(stepped) / self.size - 1)
        # A slope that leads down to the origin adds up to the whole height. A cliff is no slope.
        gradual = -REACH * changes[changes > -MOST].sum()
        return _slope(stepped.scores - self.corner, changes) if gradual > 1 / 2 else None

    def _by_edge(self, room: int) -> Array | None:
        """The normal of a plateau's edge, from the sides on which random steps from it land."""
        dim, low, high = len(self.corner), 0.0, 1.0
        count = min(STEPS_PER_INPUT * dim, room - EDGE_BATCHES * EDGE_POINTS)
        if count < 2 * dim:
            return None
        for _ in range(EDGE_BATCHES):
            shares = np.linspace(low, high, EDGE_POINTS + 2)
            inside = self.miss(self._at(np.outer(shares[1:-1], self.corner))) > self.size / 2
            outside = np.flatnonzero(~np.r_[False, inside, True])[-1]
            low, high = shares[outside : outside + 2]
        edge = (low + high) / 2 * self.corner
        around = self._at(edge + self.rng.standard_normal((count, dim)))
        offsets = np.column_stack([around.scores - edge, np.ones(count)])
        normal = _slope(offsets, 1.0 * (self.miss(around) > self.size / 2))[:-1]
        return normal if normal @ self.corner > 0 else self.corner

    def _at(self, Z: Array) -> Probes:
        return self.integrand(Corners(self.integrand.runs.measure).pulled_in(Z))


@serial_blas()
def _slope(steps: Array, changes: Array) -> Array:
    return np.linalg.lstsq(steps, changes)[0]
