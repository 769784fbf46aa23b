"""Means from the output of a Markov chain, improved by Stein's control variates.

Polynomials and a kernel expansion, all of mean zero under the law, are fitted to f on most of the
chain and subtracted on the rest, in turn. The bar comes from what is left, correlation included.
See South, Karvonen, Nemeth, Girolami and Oates, *Semi-exact control functionals from Sard's method*
(2022).
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.factorizations.choice import factorize
from riesz.gaussian.gram import Features
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Independent
from riesz.gaussian.nystrom import Nystrom
from riesz.gaussian.request import Request
from riesz.gaussian.sites import Sites
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.gaussian.spectrum import Spectrum
from riesz.kernels.base import Kernel
from riesz.kernels.inverse_quadratic import InverseQuadratic
from riesz.kernels.stein import Stein
from riesz.measures import Unnormalized
from riesz.runtime.threads import parallel_map, serial_blas, slices
from riesz.study.chains.autocorrelation import chain_mean

# Stretches of the chain. Each is held out whole, so that its neighbours cannot leak into the fit.
_FOLDS = 5
# Draws that a fit uses, and centres of its kernel expansion.
_MOST_TRAINING, _MOST_CENTRES = 2000, 160
# Effective draws for each polynomial that is fitted.
_DRAWS_PER_POLYNOMIAL = 6
# Length scales, in units of √d standard deviations.
_LENGTHS = (0.7, 2.5)
# The folds' errors are correlated through their fits, and the narrowest of several bars is taken.
_INFLATION = 1.2
# Effective draws that the test of the tails leaves out.
_TAIL_DRAWS = 10
# Beyond the last draw a fit is worse than in that test, and no worse than the plain mean. The bar
# gains this multiple of the geometric mean of the two, which covers exponential tails.
_BEYOND = 2
# Stein's identities fail when they miss by more than a bar of this confidence, shared among them.
_IDENTITY_CONFIDENCE = 1 - 1e-5
# With fewer effective draws than this, even their number is a guess.
_FEWEST_DRAWS = 10


class ChainMean(NamedTuple):
    """The mean and half-width of each output, whether they can be trusted, and why not."""

    value: Array
    error: Array
    trusted: bool = True
    message: str = ""


@dataclass(frozen=True, eq=False)
class _Scored(Kernel):
    """A Stein kernel on rows that hold a point and then its score, which is computed only once."""

    stein: Stein

    def block(self, X: Array, Y: Array) -> Array:
        return self.stein.scored_block(X, Y)


@serial_blas()
def estimate_mean(
    X: Array, Y: Array, over: Unnormalized, confidence: float, rng: np.random.Generator
) -> ChainMean:
    """Return the means of the columns of Y, which are f at the chain's draws X."""
    X, Y, counts = _merge_repeats(X, Y)
    if len(X) < 2:
        message = "All draws are the same point, so the chain has not moved. Run it for longer."
        return ChainMean(Y[0], np.full(Y.shape[1], np.inf), False, message)
    Z, S = _standardise(X, over.scores(X), counts)
    value, error, _ = chain_mean(Y, counts, confidence)
    draws = float(np.median(chain_mean(Z, counts, confidence)[2]))
    flat = np.ptp(Y, axis=0) == 0
    # A feature that no draw has met may still hold this share of the law.
    error[flat] = -math.log(1 - confidence) / draws * np.where(value == 0, 1, np.abs(value))[flat]
    centre, unit = value, np.abs(Y - value).max(axis=0).clip(1e-300)
    one_draw, error = error / math.sqrt(draws), _INFLATION * error
    if fault := _fault(Z, S, counts, draws):
        return ChainMean(value, error, False, fault)
    for residuals, tails in _corrections(*_whiten(Z, S), (Y - centre) / unit, counts, draws, rng):
        shift, half, _ = chain_mean(residuals, counts, confidence)
        half = (
            _INFLATION * half
            + tails
            + _BEYOND * np.sqrt(tails * np.where(flat, 0, one_draw) / unit)
        )
        half = half * unit + 4 * np.spacing(np.abs(centre) + unit)
        better = (half < error) & ~flat
        value, error = np.where(better, centre + shift * unit, value), np.where(better, half, error)
    return ChainMean(value, error, message="f did not vary over the draws." if flat.all() else "")


def _merge_repeats(X: Array, Y: Array) -> tuple[Array, Array, Array]:
    """Return the distinct draws in order of first appearance, f's mean at each, and its count."""
    _, first, which, counts = np.unique(
        X, axis=0, return_index=True, return_inverse=True, return_counts=True
    )
    means = Y[first]
    np.add.at(means, which.ravel(), (Y - means[which.ravel()]) / counts[which.ravel(), None])
    order = np.argsort(first)
    return X[first[order]], means[order], counts[order].astype(float)


def _standardise(X: Array, S: Array, counts: Array) -> tuple[Array, Array]:
    """Return the coordinates that vary, in standard units, and the score in those."""
    Z = X - np.average(X, axis=0, weights=counts)
    moving = np.ptp(X, axis=0) > 0
    deviations = np.hypot.reduce(Z[:, moving]) / math.sqrt(len(Z))  # Squares could overflow.
    return Z[:, moving] / deviations, S[:, moving] * deviations


def _whiten(Z: Array, S: Array) -> tuple[Array, Array]:
    """Remove the correlations too, if there are enough draws to know them."""
    if len(Z) < 20 * Z.shape[1]:
        return Z, S
    variances, axes = np.linalg.eigh(linalg.gram(Z) / len(Z))
    roots = np.sqrt(variances.clip(1e-14))
    return Z @ (axes / roots), S @ (axes * roots)


def _fault(Z: Array, S: Array, counts: Array, draws: float) -> str:
    """Say why the draws cannot be taken for the law's, if they cannot."""
    if draws < _FEWEST_DRAWS:
        return (
            f"The draws are so correlated that they count as about {draws:.0f}. Run the chain for "
            "longer, and keep its rows in order."
        )
    level = 1 - (1 - _IDENTITY_CONFIDENCE) / (2 * Z.shape[1])
    misses, bars, _ = chain_mean(np.hstack([S, 1 + Z * S]), counts, level)
    if (np.abs(misses) > bars).any():
        return (
            "The draws do not fit the score, so this is their plain mean. Check the score, drop "
            "the chain's warm-up, and transform any parameter whose density is not 0 at a bound."
        )
    return ""


def _polynomials(Z: Array, S: Array, most: float) -> Array:
    """Return 1, and Δp + s·∇p for the monomials p of as high a degree as `most` columns allow."""
    dim, columns = Z.shape[1], [np.ones((len(Z), 1))]
    if dim <= most:
        columns.append(S)
    if dim * (dim + 3) / 2 <= most:
        i, j = np.triu_indices(dim)
        columns.append(S[:, i] * Z[:, j] + S[:, j] * Z[:, i] + 2 * (i == j))
    elif 2 * dim <= most:
        columns.append(1 + S * Z)
    return np.hstack(columns)


def _corrections(
    Z: Array, S: Array, Y: Array, counts: Array, draws: float, rng: np.random.Generator
) -> Iterator[tuple[Array, Array]]:
    """Yield, for each kind of fit, f less its cross-fitted control variate, and the tails' doubt.

    A good fit errs mostly where the chain has not been, and no residual shows that. So one more
    fit leaves out the outermost draws, to see what it costs not to have met them.
    """
    n, most = len(Z), min(draws, _MOST_TRAINING) / _DRAWS_PER_POLYNOMIAL
    ranks = Z.argsort(axis=0).argsort(axis=0) + 0.5
    outward = np.argsort((np.log(ranks / (n - ranks)) ** 2).sum(axis=1))
    tail = outward[-math.ceil(n * min(_TAIL_DRAWS / draws, 1 / _FOLDS)) :]
    folds = [*np.array_split(np.arange(n), _FOLDS), tail]

    def residuals(sites: Sites, rows: tuple[Array, Array]) -> Array:
        """On the fold, for the polynomials alone and with each kernel fit: (fold, 3, outputs)."""
        known, fold = rows
        nystrom = Nystrom.through(sites[known[:_MOST_CENTRES]], enough=0)
        features, free = nystrom.features(sites[known]), _polynomials(Z[known], S[known], most)
        model = LinearModel(Features.of(features), Y[known], free, Independent(counts[known]))
        spectrum = factorize(model, Request()).spectrum
        fits, left = _fits(spectrum), []
        for part in (fold[rows] for rows in slices(len(fold), _MOST_TRAINING)):
            # The constant is fitted but not subtracted, since its mean is not zero.
            free = _polynomials(Z[part], S[part], most)
            free[:, 0] = 0
            features = nystrom.features(sites[part])
            fitted = [free @ spectrum.free_fit, *(fit.mean(features, free) for fit in fits)]
            left.append(Y[part, None] - np.stack(fitted, axis=1))
        return np.concatenate(left)

    splits = [(rng.permutation(np.delete(np.arange(n), f))[:_MOST_TRAINING], f) for f in folds]
    for length in _LENGTHS:
        kernel = Stein(InverseQuadratic(length * math.sqrt(Z.shape[1])), np.negative)
        sites = Sites.of(_Scored(kernel), np.hstack([Z, S]), intercept=False)
        *stretches, outside = parallel_map(partial(residuals, sites), splits)
        inside = np.concatenate(stretches)
        misses = outside - np.average(inside, axis=0, weights=counts)
        doubt = np.einsum("i,ijk->jk", counts[tail] / counts.sum(), np.abs(misses))
        yield from zip(inside.swapaxes(0, 1), doubt, strict=True)


def _fits(spectrum: Spectrum) -> list[SpectralPosterior]:
    """At the λ of greatest evidence, and halfway from there to no kernel on a logarithmic scale.

    Values without noise ask for a small λ even where f jumps, and such a fit swings in the tails.
    """
    likeliest = SpectralPosterior(spectrum, Request())
    halfway = np.sqrt(likeliest.regularization * spectrum.eigenvalues.max(initial=1e-100))
    return [likeliest, likeliest.assuming(halfway)]
