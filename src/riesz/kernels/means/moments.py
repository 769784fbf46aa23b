"""Means of polynomial kernels, from the moments of independent coordinates."""

from typing import Any

import numpy as np
from scipy.special import comb, poch

from riesz.checks import Array
from riesz.kernels.means.line import integrate_line
from riesz.measures import Measure, Normal, Sphere
from riesz.runtime.threads import serial_blas


def applies(kernel: Any, over: Measure) -> bool:
    """Whether the kernel is a power of the dot product, and `mean` can take the measure."""
    return hasattr(kernel, "dot_product_power") and (
        isinstance(over, Normal | Sphere) or over.marginals is not None
    )


@serial_blas()
def mean(kernel: Any, X: Array | None, over: Measure) -> Any:
    """Return the mean at each row or, without X, the double mean."""
    degree, offset = kernel.dot_product_power()
    powers = np.arange(degree + 1)
    if isinstance(over, Normal) and over.factor is not None:
        # A rotation makes the coordinates independent, and leaves dot products alone.
        variances, axes = np.linalg.eigh(over.cov)
        X, over = X if X is None else X @ axes, Normal(over.mean @ axes, variances.clip(0))
    if isinstance(over, Sphere):
        radii = 1.0 if X is None else np.linalg.norm(X, axis=1)[:, None]
        # By symmetry x · y is |x| times one coordinate of y, whose odd moments are zero.
        even = poch(0.5, powers / 2) / poch(over.dim / 2, powers / 2)
        terms = [radii**powers * np.where(powers % 2, 0, even)]
    else:
        own = [_moments(marginal, powers) for marginal in over.marginals or ()]
        terms = [m * m if X is None else m * X[:, j, None] ** powers for j, m in enumerate(own)]
    total = offset**powers
    for term in terms:
        # The binomial theorem gives the moments of a sum of independent terms.
        moments = [
            (comb(k, powers[: k + 1]) * total[..., k::-1] * term[..., : k + 1]).sum(axis=-1)
            for k in powers
        ]
        total = np.stack(moments, axis=-1)
    return total[..., degree]


def _moments(over: Measure, powers: Array) -> Array:
    def moment(power: int) -> float:
        return integrate_line(lambda _, y: y[..., None] ** power, np.zeros(1), over).item()

    return np.array([moment(power) for power in powers])
