"""Between the inputs, their independent normal scores, and a surface's coordinates."""

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.gaussian.tolerances import EXACT
from riesz.kernels.polynomials import Polynomials
from riesz.measures import Correlated, Measure

# Beyond this score lies a probability of 3e-14, of which float64 still holds two digits near 1.
FARTHEST = 7.5
GRID = np.linspace(-FARTHEST, FARTHEST, 2**11 + 1)


class Axes:
    """For a measure that can map its points back to scores, which are then the coordinates.

    Attributes
    ----------
    continuous : (dim,) bool array
        The axes on which each input has one score, and not a range of them.
    """

    def __init__(self, measure: Measure) -> None:
        self.measure, self.dim = measure, measure.unit_dim
        self.continuous = ~measure.discrete_axes
        self._factor = measure.factor if isinstance(measure, Correlated) else np.eye(self.dim)

    def points(self, Z: Array) -> Array:
        """The inputs that have these rows of scores."""
        return self.measure.from_normal(self.within(Z, GRID[-2]))

    def within(self, Z: Array, bound: float) -> Array:
        """The scores, moved so that no input lies more than this many deviations out."""
        return self._independent((Z @ self._factor.T).clip(-bound, bound))

    def at_scores(self, Z: Array) -> Array:
        """The coordinates of those inputs, with shape (dim, n)."""
        return Z.T

    def at_points(self, X: Array) -> Array:
        """The same for runs. It is NaN for one that has none."""
        return self.scores(X).T

    def scores(self, X: Array) -> Array:
        """Rows of scores that give these inputs."""
        return self.measure.to_normal(X)

    def reach(self, X: Array, directions: Array) -> Array:
        """The greatest u·z, for each direction u and any scores z that give each row of X."""
        return self.scores(X) @ directions.T

    def _independent(self, scores: Array) -> Array:
        return np.linalg.solve(self._factor, scores.T).T


class Columns(Axes):
    """For inputs that each rise with a score of their own, though the scores may be correlated.

    An unbounded input's coordinate is that score. Any other's is itself, standardised, as for the
    other surrogates. The quantiles are tabulated, since SciPy's take longer than a surface does.
    """

    def __init__(self, measure: Measure, inputs: Measure, tables: Array) -> None:
        super().__init__(measure)
        self._tables, ranges = tables, np.ptp(tables, axis=1)
        self.continuous = self.continuous & (ranges > 0)
        self._normal = Polynomials(inputs).normal & self.continuous
        shares = np.exp(-(GRID**2) / 2) / np.exp(-(GRID**2) / 2).sum()
        self._means = tables @ shares
        # By its deviation alone, a rare value would lie hundreds of units from the others.
        deviations = np.hypot.reduce((tables - self._means[:, None]) * np.sqrt(shares), axis=1)
        self._scales = np.where(ranges > 0, np.maximum(deviations, ranges / FARTHEST), 1)

    def at_scores(self, Z: Array) -> Array:
        T = self._factor @ Z.T
        for j in np.flatnonzero(~self._normal):
            if self.continuous[j]:
                x = np.interp(T[j], GRID, self._tables[j])
            else:
                x = self._tables[j, np.searchsorted(GRID[:-1], T[j])]
            T[j] = (x - self._means[j]) / self._scales[j]
        return T

    def at_points(self, X: Array) -> Array:
        T = (X.T - self._means[:, None]) / self._scales[:, None]
        for j in np.flatnonzero(self._normal):
            T[j] = np.interp(X[:, j], self._tables[j], GRID, np.nan, np.nan)
        return T

    def scores(self, X: Array) -> Array:
        """A discrete value gets a score just inside its range, as near to zero as that allows."""
        low, high = self._ranges(X)
        inside = np.minimum((high - low) / 2, 1 / 4)
        return self._independent(np.clip(0, low + inside, high - inside))

    def reach(self, X: Array, directions: Array) -> Array:
        (low, high), slopes = self._ranges(X), np.linalg.solve(self._factor.T, directions.T)
        return high @ slopes.clip(min=0) + low @ slopes.clip(max=0)

    def _ranges(self, X: Array) -> Array:
        """The least and the greatest of its own scores that each input may have had."""
        ends = np.empty((2, *X.shape))
        for j, (x, table) in enumerate(zip(X.T, self._tables, strict=True)):
            ends[..., j] = np.interp(x, table, GRID)
            if not self.continuous[j]:
                ends[0, :, j] = np.minimum(GRID[np.searchsorted(table[:-1], x)], ends[1, :, j])
        return ends


def axes_of(measure: Measure) -> Axes | None:
    """None if the inputs cannot be mapped back to scores, as rows of data cannot."""
    inputs = measure.inputs if isinstance(measure, Correlated) else measure
    if inputs.marginals and measure.unit_dim == measure.dim:
        tables = inputs.from_normal(np.tile(GRID[:, None], measure.dim)).T
        # Rounding may make SciPy's quantiles fall a little where they are level.
        rising = np.maximum.accumulate(tables, axis=1)
        if (rising - tables <= EXACT * np.ptp(tables, axis=1, keepdims=True)).all():
            return Columns(measure, inputs, rising)
    if measure.unit_dim != measure.dim or measure.discrete_axes.any():
        return None
    try:
        measure.to_normal(measure.from_normal(np.zeros((1, measure.dim))))
    except InputError:
        return None
    return Axes(measure)
