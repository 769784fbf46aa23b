"""A blend of Gaussian kernels with a full metric, in two forms whose means are exact.

    k(t, t′) = Σ_s w_s exp(−s |Lᵀ(t − t′)|² / 2)

Every radial kernel that is valid in all dimensions is such a mixture (Schoenberg, 1938), so the
weights w_s choose the smoothness. Points are columns throughout, as in `Design`.
"""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.kernels.polynomials import Polynomials
from riesz.measures.scores import normal_quantile
from riesz.points.sobol import sobol

# Entries stop at the square of float64's precision, since subnormal numbers are slow.
LEAST_EXPONENT = 2 * np.log(np.finfo(float).eps)


@dataclass(frozen=True)
class Blend:
    """The factor L, the scales s and the weights w. Its means are under the standard normal law."""

    factor: Array
    scales: Array
    weights: Array

    def matrix(self, T: Array, others: Array) -> Array:
        """k between two sets of points."""
        return self._mixed(self.weights, self._exponents(T, others))

    def with_pullback(self, T: Array) -> tuple[Array, Callable[[Array], tuple[Array, Array]]]:
        """k(T, T), and the map from symmetric W to the gradients of sum(W · k) in L and log w."""
        terms = np.multiply.outer(self.scales, self._exponents(T, T).ravel())
        np.exp(np.maximum(terms, LEAST_EXPONENT, out=terms), out=terms)
        sums = np.array([self.weights, self.scales * self.weights]) @ terms
        matrix, slopes = sums.reshape(2, T.shape[1], -1)

        def pull_back(W: Array) -> tuple[Array, Array]:
            pulls = W * slopes
            spread = (T * pulls.sum(1) - T @ pulls) @ T.T
            return -2 * spread @ self.factor, self.weights * (terms @ W.ravel())

        return matrix, pull_back

    def expansion(self, centres: Array, coefficients: Array) -> Callable[[Array], Array]:
        """The function Σ α_i k(c_i, ·), for each row of α."""
        return lambda T: coefficients @ self.matrix(centres, T)

    def gradient(self, centres: Array, coefficients: Array, T: Array) -> Array:
        """The gradient of `expansion`, with shape (rows, dim, n)."""
        slopes = self._mixed(self.scales * self.weights, self._exponents(centres, T))
        pulls = (coefficients[:, None] * centres) @ slopes - (coefficients @ slopes)[:, None] * T
        return self.factor @ self.factor.T @ pulls

    def mean(self, T: Array) -> Array:
        """E k(t, ·) = Σ_s w_s det(I + sM)^−½ exp(−tᵀ sM (I + sM)⁻¹ t / 2), where M = LLᵀ."""
        axes, lengths, _ = np.linalg.svd(self.factor)
        rates = np.outer(self.scales, lengths**2)
        exponents = -(rates / (1 + rates)) @ (axes.T @ T) ** 2 / 2
        return self.weights / np.sqrt(1 + rates).prod(1) @ np.exp(exponents)

    def waves(self, counts: Array, polynomials: Polynomials) -> "Waves":
        """The kernel as a sum of waves, with this many frequencies for each scale."""
        net = sobol(len(self.factor), np.random.default_rng(0)).points(0, counts.sum())
        frequencies = normal_quantile(net) * np.sqrt(self.scales.repeat(counts))[:, None]
        frequencies = linalg.matmul(frequencies, self.factor.T)
        weights = (self.weights / counts).repeat(counts)
        return Waves(frequencies, weights, polynomials.characteristic(frequencies))

    def _exponents(self, T: Array, others: Array) -> Array:
        A, B = self.factor.T @ T, self.factor.T @ others
        exponents = A.T @ B
        exponents -= (A**2).sum(0)[:, None] / 2
        exponents -= (B**2).sum(0) / 2
        return exponents

    def _mixed(self, weights: Array, exponents: Array) -> Array:
        total, term = np.zeros_like(exponents), np.empty_like(exponents)
        for scale, weight in zip(self.scales, weights, strict=True):
            np.maximum(np.multiply(exponents, scale, out=term), LEAST_EXPONENT, out=term)
            total += np.multiply(np.exp(term, out=term), weight, out=term)
        return total


@dataclass(frozen=True)
class Waves:
    """k(t, t′) = Σ_m w_m cos ω_m·(t − t′), with the methods of `Blend`.

    The frequencies are drawn from a blend's spectrum (Rahimi and Recht, 2007). That gives a prior
    about as good, whose mean under any independent inputs is exact: `means` holds E exp(iω_m·t).
    """

    frequencies: Array
    weights: Array
    means: Array

    def matrix(self, T: Array, others: Array) -> Array:
        features = self._features(T)
        if others is T:
            return linalg.gram(features)
        return linalg.matmul(features.T, self._features(others))

    def expansion(self, centres: Array, coefficients: Array) -> Callable[[Array], Array]:
        amplitudes = self._amplitudes(centres, coefficients)
        if len(amplitudes) > 1:
            parts = np.hstack([amplitudes.real, -amplitudes.imag]) / np.tile(self.weights, 2) ** 0.5
            return lambda T: parts @ self._features(T)
        # One row needs only one cosine for each wave.
        sizes, phases = np.abs(amplitudes), np.angle(amplitudes).T
        return lambda T: sizes @ np.cos(self.frequencies @ T + phases)

    def gradient(self, centres: Array, coefficients: Array, T: Array) -> Array:
        slopes = self._amplitudes(centres, coefficients)[:, None] * self.frequencies.T
        return -(slopes @ np.exp(1j * self.frequencies @ T)).imag

    def mean(self, T: Array) -> Array:
        phases = self.frequencies @ T - np.angle(self.means)[:, None]
        return self.weights * np.abs(self.means) @ np.cos(phases)

    def _features(self, T: Array) -> Array:
        phases = self.frequencies @ T
        features = np.empty((2, *phases.shape))
        np.cos(phases, out=features[0])
        np.sin(phases, out=features[1])
        features *= np.sqrt(self.weights)[:, None]
        return features.reshape(-1, T.shape[1])

    def _amplitudes(self, centres: Array, coefficients: Array) -> Array:
        """The a_m for which the expansion is the real part of Σ a_m exp(iω_m·t)."""
        cosines, sines = np.split(coefficients @ self._features(centres).T, 2, axis=1)
        return (cosines - 1j * sines) * np.sqrt(self.weights)
