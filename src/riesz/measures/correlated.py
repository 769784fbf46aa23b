"""Laws joined by a Gaussian copula."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import numpy as np

from riesz.checks import Array, as_finite
from riesz.errors import InputError
from riesz.measures.base import WIDEST_SCORE, Measure
from riesz.measures.box import Box
from riesz.measures.convert import as_measure
from riesz.measures.empirical import Empirical
from riesz.measures.independent import Independent
from riesz.measures.normal import ROUNDING, Normal
from riesz.measures.scores import normal_cdf, normal_quantile
from riesz.runtime.threads import serial_blas

KINDS = ("pearson", "spearman", "normal")


class Correlated(Measure):
    """The mean over inputs that keep their own laws, and whose normal scores are jointly normal.

    Parameters
    ----------
    inputs : dict or list of laws
        Each of one variable, continuous or discrete.
    correlation : float, or array_like of shape (dim, dim)
        One number for every pair, or a matrix. A data frame is matched to named inputs by its
        labels.
    kind : {"pearson", "spearman", "normal"}
        What is correlated so: the inputs themselves, their mid-ranks, or their normal scores.

    Attributes
    ----------
    laws : tuple of measures
        The marginal law of each input. `marginals` is None, as for any measure that is no product.
    inputs : measure
        Their product: the same laws without the dependence.
    names : tuple of str, or None
    normal_correlation : ndarray of shape (dim, dim)
        The correlation of the normal scores.
    factor : ndarray of shape (dim, dim)
        ``normal_correlation = factor @ factor.T``. It is Cholesky's, with the discrete inputs taken
        first, so that their steps lie along the axes of the cube as far as they can.

    Examples
    --------
    >>> from scipy import stats
    >>> inputs = Correlated({"load": stats.lognorm(1), "span": stats.lognorm(1)}, 0.5)
    >>> inputs.names, round(float(inputs.normal_correlation[0, 1]), 4)  # log(1 + (e − 1) / 2)
    (('load', 'span'), 0.6201)
    """

    def __init__(self, inputs: Any, correlation: Any, kind: str = "pearson") -> None:
        if kind not in KINDS:
            raise InputError(f"kind must be one of {', '.join(map(repr, KINDS))}, not {kind!r}.")
        given = as_measure(inputs, "inputs")
        self.laws, self.names, self.dim, self.kind = _laws(given), given.names, given.dim, kind
        self.inputs = as_measure(self.laws)
        self.correlation = _as_correlation(correlation, self.dim, self.names)
        self._coupled = np.count_nonzero(self.correlation, axis=0) > 1
        labels = list(map(repr, self.names or ())) or [f"inputs[{j}]" for j in range(self.dim)]
        for j in np.flatnonzero(self._coupled):
            if not np.ptp(self.laws[j].from_normal(WIDEST_SCORE * np.array([[-1], [1]]))):
                raise InputError(f"{labels[j]} is constant. Give it a correlation of 0.")
        self.normal_correlation = _of_scores(self.laws, self.correlation, kind, labels)
        order = np.argsort([-_largest_atom(law) for law in self.laws], kind="stable")
        self.factor = np.empty((self.dim, self.dim))
        with serial_blas():
            _require_definite(self.correlation, self.normal_correlation)
            ordered = np.ix_(order, order)
            self.factor[ordered] = np.linalg.cholesky(self.normal_correlation[ordered])
            self._inverse = np.linalg.inv(self.factor)

    def parameters(self) -> dict[str, Any]:
        # What was given, since the last digits of a root may differ between machines.
        inputs = self.inputs.describe()
        return {"inputs": inputs, "correlation": self.correlation, "correlated": self.kind}

    def __repr__(self) -> str:
        correlation = self.describe()["correlation"]
        return f"Correlated({list(self.laws)!r}, {correlation}, kind={self.kind!r})"

    @property
    def axes(self) -> Measure:
        """What each axis of the cube stands for: an input that depends on no other, or a score."""
        pairs = zip(self.laws, self._coupled, strict=True)
        return Independent([Normal(0, 1) if coupled else law for law, coupled in pairs])

    @property
    def gaussian_axes(self) -> Array:
        return self._coupled | self.inputs.gaussian_axes

    @property
    def discrete_axes(self) -> Array:
        return self.inputs.discrete_axes

    def from_unit(self, U: Array) -> Array:
        return self.from_normal(normal_quantile(U))

    def from_normal(self, Z: Array) -> Array:
        with serial_blas():
            scores = Z @ self.factor.T
        return self.inputs.from_normal(scores)

    def to_unit(self, X: Array) -> Array:
        return normal_cdf(self.to_normal(X))

    def to_normal(self, X: Array) -> Array:
        if (np.count_nonzero(self.factor[self.discrete_axes], axis=1) > 1).any():
            raise InputError(
                "Points with two discrete inputs that are correlated cannot be mapped back to "
                "independent scores. Use integrate or integrate_samples, which do without."
            )
        scores = self.inputs.to_normal(X)
        with serial_blas():
            return scores @ self._inverse.T

    def contains(self, X: Array) -> Array:
        return self.inputs.contains(X)


def _laws(inputs: Measure) -> tuple[Measure, ...]:
    laws = inputs.marginals
    if not laws or any(isinstance(law, Box) for law in laws):
        raise InputError(
            f"inputs must be independent laws of one variable each, not {inputs!r:.200}. Use "
            "Uniform in place of Box, and give all dependence in the one correlation."
        )
    return tuple(_sorted(law) if isinstance(law, Empirical) else law for law in laws)


def _sorted(rows: Empirical) -> Measure:
    """The same law, with points that rise with the score."""
    from scipy import stats

    kept = rows.weights > 0
    values, which = np.unique(rows.points[kept, 0], return_inverse=True)
    masses = np.bincount(which, rows.weights[kept])
    return as_measure(stats.rv_discrete(name="empirical", values=(values, masses)))


def _largest_atom(law: Measure) -> float:
    """It is near 1 for a rare event, whose step matters most, and 0 for a continuous law."""
    atoms = getattr(law, "atoms", None)
    return atoms[1].max() if atoms else np.finfo(float).tiny * law.discrete_axes[0]


def _as_correlation(given: Any, dim: int, names: Sequence[str] | None) -> Array:
    if names and any(isinstance(label, str) for label in getattr(given, "columns", ())):
        given = _by_labels(given, list(names))
    matrix = as_finite(given, "correlation")
    if matrix.ndim == 0:
        matrix = np.where(np.eye(dim), 1, matrix)
    if matrix.shape != (dim, dim):
        raise InputError(
            f"correlation has shape {matrix.shape}. Give one number, or a matrix of shape "
            f"{(dim, dim)} with a row for each input."
        )
    if np.abs(matrix - matrix.T).max() > ROUNDING:
        raise InputError("correlation is not symmetric. Fill in both of its triangles.")
    if np.abs(matrix.diagonal() - 1).max() > ROUNDING or np.abs(matrix).max() > 1 + ROUNDING:
        raise InputError(
            "correlation must have 1 on its diagonal, and entries from −1 to 1. Divide a "
            "covariance by both standard deviations, and a percentage by 100."
        )
    return np.where(np.eye(dim), 1, (matrix + matrix.T) / 2)


def _by_labels(frame: Any, names: list[str]) -> Array:
    """Rows without these labels are in the order of the columns."""
    columns, rows = list(frame.columns), list(getattr(frame, "index", ()))
    if not set(names) <= set(columns) or len(frame) != len(columns):
        raise InputError(f"correlation must be square, with a column for each of {names}.")
    rows = rows if set(names) <= set(rows) else columns
    places = ([labels.index(name) for name in names] for labels in (rows, columns))
    return as_finite(frame, "correlation")[np.ix_(*places)]


def _of_scores(laws: Sequence[Measure], wanted: Array, kind: str, labels: list[str]) -> Array:
    """Solve Nataf's equation for each pair. Inputs without correlation are independent."""
    if kind == "normal":
        return wanted
    from scipy.optimize import brentq

    from riesz.measures import nataf

    expansion = cache(lambda j: nataf.expand(laws[j], labels[j], ranks=kind == "spearman"))
    found = np.eye(len(laws))
    for i, j in np.argwhere(np.triu(wanted, 1)):
        reached, target = nataf.correlation_function(expansion(i), expansion(j)), wanted[i, j]
        low, high = reached(-1.0), reached(1.0)
        if abs(target) >= 1 or not low < target < high:
            raise InputError(
                f"{labels[i]} and {labels[j]} cannot have a {kind.title()} correlation of "
                f"{target:g}. Their laws allow one strictly between {low:.4g} and {high:.4g}. "
                'Choose it there, or correlate their scores with kind="normal".'
            )
        root = brentq(lambda r, f, goal: f(r) - goal, -1.0, 1.0, args=(reached, target))
        found[i, j] = found[j, i] = root
    return found


def _require_definite(given: Array, of_scores: Array) -> None:
    for matrix, subject in (
        (given, "correlation"),
        (of_scores, "With these laws, the correlation that the normal scores would need"),
    ):
        least, largest = np.linalg.eigvalsh(matrix)[[0, -1]]
        if least <= len(matrix) * np.finfo(float).eps * largest:
            raise InputError(
                f"{subject} is not positive definite: its least eigenvalue is {least:.3g}. Weaken "
                "the correlations, and compute in the model any input that the others determine."
            )
