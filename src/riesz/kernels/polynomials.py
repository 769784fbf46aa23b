"""Orthonormal polynomials of a measure, one family for each axis of its unit cube."""

import numpy as np

from riesz.checks import Array
from riesz.measures import Correlated, Distribution, Independent, Measure
from riesz.measures.discrete import nearest_index
from riesz.measures.scores import normal_quantile

MOST_DEGREE = 64
# A law's own polynomials come from a quadrature rule, which is refined until they stop changing.
_OWN_DEGREE = 24
_RULE_SIZES = (257, 1025, 4097, 16385, 65537)
_SETTLED = 1e-9


class Polynomials:
    """Functions φ_0 = 1, φ_1, ... on each axis, orthonormal under the measure.

    They are polynomials in a coordinate t of mean 0 and variance 1, which is, by the axis:

    - the normal score, with Hermite's polynomials, for a law with long tails;
    - the input itself, with the law's own polynomials, for a bounded or discrete SciPy law;
    - the quantile, with Legendre's polynomials, for the rest.

    Attributes
    ----------
    normal, own : bool arrays of shape (dim,)
        The axes of the first and of the second kind.
    """

    def __init__(self, over: Measure) -> None:
        self.over, self.dim = over, over.unit_dim
        self.normal, self.own = over.gaussian_axes.copy(), np.zeros(self.dim, bool)
        # The recurrence b[k + 1] φ_{k+1} = (t − a[k]) φ_k − b[k] φ_{k−1}, for each axis.
        k = np.arange(MOST_DEGREE + 1.0)
        self._a = np.zeros((self.dim, len(k)))
        self._b = np.tile(k * np.sqrt(3 / np.abs(4 * k**2 - 1)), (self.dim, 1))
        self._inputs: dict[int, tuple[int, float, float]] = {}
        self._atoms: dict[int, tuple[Array, Array]] = {}
        self._own_laws: dict[int, Distribution] = {}
        for axis, column, law in _laws(over):
            if not law.discrete and not np.isfinite(law.law.support()).all():
                self.normal[axis : axis + law.dim] = True
            elif law.dim == law.copies and (found := _own_recurrence(law)):
                for j in range(axis, axis + law.copies):
                    self.own[j], self._own_laws[j] = True, law
                    mean, deviation, self._a[j], self._b[j] = found
                    self._inputs[j] = column + j - axis, mean, deviation
                    if law.atoms:
                        self._atoms[j] = (law.atoms[0] - mean) / deviation, law.atoms[1]
        self._b[self.normal] = np.sqrt(k)

    @property
    def need_quantiles(self) -> bool:
        """Whether they are orthonormal only in U, since X tells too little of it on some axis."""
        return bool((self.over.discrete_axes & ~self.own).any())

    def coordinates(self, X: Array, U: Array | None = None) -> Array:
        """Return t with shape (dim, n), for points X that the measure maps from U."""
        T = np.sqrt(3) * (2 * (self.over.to_unit(X) if U is None else U).T - 1)
        if (axes := self.normal).any():
            T[axes] = self.over.to_normal(X).T[axes] if U is None else normal_quantile(U.T[axes])
        for axis, (column, mean, deviation) in self._inputs.items():
            T[axis] = (X[:, column] - mean) / deviation
        return np.ascontiguousarray(T)

    def points(self, T: Array) -> Array:
        """Invert `coordinates`."""
        scores, flat = T.copy(), ~self.normal & ~self.own
        scores[flat], scores[self.own] = normal_quantile((T[flat] / np.sqrt(3) + 1) / 2), 0
        X = self.over.from_normal(scores.T)
        for axis, (column, mean, deviation) in self._inputs.items():
            X[:, column] = mean + deviation * T[axis]
            if atoms := self._own_laws[axis].atoms:
                X[:, column] = atoms[0][nearest_index(atoms[0], X[:, column])]
        return X

    def support(self, axis: int) -> tuple[float, float]:
        """The ends of the range of t."""
        if not self.own[axis]:
            return (-np.inf, np.inf) if self.normal[axis] else (-np.sqrt(3), np.sqrt(3))
        _, mean, deviation = self._inputs[axis]
        low, high = self._own_laws[axis].law.support()
        return float(low - mean) / deviation, float(high - mean) / deviation

    def atoms(self, axis: int) -> tuple[Array, Array] | None:
        """The values of t and their probabilities, if the axis is discrete."""
        return self._atoms.get(axis)

    def jacobi(self, axis: int) -> Array:
        """The matrix of E[tφᵢφⱼ], for all the polynomials of this axis but the last."""
        size = np.count_nonzero(self._b[axis])
        beside = self._b[axis, 1:size]
        return np.diag(self._a[axis, :size]) + np.diag(beside, 1) + np.diag(beside, -1)

    def on_axis(self, axis: int, t: Array, degree: int) -> Array:
        """Return φ_0, ..., φ_degree of one axis, with shape (degree + 1, n)."""
        return self.values(np.tile(t, (self.dim, 1)), degree)[axis]

    def unseen_mass(self, T: Array) -> float:
        """The probability of what these coordinates never hit on the discrete axes.

        That is single atoms and, once most points are repeats, combinations of them.
        """
        if not self._atoms:
            return 0.0
        cells = np.unique(T[list(self._atoms)], axis=1)
        alone, chances = 0.0, np.ones(cells.shape[1])
        for seen, (atoms, masses) in zip(cells, self._atoms.values(), strict=True):
            hit = nearest_index(atoms, seen)
            alone += np.delete(masses, hit).sum()
            chances *= masses[hit]
        return max(alone, 1 - chances.sum() if 2 * len(chances) < T.shape[1] else 0)

    def unseen_points(self, T: Array) -> Array:
        """Copies of the first point, each moved to the likeliest unhit atom of one axis."""
        points = [T[:, 0]]
        for axis, (atoms, masses) in self._atoms.items():
            unhit = np.setdiff1d(np.arange(len(atoms)), nearest_index(atoms, T[axis]))
            if len(unhit):
                points.append(T[:, 0].copy())
                points[-1][axis] = atoms[unhit[masses[unhit].argmax()]]
        return np.column_stack(points)

    def characteristic(self, frequencies: Array) -> Array:
        """Return E exp(iω·t) for each row ω."""
        normal, uniform = self.normal, ~(self.normal | self.own)
        means = np.exp(-(frequencies[:, normal] ** 2).sum(1) / 2).astype(complex)
        means *= np.sinc(np.sqrt(3) / np.pi * frequencies[:, uniform]).prod(1)
        for axis in self._inputs:
            means *= self._own_characteristic(axis, frequencies[:, axis])
        return means

    def _own_characteristic(self, axis: int, frequencies: Array) -> Array:
        """By Gauss's rule (Golub and Welsch, 1969), or by quantiles for waves too short for it."""
        size = min(int(np.count_nonzero(self._b[axis])) + 1, _OWN_DEGREE)
        jacobi = np.diag(self._a[axis, :size]) + np.diag(self._b[axis, 1:size], -1)
        nodes, vectors = np.linalg.eigh(jacobi)
        means = np.exp(1j * np.outer(frequencies, nodes)) @ vectors[0] ** 2
        short = np.abs(frequencies) * np.ptp(nodes) > 2 * size
        if size == _OWN_DEGREE and short.any():
            U = np.full((_RULE_SIZES[0], self.dim), 0.5)
            U[:, axis] = (np.arange(len(U)) + 0.5) / len(U)
            nodes = self.coordinates(self.over.from_unit(U), U)[axis]
            means[short] = np.exp(1j * np.outer(frequencies[short], nodes)).mean(1)
        return means

    def values(self, T: Array, degree: int) -> Array:
        """Return φ_0, ..., φ_degree at these coordinates, with shape (dim, degree + 1, n)."""
        return self._recur(T, degree, None)

    def slopes(self, T: Array, degree: int) -> Array:
        """Return the derivatives in t of `values`."""
        return self._recur(T, degree, self.values(T, degree))

    def _recur(self, T: Array, degree: int, values: Array | None) -> Array:
        """Run the recurrence or, given its values, the derivative of it."""
        table = np.empty((degree + 1, *T.shape))
        table[0] = 1 if values is None else 0
        a, b = self._a.T[..., None], self._b.T[..., None]
        # A law with few atoms runs out of polynomials; b is then 0, and so are the later ones.
        scale = np.divide(1, b, out=np.zeros_like(b), where=b > 0)
        for k in range(degree):
            following = np.multiply(T - a[k] if self._inputs else T, table[k], out=table[k + 1])
            if k:
                following -= b[k] * table[k - 1]
            if values is not None:
                following += values[:, k]
            following *= scale[k + 1]
        return table.transpose(1, 0, 2)


def _laws(over: Measure, axis: int = 0, column: int = 0) -> list[tuple[int, int, Distribution]]:
    """The SciPy laws within a measure, each with its first unit axis and its first column."""
    if isinstance(over, Distribution):
        return [(axis, column, over)]
    if isinstance(over, Correlated):
        return _laws(over.axes, axis, column)
    found = []
    for part in over.parts if isinstance(over, Independent) else ():
        found += _laws(part, axis, column)
        axis, column = axis + part.unit_dim, column + part.dim
    return found


def _own_recurrence(law: Distribution) -> tuple[float, float, Array, Array] | None:
    """The law's mean, deviation and recurrence, or None if no rule pins them down."""
    if law.discrete and not law.atoms:
        return None
    previous = None
    for size in _RULE_SIZES:
        nodes, weights = law.quadrature(size)
        mean = weights.dot(nodes)
        deviation = np.sqrt(weights @ (nodes - mean) ** 2) or 1.0
        recurrence = _stieltjes((nodes - mean) / deviation, weights)
        # The integral of a fit rests on the low degrees, so those are the ones compared.
        current = np.r_[mean / deviation, np.log(deviation), recurrence[:, :4].ravel()]
        if previous is not None and np.allclose(current, previous, rtol=1e-13, atol=_SETTLED):
            return mean, deviation, recurrence[0], recurrence[1]
        previous = current
    return None


def _stieltjes(nodes: Array, weights: Array) -> Array:
    """The recurrence of a discrete law, by Lanczos' method with full reorthogonalisation."""
    a, b = recurrence = np.zeros((2, MOST_DEGREE + 1))
    found = np.sqrt(weights)[None]
    a[0] = nodes @ weights
    for k in range(min(_OWN_DEGREE, int(np.count_nonzero(weights)) - 1)):
        following = nodes * found[k]
        for _ in range(2):
            following -= (found @ following) @ found
        if (norm := np.linalg.norm(following)) < 1e-8:
            break
        b[k + 1], found = norm, np.vstack([found, following / norm])
        a[k + 1] = nodes @ found[k + 1] ** 2
    return recurrence
