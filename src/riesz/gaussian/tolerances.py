"""How exactly the core computes: to rounding, or to well within the statistical error."""

import numpy as np

EPSILON = float(np.finfo(float).eps)
# The least normal number, which keeps a denominator from zero.
TINY = np.finfo(float).tiny
# Computed eigenvalues and singular values are in doubt below this share of the largest.
ROUNDING = 16 * EPSILON
# The share of its diagonal that keeps a matrix positive. With n rows its largest eigenvalue is at
# most n diagonals, and those that get this have up to 2048.
JITTER = 2048 * ROUNDING
# The relative residual of an iteration that stands for a direct solve.
EXACT = 1e-9

# Any other computation may err by this many standard errors, which adds 1% to the variance.
ACCURACY = 0.1
# The same in nats of log evidence: z standard errors from its peak, a normal law is z²/2 lower.
TOLERANCE = ACCURACY**2 / 2
