"""A look at the rows' errors between the search and the solve, for outliers and uneven noise.

Each row is predicted from the others in a block of its neighbours, which takes linear time.
"""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.noise.by_inputs import NoiseByInputs
from riesz.gaussian.noise.outliers import threshold
from riesz.gaussian.noise.variance import WEAKEST
from riesz.gaussian.sites import Sites
from riesz.kernels import Kernel
from riesz.regression import outliers
from riesz.regression.learning.blocks import MOST_WHOLE, partition
from riesz.regression.learning.search import MOST_ROWS
from riesz.regression.polynomials import some_rows
from riesz.regression.rows import Prior, Rows
from riesz.regression.solving.small import SmallFit
from riesz.runtime.threads import parallel_map, serial_blas

# Weights are tried on this many blocks.
TRIAL_BLOCKS = 8


class Findings(NamedTuple):
    """Which rows are outliers, whether they misled the search, and the prior with any weights."""

    outliers: Array
    misled: bool
    prior: Prior


class Survey:
    """The rows of a table with one target, under a learned prior."""

    def __init__(self, rows: Rows, prior: Prior, rng: np.random.Generator) -> None:
        assert isinstance(prior.kernel, Kernel)
        assert prior.regularization is not None
        self._all, self._prior, self._kernel = rows, prior, prior.kernel
        self._numbers = np.sort(rng.permutation(len(rows.y))[:MOST_ROWS])
        self._rows = rows.take(self._numbers)._replace(X=rows.points(self._numbers))
        z = prior.warp(self._rows.y)
        self._low, self._unit = z.min(), np.ptp(z) or 1.0
        self._z, self._ridge = (z - self._low) / self._unit, prior.regularization * len(rows.y)
        self._weights = rows.precisions()[0][self._numbers]

    @serial_blas()
    def findings(self) -> Findings:
        rows, found = self._rows, np.zeros(len(self._all.y), dtype=bool)
        if len(rows.y) * outliers.MOST_SHARE < 1 or not self._z.any():
            return Findings(found, False, self._prior)
        blocks, sizes = partition(self._coordinates(rows.X)), np.empty(len(rows.y))
        sizes[np.concatenate(blocks)] = np.concatenate(parallel_map(self._sizes, blocks))
        some = some_rows(*rows.X.shape)
        capped = np.minimum(
            sizes, np.quantile(sizes, 1 - outliers.MOST_SHARE) * threshold(len(sizes))
        )
        noise = NoiseByInputs.fit(rows.X[some], capped[some])[0]
        deviations = np.ones(len(sizes)) if noise is None else noise(rows.X)
        wrong = self._gross(sizes / deviations)
        found[self._numbers[wrong]] = True
        misled = bool(sizes[wrong] @ sizes[wrong] > sizes @ sizes / 2)
        prior = self._prior
        if noise is not None and rows.structure.deviations is None and not misled:
            sound = [block[~wrong[block]] for block in blocks]
            prior = self._weighted(noise, deviations, sound[:: -(-len(sound) // TRIAL_BLOCKS)])
        return Findings(found, misled, prior)

    @serial_blas()
    def explains(self, X: Array, y: Array) -> Array:
        """Which of these other rows, with targets (m,), the model could have foreseen.

        Those are near their predictions, or predicted beyond all targets on their own side.
        """
        places = self._coordinates(self._rows.X)
        nearness = np.linalg.norm(places - self._coordinates(X).mean(axis=0), axis=1)
        fit = self._fit(np.sort(np.argsort(nearness)[:MOST_WHOLE]), self._weights)
        means, variances = (each[:, 0] for each in fit.predict(X))
        deviations = np.sqrt(variances + fit.posterior.evidence.sigma**2)
        z = (self._prior.warp(y) - self._low) / self._unit
        beyond = np.where(z > 1, means > 1, means < 0)
        return beyond | (abs(z - means) < threshold(len(self._z)) * deviations)

    def _coordinates(self, X: Array) -> Array:
        return Sites.of(self._kernel, X, intercept=True).coordinates()

    def _fit(self, block: Array, weights: Array) -> SmallFit:
        return SmallFit(
            self._kernel, self._rows.X[block], self._z[block], weights[block], self._ridge
        )

    def _sizes(self, block: Array) -> Array:
        """The sizes of the standardised leave-one-out errors.

        An outlier spoils its neighbours' errors too, so the worst rows are removed one by one. A
        weight may only say that a row matters, so none counts as more precise than the mean.
        """
        fit = self._fit(block, self._weights)
        precision, coefficients = fit.influence[0], fit.posterior.coefficients[:, 0].copy()
        slack = self._ridge * np.maximum(1 - 1 / self._weights[block], 0)
        sizes, left = np.zeros(len(block)), np.ones(len(block), dtype=bool)
        for _ in range(1 + int(outliers.MOST_SHARE * len(block))):
            diagonal = np.maximum(precision.diagonal()[left], 1e-290)
            sizes[left] = abs(coefficients[left]) / np.sqrt(diagonal * (1 + slack[left] * diagonal))
            worst = np.argmax(sizes * left)
            if sizes[worst] <= threshold(len(block)) * np.quantile(sizes, 2 / 3):
                break
            pull = precision[worst] / precision[worst, worst]
            coefficients -= pull * coefficients[worst]
            precision, left[worst] = precision - np.outer(pull, precision[worst]), False
        return sizes

    def _gross(self, sizes: Array) -> Array:
        """A target that many rows share, such as zero, is no outlier and no measure of one."""
        rows = self._rows
        _, places, counts = np.unique(rows.y[:, 0], return_inverse=True, return_counts=True)
        common = counts[places] > max(outliers.MOST_SHARE * len(sizes), 1)
        wrong = outliers.gross(sizes * ~common, np.full(len(sizes), 1 / len(sizes)))
        return outliers.unexplained(rows, wrong, outliers.DOUBT)

    def _weighted(self, noise: NoiseByInputs, deviations: Array, blocks: list[Array]) -> Prior:
        """The prior with this noise, if that predicts quiet rows better and all rows no worse."""
        if deviations.max() ** 2 < WEAKEST * deviations.min() ** 2:
            return self._prior
        level = float(np.mean(deviations**2))
        weights = self._weights * level / deviations**2

        def squares(block: Array) -> Array:
            return np.hstack(
                [self._fit(block, w).left_out() ** 2 for w in (self._weights, weights)]
            )

        rows, (before, after) = np.concatenate(blocks), np.vstack(parallel_map(squares, blocks)).T
        losses = self._weights[rows] * (after - before)
        if losses.sum() > np.linalg.norm(losses) or losses @ deviations[rows] ** -2 > 0:
            return self._prior
        noise = replace(noise, level=noise.level - np.log(level) / 2)
        regularization = self._ridge / weights.mean() / len(self._all.y)
        return self._prior._replace(noise=noise, regularization=float(regularization))
