"""The Gaussian process on one block of rows, as the search for a kernel reads it."""

import numpy as np

from riesz.checks import Array
from riesz.gaussian.factorizations.cholesky import CholeskyPosterior
from riesz.gaussian.gram import Dense
from riesz.gaussian.model import LinearModel
from riesz.runtime.devices import namespace


class BlockFit:
    """Targets (b, r), each with an unknown mean and an unknown amplitude on this covariance.

    Attributes
    ----------
    amplitudes : array
        The most probable factor on the covariance, for each output.
    precision, coefficients : array
        The inverse covariance with the mean integrated out, and its product with the targets.
    """

    def __init__(self, covariance: Array, targets: Array) -> None:
        model = LinearModel.of(Dense(covariance), targets, free=np.ones_like(targets[:, :1]))
        # The covariance holds the noise already.
        posterior = CholeskyPosterior(model, 0.0)
        self._factor, self.coefficients = posterior.factor, posterior.coefficients
        self.precision = posterior.influence()[0]
        self.amplitudes = (targets * self.coefficients).sum(axis=0) / model.freedom

    @property
    def residuals(self) -> Array:
        """Each target less its prediction from the other rows."""
        return self.coefficients / self.precision.diagonal()[:, None]

    def chance_gradient(self, amplitudes: Array, rng: np.random.Generator) -> Array:
        """A gradient of the evidence such as chance gives: its variance is the Fisher information.

        It flips the signs of the whitened targets, rather than drawing normal ones, so that heavy
        tails and uneven noise count as chance too.
        """
        whitened = self._factor.T @ (self.coefficients / np.sqrt(amplitudes))
        signs = namespace(whitened).asarray(rng.choice([-1.0, 1.0], (2, *whitened.shape)))
        left, right = (self.precision @ (self._factor @ (whitened * flip)) for flip in signs)
        return np.hstack([left, right]) @ (np.hstack([right, left]).T / np.sqrt(8))
