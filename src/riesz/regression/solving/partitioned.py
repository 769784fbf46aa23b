"""How a table too large for one system is fitted, on one machine or on many.

A low-rank fit to all rows is as good as exact when noise hides the kernel's detail. Where its
residuals still agree between neighbours, the table is also cut into overlapping patches, each
solved exactly, and the two fits are averaged by their leave-one-out errors.
"""

from abc import ABC, abstractmethod
from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy import special

from riesz.checks import Array
from riesz.gaussian.neighbours import grouped_order
from riesz.gaussian.significance import FALSE_ALARMS
from riesz.regression.solving.kernel_fit import KernelFit, TableModel
from riesz.regression.solving.means import Blend, KernelSum, Patchwork
from riesz.runtime.devices import to_host

# Landmarks that miss this many times the noise cannot compete with the patches.
HOPELESS = 1.0
# Residuals are compared within groups of this size.
GROUP = 16


class Partitioned(ABC):
    """A table that is read in parts. A subclass says how, and `fit` decides what is fitted.

    Attributes
    ----------
    model : TableModel
        The rows at hand, among which the held rows of the last fit are numbered.
    size : float
        The distinct rows of the whole table.
    missed : float
        The prior variance that the landmarks miss, over the noise variance.
    """

    model: TableModel
    size: float
    missed: float

    def fit(self) -> KernelFit:
        competitive = self.missed <= HOPELESS
        if competitive and not self.has_detail():
            return self.low_rank
        if (patches := self.fit_patches()) is None:
            return self.low_rank
        if competitive and isinstance(patches.mean, Patchwork):
            return _stacked(self.model, self.low_rank, patches, self.size)
        return patches

    @cached_property
    def low_rank(self) -> KernelFit:
        return self.fit_low_rank()

    @abstractmethod
    def fit_low_rank(self) -> KernelFit:
        """Fit every row with kernels at the landmarks alone."""

    @abstractmethod
    def fit_patches(self) -> KernelFit | None:
        """Fit each patch exactly, or return None if the rows cannot be divided."""

    def has_detail(self) -> bool:
        """Test whether the products of neighbours' residuals sum to more than chance allows.

        The statistic Σ rᵢrⱼ, over the pairs within groups, is the numerator of Moran's I.
        """
        model = self.model
        if (points := model.gram.coordinates()) is None:
            return False
        mean = self.low_rank.mean
        fitted = np.vstack([mean(model.gram.embed(rows)) for rows in model.gram.parts])
        residuals = to_host(model.noise.whiten(model.y - fitted))
        order = grouped_order(points, GROUP)[: len(points) // GROUP * GROUP]
        groups = residuals[order].reshape(-1, GROUP, residuals.shape[1])
        squares = (groups**2).sum(axis=1)
        products = (groups.sum(axis=1) ** 2 - squares).sum(axis=0)
        variance = 2 * (squares**2 - (groups**4).sum(axis=1)).sum(axis=0)
        return bool((products > -special.ndtri(FALSE_ALARMS) * np.sqrt(variance)).any())


def left_out_of(overall: KernelFit, size: float, model: TableModel, rows: Array) -> Array:
    """Return residuals of a low-rank fit to `size` rows, freed of the mean leverage of one."""
    residuals = model.y[rows] - overall.mean(model.gram.embed(rows))
    return residuals / (1 - overall.effective_dimension / size)


def _stacked(model: TableModel, overall: KernelFit, local: KernelFit, size: float) -> KernelFit:
    """Average two fits to `size` rows, with the shares that leave the least leave-one-out error."""
    left_out = left_out_of(overall, size, model, local.held_rows)
    weights, gain = model.noise.weights[local.held_rows], left_out - local.held_residuals
    share = np.clip(weights @ (gain * left_out) / (weights @ gain**2 + 1e-290), 0, 1)
    assert isinstance(overall.mean, KernelSum)
    assert isinstance(local.mean, Patchwork)
    extra = float(share.mean()) * (local.effective_dimension - overall.effective_dimension)
    return replace(
        local,
        mean=Blend(overall.mean, local.mean, share),
        effective_dimension=overall.effective_dimension + extra,
        held_residuals=left_out - share * gain,
    )
