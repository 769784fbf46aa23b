"""The Krylov factorization, and the leverages that it estimates along the way.

One extra column of random signs on a few scattered rows, the probe, goes through the filter with
y. On each of those rows its residual shows the row's leverage, since the other signs lie too far
off to matter. That is Hutchinson's estimator with probing (Tang and Saad, 2012), and it gives
leave-one-out errors and the effective dimension for almost nothing.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from riesz.checks import Array, as_rng
from riesz.gaussian.cross_validation import LEFT_OUT_ROWS, LeftOut, through_tikhonov
from riesz.gaussian.factorizations.dual_posterior import DualPosterior
from riesz.gaussian.factorizations.krylov import filtering
from riesz.gaussian.factorizations.krylov.preconditioner import (
    COLUMNS_AT_ONCE,
    least_bytes_per_row,
)
from riesz.gaussian.factorizations.krylov.ridge_system import RidgeSystem
from riesz.gaussian.factorizations.sampled import Sampled
from riesz.gaussian.kernel_gram import KernelGram
from riesz.gaussian.model import LinearModel
from riesz.gaussian.neighbours import grouped_order
from riesz.gaussian.noise import Independent
from riesz.gaussian.request import Request
from riesz.runtime.devices import to_host
from riesz.runtime.threads import slices

# One row in each compact group of this many is probed.
PROBE_SPACING = 16
# A small model gets more probes, until intervals rest on this many rows.
FEWEST_LEFT_OUT = 300


class Krylov(Sampled):
    """`fewest_left_out` is for a caller that pools the leave-one-out errors of several models."""

    name = "iterative"
    corrections = 1

    def __init__(
        self, model: LinearModel[Any], request: Request, fewest_left_out: int = FEWEST_LEFT_OUT
    ) -> None:
        super().__init__(model, request)
        self.fewest_left_out = fewest_left_out

    @classmethod
    def applies(cls, model: LinearModel[Any], request: Request) -> bool:
        return isinstance(model.gram, KernelGram) and isinstance(model.noise, Independent)

    @classmethod
    def memory(cls, model: LinearModel[Any], request: Request) -> float:
        return least_bytes_per_row(model) * len(model)

    def at(self, request: Request) -> DualPosterior:
        return KrylovPosterior(self.model, request, self.fewest_left_out)


class KrylovPosterior(DualPosterior):
    def __init__(self, model: LinearModel[KernelGram], request: Request, fewest: int) -> None:
        free, (rows, probe) = model.free_columns, _probe(model, fewest, as_rng(request.rng))
        count, filtered = probe.shape[1], _filter(model, request, probe.shape[1])
        duals, of_free, residuals, unfitted = [], [], [], []
        for outputs in slices(model.y.shape[1], COLUMNS_AT_ONCE - count):
            b = np.hstack([model.targets[:, outputs], probe])
            result = filtered(b)
            self.unsolved = max(self.unsolved, result.unsolved)
            duals.append(result.dual[:, :-count])
            of_free.append(free.fit(b - result.image)[:, :-count])
            residuals.append(free.remove(b - result.image)[rows, :-count])
            unfitted.append(result.unfitted[rows, :-count])

        super().__init__(model, result.level)
        self._solver = partial(RidgeSystem, model, replace(request, exact=True), self.ridge)
        self.dual, self.free_coefficients = np.hstack(duals), np.hstack(of_free)
        dimension = max(len(model) * (1 - result.mean_complement) - free.rank, 0.0)
        self.effective_dimension = np.full(model.y.shape[1], dimension)
        complements = (result.unfitted[rows, -count:] * probe[rows]).sum(axis=1)
        # Rarely two probed rows are twins, and one's sign cancels the other's.
        floor = np.quantile(np.abs(complements), 0.01) + 1e-290
        complements = np.maximum(complements, floor)[:, None]
        of_tikhonov = np.hstack(unfitted) / complements
        own = np.hstack(residuals), result.mean_complement
        self._left_out = LeftOut(rows, through_tikhonov(*own, of_tikhonov, complements))

    def left_out(self) -> LeftOut:
        return self._left_out

    def solve(self, b: Array) -> Array:
        with_probe = np.hstack([b, self.model.xp.zeros((len(b), 1))])
        return self._solver().solve(with_probe)[0].least[:, :-1]


def _filter(
    model: LinearModel[KernelGram], request: Request, probes: int
) -> Callable[[Array], filtering.Filtered]:
    if not request.is_tikhonov:
        return partial(filtering.apply_filter, model, request)
    level = request.regularization
    assert isinstance(level, float)
    system = RidgeSystem(model, request, model.count * level, probes)

    def tikhonov(b: Array) -> filtering.Filtered:
        (dual, _, conjugate), image, unsolved = system.solve(b)
        unfitted = system.ridge * conjugate
        complement = filtering.mean_complement(b, unfitted)
        return filtering.Filtered(dual, image, unfitted, complement, level, unsolved)

    return tikhonov


def _probe(
    model: LinearModel[KernelGram], fewest: int, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Return scattered rows, and columns that are each ±1 on some of them."""
    order, sites = np.arange(min(len(model), LEFT_OUT_ROWS * PROBE_SPACING)), model.gram.sites
    if sites.spatial:
        order = grouped_order(to_host(sites[: len(order)].coordinates()), PROBE_SPACING)
    # The lowest numbers in a group are random members of it.
    groups = np.array_split(order, -(-len(order) // PROBE_SPACING))
    count = min(COLUMNS_AT_ONCE - 1, len(groups[-1]), -(-fewest // len(groups)))
    rows = np.array([np.sort(group)[:count] for group in groups])
    probe = np.zeros((len(model), count))
    probe[rows, np.arange(count)] = rng.choice([-1.0, 1.0], rows.shape)
    return model.xp.asarray(rows.ravel()), model.xp.asarray(probe)
