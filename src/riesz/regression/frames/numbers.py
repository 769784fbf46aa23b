"""Columns of numbers, which may have blanks."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.files.bodies import SAMPLE_CELLS
from riesz.files.cells import Percent
from riesz.files.numbers import (
    BLANKS,
    CLOCKS,
    CURRENCIES,
    Entry,
    decimal_evidence,
    find_clock,
    format_of,
    read_numbers,
    texts,
)
from riesz.regression.frames.cells import as_entries, as_word, refuse

# Numbers could be fractions up to 1, or up to this many times the largest known fraction.
HEADROOM = 2


@dataclass(frozen=True)
class Numbers:
    """Blanks become `fill`. If the training rows had any, one more feature marks them.

    Attributes
    ----------
    markers : the words, such as "?", that stood among the numbers and count as blanks.
    notation, unit, marks, fractions : how the cells were written; see `NumberFormat`. A unit of
        None was not recorded, so that new cells may have any one unit.
    largest : the greatest magnitude in training. Formats 1 and 2 do not hold it.
    always_marked : whether blanks have their feature though the training rows had none.
    """

    fill: float
    blanks: int
    markers: tuple[str, ...] = ()
    notation: str = "."
    unit: str | None = ""
    marks: str = ".,"
    fractions: bool = False
    largest: float | None = None
    always_marked: bool = False

    @classmethod
    def learn(cls, values: Array, markers: tuple[str, ...] = ()) -> Self:
        """From floats in which NaN is a blank."""
        fill, largest = float(np.nanmedian(values)), float(np.nanmax(np.abs(values)))
        return cls(fill, int(np.isnan(values).sum()), markers, marks="", largest=largest)

    @classmethod
    def learn_typed(cls, column: pd.Series) -> Self:
        """From a column that `holds_numbers`."""
        numbers = cls.learn(as_floats(column))
        return replace(numbers, notation="h:mm:ss") if column.dtype.kind == "m" else numbers

    @classmethod
    def learn_text(cls, column: pd.Series, most_words: float) -> Self | None:
        """From cells that are numbers in one notation and unit, but for this many words."""
        codes, entries = as_entries(column)
        sample = texts(entries[:SAMPLE_CELLS])
        notation = find_clock(sample) or ("," if decimal_evidence(sample)[0] == {","} else ".")
        # The sample alone rules out a long column of names.
        for cells in (entries[:SAMPLE_CELLS], entries):
            values, odd, unit = read_numbers(cells, notation)
            values[odd] = np.nan
            markers = sorted(set(map(as_word, cells[np.isnan(values)])))
            if count_words(markers) > most_words or np.isnan(values).all():
                return None
        filled = cls.learn(np.append(values, np.nan)[codes], tuple(markers))
        return replace(filled, **format_of(entries[~np.isnan(values)], notation, unit)._asdict())

    @property
    def marked(self) -> bool:
        """Whether a feature marks the blanks."""
        return bool(self.blanks) or self.always_marked

    @property
    def width(self) -> int:
        """The number of features."""
        return 1 + self.marked

    def read(self, column: pd.Series) -> Array:
        """The value of each row, with NaN for blanks."""
        if holds_numbers(column):
            values, filled = self._read_bare(column, as_floats(column)), column.notna().to_numpy()
        else:
            codes, cells = as_entries(column, self.is_blank)
            values, filled = self._read_cells(column, codes, cells), codes >= 0
        refuse(column, filled & ~np.isfinite(values), f"is not a finite number{self._spelling}")
        return values

    def encode(self, column: pd.Series) -> Array:
        """The features of each row."""
        return self.complete(self.read(column))

    def is_blank(self, word: str) -> bool:
        """Whether this is a marker, or a word such as "n/a"."""
        return word.lower() in BLANKS or word in self.markers

    def complete(self, values: Array) -> Array:
        """Fill the blanks, and mark them."""
        blank = np.isnan(values)
        filled = np.where(blank, self.fill, values)
        return np.column_stack([filled, blank] if self.marked else [filled])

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
            return f" of seconds, written {self.notation}"
        unit = f" in {self.unit!r}" if self.unit else ""
        return f"{unit} with a decimal comma" if self.notation == "," else unit

    def _read_cells(self, column: pd.Series, codes: Array, cells: Array) -> Array:
        def of_rows(values: Array) -> Array:
            return np.append(values, np.nan)[codes]

        if not self.unit:
            cells = self._with_fractions(column, cells)
        notation = self._notation_of(cells[:SAMPLE_CELLS])
        values, odd, unit = read_numbers(cells, notation)
        if not unit and not odd.any():
            return self._read_bare(column, of_rows(values))
        # A workbook shows a currency that its cells do not hold, and its CSV file spells it out.
        if self.unit not in (None, unit) and (self.unit or unit not in CURRENCIES):
            values, odd, _ = read_numbers(cells, notation, self.unit)
        if not self.unit:
            refuse(
                column, of_rows(odd) == 1, "is not a finite number without a unit, as in the fit"
            )
        return of_rows(np.where(odd, np.nan, values))

    def _notation_of(self, cells: Iterable[Entry]) -> str:
        """That of the training rows, unless these cells show another beyond doubt."""
        text = texts(cells)
        if (self.notation in CLOCKS or self.unit is None) and (clock := find_clock(text)):
            return self.notation if self.notation in ("h:mm", "m:ss") else clock
        shown, doubtful = decimal_evidence(text)
        if len(shown) == 1 and not set(doubtful or "") & set(self.marks):
            return min(shown)
        return "." if self.notation in CLOCKS else self.notation

    def _with_fractions(self, column: pd.Series, cells: Array) -> Array:
        """A workbook's percentages as it stores them, which is how pandas gave them to the fit."""
        if not (stored := [abs(cell.fraction) for cell in cells if isinstance(cell, Percent)]):
            return cells
        if not _could_be_fraction(abs(self.fill), max(stored)):
            shown = np.array([isinstance(cell, Percent) for cell in column])
            fault = f"is stored as a fraction, but the fit had numbers near {self.fill:g}"
            refuse(column, shown, fault, "Write it as in the fit, without the format of %.")
        return np.array([c.fraction if isinstance(c, Percent) else c for c in cells], dtype=object)

    def _read_bare(self, column: pd.Series, values: Array) -> Array:
        """Numbers without a unit are in that of the training rows. But 25% is 25, or 0.25."""
        sizes = np.nan_to_num(np.abs(values))
        if self.unit != "%" or self.largest is None or not sizes.any():
            return values
        if _could_be_fraction(sizes.max(), self.largest / 100) != self.fractions:
            fault = "is not a finite number in '%', and may be a percentage or a fraction"
            refuse(column, sizes == sizes.max(), fault, "Write the column as percentages, with %.")
        return 100 * values if self.fractions else values


def _could_be_fraction(size: float, largest_known: float) -> bool:
    return bool(size <= max(1, HEADROOM * largest_known))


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
