"""Points as a kernel sees them: warped once, and with its linear part as explicit features."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import sparse

from riesz.checks import Array, on_device
from riesz.engines import linalg, numpy_engine
from riesz.errors import InputError
from riesz.kernels.base import Kernel, Scaled, Sum
from riesz.kernels.dot_product import Linear
from riesz.kernels.folded import Folded
from riesz.kernels.radial import Radial
from riesz.kernels.warped import Warped
from riesz.runtime.devices import namespace
from riesz.runtime.threads import slices

# The features' part of a matrix is added in strips of this many entries, to avoid a second copy.
STRIP = 2**22


@dataclass(frozen=True, eq=False)
class Term:
    """One term of a sum of kernels, with the points that it acts on."""

    scale: float
    kernel: Kernel
    points: Array


@dataclass(frozen=True, eq=False)
class Sites:
    """Rows whose Gram matrix is that of the terms, plus features @ featuresᵀ.

    `free` holds the unpenalised columns: the intercept first, then the kernel's null space.
    """

    terms: tuple[Term, ...]
    features: Array
    free: Array

    @classmethod
    def of(cls, kernel: Kernel, X: Any, intercept: bool, origin: Array | None = None) -> Self:
        """Embed checked points, and measure their features from `origin`."""
        xp, size = namespace(X), X.shape[0]
        free = xp.ones((size, int(intercept)))
        if sparse.issparse(X):
            rows = _sparse_features(kernel, X)
            if origin is not None:
                rows = rows - sparse.csr_array(np.ones((size, 1))) @ sparse.csr_array(origin[None])
            return cls((), rows, free)
        terms, features = [], []
        for term in _terms(kernel, X, 1.0):
            if isinstance(term.kernel, Linear):
                features.append(term.points if term.scale == 1 else term.scale**0.5 * term.points)
                continue
            terms.append(term)
            if (null_space := term.kernel.null_space(term.points)) is not None:
                free = np.hstack([free, null_space])
        joined = features[0] if len(features) == 1 else np.hstack([free[:, :0], *features])
        return cls(tuple(terms), joined if origin is None else joined - origin, free)

    def __len__(self) -> int:
        return len(self.free)

    def __getitem__(self, rows: Any) -> Self:
        terms = tuple(Term(term.scale, term.kernel, term.points[rows]) for term in self.terms)
        return type(self)(terms, self.features[rows], self.free[rows])

    @property
    def width(self) -> int:
        """The number of explicit features."""
        return self.features.shape[1]

    @property
    def definite(self) -> bool:
        """Whether the Gram matrix is positive even before the free columns are projected out."""
        return all(term.kernel.null_space(term.points[:1]) is None for term in self.terms)

    @property
    def radial(self) -> bool:
        """Whether there are terms, and each depends on a distance alone."""
        return bool(self.terms) and all(isinstance(term.kernel, Radial) for term in self.terms)

    @property
    def spatial(self) -> bool:
        """Whether there are `coordinates`."""
        return bool(self.terms) and all(_has_formula(term.kernel) for term in self.terms)

    def coordinates(self) -> Array:
        """Return coordinates in which rows that the terms find alike are close."""
        return np.hstack([term.kernel.prepare(term.points) for term in self.terms])

    def centre(self) -> Array:
        """Return the mean of each feature, or zero where subtracting it would fill a sparse one."""
        mean = self.features.mean(axis=0)
        if sparse.issparse(self.features):
            mean *= (self.features != 0).sum(axis=0) == len(self)
        return mean

    def without_features(self) -> Self:
        return replace(self, features=namespace(self.free).zeros((len(self), 0)))

    def in_single_precision(self) -> Self:
        """Return radial sites whose products with themselves run in float32."""
        terms = (
            replace(term, points=(term.points - term.points.mean(axis=0)).astype(np.float32))
            for term in self.terms
        )
        return replace(self, terms=tuple(terms))

    def matrix(self, other: "Sites") -> Array:
        """Return the kernel between these rows and the others, in a new array."""
        total = None if self.terms else namespace(self.free).zeros((len(self), len(other)))
        for mine, theirs in zip(self.terms, other.terms, strict=True):
            part = mine.kernel.matrix(mine.points, theirs.points)
            if mine.scale != 1:
                part *= mine.scale
            total = part if total is None else np.add(total, part, out=total)
        assert total is not None
        if self.width:
            for rows in slices(len(self), STRIP // max(len(other), 1)):
                total[rows] += dense(times(self.features[rows], other.features.T))
        return total

    def matrices(self, rows: Array) -> Array:
        """Return the matrix of each set of rows, (sets, size), with itself."""
        if on_device(rows) and self.radial and not self.width:  # one launch for all the sets
            return radial_matrices(self.terms, [term.points[rows] for term in self.terms])
        return np.stack([(own := self[each]).matrix(own) for each in rows])

    def product(self, other: "Sites", v: Array) -> Array:
        """Return `matrix(other) @ v` without forming the matrix."""
        return self.product_of_terms(other, v) + times(self.features, times(other.features.T, v))

    def product_of_terms(self, other: "Sites", v: Array) -> Array | float:
        pairs = zip(self.terms, other.terms, strict=True)
        return sum(a.scale * a.kernel.product(a.points, b.points, v) for a, b in pairs)

    def diagonal(self) -> Array:
        of_terms = sum(term.scale * term.kernel.diagonal(term.points) for term in self.terms)
        return of_terms + (self.features * self.features).sum(axis=1)


def radial_matrices(terms: Sequence[Term], stacks: Sequence[Array]) -> Array:
    """Return the sum of radial terms within each stack of their points, (stacks, size, d)."""
    total: Array | float = 0
    for term, points in zip(terms, stacks, strict=True):
        assert isinstance(term.kernel, Radial)
        offsets = (points - points[:, -1:]) * term.kernel.stretch(points[0])
        products = offsets @ offsets.transpose(0, 2, 1)
        norms = products.diagonal(axis1=1, axis2=2)
        squares = norms[:, :, None] + norms[:, None] - 2 * products
        # A kernel with a corner takes a root, which would magnify the rounding between twins.
        squares *= squares > 1e-13 * norms[:, None]
        profile = term.kernel.formula(points.shape[2]).finish_program
        total = total + term.scale * numpy_engine.evaluate(profile, folded=squares)[0]
    assert not isinstance(total, float | int)
    return total


def times(A: Array, B: Array) -> Array:
    """Return A @ B, where either may be sparse."""
    return A @ B if sparse.issparse(A) or sparse.issparse(B) else linalg.matmul(A, B)


def dense(matrix: Array | sparse.sparray) -> Array:
    return matrix.toarray() if isinstance(matrix, sparse.sparray | sparse.spmatrix) else matrix


def _terms(kernel: Kernel, X: Array, scale: float) -> Iterator[Term]:
    if isinstance(kernel, Scaled):
        yield from _terms(kernel.kernel, X, scale * kernel.scale)
    elif isinstance(kernel, Sum):
        yield from _terms(kernel.left, X, scale)
        yield from _terms(kernel.right, X, scale)
    elif isinstance(kernel, Warped):
        yield from _terms(kernel.kernel, kernel.warp(X), scale)
    else:
        yield Term(scale, kernel, X.astype(float) if X.dtype == np.float32 else X)


def _has_formula(kernel: Any) -> bool:
    inner = [getattr(kernel, name) for name in ("kernel", "left", "right") if hasattr(kernel, name)]
    return isinstance(kernel, Folded) or (bool(inner) and all(map(_has_formula, inner)))


def _sparse_features(kernel: Kernel, X: Any) -> Array:
    if isinstance(kernel, Scaled):
        return kernel.scale**0.5 * _sparse_features(kernel.kernel, X)
    if not isinstance(kernel, Linear):
        raise InputError(
            f"X is sparse, which {type(kernel).__name__} cannot take. "
            "Use kernels.Linear(), or pass X.toarray()."
        )
    return X
