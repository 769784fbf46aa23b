"""Gauss–Newton steps and leave-one-out errors for models that are nonlinear in their parameters."""

from typing import NamedTuple

import numpy as np
from scipy.linalg import lapack

from riesz.checks import Array
from riesz.quadrature.integration import bars

# Tried in turn on the Gram matrix. Products have directions that change nothing but the gauge.
DAMPINGS = (1e-13, 1e-10, 1e-7)
# In choosing between models, no one point at the edge of the data counts more than 10² times.
LEVERAGE_CAP = 0.9
RIGID = 0.5  # the leverage below which a model cannot bend to a single point
EXACT = 1e-26  # a mean square error that is all rounding


class Jackknife(NamedTuple):
    """What leaving out each point shows of a model, for its one row."""

    error: Array  # the standard error of its integral
    residuals: Array
    spiked: Array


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
                self._damping = damping * scale
                return
        raise np.linalg.LinAlgError("The Jacobian is not finite.")

    def step(self, residuals: Array) -> Array:
        """The change of parameters that best explains these residuals."""
        return (self.whitener @ (self.jacobian @ residuals)) @ self.whitener

    def leverage(self) -> Array:
        """The diagonal of the hat matrix."""
        white = self.whitener @ self.jacobian
        return np.einsum("pn,pn->n", white, white).clip(max=1 - 1e-14)

    def jackknife(self, y: Array, residuals: Array, gradient: Array, ordered: bool) -> Jackknife:
        """Judge a model that leaves these residuals of y; `gradient` is that of its integral."""
        weights = ((self.whitener @ gradient) @ self.whitener) @ self.jacobian
        leverage = self.leverage()
        left_out = residuals / (1 - leverage)
        # Without such a point the model has nothing to say there, and the median is as good.
        alone = self._unchecked(leverage)
        left_out[alone] = y[alone] - np.median(y)
        # Points that the model could bend to, at an edge or a kink, are not evidence of a spike.
        squares = (residuals * left_out)[None]
        spiked = bars.is_spiked(squares * (leverage < RIGID), residuals @ residuals)
        return Jackknife(bars.jackknife(weights * left_out[None], ordered), left_out[None], spiked)

    def _unchecked(self, leverage: Array) -> Array:
        """The points that alone determine some direction of the parameters.

        With the damping D and v = (JJᵀ + D)⁻¹J_i, the hat matrix has h_ii (1 − h_ii) = vᵀDv +
        Σ_{j≠i} h_ij². Where the first term is the larger, only the damping keeps h_ii below 1, and
        the point's residual is nil whatever its value.
        """
        high = np.flatnonzero(leverage > LEVERAGE_CAP)
        V = self.whitener.T @ (self.whitener @ self.jacobian[:, high])
        others = V.T @ self.jacobian
        others[np.arange(len(high)), high] = 0
        return high[self._damping @ V**2 > (others**2).sum(1)]


def left_out_score(residuals: Array, leverage: Array) -> Array:
    """The mean square of the leave-one-out residuals, along the last axis."""
    left_out = residuals / (1 - leverage.clip(max=LEVERAGE_CAP))
    return np.einsum("...n,...n->...", left_out, left_out) / residuals.shape[-1] + 1e-300
