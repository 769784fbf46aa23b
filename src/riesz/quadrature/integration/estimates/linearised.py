"""Gauss–Newton steps and leave-one-out errors for models that are nonlinear in their parameters."""

import numpy as np
from scipy.linalg import lapack

from riesz.checks import Array
from riesz.quadrature.integration import bars
from riesz.quadrature.integration.estimates.base import Design, Fit, Model

# Tried in turn on the Gram matrix. Products have directions that change nothing but the gauge.
DAMPINGS = (1e-13, 1e-10, 1e-7)
# In choosing between models, no one point at the edge of the data counts more than 10² times.
LEVERAGE_CAP = 0.9
RIGID = 0.5  # the leverage below which a model cannot bend to a single point
EXACT = 1e-26  # a mean square error that is all rounding


class Linearised:
    """Least squares on a Jacobian of shape (parameters, n)."""

    def __init__(self, jacobian: Array) -> None:
        gram = jacobian @ jacobian.T
        diagonal = np.einsum("ii->i", gram)
        scale = diagonal + 1e-5 * diagonal.max() + 1e-280
        for damping in DAMPINGS:
            diagonal += damping * scale
            # One integral solves thousands of these, most so small that a wrapper would dominate.
            factor, failed = lapack.dpotrf(gram, lower=True)
            if not failed:
                self.jacobian, self.whitener = jacobian, lapack.dtrtri(factor, lower=True)[0]
                return
        raise np.linalg.LinAlgError("The Jacobian is not finite.")

    def step(self, residuals: Array) -> Array:
        """The change of parameters that best explains these residuals."""
        return (self.whitener @ (self.jacobian @ residuals)) @ self.whitener

    def leverage(self) -> Array:
        """The diagonal of the hat matrix."""
        white = self.whitener @ self.jacobian
        return np.einsum("pn,pn->n", white, white).clip(max=1 - 1e-14)

    def fit(
        self, design: Design, model: Model, value: float, gradient: Array, residuals: Array
    ) -> Fit:
        """Judge a fitted model by the jackknife; `gradient` is that of its integral, `value`."""
        weights = ((self.whitener @ gradient) @ self.whitener) @ self.jacobian
        leverage = self.leverage()
        left_out = (residuals / (1 - leverage))[None]
        bar = bars.jackknife_bar(weights * left_out, design.ordered)
        # Points that the model could bend to, at an edge or a kink, are not evidence of a spike.
        squares = residuals * left_out
        spiked = bars.is_spiked(squares * (leverage < RIGID), residuals @ residuals)
        return Fit(model, np.array([value]), bar, left_out, spiked)


def left_out_score(residuals: Array, leverage: Array) -> Array:
    """The mean square of the leave-one-out residuals, along the last axis."""
    left_out = residuals / (1 - leverage.clip(max=LEVERAGE_CAP))
    return np.einsum("...n,...n->...", left_out, left_out) / residuals.shape[-1] + 1e-300
