"""Integrands that change in a region of small probability, which a first sample will miss."""

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from calibration.integrands.geometry import direction, frame, mean_excess, paraboloid
from calibration.integrands.integrand import Form, Function
from calibration.integrands.laws import NORMAL, dimension, log_uniform, standard_laws
from calibration.integrands.means import NEGLIGIBLE, integral
from calibration.integrands.smooth import cosines

RARITY = (1e-3, 3e-2)  # the range of the region's probability


def with_loss(rng: Generator, background: Form, loss: Function, mean_loss: float) -> Form:
    """Add a rare loss, weighted so that its mean is neither negligible nor all that counts."""
    share = log_uniform(rng, 0.03, 10)
    return background._replace(
        f=lambda X: background.f(X) + share / mean_loss * loss(X), mean=background.mean + share
    )


def penalty(rng: Generator) -> Form:
    """A loss that grows beyond a plane, as when a load exceeds a capacity."""
    dim = dimension(rng, 1, 20)
    axis, limit = direction(rng, dim), stats.norm.isf(log_uniform(rng, *RARITY))
    background = cosines(rng, [NORMAL] * dim, frequency=log_uniform(rng, 0.02, 0.5))
    return with_loss(rng, background, lambda Z: (Z @ axis - limit).clip(0), mean_excess(limit))


def overflow(rng: Generator) -> Form:
    """A loss that grows at the upper end of one input."""
    laws = standard_laws(rng, dimension(rng, 1, 20))
    limit, end = laws[0].isf([log_uniform(rng, *RARITY), NEGLIGIBLE])
    excess = integral(laws[0].sf, limit, end)
    return with_loss(rng, cosines(rng, laws), lambda X: (X[:, 0] - limit).clip(0), excess)


def failure(rng: Generator) -> Form:
    """The indicator of failure beyond a curved limit state."""
    dim = dimension(rng)
    surface = paraboloid(rng, dim, stats.norm.isf(log_uniform(rng, *RARITY)), bend=0.2)
    return Form(lambda Z: 1.0 * (surface.excess(Z) > 0), [NORMAL] * dim, surface.probability())


def series_system(rng: Generator) -> Form:
    """A loss from the worst of two to four failure modes, in different directions."""
    dim = dimension(rng)
    modes = rng.integers(2, min(dim, 4) + 1)
    axes, limits = frame(rng, dim, modes), stats.norm.isf(log_uniform(rng, *RARITY, modes) / 2)
    excess = integral(lambda t: -np.expm1(special.log_ndtr(t[:, None] + limits).sum(1)), 0, 8)
    background = cosines(rng, [NORMAL] * dim)
    return with_loss(rng, background, lambda Z: (Z @ axes - limits).max(1).clip(0), excess)
