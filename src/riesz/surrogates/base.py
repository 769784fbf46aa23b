"""What every surrogate offers. Values have a row for each real output, a column for each point."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Protocol

from riesz.checks import Array
from riesz.surrogates.design import Design


class Function(Protocol):
    """A fitted function of the coordinates."""

    def __call__(self, design: Design) -> Array:
        """Its values at these points, with shape (rows, n)."""

    def smoothness(self) -> float:
        """The order of smoothness that its coefficients show, or NaN."""


class Bias(NamedTuple):
    """Sizes of the errors in an integral that leaving out one point at a time cannot show.

    Each is one number, or one for each row. `riesz.surrogates.diagnostics` computes the second.

    Attributes
    ----------
    truncation
        What a richer function would change, as in the tails of an unbounded input or at a step.
    edges
        What a singularity may hide between a face of the box and the outermost points.
    """

    truncation: Array | float = 0.0
    edges: Array | float = 0.0


@dataclass(frozen=True)
class Surrogate:
    """A stand-in for f with its integral, and the evidence on how far off that is.

    Attributes
    ----------
    integral : (rows,) array
    influence : (n,) array
        The derivative of the integral in each value: the weights of a quadrature rule.
    left_out_residuals : (rows, n) array
        Each from a fit that left its point out.
    spiked : bool or (rows,) array
        Whether a few points contradict an otherwise close fit, so that no bar holds.
    metric : (dim, dim) array or None
        L, if it has learned that f varies with the distance |Lᵀ(t − t′)|.
    learned_parameters : int
        How many were learned once from all the points, and so flatter the left-out residuals.
    """

    function: Function
    integral: Array
    influence: Array
    left_out_residuals: Array
    bias: Bias = field(default_factory=Bias)
    spiked: Array | bool = False
    metric: Array | None = None
    learned_parameters: int = 0

    def __call__(self, design: Design) -> Array:
        return self.function(design)


@dataclass(frozen=True)
class Family:
    """A way to fit a surrogate, and the sizes at which it is worth its computing time.

    Attributes
    ----------
    name : str
        As `IntegrationResult.method` gives it.
    fit : callable
        `fit(design, rows, previous)` gets values of about unit range, and the `function` from its
        last call, or None, to start from. It returns None if the design does not suit it.
    most_points : int
        Beyond this the surrogate is frozen, and serves as a control variate.
    least_gain : float
        The factor by which it must narrow the bar of the plain mean to be worth its time.
    many_rows : bool
        Whether one fit takes any number of rows. Otherwise it gets one.
    expands : bool
        Whether its functions are expanded in polynomials, whose decay shows the smoothness of f and
        any singular edge. The others borrow the `edges` of the series kernel.
    """

    name: str
    fit: Callable[[Design, Array, Any], Surrogate | None]
    most_points: int
    most_dim: int
    least_gain: float = 1.3
    many_rows: bool = False
    expands: bool = True
