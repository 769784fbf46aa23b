"""How strongly each error follows the one before it.

A smooth fit takes the slowest waves out of the residuals, which hides much of their correlation.
So the likelihood is the restricted one. With m degrees of freedom left of n, and the innovations z,

    −2 log p = m log Σ z² + Σ log(1 − φ²) − Σ log S(ω),

where the last sum runs over the n − m lowest frequencies, and S = (1 − ρ²)/|1 − ρ·exp(iω)|² is the
spectrum. That is Whittle's approximation (Arkiv för Matematik 2, 1953) to the part that is fitted.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from scipy.special import expit, logit, ndtr, ndtri, spence

from riesz.checks import Array
from riesz.gaussian.noise.autoregressive import Chain
from riesz.gaussian.noise.residuals import LEAST_FREEDOM, UNUSUAL, binned, weigh
from riesz.gaussian.tolerances import TOLERANCE

# Even in Fisher's z, in which a step changes the deviation of a mean by 5%. They end at 0.99.
CORRELATIONS = np.tanh(np.arange(-30, 54) / 20)
# By Kantorovich's inequality, ignoring a correlation raises the error of least squares at most by
# the factor (1 + ρ²)/(1 − ρ²). Up to this one that is under 1.1, and `doubt` mends intervals.
WEAKEST = 0.2
# Before the data, the chance that errors are correlated. Intervals allow for it at that rate, but
# the fit changes only on the same evidence as for an uneven variance.
CORRELATED = 0.3
SURE = expit(logit(CORRELATED) - logit(UNUSUAL))
# Gaps are binned to a tenth of their size.
BINS_PER_FOLD = 10


class Correlations(NamedTuple):
    """Each array has an entry for each output."""

    values: Array  # across a gap of 1, or zero
    chain: Array  # the number of the one along which they act, or −1
    doubt: Array  # the factor on a mean's 95% interval for the other values that are plausible


def correlations(
    errors: Array, dimension: Array, chains: Sequence[Chain], allowed: Array | bool = True
) -> Correlations:
    """Weigh chains, whose usual gap is 1, for residuals that are scaled to one variance.

    Only the outputs that are `allowed` get a correlation. The others keep their doubt.
    """
    size, rho = len(errors), CORRELATIONS[:, None]
    freedom = np.maximum(size - dimension, 1)
    fitted = size * _log_spectrum_up_to(rho, np.pi * (1 - freedom / size))
    energies, logs = [(errors**2).sum(axis=0, keepdims=True)], [0 * freedom[None]]
    for chain in chains:
        energy, log_determinant = _whitened(errors, chain)
        energies.append(energy)
        logs.append(log_determinant - fitted)
    energy, values = np.vstack(energies) + 1e-290, np.append(0, np.tile(CORRELATIONS, len(chains)))
    # The prior is uniform for ρ > 0, and falls to zero at ρ = −1: few instruments alternate.
    chances = (1 - values[1:] ** 2) * (1 + np.minimum(values[1:], 0)) ** 2
    log_likelihood = -(freedom * np.log(energy) + np.vstack(logs)) / 2

    def weighed(most: float) -> Array:
        own = chances * (values[1:] <= most)
        prior = np.append(1 - CORRELATED, CORRELATED * own / own.sum())
        return weigh(np.where(prior[:, None] > 0, log_likelihood, -np.inf), prior)[0]

    posterior = weighed(strongest(size))

    strong = (posterior * (abs(values) > WEAKEST)[:, None])[1:]
    strong = strong.reshape(len(chains), len(CORRELATIONS), -1)
    best, outputs = strong.sum(axis=1).argmax(axis=0), np.arange(errors.shape[1])
    weights, correlated = strong[best, :, outputs], strong.sum(axis=(0, 1)) > SURE
    places = np.rint(
        weights @ np.arange(len(CORRELATIONS)) / (weights.sum(axis=1) + 1e-290)
    ).astype(int)
    chosen = (correlated & allowed) * (1 + best * len(CORRELATIONS) + places)
    slowest = (1 - values**2) / abs(1 - values * np.exp(1j * np.pi / size)) ** 2
    of_mean = np.sqrt(energy * slowest[:, None])
    if chosen.any():  # Such noise may well be slower than a fit is allowed to take it.
        posterior = np.where(chosen, weighed(1), posterior)
    doubt = _quantile_ratio(of_mean / of_mean[chosen, outputs], posterior)
    return Correlations(values[chosen], np.where(values[chosen] != 0, best, -1), doubt)


def strongest(size: float) -> float:
    """Return the greatest correlation that is taken for noise, in so many rows.

    They are worth n(1 − ρ)/(1 + ρ) independent ones. Too few of those cannot be told from signal.
    """
    return max((size - LEAST_FREEDOM) / (size + LEAST_FREEDOM), WEAKEST)


def _whitened(errors: Array, chain: Chain) -> tuple[Array, Array]:
    """Return Σ z² and Σ log(1 − φ²), with a row for each correlation."""
    linked = chain.previous >= 0
    now, before = errors[linked], errors[chain.previous[linked]]
    bins = np.rint(BINS_PER_FOLD * np.log(chain.gaps[linked])).astype(int)[:, None]
    gaps = np.exp(np.arange(bins.min(), bins.max() + 1) / BINS_PER_FOLD)
    bins -= bins.min()
    links = np.sign(CORRELATIONS[:, None]) * abs(CORRELATIONS[:, None]) ** gaps
    energy, left = (errors[~linked] ** 2).sum(axis=0), 1 - links**2
    for factor, first, second in [
        (1, now, now),
        (-2 * links, now, before),
        (links**2, before, before),
    ]:
        energy = energy + (factor / left) @ binned(bins, first * second, len(gaps))
    return np.maximum(energy, 0), np.log(left) @ np.bincount(bins.ravel())[:, None]


def _log_spectrum_up_to(rho: Array, frequency: Array) -> Array:
    """Return ∫ log S dω / π from 0, by ∫ log |1 − ρ·exp(iω)|² dω = −2 Im Li₂(ρ·exp(iω))."""
    dilogarithm = spence(1 - rho * np.exp(1j * frequency))
    return (frequency * np.log(1 - rho**2) + 2 * dilogarithm.imag) / np.pi


def _quantile_ratio(deviations: Array, weights: Array) -> Array:
    """Return the 97.5% quantile of a mixture of centred normals over the standard one, or 1.

    The mixture's tail is convex, so Newton's steps rise to the quantile from below.
    """
    normal = ndtri(0.975)
    found = np.full(weights.shape[1], normal)
    while True:
        z = found / deviations
        excess = (weights * ndtr(-z)).sum(axis=0) - 0.025
        if np.all(excess < 0.025 * TOLERANCE):
            return found / normal
        density = (weights * np.exp(-(z**2) / 2) / deviations).sum(axis=0) / np.sqrt(2 * np.pi)
        found += np.maximum(excess, 0) / (density + 1e-290)
