"""From the noise that a user states to the `Noise` of each curve.

Whatever becomes `Problem.noise` here acts on lines, stacks and planes alike, since they whiten
only through it. Curves that have the same `Noise` are fitted together.
"""

from typing import Any

import numpy as np

from riesz.checks import Array, as_finite
from riesz.errors import InputError
from riesz.gaussian.noise import Independent, Noise


def stated_deviations(noise: Any, points: tuple[int, ...], shape: tuple[int, ...]) -> Array:
    """Return the user's standard deviations as one column, or as one for each curve."""
    deviations = as_finite(noise, "noise")
    if deviations.shape not in [(), points, shape, shape[len(points) :]]:
        raise InputError(
            f"noise has shape {deviations.shape}, but y has shape {shape}. Give one standard "
            "deviation, or one for each point or curve."
        )
    if (deviations <= 0).any():
        raise InputError(
            f"noise holds {deviations.min():g}, but a standard deviation is positive. Leave noise "
            "out to have it estimated."
        )
    size = int(np.prod(points))
    if deviations.shape in [points, shape]:
        return deviations.reshape(size, -1)
    return np.tile(deviations, (size, 1))


def noise_models(deviations: Array, parts: int) -> tuple[tuple[Noise, ...], Array]:
    """Return each curve's noise, or one for all, and the σ at which its weights have a mean of 1.

    Each measurement has `parts` real rows.
    """
    least = deviations.min(axis=0)
    sigma = least / np.sqrt(np.mean((least / deviations) ** 2, axis=0))
    roots = sigma / deviations
    # Curves whose noise differs only by a factor can still share their factorisations.
    roots = roots[:, :1] if np.allclose(roots, roots[:, :1], 1e-12, 0) else roots
    return tuple(Independent(np.repeat(root**2, parts)) for root in roots.T), sigma
