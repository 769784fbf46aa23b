"""Columns of labels."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.regression.frames.cells import as_text
from riesz.regression.frames.numbers import Numbers
from riesz.regression.frames.spellings import BLANK, DIFFERENCES, places_among

# What a model of format 1 or 2 overlooks in a label, and what a later one does.
AT_FIRST, NOW = ("spaces", "numerals"), tuple(DIFFERENCES)
# Up to this many labels, each gets a feature of its own and that is all.
FEW_LABELS = 32
# Beyond that, only labels with this many rows do, up to a limit on features and on their entries.
FEWEST_ROWS, MOST_MARKED, MOST_ENTRIES = 3, 160, 2**21
# A label's mean target is pulled towards the overall mean as if by this many rows.
PRIOR_ROWS = 3.0
# A training row's mean comes from the other folds, or it would give away the row's own target.
FOLDS = 10


@dataclass(frozen=True, eq=False)
class Categories:
    """One feature for each of the first `marked` labels, and each label's mean target, if kept.

    The last row of `means` is for labels that the training rows did not have. A new label counts
    as a known one from which it differs only in one of the `overlooked` ways.
    """

    labels: tuple[str, ...]
    marked: int
    means: Array
    overlooked: tuple[str, ...] = AT_FIRST

    @classmethod
    def learn(cls, text: pd.Series, y: Array, weights: Array) -> Self:
        """From labels, their targets (n, r) and their weights."""
        counts = text.fillna(BLANK).value_counts().sort_index()
        counts = counts.sort_values(ascending=False, kind="stable")
        labels = tuple(counts.index)
        if len(labels) <= FEW_LABELS:
            marked = 1 if len(labels) == 2 else len(labels)  # Of two, one mark says it all.
            return cls(labels, marked, np.zeros((len(labels) + 1, 0)), NOW)
        marked = min(int((counts >= FEWEST_ROWS).sum()), MOST_MARKED, MOST_ENTRIES // len(text))
        return cls(labels, marked, np.empty(0), NOW).with_means(text, y, weights)

    def with_means(self, text: pd.Series, y: Array, weights: Array) -> Self:
        """The same marks, with the labels of these rows too, and with their mean targets."""
        labels = tuple(dict.fromkeys([*self.labels, *text.fillna(BLANK)]))
        means = _means(places_among(labels, text, ()), len(labels), y, weights)
        return replace(self, labels=labels, means=means)

    @property
    def width(self) -> int:
        """The number of features."""
        return self.marked + self.means.shape[1]

    def codes(self, column: pd.Series) -> Array:
        """Each row's place among the labels, or −1."""
        return places_among(self.labels, column, self.overlooked)

    def encode(self, column: pd.Series) -> Array:
        """The features of each row."""
        return self.features(self.codes(column))

    def features(self, codes: Array) -> Array:
        """Those of the labels in these places."""
        return np.column_stack([codes[:, None] == np.arange(self.marked), self.means[codes]])

    def encode_training(self, column: pd.Series, y: Array, weights: Array, keys: Array) -> Array:
        """The features of the training rows, where rows with equal `keys` share a fold."""
        features, codes = self.encode(column), self.codes(column)
        for fold in range(FOLDS if self.means.size else 0):
            held = keys % FOLDS == fold
            means = _means(codes, len(self.labels), y, weights * ~held)
            features[held, self.marked :] = means[codes[held]]
        return features

    def describe(self) -> str:
        """What is done, in plain words."""
        blank = ", blank being one" if BLANK in self.labels else ""
        kind = f"{len(self.labels):,} categor{'ies' if len(self.labels) > 1 else 'y'}{blank}"
        if not self.means.size:
            return kind
        marks = f", and a mark for each of the {self.marked} commonest" if self.marked else ""
        return f"{kind}: the mean target of each{marks}"


@dataclass(frozen=True)
class Grades:
    """Ordered labels, numbered in their order. An unknown label counts as a blank."""

    labels: tuple[str, ...]
    places: Numbers
    overlooked: tuple[str, ...] = AT_FIRST

    @classmethod
    def learn(cls, column: pd.Series) -> Self:
        """From an ordered categorical column."""
        labels = tuple(as_text(column.cat.categories.to_series()).drop_duplicates().dropna())
        return cls(labels, Numbers.learn(_numbered(places_among(labels, column, ()))), NOW)

    @property
    def width(self) -> int:
        """The number of features."""
        return self.places.width

    def codes(self, column: pd.Series) -> Array:
        """Each row's place among the labels, or −1."""
        return places_among(self.labels, column, self.overlooked)

    def encode(self, column: pd.Series) -> Array:
        """The features of each row."""
        return self.places.complete(_numbered(self.codes(column)))

    def describe(self) -> str:
        """What is done, in plain words."""
        return self.places.describe(f"{len(self.labels):,} ordered categories")


def _numbered(codes: Array) -> Array:
    return np.where(codes < 0, np.nan, codes)


def _means(codes: Array, count: int, y: Array, weights: Array) -> Array:
    centre = weights @ y / (weights.sum() or 1)
    sums = [np.bincount(codes, weights * output, count + 1) for output in (y - centre).T]
    rows = np.bincount(codes, weights, count + 1) + PRIOR_ROWS
    return centre + np.column_stack(sums) / rows[:, None]
