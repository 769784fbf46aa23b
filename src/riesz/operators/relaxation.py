"""Sums of relaxations over a logarithmic scale: NMR, light scattering and impedance."""

import math
from abc import abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, ClassVar, Self

import numpy as np
from scipy.linalg import qr, solve_triangular

from riesz.checks import Array, as_finite, as_positive
from riesz.errors import InputError
from riesz.operators.base import Interval, Labels, Operator, Unknown, as_interval
from riesz.operators.grid import Grid

# Every response here is analytic in ln t, so that three Gauss points on a cell this wide
# integrate it to about 1e-9. Wider cells get more points.
THREE_POINT_WIDTH = 0.12
# exp is slow where it underflows, and nothing is left of a decay by then.
LONGEST_DECAY = 200.0
PERFECT_PULSE = 2.0
# A real pulse lies between imperfect saturation and perfect inversion. Where the data hardly fix
# its factor, that would grow without end but for the prior, so that f can be small.
PULSE = Unknown(0.9, PERFECT_PULSE, PERFECT_PULSE, (1.8, 0.6), (0.01, math.inf), like_offset=True)
# The responses kept span the others to this accuracy, judged at this many points per factor e.
SPANNED, SAMPLES_PER_FOLD = 1e-11, 10


@dataclass(frozen=True)
class Relaxation(Operator):
    """(Af)(x) = ∫ response(x, t) f(t) dln t, for x ≥ 0."""

    domain: Interval
    symbol = "T"
    labels = Labels("time", "signal", "relaxation time", "amplitude per ln T")
    #: How far `around` reaches below and above the scales that the data probe, as factors.
    margins: ClassVar[Interval] = (1.0, 3.0)

    def __post_init__(self) -> None:
        object.__setattr__(self, "domain", as_interval(self.domain, log=True))

    @abstractmethod
    def response(self, x: Array, t: Array) -> Array:
        """Return what a unit mass at t contributes at x."""

    def probed(self, x: Array) -> Array:
        """Return the t whose response changes most near x."""
        return x

    @classmethod
    def around(cls, x: Any, **options: Any) -> Self:
        """Return this operator, with any of its options, on a domain that suits measurements at x.

        Examples
        --------
        >>> Decay.around([0.0, 0.5, 1.0, 100.0])
        Decay(domain=(0.5, 300.0))
        """
        x = as_finite(x, "x")
        if not (x > 0).any():
            raise InputError("x has no positive value to take a domain from. Give the domain.")
        scales, (below, above) = cls((1, 2), **options).probed(x[x > 0]), cls.margins
        return cls((scales.min() / below, scales.max() * above), **options)

    @property
    def log(self) -> bool:
        return True

    @property
    def reach(self) -> Interval:
        return 0.0, math.inf

    def matrix(self, x: Array, grid: Grid) -> Array:
        (axis,) = grid.axes
        t, weights = axis.quadrature(2 + math.ceil(axis.widths.max() / THREE_POINT_WIDTH))
        return (weights.T @ self.response(x, t[:, None])).T

    def low_rank(self, x: Array, grid: Grid) -> tuple[Callable[[Array], Array], Array] | None:
        # A few dozen responses span all the others. They are found on a sample of x that is
        # dense in ln x, in which every response is smooth.
        if not (x > 0).any():
            return None
        sample = np.append(x.min(), _dense(x[x > 0].min(), x.max()))
        t = _dense(*self.domain)
        both = np.hstack([self.response(sample[:, None], t), self.matrix(sample, grid)])
        both = np.vstack([both.real, both.imag]) if np.iscomplexobj(both) else both
        responses, matrix = np.split(both, [len(t)], axis=1)
        basis, triangle, order = qr(responses, mode="economic", pivoting=True)
        rank = np.count_nonzero(abs(triangle.diagonal()) > SPANNED * abs(triangle[0, 0]))
        mixing = solve_triangular(triangle[:rank, :rank], basis[:, :rank].T @ matrix)
        return lambda x: self.response(x, t[order[:rank], None]).T, mixing


def _dense(lower: float, upper: float) -> Array:
    return np.geomspace(lower, upper, 30 + math.ceil(SAMPLES_PER_FOLD * math.log(upper / lower)))


def decayed(exponent: Array) -> Array:
    """Return exp(−exponent)."""
    return np.exp(-np.minimum(exponent, LONGEST_DECAY)) - np.exp(-LONGEST_DECAY)


@dataclass(frozen=True)
class Decay(Relaxation):
    """(Af)(x) = ∫ exp(−x/T) f(T) dln T: a spread of time constants.

    Examples
    --------
    >>> Decay((1, np.e))(lambda T: 5.0, [0.0]).round(9)
    array([5.])
    """

    def response(self, x: Array, t: Array) -> Array:
        return decayed(x * (1 / t))


@dataclass(frozen=True)
class Laplace(Relaxation):
    """(Af)(x) = ∫ exp(−Γx) f(Γ) dln Γ: a spread of rates.

    Examples
    --------
    >>> Laplace((1e-9, 100))(lambda rate: rate, [2.0]).round(6)
    array([0.5])
    """

    symbol = "Γ"
    labels = Labels("x", "signal", "rate", "amplitude per ln Γ")
    margins = (3.0, 1.0)

    def probed(self, x: Array) -> Array:
        return 1 / x

    def response(self, x: Array, t: Array) -> Array:
        return decayed(x * t)


@dataclass(frozen=True)
class Recovery(Relaxation):
    """(Af)(x) = ∫ (1 − factor·exp(−x/T)) f(T) dln T: recovery after an inverting pulse.

    A perfect pulse has the factor 2, and saturation has 1. If it is not given, `invert` fits it
    and reports it as `s.parameters["factor"]` and `s.operator.factor`.

    Examples
    --------
    >>> Recovery((1, np.e))(lambda T: 1.0, [0.0, 1e3]).round(9)
    array([-1.,  1.])
    """

    factor: float | None = None

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.factor is not None:
            as_positive(self.factor, "factor")

    def unknowns(self, x: Array, y: Array) -> dict[str, Unknown]:
        return {"factor": PULSE} if self.factor is None else {}

    def response(self, x: Array, t: Array) -> Array:
        return 1 - (self.factor or PERFECT_PULSE) * decayed(x * (1 / t))


@dataclass(frozen=True)
class Impedance(Relaxation):
    """(Af)(x) = ∫ f(τ)/(1 + 2πi·x·τ) dln τ, at frequencies x: relaxation times of a circuit.

    `baseline="series"` fits a resistance in series, and any inductance and capacitance.

    Examples
    --------
    >>> Impedance((1, np.e))(lambda tau: 3.0, [0.0]).round(9)
    array([3.+0.j])
    """

    symbol = "τ"
    labels = Labels("frequency (Hz)", "Z", "relaxation time (s)", "resistance per ln τ")
    # A diffusion tail goes on beyond the lowest frequency, and its next decade bends the data.
    margins = (1.0, 10.0)

    def probed(self, x: Array) -> Array:
        return 1 / (2 * np.pi * x)

    def response(self, x: Array, t: Array) -> Array:
        return 1 / (1 + 2j * np.pi * x * t)
