"""The textbook Gaussian process: one smooth kernel, with a length scale for each column.

On a smooth function of a few columns the learned family loses to it. Its warps have corners, its
smoothest term is of a finite order, and its search stops short of the peak of the evidence.
"""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist

from riesz.checks import Array
from riesz.gaussian import evidence
from riesz.gaussian.factorizations.cholesky import CholeskyPosterior
from riesz.gaussian.gram import Dense
from riesz.gaussian.hyperparameters import Group, Prior, Values, maximise
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Independent
from riesz.gaussian.tolerances import JITTER
from riesz.kernels import Gaussian, Kernel, Matern, Warped
from riesz.kernels.warps import AxisWarp, Embedding
from riesz.regression.learning.family import centres_and_units
from riesz.regression.learning.warp import REACH

# The search starts from the most probable of these: log inverse length scales, in deviations of
# each column, and log noise variances beside 1 for the kernel.
START_SCALES, START_NOISES = (-1.0, 0.0, 1.0, 2.0), (-2.0, -8.0)
# Below this share of the kernel's deviation, the noise is as likely to be of any order of size.
CLEAN = 1e-3


def _gaussian(squares: Array) -> tuple[Array, Array]:
    """The kernel at these squared distances, and its slope in them."""
    heights = np.exp(-squares / 2)
    return heights, -heights / 2


def _matern(squares: Array) -> tuple[Array, Array]:
    r = np.sqrt(5 * squares)
    decay = np.exp(-r)
    return decay * (1 + r + r**2 / 3), -5 / 6 * decay * (1 + r)


SHAPES = ((Gaussian(), _gaussian), (Matern(2.5), _matern))


def plain_kernels(
    X: Array, columns: Array, rows: Array, y: Array, weights: Array, sigma: Array | None
) -> Iterator[tuple[Kernel, float, float]]:
    """Yield the Gaussian and the Matérn-5/2 kernel of these columns that best explain these rows.

    Each has unit variance, and comes with the noise variance of a row of weight 1 and with its
    fit's effective dimension.
    """
    X, y, weights, dim = X[:, columns], y[rows], weights[rows], len(columns)
    centres, units = centres_and_units(X)
    knots = X.min(axis=0)[:, None] + np.outer(np.ptp(X, axis=0), [-REACH, 0, 1, 1 + REACH])
    standardise = AxisWarp(columns, knots, (knots - centres[:, None]) / units[:, None])
    standard = (X[rows] - centres) / units
    prior = Prior(
        {
            "scale": Group((), 0.2, 1.5, bounds=(-8, 8)),
            "relevance": Group((dim,), 0.2, 0.7, bounds=(-8, 8)),
            "noise": Group((), 0.5, np.inf, bounds=(np.log(JITTER), np.log(len(y)))),
        }
    )

    def fit(shape: Callable, values: Values) -> tuple[CholeskyPosterior, Array, Array]:
        points = standard * np.exp(values["scale"] + values["relevance"])
        heights, slopes = shape(cdist(points, points, "sqeuclidean"))
        model = LinearModel(Dense(heights), y, np.ones((len(y), 1)), Independent(weights), sigma)
        level = float(np.exp(values["noise"])) / model.count
        return CholeskyPosterior(model, level, floor=True), slopes, points

    def cost(shape: Callable, values: Values) -> tuple[float, Values]:
        posterior, slopes, points = fit(shape, values)
        precision, amplitudes = posterior.influence()[0], posterior.amplitudes
        by_entry = evidence.gradient(posterior.coefficients, precision, amplitudes)
        pulls = by_entry * slopes
        by_relevance = 4 * (pulls.sum(axis=1) @ points**2 - (points * (pulls @ points)).sum(axis=0))
        # Where σ is known, more noise beside the kernel means less of the kernel.
        by_noise = posterior.ridge * by_entry.diagonal() @ (1 / weights)
        if sigma is not None:
            by_noise = -(by_entry * posterior.model.gram.matrix()).sum()
        # The noise's prior is flat in σ above CLEAN, so a few rows do not take it to zero by
        # chance (Chung and others, Psychometrika 78, 2013).
        deviation = np.exp(values["noise"] / 2)
        by_noise -= deviation / (deviation + CLEAN) / 2
        slope = {"scale": by_relevance.sum(), "relevance": by_relevance, "noise": by_noise}
        return -float(posterior.evidence.log_evidence.sum() + np.log(deviation + CLEAN)), slope

    starts: list[Values] = [
        {"scale": np.array(scale), "relevance": np.zeros(dim), "noise": np.array(noise)}
        for scale in START_SCALES
        for noise in START_NOISES
    ]
    values = max(starts, key=lambda start: fit(_gaussian, start)[0].evidence.log_evidence.sum())
    for kernel, shape in SHAPES:
        values = maximise(partial(cost, shape), prior, values).values
        embedding = Embedding(standardise, np.exp(values["scale"] + values["relevance"]))
        dimension = float(fit(shape, values)[0].effective_dimension[0])
        yield Warped(kernel, embedding), float(np.exp(values["noise"])), dimension
