"""How probable a region the runs may have missed, and the runs that would find it.

Near its most likely point, a region beyond a limit is about a half-space u·z > b of the normal
scores, with the probability Φ(−b). It holds a run if b is below the runs' reach, max u·zᵢ. So a low
quantile of the reach over directions u bounds what can be hidden. For n plain draws that is the
rule of three, and a design that goes into the tails does far better.
"""

import numpy as np
from scipy.special import ndtr, ndtri

from riesz.checks import Array
from riesz.study.rare.axes import FARTHEST, Axes

DIRECTIONS, CANDIDATES = 2**11, 2**8  # in which the reach is measured; and points to choose from


class Reach:
    """The reach of the runs X, of which a share `risk` of all directions may fall short.

    Attributes
    ----------
    hidden : float
        The probability of a half-space that the runs miss with that chance.
    """

    def __init__(self, axes: Axes, X: Array, risk: float, rng: np.random.Generator) -> None:
        self._axes, self._risk, self._rng, dim = axes, risk, rng, axes.dim
        directions = rng.standard_normal((DIRECTIONS, dim))
        directions *= axes.continuous if axes.continuous.any() else 1
        # A region often depends on one input, so a quarter of the directions do.
        directions[::4] = np.resize(np.vstack([np.eye(dim), -np.eye(dim)]), (DIRECTIONS // 4, dim))
        self._directions = directions / np.linalg.norm(directions, axis=1, keepdims=True)
        if len(X) > DIRECTIONS:
            X = X[np.argsort((axes.scores(X) ** 2).sum(1), kind="stable")[-DIRECTIONS:]]
        self._reach = axes.reach(X, self._directions).max(0, initial=-FARTHEST)
        self.hidden = float(ndtr(-np.quantile(self._reach, risk, method="higher")))

    def probes(self, hidden: float, most: int) -> Array:
        """The scores of at most so many runs, chosen greedily to bring `hidden` down to this.

        They lie b√((d + 2)/3) from the centre. A run then reaches past b in 4 to 17% of all
        directions, whatever the dimension d, and yet most of its inputs lie well within b.
        """
        axes, depth = self._axes, max(-ndtri(min(hidden, 1)), 1)
        bare = self._directions[self._reach <= depth]
        if not len(bare):
            return bare
        spread = depth * np.sqrt((axes.continuous.sum() + 2) / 3) + 1 / 4
        candidates = spread * bare[:CANDIDATES]
        if axes.continuous.any():
            others = self._rng.standard_normal(candidates.shape) * depth / np.sqrt(3)
            candidates += others * (~axes.continuous & (candidates == 0))
        candidates = axes.within(candidates, depth + 3 / 4)
        covers = axes.reach(axes.points(candidates), bare) > depth
        chosen: list[int] = []
        while len(chosen) < most and covers.shape[1] > self._risk * DIRECTIONS and covers.any():
            chosen.append(covers.sum(1).argmax())
            covers = covers[:, ~covers[chosen[-1]]]
        return candidates[chosen]
