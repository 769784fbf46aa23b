"""The mixing law by which Matérn and inverse quadratic kernels are means of Gaussians."""

import math

import numpy as np

from riesz.checks import Array


def gamma_nodes(shape: float) -> tuple[Array, Array]:
    """Return nodes and weights for the Gamma law: the trapezoid rule in the logarithm."""
    step = min(0.25, 0.6 / math.sqrt(shape))
    logarithms = np.arange(-min(40 / shape + 4, 600), math.log(1 + 60 / shape) + 1, step)
    weights = np.exp(shape * (logarithms - np.expm1(logarithms)))
    kept = weights > 1e-18
    return shape * np.exp(logarithms[kept]), weights[kept] / weights.sum()
