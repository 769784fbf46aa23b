"""Columns of numbers, which may have blanks."""

import operator
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.numbers import BLANKS, CLOCKS, decimal_evidence, find_clock, read_numbers

# The labels that show how a column of text spells its numbers.
SAMPLE_LABELS = 2000


@dataclass(frozen=True)
class Numbers:
    """Blanks become `fill`. If the training rows had any, one more feature marks them.

    `markers` are the words, such as "?", that stood among the numbers and count as blanks. Text is
    read in this `notation`, a decimal mark or a clock, and may carry this `unit`.
    """

    fill: float
    blanks: int
    markers: tuple[str, ...] = ()
    notation: str = "."
    unit: str = ""

    @classmethod
    def learn(cls, values: Array, markers: tuple[str, ...] = ()) -> Self:
        """From floats in which NaN is a blank."""
        return cls(float(np.nanmedian(values)), int(np.isnan(values).sum()), markers)

    @classmethod
    def learn_text(cls, text: pd.Series, most_words: float) -> Self | None:
        """From text that is numbers in one notation and unit, but for this many words."""
        codes, labels = pd.factorize(text)
        sample = labels[:SAMPLE_LABELS].tolist()
        notation = find_clock(sample) or ("," if decimal_evidence(sample)[0] == {","} else ".")
        # The sample alone rules out a long column of names.
        for cells in (sample, labels.tolist()):
            values, odd, unit = read_numbers(cells, notation)
            values[odd] = np.nan
            markers = sorted(labels[: len(cells)][np.isnan(values)])
            if count_words(markers) > most_words or len(markers) == len(cells):
                return None
        filled = cls.learn(np.append(values, np.nan)[codes], tuple(markers))
        return replace(filled, notation=notation, unit=unit)

    def read(self, column: pd.Series) -> Array:
        """The value of each row, with NaN for blanks."""
        if holds_numbers(column):
            values = as_floats(column)
        else:
            column = self.without_markers(column)
            codes, labels = pd.factorize(column)
            values, odd, _ = read_numbers(labels.tolist(), self.notation, self.unit)
            values = np.append(np.where(odd, np.nan, values), np.nan)[codes]
        require_parsed(column, np.isfinite(values), f"a finite number{self._spelling}")
        return values

    def encode(self, column: pd.Series) -> Array:
        """The features of each row."""
        return self.complete(self.read(column))

    def without_markers(self, column: pd.Series) -> pd.Series:
        """The column as text, in which the markers and words such as "n/a" are blanks."""
        return as_text(column, lambda word: word in self.markers or word.lower() in BLANKS)

    def complete(self, values: Array) -> Array:
        """Fill the blanks, and mark them."""
        blank = np.isnan(values)
        filled = np.where(blank, self.fill, values)
        return np.column_stack([filled, blank] if self.blanks else [filled])

    def describe(self, kind: str = "numbers") -> str:
        """What is done, in plain words."""
        kind += self._spelling
        if not self.blanks:
            return kind
        words = f" (counting {', '.join(map(repr, self.markers))})" if self.markers else ""
        count = "1 blank" if self.blanks == 1 else f"{self.blanks:,} blanks"
        return f"{kind}; {count}{words} filled with the median and marked"

    @property
    def _spelling(self) -> str:
        if self.notation in CLOCKS:
            return f" of seconds, written {self.notation} or h:mm:ss"
        unit = f" in {self.unit!r}" if self.unit else ""
        return f"{unit} with a decimal comma" if self.notation == "," else unit


def count_words(labels: Iterable[str]) -> int:
    """How many of these labels say something else than that there is no value."""
    return sum(label.lower() not in BLANKS for label in labels)


def holds_numbers(column: pd.Series) -> bool:
    """Whether the column's type is one of real numbers or of durations."""
    return column.dtype.kind in "biufm"


def as_floats(column: pd.Series) -> Array:
    """A column that `holds_numbers`, with durations in seconds and NaN for blanks."""
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return column.to_numpy(float, na_value=np.nan)


def as_text(column: pd.Series, is_blank: Callable[[str], bool] = operator.not_) -> pd.Series:
    """Trimmed text, with blanks missing. 3 and 3.0 are one label, as blanks make ints floats."""
    try:
        codes, labels = pd.factorize(column)
    except TypeError as error:
        raise several_values(error) from None
    words = [
        str(int(label)) if isinstance(label, float) and label.is_integer() else str(label).strip()
        for label in labels
    ]
    # A missing cell has the code −1, which picks the last entry.
    text = np.array([*(None if is_blank(word) else word for word in words), None], dtype=object)
    return pd.Series(text[codes], dtype=object, name=column.name)


def several_values(error: TypeError) -> InputError:
    """The complaint about a cell that pandas could not hash."""
    return InputError(f"A cell of X holds several values ({error}). Give each a column of its own.")


def require_parsed(column: pd.Series, parsed: Array, kind: str) -> None:
    """Name the first entry that is neither blank nor understood."""
    wrong = np.flatnonzero(column.notna().to_numpy() & ~parsed)
    if wrong.size:
        raise InputError(
            f"Column {column.name!r} holds '{column.iloc[wrong[0]]}' at row {wrong[0]} (counting "
            f"from 0), which is not {kind}. Correct it or leave it blank."
        )
