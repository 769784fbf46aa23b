"""The atoms of SciPy's discrete laws.

SciPy gives an atom as k + loc, but finds its probability from (k + loc) − loc, which may round to
just below k: `pmf` is then 0, and `cdf` leaves the atom out. So only the unshifted law is asked.
"""

from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array

# A law with no more atoms than this is summed, not approximated.
MOST_ATOMS = 4096
_NEGLIGIBLE = 1e-15  # the mass that such a sum leaves out at each end
_COMMON = np.array([0.001, 0.999])  # quantiles between these levels are looked up in a table
# A value stands for an atom if they agree to the 15 digits that a spreadsheet keeps.
_SAME = 1e-14


def frozen_parameters(law: Any) -> dict[str, Any]:
    """The arguments that a frozen law was given, by name."""
    names = [*(law.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    return dict(zip(names, law.args, strict=False)) | law.kwds


class Atoms:
    """The values k + loc of a discrete law, where k is whole or comes from the law's own list.

    `single` says that the law has one variable. One with arrays of parameters has several.
    """

    def __init__(self, law: Any, single: bool) -> None:
        self._single, self._loc, self._listed = single, np.zeros(()), None
        if hasattr(law, "dist"):
            shapes = frozen_parameters(law)
            self._loc = np.asarray(shapes.pop("loc", 0), float)
            if hasattr(law.dist, "xk"):
                # SciPy accepts probabilities whose sum is off by 1e-5.
                self._listed = law.dist.xk, law.dist.pk / law.dist.pk.sum()
            if type(law.dist).__name__ == "zipf_gen":
                from riesz.measures.zipf import Zipf

                law = Zipf(**shapes)
            elif self._loc.any():
                law = law.dist(**shapes)
        self._unshifted = law
        self._quantile = law.ppf if hasattr(law, "ppf") else law.icdf

    def quantile(self, U: Array) -> Array:
        """Return the least atom whose cumulative probability reaches each level."""
        if self._steps is None:
            return self._quantile(U) + self._loc
        values, ends = self._steps
        places = np.searchsorted(ends, U)
        K = values.take(places, mode="clip")
        if self._listed is None:
            rare = (places == 0) | (places == len(ends))
            levels, which = np.unique(U[rare], return_inverse=True)
            K[rare] = self._quantile(levels)[which]
        return K + self._loc

    def mid_level(self, X: Array) -> Array:
        """Return P(value < x) + P(value = x) / 2."""
        K = self._unshift(X)
        return self._unshifted.cdf(K) - self._unshifted.pmf(K) / 2

    def contains(self, X: Array) -> Array:
        """Return for each value whether it is an atom."""
        return self._unshifted.pmf(self._unshift(X)) > 0

    @cached_property
    def table(self) -> tuple[Array, Array] | None:
        """The atoms and their probabilities, less the very rarest, if the rest are few."""
        if self._listed is not None:
            return self._listed[0] + self._loc, self._listed[1]
        if not self._single:
            return None
        values = self._quantile(0.5) + np.arange(-MOST_ATOMS, MOST_ATOMS + 1.0)
        masses = self._unshifted.pmf(values)
        kept = np.minimum(masses.cumsum(), masses[::-1].cumsum()[::-1]) > _NEGLIGIBLE
        if kept.sum() > MOST_ATOMS or not np.isclose(masses.sum(), 1, rtol=1e-9, atol=0):
            return None
        return values[kept] + self._loc, masses[kept] / masses[kept].sum()

    @property
    def complete(self) -> bool:
        """Whether `table` holds every atom."""
        ends = np.ravel(self._unshifted.support()) + self._loc
        return self.table is not None and np.array_equal(self.table[0][[0, -1]], ends)

    @cached_property
    def _steps(self) -> tuple[Array, Array] | None:
        """The common k and their cdf, since SciPy searches afresh for each quantile."""
        if self._listed is not None:
            return self._listed[0], self._listed[1].cumsum()
        if not self._single:
            return None
        low, high = self._quantile(_COMMON)
        if not high - low < MOST_ATOMS:
            return None
        values = np.arange(low - 1, high + 0.5)
        return values, self._unshifted.cdf(values)

    def _unshift(self, X: Array) -> Array:
        """Return X − loc, which is exactly k wherever X is an atom but for rounding."""
        K = X - self._loc
        if self._listed is None:
            nearest = np.rint(K)
        else:
            nearest = self._listed[0][nearest_index(self._listed[0], K)]
        same = np.abs(K - nearest) <= _SAME * (np.abs(nearest) + np.abs(self._loc))
        return np.where(same, nearest, K)


def nearest_index(atoms: Array, values: Array) -> Array:
    """Return the place, among increasing atoms, of the one nearest to each value."""
    return np.searchsorted((atoms[:-1] + atoms[1:]) / 2, values)
