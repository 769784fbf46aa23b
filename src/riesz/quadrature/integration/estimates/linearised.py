"""Gauss–Newton steps and leave-one-out errors for models that are nonlinear in their parameters."""

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.quadrature.integration import bars
from riesz.quadrature.integration.estimates.base import Design, Fit, Model

# Added to the normalised Gram matrix. Products have directions that change nothing but the gauge.
DAMPING = 1e-13
# In choosing between models, no one point at the edge of the data counts more than 10² times.
LEVERAGE_CAP = 0.9
RIGID = 0.5
EXACT = 1e-26  # a mean square error that is all rounding


class Linearised:
    """Least squares on a Jacobian of shape (parameters, n)."""

    def __init__(self, jacobian: Array) -> None:
        gram = linalg.gram(jacobian.T)
        diagonal = np.einsum("ii->i", gram)
        diagonal += DAMPING * diagonal + 1e-18 * diagonal.max() + 1e-300
        self.jacobian = jacobian
        self.whitener = linalg.solve_triangular(linalg.cholesky(gram), np.eye(len(gram)))

    def step(self, residuals: Array) -> Array:
        """The change of parameters that best explains these residuals."""
        return (self.whitener @ (self.jacobian @ residuals)) @ self.whitener

    def leverage(self) -> Array:
        """The diagonal of the hat matrix."""
        white = linalg.matmul(self.whitener, self.jacobian)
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
        spiked = bars.is_spiked(squares * (leverage < RIGID), squares.sum())
        return Fit(model, np.array([value]), bar, left_out, spiked)


def left_out_score(residuals: Array, leverage: Array) -> Array:
    """The mean square of the leave-one-out residuals, along the last axis."""
    left_out = residuals / (1 - leverage.clip(max=LEVERAGE_CAP))
    return np.einsum("...n,...n->...", left_out, left_out) / residuals.shape[-1] + 1e-300
