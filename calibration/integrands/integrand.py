"""An integrand with a known mean, and how one gets the units of a user's model."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import stats
from scipy.stats.distributions import rv_frozen

from calibration.integrands.laws import NORMAL, log_uniform, quantiles

Function = Callable[[np.ndarray], np.ndarray]

PILOT = 1024  # random points from which the scale is taken
ROUNDING = 1e-13  # the relative error allowed for in every closed form and quadrature


class Form(NamedTuple):
    """A function of standard variables with its mean, before it is given units.

    The laws take their shapes by position, and `loc` and `scale` by keyword.
    """

    f: Function
    inputs: list[rv_frozen]
    mean: float
    uncertainty: float = 0.0
    finite_variance: bool = True


@dataclass(frozen=True)
class Integrand:
    """A function whose mean under its inputs is known.

    Attributes
    ----------
    f : callable
        From points of shape (n, d) to values of shape (n,). A point always gives the same value.
    inputs : list
        The d independent laws, as frozen SciPy distributions.
    scale : float
        The root mean square of f − truth over a pilot sample. It is about the standard deviation,
        less any part of that which comes from events too rare for the pilot.
    uncertainty : float
        How far `truth` may be off, in the units of f. A smaller error cannot be judged.
    family : str
        The heading under which benchmarks report it.
    """

    f: Function
    inputs: list[rv_frozen]
    truth: float
    scale: float
    finite_variance: bool
    uncertainty: float
    family: str

    def on_cube(self, U: np.ndarray) -> np.ndarray:
        """f at the quantiles U, so that its integral over the unit cube is the truth."""
        return self.f(quantiles(self.inputs, U))


def in_random_units(rng: np.random.Generator, form: Form, family: str) -> Integrand:
    """Shuffle, shift and scale the inputs, and shift and scale the output."""
    pilot = np.column_stack([law.rvs(PILOT, random_state=rng) for law in form.inputs])
    deviation = np.sqrt(np.mean((form.f(pilot) - form.mean) ** 2))
    gain = log_uniform(rng, 1e-3, 1e5) * rng.choice([-1, 1], p=[0.2, 0.8])
    offset = deviation * log_uniform(rng, 0.3, 100) * rng.choice([-1, 0, 1], p=[0.1, 0.5, 0.4])

    lognormal_share = rng.choice([0, 0.5])
    laws, inverses = zip(*(_recast(rng, law, lognormal_share) for law in form.inputs), strict=True)
    order = rng.permutation(len(laws))
    columns = np.argsort(order)

    def f(X):
        standard = [inverse(X[:, j]) for inverse, j in zip(inverses, columns, strict=True)]
        return gain * (offset + form.f(np.column_stack(standard)))

    rounding = ROUNDING * (abs(form.mean) + deviation)
    return Integrand(
        f,
        [laws[j] for j in order],
        truth=float(gain * (offset + form.mean)),
        scale=float(abs(gain) * deviation),
        finite_variance=form.finite_variance,
        uncertainty=float(abs(gain) * (form.uncertainty + rounding)),
        family=family,
    )


def _recast(
    rng: np.random.Generator, law: rv_frozen, lognormal_share: float
) -> tuple[rv_frozen, Function]:
    """The law in other units, and the map back to the standard variable."""
    if isinstance(law.dist, stats.rv_discrete):
        return law, np.asarray
    unit = log_uniform(rng, 1e-3, 1e4)
    if law is NORMAL and rng.random() < lognormal_share:
        spread = rng.uniform(0.05, 0.5)
        return stats.lognorm(spread, scale=unit), lambda x: np.log(x / unit) / spread
    # An edge at zero stays there, where floats can resolve a singularity.
    shift = 0 if law.support()[0] == 0 else unit * rng.choice([0, rng.uniform(-5, 20)])
    loc, scale = law.kwds.get("loc", 0), law.kwds.get("scale", 1)
    recast = law.dist(*law.args, loc=shift + unit * loc, scale=unit * scale)
    return recast, lambda x: (x - shift) / unit
