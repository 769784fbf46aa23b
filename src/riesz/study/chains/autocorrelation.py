"""The mean of correlated draws, and its error bar."""

import numpy as np
from scipy import fft
from scipy.special import ndtri, stdtrit

from riesz.checks import Array


def chain_mean(values: Array, counts: Array, confidence: float) -> tuple[Array, Array, Array]:
    """Return the mean of each column, its half-width, and the effective number of draws.

    Rows are in the chain's order, and row i was drawn counts[i] times. The variance sums the
    autocovariances by Geyer's initial monotone sequence.

    Examples
    --------
    >>> draws = np.random.default_rng(0).normal(size=(400, 1))
    >>> [part.round(1).item() for part in chain_mean(draws + 5, np.ones(400), 0.95)[:2]]
    [5.0, 0.1]
    """
    n, shares = len(values), counts / counts.sum()
    mean = np.einsum("i,ij->j", shares, values)
    terms = shares[:, None] * (values - mean)
    size = np.abs(terms).max(axis=0).clip(1e-300)
    terms /= size
    padded = fft.next_fast_len(2 * n, real=True)
    covariances = fft.irfft(np.abs(fft.rfft(terms, padded, axis=0)) ** 2, padded, axis=0)
    pairs = covariances[: n + n % 2].reshape(-1, 2, values.shape[1]).sum(axis=1)
    pairs = np.minimum.accumulate(pairs.clip(0), axis=0)
    independent = covariances[0].clip(1e-300)
    variance = np.maximum(2 * pairs.sum(axis=0) - independent, independent)
    draws = n * independent / variance
    # A few large terms say as little about the variance as a few draws do.
    spread = independent**2 / (terms**4).sum(axis=0).clip(1e-300)
    freedom = np.maximum(np.minimum(draws / 3, 2 * spread * draws / n), 1)
    # Removing the mean took about one draw's worth from every autocovariance summed.
    variance *= 1 + 2 / draws
    # A skewed sample that has missed its long tail looks both off centre and narrow (Johnson).
    skew = np.abs((terms**3).sum(axis=0)) / independent.clip(1e-200) ** 1.5 * np.sqrt(n / draws)
    quantile = stdtrit(freedom, (1 + confidence) / 2)
    quantile += np.minimum(skew, 1) * (2 * ndtri((1 + confidence) / 2) ** 2 + 1) / 6
    return mean, quantile * np.sqrt(variance) * size, draws
