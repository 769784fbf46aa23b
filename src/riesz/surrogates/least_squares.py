"""What the surrogates that are fitted by Gauss–Newton steps have in common.

They minimise Σ wᵢrᵢ², where the weights w make the design stand for the measure. So residuals and
Jacobians are held times `Design.roots`.
"""

import numpy as np

from riesz.checks import Array
from riesz.gaussian import cross_validation
from riesz.gaussian.gauss_newton import LeastSquares
from riesz.surrogates import diagnostics
from riesz.surrogates.design import Design

EXACT = 1e-26  # a mean square error that is all rounding, on values of unit range


def cross_validate(
    tangent: LeastSquares, design: Design, y: Array, residuals: Array
) -> tuple[Array, Array]:
    """Return one row's leave-one-out residuals, to first order, and whether they are spiked."""
    leverage = tangent.leverage()
    left_out = cross_validation.from_leverage(residuals, leverage)
    # Without such a point the surrogate has nothing to say there, and the median is as good.
    alone = tangent.unchecked(leverage)
    left_out[alone] = (y[alone] - np.median(y)) * design.roots[alone]
    spiked = diagnostics.is_spiked((residuals * left_out)[None], leverage, residuals @ residuals)
    return (left_out / design.roots)[None], spiked
