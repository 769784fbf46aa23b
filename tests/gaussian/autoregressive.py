"""A noise model that riesz does not ship. This file is all that it takes."""

import numpy as np

from riesz.gaussian.noise import Noise


class Autoregressive(Noise):
    """Errors at these times, with the correlation ρ^|s − t| and the variances 1 / weights."""

    def __init__(self, times, rho, weights):
        self.times, self.rho, self.weights = times, rho, weights
        deviations = weights**-0.5
        self.covariance = rho ** np.abs(times[:, None] - times) * np.outer(deviations, deviations)
        self.whitener = np.linalg.inv(np.linalg.cholesky(self.covariance))

    def whiten(self, v):
        return self.whitener @ v

    def whiten_transposed(self, v):
        return self.whitener.T @ v

    @property
    def log_determinant(self):
        return -2 * np.log(self.whitener.diagonal()).sum()

    def __getitem__(self, rows):
        return Autoregressive(self.times[rows], self.rho, self.weights[rows])
