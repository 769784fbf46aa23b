"""Random sizes and input laws."""

from collections.abc import Sequence

import numpy as np
from scipy import stats
from scipy.stats.distributions import rv_frozen


def _standardized(family: stats.rv_continuous, *shapes: float) -> rv_frozen:
    deviation = family.std(*shapes)
    return family(*shapes, loc=-family.mean(*shapes) / deviation, scale=1 / deviation)


UNIT = stats.uniform()

# These have mean 0 and variance 1. Their densities are analytic, but for the triangle's peak,
# which lies at the end of a panel of `means.rule`.
NORMAL = stats.norm()
UNIFORM = _standardized(stats.uniform)
STANDARD = (
    NORMAL,
    UNIFORM,
    _standardized(stats.beta, 2, 5),
    _standardized(stats.gamma, 4),
    _standardized(stats.gumbel_r),
    _standardized(stats.logistic),
    _standardized(stats.lognorm, 0.25),
    _standardized(stats.triang, 0.25),
    _standardized(stats.truncnorm, -1.5, 3),
    _standardized(stats.weibull_min, 2),
)


def log_uniform(rng: np.random.Generator, low: float, high: float, size=None):
    return np.exp(rng.uniform(np.log(low), np.log(high), size))


def dimension(rng: np.random.Generator, least: int = 2, most: int = 12) -> int:
    """Each doubling of the dimension is about as likely as the next."""
    return int(log_uniform(rng, least, most + 1))


def standard_laws(rng: np.random.Generator, dim: int) -> list[rv_frozen]:
    """All normal or all uniform, a quarter of the time each, and otherwise a mixture."""
    choices = ([NORMAL], [UNIFORM], STANDARD, STANDARD)[rng.integers(4)]
    return [choices[j] for j in rng.integers(len(choices), size=dim)]


def quantiles(laws: Sequence[rv_frozen], U: np.ndarray) -> np.ndarray:
    return np.column_stack([law.ppf(u) for law, u in zip(laws, U.T, strict=True)])
