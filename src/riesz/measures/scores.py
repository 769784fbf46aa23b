"""Between probabilities and standard normal scores."""

import numpy as np

from riesz.checks import Array


def normal_quantile(U: Array) -> Array:
    """Return the standard normal quantiles of probabilities strictly between 0 and 1."""
    from scipy.special import ndtri

    return ndtri(U)


def normal_cdf(Z: Array) -> Array:
    """Return the probabilities below standard normal scores, strictly between 0 and 1."""
    from scipy.special import ndtr

    return np.clip(ndtr(Z), np.finfo(float).tiny, 1 - 2.0**-53)
