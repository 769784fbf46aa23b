"""What a solver finds, on a line or a plane."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import sparse

from riesz.checks import Array
from riesz.inversion.bands import Bands
from riesz.inversion.problem import Options, Problem, Start
from riesz.inversion.uncertainty import Rescaled, Uncertainty
from riesz.operators import Grid, Operator
from riesz.runtime.threads import serial_blas

# Gauss–Newton steps, each of which is a whole inversion.
MOST_STEPS = 15
# After four whole steps, half steps break the cycles that the choice of kernel can cause.
SHARES = (1, 1, 1, 1, 0.5)
UNSETTLED = f"The fit did not settle in {MOST_STEPS} rounds. Check that the model suits the data."


class Smooth(NamedTuple):
    """A linear fit without peaks, edges or a constraint."""

    residuals: Array  # of the real rows
    dimension: Array
    spread: Array  # the posterior variance of the final fit at each real row, over σ²


@dataclass(frozen=True, eq=False)
class Solution:
    """Some curves that share an operator and a grid, in the problem's scaled units."""

    operator: Operator
    grid: Grid
    values: Array  # (nodes, curves)
    baseline: Array  # (columns, curves)
    image: Array  # (n, curves): Af at the measured x
    fitted: Array  # (n, curves): the model's data there
    adjoint: Callable[[Array], Array]  # from weights on the first real rows to weights on the nodes
    measure: Callable[[Array], Array]  # from values to weighted data, less the baseline's share
    uncertainty: Uncertainty
    at: Callable[[Any], Array]  # from the weights that read points to f there, with jumps sharp
    errors: Callable[[int], Array]  # from a curve's number to draws of its error at the nodes
    kernel: Any  # the most probable one; on a plane, one for each axis
    regularization: Array  # (curves,), as are the next two
    sigma: Array
    effective_dimension: Array
    score: Array  # the log evidence, or on a plane Akaike's estimate of the log likelihood
    blindness: Array  # (nodes, curves): 1 where the data cannot see f at all, 0 where they can
    path: Callable[[], Any]
    unresolved: Array  # (curves,): the norm of the misfit that peaks narrower than a cell can leave
    misfit_ratio: Array  # (curves,): by which f ≥ 0 has raised the residuals
    proven_ratio: Array  # that factor where a test has ruled out chance, or 1
    curves: Array  # the number of each column's curve, or −1 if another fit has replaced it
    smooth: Callable[[], Smooth] | None = None  # on a line
    faults: tuple[str, ...] = ()
    remarks: tuple[str, ...] = ()  # said in the message, but no faults
    parameters: dict[str, float] = field(default_factory=dict)
    # For those that were fitted, the map from a confidence to an interval.
    limits: dict[str, Callable[[float], tuple[float, float]]] = field(default_factory=dict)

    @classmethod
    def of(
        cls,
        bands: Bands,
        *,
        kernel: Any,
        regularization: Array,
        sigma: Array,
        effective_dimension: Array,
        score: Array,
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

        def adjoint(rows: Array) -> Array:
            further = len(design.problem.noise.weights) - len(rows)
            return design.adjoint(np.pad(rows, [(0, further), (0, 0)])) * unit

        return cls(
            operator=design.problem.operator,
            grid=design.grid,
            values=estimate.values / unit,
            baseline=estimate.baseline,
            image=estimate.image,
            fitted=estimate.fitted,
            adjoint=adjoint,
            measure=lambda values: design.measure(values * unit),
            uncertainty=Rescaled(bands, unit),
            at=lambda weights: bands.at(weights) / unit,
            errors=lambda curve: bands.errors(curve) / unit,
            kernel=kernel,
            regularization=restored(regularization),
            sigma=sigma,
            effective_dimension=effective_dimension,
            score=score,
            blindness=allowances.blindness,
            path=restored_path,
            unresolved=allowances.unresolved,
            misfit_ratio=misfit_ratio,
            proven_ratio=np.ones(len(sigma)),
            curves=np.arange(len(sigma)),
        )

    @property
    def start(self) -> Start:
        return Start(self.grid, self.values, self.image, self.baseline, self.sigma, self.parameters)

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
