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
    means, mean_weights : array
        The most probable mean of each output, and the weights on the targets that give it.
    precision, weights : array
        The inverse covariance with the mean integrated out, and its product with the targets.
    """

    def __init__(self, covariance: Array, targets: Array) -> None:
        self._factor = linalg.cholesky(covariance, overwrite=True)
        # Solving keeps the digits that a product with the inverse loses where noise is slight.
        ones = np.ones_like(targets[:, :1])
        solved = linalg.cho_solve(self._factor, np.hstack([ones, targets]))
        sums, self._mean_precision = solved[:, 0], solved[:, 0].sum()
        self.mean_weights = sums / self._mean_precision
        self.means = solved[:, 1:].sum(axis=0) / self._mean_precision
        self.weights = solved[:, 1:] - np.outer(sums, self.means)
        self.precision = linalg.cho_inverse(self._factor)
        self.precision -= np.outer(sums, self.mean_weights)
        self.amplitudes = (targets * self.weights).sum(axis=0) / (len(targets) - 1)

    @property
    def residuals(self) -> Array:
        """Each target less its prediction from the other rows."""
        return self.weights / self.precision.diagonal()[:, None]

    def loss(self, amplitudes: Array) -> Array:
        """Minus the log evidence of all the outputs at their best amplitudes, less a constant."""
        spread = 2 * np.log(self._factor.diagonal()).sum() + np.log(self._mean_precision)
        return ((len(self.weights) - 1) * np.log(amplitudes) + spread).sum() / 2

    def gradient(self, amplitudes: Array) -> Array:
        """The gradient of minus the log evidence in the covariance."""
        weights = self.weights / np.sqrt(amplitudes)
        gradient = weights @ (-0.5 * weights.T)
        gradient += 0.5 * len(amplitudes) * self.precision
        return gradient

    def chance_gradient(self, amplitudes: Array, rng: np.random.Generator) -> Array:
        """A gradient such as chance alone would give: its variance is the Fisher information.

        It flips the signs of the whitened targets, rather than drawing normal ones, so that heavy
        tails and uneven noise count as chance too.
        """
        whitened = self._factor.T @ (self.weights / np.sqrt(amplitudes))
        signs = namespace(whitened).asarray(rng.choice([-1.0, 1.0], (2, *whitened.shape)))
        left, right = (self.precision @ (self._factor @ (whitened * flip)) for flip in signs)
        return np.hstack([left, right]) @ (np.hstack([right, left]).T / np.sqrt(8))
