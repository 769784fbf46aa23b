"""The kernels that are searched: a radial term, an additive term and noise, on warped columns."""

from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np

from riesz.checks import Array
from riesz.gaussian.factorizations.cholesky import CholeskyPosterior
from riesz.gaussian.gram import Dense
from riesz.gaussian.hyperparameters import Group, Values
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Independent
from riesz.kernels import Kernel, Linear, Warped
from riesz.kernels.warps import AdditiveFeatures, AxisWarp, Embedding
from riesz.regression.learning.parts import AdditivePart, RadialPart
from riesz.regression.learning.warp import ColumnWarp
from riesz.runtime.devices import to_host

# Turns the gradient in a matrix into the gradients in the parameters.
PullBack: TypeAlias = Callable[[Array], dict[str, Array]]

# The noise variance at the start, beside 1 for the radial term, and its power of the weights.
START_NOISE, START_WEIGHTING = 0.1, 0.5
# The least noise, as a share of the kernel's variance. It keeps every factorisation safe.
LEAST_NOISE = 1e-10
# A column may hold labels if it has this many values, on this many rows each. So many are tried.
FEWEST_LABELS, ROWS_PER_LABEL, MOST_LEAPS = 8, 3, 8


class Family:
    """Gaussian processes on blocks of the rows of X, none of whose columns is constant.

    `sigma` is the noise of each output at the weight 1, if it is known. The rows of each of the
    `groups` share a random level. It is no part of the kernel, since new rows have other groups.
    If `uneven`, the log variance of the noise is linear in the ranks of the columns. Without that
    the kernel would bend to fit the noisiest rows.
    """

    def __init__(
        self,
        X: Array,
        weights: Array,
        xp: Any,
        sigma: Array | None = None,
        groups: Array | None = None,
        uneven: bool = False,
    ) -> None:
        self.xp, self._weights, self._sigma, self._members = xp, weights, sigma, groups
        self._warp = ColumnWarp(X)
        self._index, self._shares = self._warp.locate(X)
        self._centres, self._units = centres_and_units(X)
        self._standard = (X - self._centres) / self._units
        self._radial, self._additive = RadialPart(X.shape[1]), AdditivePart(self._warp.levels)
        # Both amplitudes are free, although only their ratio counts, so either can fall quickly.
        own = {"radial": Group((), 0.25, 4.0)}
        if sigma is None:
            own |= {"noise": Group((), 0.25, 4.0), "weighting": Group((), 0.08, 1.0)}
        self._ranks = None
        if uneven:
            ranks = self._index + self._shares
            self._ranks = (ranks - ranks.mean(axis=0)) / np.ptp(ranks, axis=0)
            own["noise_slopes"] = Group((X.shape[1],), 0.25, 0.5, adaptive=True)
        if groups is not None:
            own["levels"] = own["radial"]
        self.groups = own | self._warp.groups | self._radial.groups | self._additive.groups

    def __len__(self) -> int:
        return len(self._weights)

    def points(self, values: Values) -> Array:
        """All the rows, in the coordinates of the radial term."""
        rises = self._warp.rises(values)
        positions, _ = self._warp.apply(rises, self._index, self._shares)
        return self._radial.embed(values, positions / self._warp.spreads(rises))[0]

    def posterior(
        self, values: Values, rows: Array, y: Array
    ) -> tuple[CholeskyPosterior, PullBack]:
        """Fit the targets (b, r) of these rows, each with its own mean and amplitude.

        Also returns the map from a gradient in their covariance to those in the parameters.
        """
        gram, through_gram = self._gram(values, rows)
        ridge, precisions = self._ridge(values), self._precisions(values, rows)
        noise, y = Independent(self.xp.asarray(precisions)), self.xp.asarray(y)
        levels = None
        if self._members is not None:
            shared = self._members[rows, None] == self._members[rows]
            levels = self.xp.asarray(self._level_variance(values) * shared)
            gram += levels
        model = LinearModel(Dense(gram), y, np.ones_like(y[:, :1]), noise, self._sigma)

        def pull_back(by_entry: Array) -> dict[str, Array]:
            by_log_noise = ridge / precisions * to_host(by_entry.diagonal())
            by_power = -by_log_noise @ np.log(self._weights[rows])
            own = {"noise": by_log_noise.sum(), "weighting": by_power}
            if self._ranks is not None:
                own["noise_slopes"] = by_log_noise @ self._ranks[rows]
            if levels is not None:
                own["levels"] = to_host((by_entry * levels).sum())
            return through_gram(by_entry) | own

        return CholeskyPosterior(model, ridge / model.count), pull_back

    def _gram(self, values: Values, rows: Array) -> tuple[Array, PullBack]:
        rises = self._warp.rises(values)
        spreads = self._warp.spreads(rises)
        positions, through_warp = self._warp.apply(rises, self._index[rows], self._shares[rows])
        columns = (positions - positions.mean(axis=0)) / spreads
        points, through_metric = self._radial.embed(values, columns)
        features, through_features = self._additive.features(
            values, self._standard[rows], positions
        )
        # Only the work that is quadratic in the block's size goes to the device.
        points, features = self.xp.asarray(points), self.xp.asarray(features)
        kernel = self._radial.kernel(values)
        amplitude = float(np.exp(values["radial"]))
        gram, through_kernel = kernel.with_pullback(points)
        gram *= amplitude
        gram += features @ features.T
        gram[self.xp.diag_indices(len(rows))] *= 1 + LEAST_NOISE

        def pull_back(by_entry: Array) -> dict[str, Array]:
            by_point, by_weight = through_kernel(by_entry)
            by_log_weight = amplitude * by_weight * kernel.weights
            radial, by_column = through_metric(amplitude * to_host(by_point))
            additive, by_position = through_features(2 * to_host(by_entry @ features))
            by_spread = -(by_column * columns).sum(axis=0) / spreads
            own = {
                "radial": by_log_weight.sum(),
                "smoothness": by_log_weight - by_log_weight.sum() * np.array(kernel.weights),
            }
            warp = through_warp(by_position + by_column / spreads, by_spread)
            return own | radial | additive | warp

        return gram, pull_back

    def _ridge(self, values: Values) -> float:
        """The noise variance of a row of weight 1."""
        if self._sigma is not None:
            return float(np.mean(self._sigma**2))
        return START_NOISE * float(np.exp(values["noise"]))

    def _level_variance(self, values: Values) -> float:
        return 0.0 if self._members is None else START_NOISE * float(np.exp(values["levels"]))

    def _precisions(self, values: Values, rows: Array | slice) -> Array:
        """The inverse noise variance of each row, relative to that.

        A weight may say that a row is more precise, or only that it matters more. So the noise
        falls with a learned power of the weight, which is 1 in the first case and 0 in the second.
        """
        power = START_WEIGHTING + values["weighting"] if self._sigma is None else 1
        logs = 0 if self._ranks is None else self._ranks[rows] @ values["noise_slopes"]
        return self._weights[rows] ** power * np.exp(-logs)

    def leaps(self, values: Values) -> Iterator[Values]:
        """Values that treat one column as labels, such as the numbers of patients or of shops.

        No small step finds them: nothing is gained until neighbouring labels are wholly apart.
        """
        levels, scales = self._warp.levels, self._radial.scales(values)
        shared = (levels >= FEWEST_LABELS) & (ROWS_PER_LABEL * levels <= len(self._weights))
        for j in np.flatnonzero(shared & self._warp.every_value_a_knot)[:MOST_LEAPS]:
            relevance = values["relevance"].copy()
            relevance[j] += np.log(levels[j] / scales[j])
            quieter = {"noise": values["noise"] - 1} if self._sigma is None else {}
            yield {**values, "relevance": relevance, **quieter}

    def kernel(self, values: Values, columns: Array) -> tuple[Kernel, float]:
        """The kernel on these columns of a table, and the noise variance that goes with it."""
        amplitude, weights = float(np.exp(values["radial"])), self._weights
        # This gives a weighted mean of the rows its true variance.
        variances = self._ridge(values) / self._precisions(values, slice(None))
        noise = weights**2 @ variances / weights.sum() + self._level_variance(values)
        rises = self._warp.rises(values)
        metric = (self._radial.metric(values).T / self._warp.spreads(rises)).T
        embedding = Embedding(self._warp.transform(rises, columns, extend=True), metric)
        of_lines, of_curves = (part / amplitude**0.5 for part in self._additive.amplitudes(values))
        level, curved = self._warp.transform(rises, columns, extend=False), self._additive.curved
        features = AdditiveFeatures(
            columns,
            self._centres,
            of_lines / self._units,
            AxisWarp(columns[curved], level.knots[curved], level.values[curved]),
            of_curves,
        )
        kernel = Warped(self._radial.kernel(values), embedding) + Warped(Linear(), features)
        variance = 1 + (of_lines**2).sum() + (of_curves**2).sum() / 2
        return kernel, noise / amplitude + LEAST_NOISE * variance


def centres_and_units(table: Array) -> tuple[Array, Array]:
    """The mean and standard deviation of columns that vary, safe from overflow."""
    low, span = table.min(axis=0), np.ptp(table, axis=0)
    unit = (table - low) / span
    return low + span * unit.mean(axis=0), span * unit.std(axis=0)
