"""Kernels of every kind on the unit square."""

import numpy as np

from riesz import kernels

KERNELS = [
    kernels.Gaussian([0.3, 0.8]),
    kernels.InverseQuadratic(0.5),
    *(kernels.Matern(nu, 0.7) for nu in (0.3, 0.5, 1, 1.5, 2.5, 3.7)),
    kernels.Linear(),
    kernels.Polynomial(3),
    kernels.Spline(2),
    kernels.Spline(3),
    kernels.Korobov(2, [0.7, 0.2]),
    2.5 * kernels.Gaussian(0.4) + kernels.Linear(),
    kernels.Matern(2.5) * kernels.Polynomial(3),
    kernels.Spline(2) + kernels.Gaussian(),
    kernels.Warped(kernels.Gaussian(0.5), np.exp),
    kernels.FromFunction(lambda x, y: np.exp(x @ y)),
]
