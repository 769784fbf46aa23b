"""How the evidence of one block of rows depends on its covariance matrix."""

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.engines.devices import namespace


class BlockEvidence:
    """Targets (b, r) with this covariance, each with an unknown mean and an unknown amplitude.

    Attributes
    ----------
    amplitudes : array
        The most probable factor on the covariance, for each output.
    """

    def __init__(self, covariance: Array, targets: Array) -> None:
        self._factor = linalg.cholesky(covariance, overwrite=True)
        self._precision = linalg.cho_inverse(self._factor)
        sums = self._precision.sum(axis=1)
        self._precision -= np.outer(sums, sums / sums.sum())  # This integrates out the mean.
        self._weights = self._precision @ targets
        self.amplitudes = (targets * self._weights).sum(axis=0) / (len(targets) - 1)

    @property
    def residuals(self) -> Array:
        """Each target less its prediction from the other rows."""
        return self._weights / self._precision.diagonal()[:, None]

    def gradient(self, amplitudes: Array) -> Array:
        """The gradient of minus the log evidence in the covariance."""
        weights = self._weights / np.sqrt(amplitudes)
        gradient = weights @ (-0.5 * weights.T)
        gradient += 0.5 * len(amplitudes) * self._precision
        return gradient

    def chance_gradient(self, amplitudes: Array, rng: np.random.Generator) -> Array:
        """A gradient such as chance alone would give: its variance is the Fisher information.

        It flips the signs of the whitened targets, rather than drawing normal ones, so that heavy
        tails and uneven noise count as chance too.
        """
        whitened = self._factor.T @ (self._weights / np.sqrt(amplitudes))
        signs = namespace(whitened).asarray(rng.choice([-1.0, 1.0], (2, *whitened.shape)))
        left, right = (self._precision @ (self._factor @ (whitened * flip)) for flip in signs)
        return np.hstack([left, right]) @ (np.hstack([right, left]).T / np.sqrt(8))
