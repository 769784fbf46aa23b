"""The two terms of a learned kernel, as functions of their parameters and the warped columns."""

from collections.abc import Callable
from typing import TypeAlias

import numpy as np

from riesz.checks import Array
from riesz.gaussian.hyperparameters import Group, Values
from riesz.kernels.matern_mixture import ORDERS, MaternMixture
from riesz.kernels.warps import curves

# Turns the gradient in a result into the gradients in the parameters and in the input.
PullBack: TypeAlias = Callable[[Array], tuple[dict[str, Array], Array]]

# Above this many columns the metric is diagonal: a full one would cost more than it can learn.
MOST_COLUMNS_MIXED = 128
# The search starts smooth, since a rough term hides the smoother ones from the gradient, and with
# typical rows this many length scales apart.
START_SMOOTHNESS, START_SCALE = np.array([-3.0, -2.0, -1.0, 0.0]), 2.0
# Curves for one column, and for all columns together, which bounds the cost of every later solve.
MOST_CURVES, MOST_CURVES_IN_ALL = 12, 320
# At the start, the additive term has this variance for lines and again for curves, beside 1 for
# the radial term; and curve k has an amplitude of k to the minus START_DECAY.
START_VARIANCE, START_DECAY = 0.3, 1.5


class RadialPart:
    """Interactions: a mixture of Matérn kernels in a learned metric."""

    def __init__(self, dim: int) -> None:
        self._dim = dim
        self._mixed = 1 < dim <= MOST_COLUMNS_MIXED
        mixing = (dim, dim) if self._mixed else (0,)
        self.groups = {
            "scale": Group((), 0.1, 1.5),
            "relevance": Group((dim,), 0.15, 0.7, adaptive=True),
            "smoothness": Group((len(ORDERS),), 0.25, 2.0),
            "mixing": Group(mixing, 0.08 / dim**0.5, 0.15 / dim**0.5, adaptive=True),
        }

    def kernel(self, values: Values) -> MaternMixture:
        """The kernel of the embedded points."""
        weights = np.exp(START_SMOOTHNESS + values["smoothness"])
        return MaternMixture(weights / weights.sum())

    def metric(self, values: Values) -> Array:
        """The matrix, or its diagonal, that embeds columns of unit spread."""
        if not self._mixed:
            return self.scales(values)
        return self.scales(values)[:, None] * (np.eye(self._dim) + values["mixing"])

    def embed(self, values: Values, columns: Array) -> tuple[Array, PullBack]:
        """The points that the kernel sees."""
        metric = self.metric(values)

        def pull_back(by_point: Array) -> tuple[dict[str, Array], Array]:
            by_column = by_point @ metric.T if self._mixed else by_point * metric
            by_relevance = (by_column * columns).sum(axis=0)
            by_mixing = (columns * self.scales(values)).T @ by_point if self._mixed else np.empty(0)
            gradients = {"scale": by_relevance.sum(), "relevance": by_relevance}
            return gradients | {"mixing": by_mixing}, by_column

        return (columns @ metric if self._mixed else columns * metric), pull_back

    def scales(self, values: Values) -> Array:
        """What each column is multiplied by before the columns are mixed."""
        return START_SCALE * np.exp(values["scale"] + values["relevance"]) / self._dim**0.5


class AdditivePart:
    """Main effects: a line in each column as given, and curves in each warped column."""

    def __init__(self, levels: Array) -> None:
        self._dim = len(levels)
        curved = np.flatnonzero(levels > 2)
        count = min(MOST_CURVES, MOST_CURVES_IN_ALL // max(len(curved), 1))
        self.curved = curved if count else curved[:0]
        self._log_orders = np.log(np.maximum(np.arange(count), 1))
        self.groups = {
            "lines": Group((), 0.15, 2.0),
            "curves": Group((), 0.15, 2.0),
            "decay": Group((), 0.08, 0.7),
            "effects": Group((self._dim,), 0.15, 0.5, adaptive=True),
            "curvatures": Group((len(self.curved), 1), 0.15, 0.5, adaptive=True),
        }

    def amplitudes(self, values: Values) -> tuple[Array, Array]:
        """The prior standard deviations of the lines (d,) and of the curves (curved, count)."""
        effects = np.exp(values["effects"]) * (START_VARIANCE / self._dim) ** 0.5
        shapes = values["curvatures"] - (START_DECAY + values["decay"]) * self._log_orders
        return (
            effects * np.exp(values["lines"]),
            effects[self.curved, None] * np.exp(values["curves"] + shapes),
        )

    def features(self, values: Values, standard: Array, positions: Array) -> tuple[Array, PullBack]:
        """The features of standardised columns and of their warped positions in [0, 1]."""
        of_lines, of_curves = self.amplitudes(values)
        heights, slopes = curves(positions[:, self.curved], of_curves.shape[1])
        features = np.hstack([standard * of_lines, (heights * of_curves).reshape(len(heights), -1)])

        def pull_back(by_feature: Array) -> tuple[dict[str, Array], Array]:
            by_log = np.einsum("ij,ij->j", by_feature, features)
            by_line, by_curve = by_log[: self._dim], by_log[self._dim :].reshape(of_curves.shape)
            by_effect = by_line.copy()
            by_effect[self.curved] += by_curve.sum(axis=1)
            by_position = np.zeros_like(positions)
            by_height = by_feature[:, self._dim :].reshape(heights.shape)
            by_position[:, self.curved] = np.einsum("ijk,ijk,jk->ij", by_height, slopes, of_curves)
            return {
                "lines": by_line.sum(),
                "curves": by_curve.sum(),
                "decay": -(by_curve @ self._log_orders).sum(),
                "effects": by_effect,
                "curvatures": by_curve.sum(axis=1),
            }, by_position

        return features, pull_back
