"""Decide what each column of a data frame is, and turn frames into arrays accordingly."""

from dataclasses import dataclass
from typing import Self, TypeAlias

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.names import IDENTIFIER_NAME
from riesz.regression.frames.categories import Categories, Grades
from riesz.regression.frames.dates import Dates
from riesz.regression.frames.numbers import (
    Numbers,
    as_floats,
    as_text,
    holds_numbers,
    several_values,
)

# Text is an identifier when more than this share of the rows have a label of their own.
IDENTIFIER_SHARE = 0.9
# Text is taken as numbers or dates with marked blanks when its words are few and outnumbered.
MOST_MARKERS, NUMBERS_PER_MARKER = 5, 4


@dataclass(frozen=True)
class Unused:
    """A column that can say nothing about new rows."""

    reason: str

    def describe(self) -> str:
        """What is done, in plain words."""
        return f"left out: {self.reason}"


Feature: TypeAlias = Numbers | Dates | Categories | Grades
Column: TypeAlias = Feature | Unused


@dataclass(frozen=True)
class Encoding:
    """What is done to each column of a data frame, by name."""

    columns: dict[str, Column]

    @classmethod
    def learn(cls, frame: pd.DataFrame, y: Array, weights: Array) -> tuple[Self, Array]:
        """The encoding of these training rows, and their features."""
        frame = tidied(frame)
        # Copies of a row must count as one: they would hide an identifier, or leak across folds.
        keys = row_keys(frame, y)
        distinct = np.unique(keys, return_index=True)[1]
        columns = {name: _recognise(frame[name], distinct, y, weights) for name in frame}
        features = [
            column.encode_training(frame[name], y, weights, keys)
            if isinstance(column, Categories)
            else column.encode(frame[name])
            for name, column in columns.items()
            if not isinstance(column, Unused)
        ]
        if not features:
            reasons = "; ".join(
                f"{name} is {text}" for name, text in cls(columns).describe().items()
            )
            raise InputError(
                f"X has no usable column ({reasons or 'it has none'}). Add numbers or categories."
            )
        return cls(columns), np.hstack(features, dtype=float)

    @property
    def used(self) -> dict[str, Feature]:
        """The columns that give features."""
        return {name: kind for name, kind in self.columns.items() if not isinstance(kind, Unused)}

    def encode(self, frame: pd.DataFrame) -> Array:
        """The features of new rows. Columns are matched by name, and others are ignored."""
        frame, used = tidied(frame), self.used
        if missing := [name for name in used if name not in frame]:
            raise InputError(
                f"X lacks {', '.join(map(repr, missing))}, which the model was fitted on. "
                f"Its columns are {', '.join(map(repr, frame))}. Add or rename them."
            )
        return np.hstack([kind.encode(frame[name]) for name, kind in used.items()], dtype=float)

    def encode_in_order(self, table: Array) -> Array:
        """The features of new rows that come without names, in the training frame's order."""
        return self.encode(pd.DataFrame(table, columns=list(self.columns)))

    def describe(self) -> dict[str, str]:
        """What is done to each column, in plain words."""
        return {name: column.describe() for name, column in self.columns.items()}


def tidied(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with text for names, and with the types that its values have."""
    names = pd.Index(map(str, frame.columns))
    if names.has_duplicates:
        raise InputError(f"X has two columns named {names[names.duplicated()][0]!r}. Rename one.")
    return frame.set_axis(names, axis=1).infer_objects()


def row_keys(frame: pd.DataFrame, y: Array) -> Array:
    """A hash of each row and its targets."""
    try:
        keys = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    except TypeError as error:
        raise several_values(error) from None
    return keys ^ pd.util.hash_pandas_object(pd.DataFrame(y), index=False).to_numpy()


def _recognise(column: pd.Series, distinct: Array, y: Array, weights: Array) -> Column:
    if column.dtype.kind == "c":
        raise InputError(f"Column {column.name!r} is complex. Split it into its two parts.")
    if column.isna().all():
        return Unused("it is empty")
    if pd.api.types.is_datetime64_any_dtype(column):
        return Dates.learn(column)
    if holds_numbers(column):
        return _unless_identifier(Numbers.learn(as_floats(column)), column, distinct)
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if categorical and column.cat.ordered:
        return Grades.learn(column)
    text = as_text(column)
    if text.isna().all():
        return Unused("it is empty")
    if not categorical:
        labels = text.dropna().drop_duplicates()
        most_words = min(MOST_MARKERS, len(labels) / (NUMBERS_PER_MARKER + 1))
        # A leading zero marks a code, such as a postcode. "True" and "inf" alone are labels.
        numeric = labels.str.contains(r"\d").any() and not labels.str.match(r"0\d+$").any()
        if numeric and (numbers := Numbers.learn_text(text, most_words)):
            return _unless_identifier(numbers, text, distinct)
        if dates := Dates.learn_text(text, most_words):
            return dates
    if text.iloc[distinct].nunique() > IDENTIFIER_SHARE * len(distinct):
        return Unused("it looks like an identifier, as nearly every row has a label of its own")
    return Categories.learn(text, y, weights)


def _unless_identifier(numbers: Numbers, column: pd.Series, distinct: Array) -> Column:
    """Whole numbers are an identifier only when they all differ and the name says so."""
    if IDENTIFIER_NAME.fullmatch(str(column.name)):
        values = numbers.read(column)
        if np.array_equal(values, values.round()) and len(np.unique(values)) == len(distinct):
            return Unused("it looks like an identifier, as every row has a number of its own")
    return numbers
