"""Columns of numbers, which may have blanks."""

from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.errors import InputError


@dataclass(frozen=True)
class Numbers:
    """Blanks become `fill`. If the training rows had any, one more feature marks them.

    `markers` are the words, such as "?", that stood among the numbers and count as blanks.
    """

    fill: float
    blanks: int
    markers: tuple[str, ...] = ()

    @classmethod
    def learn(cls, values: Array, markers: tuple[str, ...] = ()) -> Self:
        """From floats in which NaN is a blank."""
        return cls(float(np.nanmedian(values)), int(np.isnan(values).sum()), markers)

    def encode(self, column: pd.Series) -> Array:
        """The features of each row."""
        if not holds_numbers(column):
            column = self.without_markers(column)
        values = as_floats(column)
        require_parsed(column, np.isfinite(values), "a finite number")
        return self.complete(values)

    def without_markers(self, column: pd.Series) -> pd.Series:
        """The column as text, in which the markers are blanks."""
        text = as_text(column)
        return text.mask(text.isin(self.markers))

    def complete(self, values: Array) -> Array:
        """Fill the blanks, and mark them."""
        blank = np.isnan(values)
        return np.column_stack([np.where(blank, self.fill, values), *[blank] * bool(self.blanks)])

    def describe(self, kind: str = "numbers") -> str:
        """What is done, in plain words."""
        if not self.blanks:
            return kind
        words = f" (counting {', '.join(map(repr, self.markers))})" if self.markers else ""
        count = "1 blank" if self.blanks == 1 else f"{self.blanks:,} blanks"
        return f"{kind}; {count}{words} filled with the median and marked"


def holds_numbers(column: pd.Series) -> bool:
    """Whether the column's type is one of real numbers or of durations."""
    return column.dtype.kind in "biufm"


def as_floats(column: pd.Series) -> Array:
    """Numbers, or durations in seconds, with NaN for whatever is neither."""
    if column.dtype.kind == "m":
        column = column.dt.total_seconds()
    return pd.to_numeric(column, errors="coerce").to_numpy(float, na_value=np.nan)


def as_text(column: pd.Series) -> pd.Series:
    """Trimmed text, with blanks missing. 3 and 3.0 are one label, as blanks make ints floats."""
    try:
        codes, labels = pd.factorize(column)
    except TypeError as error:
        raise several_values(error) from None
    words = [
        str(int(label)) if isinstance(label, float) and label.is_integer() else str(label).strip()
        for label in labels
    ]
    text = np.array([*(word or None for word in words), None], dtype=object)[codes]
    return pd.Series(text, dtype=object, name=column.name)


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
