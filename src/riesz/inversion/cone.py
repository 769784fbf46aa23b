"""One Gaussian on a line under f ≥ 0: its best fit, its draws and its extremes."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.nonnegative import project

# A walk to the end of an interval stops within this share of its budget, or after this many steps.
CLOSE_ENOUGH, MOST_STEPS = 0.05, 12
# Only islands with less than this share of the mass may be dropped, in at most this many tries.
MINOR, MOST_TRIES = 0.2, 8
# The move to f ≥ 0 leaves rounding of up to this share of the peak where f is zero.
ZERO = 1e-9


class Cone(NamedTuple):
    """The unknowns are mean + root @ z for standard normal z, and the first `nodes` are f ≥ 0."""

    mean: Array  # (unknowns, 1)
    root: Array
    nodes: int

    def nearest(self, steps: Array) -> tuple[Array, Array]:
        """Return the non-negative points nearest to those at z = steps, and their own z."""
        points, moves = project(self.mean + self.root @ steps, self.root, self.nodes)
        return points, steps + moves

    def fit(self) -> tuple[Array, Array]:
        return self.nearest(np.zeros((self.root.shape[1], 1)))

    def without_islands(self, budget: float) -> Array:
        """Return the best f, less each small separate peak whose loss costs under the budget.

        Noise that can only be fitted upwards leaves such islands. Far from the main peak they
        would dominate a mean.
        """
        best, z = self.fit()
        f, cost = best[: self.nodes, 0], np.sum(z**2)
        zero, needed = np.zeros((2, self.nodes), dtype=bool)
        for _ in range(MOST_TRIES):
            islands = [part for part in _islands(f) if not needed[part][f[part] > 0].all()]
            island = min(islands, key=lambda part: f[part].sum(), default=None)
            if island is None or not 0 < f[island].sum() < MINOR * f.sum():
                break
            trial = zero.copy()
            trial[island] = True
            without, more = self._vanishing(np.flatnonzero(trial))
            if more - cost < budget:
                f, cost, zero = without, more, trial
            else:
                needed[island] = True
        return f

    def _vanishing(self, nodes: Array) -> tuple[Array, float]:
        """Return the best f that is zero at these nodes, and its ‖z‖²."""
        inverse = np.linalg.pinv(self.root[nodes], rcond=1e-9)
        step, moved = -inverse @ self.mean[nodes], self.root @ inverse
        mean, root = self.mean + self.root @ step, self.root - moved @ self.root[nodes]
        mean[nodes] = root[nodes] = 0
        f, z = Cone(mean, root, self.nodes).fit()
        return f[: self.nodes, 0], np.sum(step**2) + np.sum(z**2)

    def extremes(self, read: Callable[[Array], tuple[float, Array]], budget: float) -> list[float]:
        """Return the least and the greatest value over all f within the budget of the best ‖z‖².

        `read(f)` gives a functional and the direction in which it rises. The density is tilted
        along that direction until the budget is spent.
        """
        (best, origin), found = self.fit(), []
        for side in (-1, 1):
            (value, direction), tilt = read(best[: self.nodes, 0]), np.sqrt(budget)
            below, above = (0.0, 0.0), None
            for _ in range(MOST_STEPS):
                pull = self.root[: self.nodes].T @ direction
                if not np.linalg.norm(pull) > 0:
                    break
                f, z = self.nearest(side * tilt * pull[:, None] / np.linalg.norm(pull))
                value, direction = read(f[: self.nodes, 0])
                spent = np.sqrt(max(np.sum((z - origin) * (z + origin)), 0) / budget)
                if abs(spent - 1) < CLOSE_ENOUGH:
                    break
                below, above = ((tilt, spent), above) if spent < 1 else (below, (tilt, spent))
                if above is None:
                    tilt *= np.clip(1.2 / (spent + 1e-9), 2, 10)
                else:
                    share = np.clip((1 - below[1]) / (above[1] - below[1]), 0.15, 0.85)
                    tilt = below[0] + share * (above[0] - below[0])
            found.append(value)
        return found


def _islands(f: Array) -> list[slice]:
    """Cut the nodes into one stretch for each run of f > 0, halfway through the gaps."""
    edges = np.flatnonzero(np.diff(f > ZERO * f.max(), prepend=False, append=False))
    cuts = [0, *((edges[1:-1:2] + edges[2::2]) // 2).tolist(), len(f)]
    return list(map(slice, cuts[:-1], cuts[1:]))
