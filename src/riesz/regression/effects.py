"""What each column, as the user gave it, does to a model's predictions.

Both measures give rows the features that another row has for one column, and predict them again.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.regression.frames.categories import Categories, Grades
from riesz.regression.frames.dates import Dates
from riesz.regression.frames.encoding import numbers_of
from riesz.regression.inputs import Inputs

# A mean of m squares errs by about √(2/m) of itself: 6% at the most rows and 35% at the fewest.
MOST_ROWS, FEWEST_ROWS = 512, 16
# A wide table gets as many rows as hold this many entries.
MOST_ENTRIES = 2**16
# A main effect is a mean over so many rows, at so many values or of the commonest labels.
AVERAGED_ROWS, MOST_VALUES, MOST_LABELS = 64, 128, 8


class Effect(NamedTuple):
    """Numbers, dates or labels of a column, and the mean prediction (values, outputs) at each."""

    values: Array
    means: Array


def typical_rows(weights: Array, width: int) -> Array:
    """Rows in random order, each about as often as its weight says (systematic resampling)."""
    count = int(np.clip(MOST_ENTRIES // width, FEWEST_ROWS, MOST_ROWS))
    rng = np.random.default_rng(0)
    order = rng.permutation(len(weights))
    ends = np.cumsum(weights[order] / weights.max())
    return rng.permutation(order[ends.searchsorted((np.arange(count) + 0.5) / count * ends[-1])])


@dataclass(frozen=True, eq=False)
class Effects:
    """A function from points to predictions (n, r), on typical points of these inputs."""

    predict: Callable[[Array], Array]
    points: Array
    inputs: Inputs

    def totals(self) -> Array:
        """Each column's total effect on each output, (columns, r), over its squared range.

        It is E (f(x) − f(x′))² / 2, where x′ has the column of another row (Jansen, 1999).
        """
        before, donors = self.predict(self.points), np.roll(self.points, 1, axis=0)
        # Rounding may differ with a row's place, which is no effect. Squares must stay finite.
        unit = np.where((span := np.ptp(before, axis=0)) > 1e-14 * abs(before[0]), span, np.inf)
        totals = np.zeros((len(features := self.inputs.features_by_column()), before.shape[1]))
        for column, own in enumerate(features):
            if (self.points[:, own] != donors[:, own]).any():
                moved = self.points.copy()
                moved[:, own] = donors[:, own]
                totals[column] = np.mean(((self.predict(moved) - before) / unit) ** 2, axis=0) / 2
        return totals

    def main(self, column: int) -> Effect:
        """The partial dependence on the column in this place (Friedman, 2001)."""
        own, some = self.inputs.features_by_column()[column], self.points[:AVERAGED_ROWS]
        values, features = self._values(column, self.points[:, own])
        moved = np.tile(some, (len(values), 1))
        moved[:, own] = features.repeat(len(some), axis=0)
        return Effect(values, self.predict(moved).reshape(len(values), len(some), -1).mean(axis=1))

    def _values(self, column: int, features: Array) -> tuple[Array, Array]:
        """Some values of a column and their features, given those of the typical points."""
        encoding = self.inputs.encoding
        kind = encoding.used[list(encoding.columns)[column]] if encoding else None
        if isinstance(kind, Categories):
            labels = [label or "(blank)" for label in kind.labels[:MOST_LABELS]]
            return np.array(labels), kind.features(np.arange(len(labels)))
        if kind and numbers_of(kind).marked and not features[:, 1].all():
            features = features[features[:, 1] == 0]
        distinct = np.unique(features[:, 0], return_index=True)[1]
        features = features[distinct[:: -(-len(distinct) // MOST_VALUES)]]
        values = features[:, 0]
        if isinstance(kind, Grades):
            values = np.array(kind.labels)[values.astype(int)]
        elif isinstance(kind, Dates):
            values = (values * 86400).astype("datetime64[s]")
        return values, features


def as_shares(totals: Array) -> Array:
    """Totals that add up to 1 along the first axis, unless all are zero."""
    return totals / np.where((sums := totals.sum(axis=0)) > 0, sums, 1)
