"""Any univariate distribution of scipy.stats, frozen or of the newer classes."""

from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.measures.base import Measure, inside_cube
from riesz.measures.discrete import MOST_ATOMS, Atoms
from riesz.measures.scores import normal_cdf

# The quantiles by which two distributions are told apart, in a checkpoint.
_PROBES = np.array([[0.001], [0.03], [0.13], [0.31], [0.5], [0.69], [0.87], [0.97], [0.999]])
# Beyond this normal score, SciPy's search for a quantile in a long tail fails, or fills the memory.
_FARTHEST_SEARCHED = 6.0


class Distribution(Measure):
    """A SciPy distribution. One whose parameters are flat arrays gives independent coordinates.

    `as_measure` makes these, so users pass the distribution itself. Independent `copies` of one
    variable are mapped in one call.
    """

    def __init__(self, law: Any, copies: int = 1) -> None:
        self.law, self.copies = law, copies
        frozen = hasattr(law, "ppf")
        self._quantile = law.ppf if frozen else law.icdf
        self._upper_quantile = law.isf if frozen else law.iccdf
        try:
            with np.errstate(all="ignore"):
                median = np.asarray(self._quantile(0.5), float)
        except (TypeError, ValueError):
            median = np.array(np.nan)
        if not np.isfinite(median).all() or median.ndim > 1 or not median.size:
            raise InputError(
                f"The distribution {self.name} has no median: SciPy gives {median}. Check its "
                "parameters, which must be valid, and numbers or flat arrays."
            )
        self.dim = median.size * copies
        # The newer continuous classes have a pmf too, which some of them cannot evaluate.
        kinds = {kind.__name__ for kind in type(law).__mro__}
        self.discrete = hasattr(law, "pmf") if frozen else "DiscreteDistribution" in kinds

    @property
    def name(self) -> str:
        """The distribution as its user wrote it."""
        if not hasattr(self.law, "dist"):
            return str(self.law) if type(self.law).__str__ is not object.__str__ else "custom"
        keywords = (f"{name}={value}" for name, value in self.law.kwds.items())
        return f"{self.law.dist.name}({', '.join([*map(str, self.law.args), *keywords])})"

    def parameters(self) -> dict[str, Any]:
        # Rounded, so that a checkpoint outlives a change in SciPy's last digits.
        quantiles = [f"{value:.10g}" for value in self.from_unit(_PROBES).flat]
        # A rare event moves no quantile, but it shows in the probability of the median.
        below = [f"{value:.10g}" for value in np.ravel(self.law.cdf(self._quantile(0.5)))]
        return {"quantiles": quantiles, "up_to_median": below, "copies": self.copies}

    def __repr__(self) -> str:
        return self.name if self.copies == 1 else f"{self.copies} × {self.name}"

    @property
    def marginals(self) -> tuple[Measure, ...] | None:
        return (Distribution(self.law),) * self.dim if self.dim == self.copies else None

    @property
    def discrete_axes(self) -> Array:
        return np.full(self.dim, self.discrete)

    @cached_property
    def _atoms(self) -> Atoms:
        return Atoms(self.law, single=self.dim == self.copies)

    def from_unit(self, U: Array) -> Array:
        return np.asarray(self._atoms.quantile(U) if self.discrete else self._quantile(U), float)

    def to_unit(self, X: Array) -> Array:
        return self._atoms.mid_level(X) if self.discrete else self.law.cdf(X)

    def from_normal(self, Z: Array) -> Array:
        if self.discrete:
            Z = Z if self.atoms else np.minimum(Z, _FARTHEST_SEARCHED)
            return self.from_unit(inside_cube(normal_cdf(Z)))
        tail = normal_cdf(-np.abs(Z))
        with np.errstate(all="ignore"):
            X = np.where(Z < 0, self._quantile(tail), self._upper_quantile(tail))
        # Some of SciPy's laws take 1 - p first, and so end where float64 does.
        return X if np.isfinite(X).all() else self.from_unit(inside_cube(normal_cdf(Z)))

    def contains(self, X: Array) -> Array:
        low, high = self.law.support()
        possible = self._atoms.contains(X) if self.discrete else (low <= X) & (high >= X)
        return np.all(possible, axis=1)

    def quadrature(self, n: int) -> tuple[Array, Array]:
        """Return the atoms of a discrete law, however many nodes are asked for."""
        return self.atoms or super().quadrature(max(n, MOST_ATOMS) if self.discrete else n)

    @property
    def all_atoms(self) -> tuple[Array, Array] | None:
        """`atoms`, if none was left out as too rare."""
        return self.atoms if self.discrete and self.dim == 1 and self._atoms.complete else None

    @property
    def atoms(self) -> tuple[Array, Array] | None:
        """The values and probabilities of one variable, if it is discrete and they are few."""
        return self._atoms.table if self.discrete else None
