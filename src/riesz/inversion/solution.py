"""What a solver finds, on a line or a plane."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import sparse

from riesz.checks import Array
from riesz.inversion.bands import NonNegativeBands, SignedBands
from riesz.inversion.problem import Options, Problem
from riesz.inversion.uncertainty import Rescaled, Uncertainty
from riesz.operators import Grid, Operator
from riesz.runtime.threads import serial_blas

# Gauss–Newton steps, each of which is a whole inversion.
MOST_STEPS = 15
UNSETTLED = f"The fit did not settle in {MOST_STEPS} rounds. Check that the model suits the data."


@dataclass(frozen=True, eq=False)
class Solution:
    """Some curves that share an operator and a grid, in the problem's scaled units."""

    operator: Operator
    grid: Grid
    values: Array  # (nodes, curves)
    baseline: Array  # (columns, curves)
    image: Array  # (n, curves): Af at the measured x
    measure: Callable[[Array], Array]  # from values to weighted data, less the baseline's share
    uncertainty: Uncertainty
    kernel: Any  # the most probable one; on a plane, one for each axis
    regularization: Array  # (curves,), as are the next two
    sigma: Array
    effective_dimension: Array
    blindness: Array  # (nodes, curves): 1 where the data cannot see f at all, 0 where they can
    path: Callable[[], Any]
    unresolved: Array  # (curves,): the norm of the misfit that peaks narrower than a cell can leave
    misfit_ratio: Array  # (curves,): by which f ≥ 0 has raised the residuals
    proven_ratio: Array  # that factor where a test has ruled out chance, or 1
    faults: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()  # said in the message, but no faults

    @classmethod
    def of(
        cls,
        bands: SignedBands | NonNegativeBands,
        *,
        kernel: Any,
        regularization: Array,
        sigma: Array,
        effective_dimension: Array,
        misfit_ratio: Array,
        path: Callable[[], Any],
    ) -> Self:
        """Collect a fit that was made with the design's matrix A / unit, as one for A."""
        allowances, estimate = bands.allowances, bands.allowances.estimate
        design, unit = estimate.design, estimate.design.unit

        @np.errstate(over="ignore")
        def restored(level: Array) -> Array:
            return level * unit * unit

        def restored_path() -> Any:
            found = path()
            level, norm = restored(found.regularization), found.solution_norm / unit
            return replace(found, regularization=level, solution_norm=norm)

        return cls(
            operator=design.problem.operator,
            grid=design.grid,
            values=estimate.values / unit,
            baseline=estimate.baseline,
            image=estimate.image,
            measure=lambda values: design.measure(values * unit),
            uncertainty=Rescaled(bands, unit),
            kernel=kernel,
            regularization=restored(regularization),
            sigma=sigma,
            effective_dimension=effective_dimension,
            blindness=allowances.blindness,
            path=restored_path,
            unresolved=allowances.unresolved,
            misfit_ratio=misfit_ratio,
            proven_ratio=np.ones(len(sigma)),
        )

    def strength(self, curve: int, part: Array) -> float:
        """Return by how many of one curve's noise levels a part of f moves the data."""
        return np.linalg.norm(self.measure(part.reshape(-1, 1))) / self.sigma[curve]

    @cached_property
    @serial_blas()
    def upper_margin(self) -> Array:
        """How far the 95% band reaches above f at each node. On a plane that is too dear: zero."""
        if len(self.grid.axes) == 2:
            return np.zeros(self.values.shape)
        return (
            self.uncertainty.band(sparse.eye_array(self.grid.size, format="csr"), 0.95)[1]
            - self.values
        )


Solver = Callable[[Problem, Options], Solution]
