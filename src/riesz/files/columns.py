"""A table's columns, found by name or number and read as numbers, dates or text."""

import functools
import unicodedata
from collections import Counter
from collections.abc import Callable

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.blocks import Block
from riesz.files.bodies import SAMPLE_CELLS, Body
from riesz.files.conventions import Conventions
from riesz.files.dates import find_pattern, from_serials, is_date, parse_dates
from riesz.files.guarding import unguard
from riesz.files.names import match, name_columns, suggest
from riesz.files.numbers import find_clock, is_blank, is_number, read_numbers

# A column of numbers with up to this share of words is spoilt. With more, it is a column of text.
SPOILT = 0.05
# A column without a name that fills at most this share of the rows holds notes.
MARGIN = 0.25


class Table:
    """The rows of one block. A column is interpreted only when it is asked for.

    Attributes
    ----------
    names : list of str
        Distinct names. A column that has none is called "column 3".
    lines : ndarray
        The line of the file on which each row starts.
    conventions : Conventions
        What settles a decimal mark or an order of dates that a column leaves in doubt.
    rewritable : bool
        Whether the file is text that holds nothing else, so that writing it again loses nothing.
    """

    def __init__(
        self, block: Block, body: Body, conventions: Conventions, rewritable: bool
    ) -> None:
        self._body, self.conventions = body, conventions
        self.source, self._tell = conventions.source, conventions.tell
        self.separator, self.decimal = body.separator, body.decimal
        self.has_header, self.rewritable = block.header is not None, rewritable
        self.lines = body.lines
        self._positions = name_columns(block.names, body.patterns, body.width)
        self.names = list(self._positions)

    def __len__(self) -> int:
        return len(self.lines)

    @property
    def date_order(self) -> str | None:
        """The order of day and month that was given, or else last seen."""
        return self.conventions.given_order or self.conventions.last_order

    @functools.cached_property
    def variables(self) -> list[str]:
        """The names, less unnamed columns that only number the rows or hold notes in the margin."""
        return [name for place, name in enumerate(self.names, 1) if not self._is_aside(name, place)]

    def find(self, column: str, *, by_number: bool = True) -> str:
        """Return the name of the column that has this name, spelt loosely, or this number."""
        if name := match(column, self.names, self.source):
            return name
        if by_number and column.isdecimal() and 1 <= int(column) <= len(self.names):
            return self.names[int(column) - 1]
        remedy = suggest(column, self.names)
        if not self.has_header:
            remedy = f"It has no header, so give a number from 1 to {len(self.names)}, or --header."
        raise InputError(f"{self.source} has no column {column!r}. {remedy}")

    def text(self, column: str) -> pd.Series:
        """The cells as they were written, without spaces around them."""
        codes, cells = self._distinct(column)
        return pd.Series(cells[codes], dtype=object)

    def numbers(self, column: str, *, blanks_ok: bool = False) -> Array:
        """The column as finite numbers, with NaN for blanks where those are allowed."""
        values = self._body.plain.get(self._position(column))
        if values is None:
            values = self._parse_numbers(column)
        self._refuse(column, np.isinf(values), "is not finite")
        if not blanks_ok:
            self._refuse(column, np.isnan(values), "is not a number")
        return values

    def dates(self, column: str) -> pd.Series:
        """The column as dates, with NaT for blanks."""
        if self.kind(column) == "numbers":
            dates = from_serials(self.numbers(column, blanks_ok=True))
            if dates is not None:
                self._tell(f"Read the numbers in {column!r} as a spreadsheet's dates.")
                return dates
        codes, cells = self._distinct(column)
        pattern = find_pattern(cells, self.conventions.date_order(column, cells))
        dates = parse_dates(pd.Series(cells, dtype=object), pattern)
        self._refuse(column, _spoilt(cells, dates.isna())[codes], "is not a date")
        return pd.Series(dates.array[codes])

    def kind(self, column: str) -> str:
        """Whether a column holds "numbers", "dates" or "text", a few spoilt cells aside."""
        if self._position(column) in self._body.plain:
            return "numbers"
        codes, cells = self._body.distinct(self._position(column))
        codes = codes[(cells != "")[codes]]
        sample = Counter(map(str.strip, cells[codes[:: max(1, len(codes) // SAMPLE_CELLS)]]))
        counts = {cell: count for cell, count in sample.items() if not is_blank(cell)}
        total = sum(counts.values())
        for kind, test in (("numbers", is_number), ("dates", is_date)):
            good = sum(count for cell, count in counts.items() if test(cell))
            if total - good <= min(max(1, SPOILT * total), good / 2):
                return kind
        return "text"

    def frame(self, kinds: dict[str, str]) -> pd.DataFrame:
        """These columns, each read as "numbers", "dates", "text" or "categories"."""
        readers: dict[str, Callable] = {
            "numbers": functools.partial(self.numbers, blanks_ok=True),
            "dates": self.dates,
            "text": self._labels,
            "categories": lambda name: self._labels(name).astype("category"),
        }
        return pd.DataFrame({name: readers[kind](name) for name, kind in kinds.items()}, copy=False)

    def verbatim(self) -> pd.DataFrame:
        """Every column, to write out again: as numbers only where that alters none of them."""
        columns = {}
        for name, position in self._positions.items():
            values = self._body.plain.get(position)
            whole = values is not None and np.all(np.isnan(values) | (values == np.rint(values)))
            # Codes such as 007, and identifiers too long for a float, must stay as they are.
            if values is None or (whole and self.text(name).str.match(r"\+|0\d|-?\d{16}").any()):
                columns[name] = self.text(name)
            else:
                small = whole and not (np.abs(values) > 2**53).any()
                columns[name] = pd.Series(values).astype("Int64" if small else float)
        return pd.DataFrame(columns)

    def _is_aside(self, name: str, place: int) -> bool:
        if not self.has_header or name != f"column {place}":
            return False
        if place > 1 or self.kind(name) != "numbers":
            return bool((self.text(name) != "").mean() <= MARGIN)
        values = self.numbers(name, blanks_ok=True)
        return bool((values % 1 == 0).all()) and len(np.unique(values)) == len(self)

    def _position(self, column: str) -> int:
        return self._positions[column if column in self._positions else self.find(column)]

    def _distinct(self, column: str) -> tuple[Array, Array]:
        """For each row, its place among the column's distinct cells; and those cells."""
        codes, cells = self._body.distinct(self._position(column))
        tidy = [unguard(unicodedata.normalize("NFC", cell.strip())) for cell in cells]
        return codes, np.array(tidy, dtype=object)

    def _labels(self, column: str) -> pd.Series:
        """Text in which every run of spaces, breaking or not, is one space."""
        codes, cells = self._distinct(column)
        labels = np.array([" ".join(cell.split()) for cell in cells], dtype=object)
        return pd.Series(labels[codes], dtype=object)

    def _parse_numbers(self, name: str) -> Array:
        codes, cells = self._distinct(name)
        clock = find_clock(cells[:SAMPLE_CELLS])
        notation = clock or self.conventions.decimal_mark(name, cells)
        values, odd, unit = read_numbers(cells, notation)
        self._refuse(name, _spoilt(cells, np.isnan(values))[codes], "is not a number")
        self._refuse(name, odd[codes], "has another unit than the rest")
        if clock:
            self._tell(f"Read the times in {name!r} as seconds, with one colon meaning {clock}.")
        if unit:
            self._tell(f"Read {name!r} as numbers, leaving out the unit {unit!r}.")
        return values[codes]

    def _refuse(self, name: str, bad: Array, fault: str) -> None:
        if count := np.count_nonzero(bad):
            row = int(np.argmax(bad))
            cell = self.text(name)[row]
            shown = repr(cell[:60]) if cell else "an empty cell"
            others = f" ({count:,} such cells)" if count > 1 else ""
            raise InputError(
                f"{self.source}, line {self.lines[row]}, column {name!r}: {shown} {fault}{others}. "
                "Correct it, or remove the row."
            )


def _spoilt(cells: Array, unread: Array) -> Array:
    """Which cells gave no value, and do not say that there is none."""
    spoilt = np.array(unread)
    spoilt[spoilt] = [not is_blank(cell) for cell in cells[spoilt]]
    return spoilt
