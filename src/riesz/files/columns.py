"""A table's columns, found by name or number and read as numbers, dates or text."""

import contextlib
import functools
import unicodedata
from collections import Counter
from collections.abc import Callable, Container
from typing import Any

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.blocks import Block
from riesz.files.bodies import SAMPLE_CELLS, Body
from riesz.files.cells import Percent, Quantity, spell
from riesz.files.conventions import Conventions
from riesz.files.dates import find_pattern, is_date, parse_dates
from riesz.files.guarding import unguard
from riesz.files.headers import UNIT
from riesz.files.names import match, name_columns, suggest
from riesz.files.numbers import (
    NumberFormat,
    find_clock,
    format_of,
    is_blank,
    is_number,
    read_numbers,
    texts,
)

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
        self._body, self._stored, self.conventions = body, block.stored, conventions
        self.source, self._tell = conventions.source, conventions.tell
        self.separator, self.decimal = body.separator, body.decimal
        self.has_header, self.rewritable = block.header is not None, rewritable
        self.lines = body.lines
        self._positions = name_columns(block.names, body.patterns, body.width)
        self.names = list(self._positions)
        self._units = _row_under_names(block)

    def __len__(self) -> int:
        return len(self.lines)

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

    def stated_unit(self, column: str) -> str:
        """The unit that a workbook's formats or a row under the names give this column, if any."""
        cell = "".join(self._units[self._position(column) :][:1])
        return self._shown_unit(column) or (cell.strip("()[]-=: ") if UNIT.fullmatch(cell) else "")

    def text(self, column: str) -> pd.Series:
        """The cells as they were written, without spaces around them."""
        codes, cells = self._distinct(column)
        return pd.Series(cells[codes], dtype=object)

    def labels(self, column: str) -> pd.Series:
        """Text in which every run of spaces, breaking or not, is one space."""
        codes, cells = self._distinct(column)
        labels = np.array([" ".join(cell.split()) for cell in cells], dtype=object)
        return pd.Series(labels[codes], dtype=object)

    def cells(self, column: str) -> pd.Series:
        """The cells as `text`, but for a workbook's true numbers and percentages."""
        codes, cells = self._entries(column)
        return pd.Series(cells[codes], dtype=object)

    def plain(self, column: str) -> Array | None:
        """The values of a column of bare numbers that leave no doubt, or else None."""
        # The text in a workbook may have another decimal mark than its numbers are spelt with.
        if self._stored is not None and any(texts(self._entries(column)[1])):
            return None
        return self._body.plain.get(self._position(column))

    def numbers(self, column: str, *, blanks_ok: bool = False) -> Array:
        """The column as finite numbers, with NaN for blanks where those are allowed."""
        values = self.numbers_and_format(column)[0]
        if not blanks_ok:
            self._refuse(column, np.isnan(values), "is not a number")
        return values

    def numbers_and_format(
        self, column: str, markers: Container[str] = ()
    ) -> tuple[Array, NumberFormat]:
        """Finite numbers, with NaN for blanks and `markers`, and how the column writes them."""
        if (values := self.plain(column)) is None:
            values, written = self._parse_numbers(column, markers)
        elif self._stored is None and (values > np.floor(values)).any():
            written = NumberFormat(self.decimal, marks=self.decimal)
        else:
            written = NumberFormat()
        self._refuse(column, np.isinf(values), "is not finite")
        self._shown_unit(column)  # It refuses a mixture.
        return values, written

    def dates(self, column: str) -> pd.Series:
        """The column as dates, with NaT for blanks."""
        return self.dates_and_pattern(column)[0]

    def dates_and_pattern(self, column: str, markers: Container[str] = ()) -> tuple[pd.Series, str]:
        """Dates, with NaT for blanks and `markers`, and the pattern that they were read in."""
        codes, cells = self._distinct(column)
        cells = _without(markers, cells)
        pattern = find_pattern(cells, self.conventions.date_order(column, cells))
        dates = parse_dates(pd.Series(cells, dtype=object), pattern)
        self._refuse(column, _spoilt(cells, dates.isna())[codes], "is not a date")
        return pd.Series(dates.array[codes]), pattern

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
            "text": self.labels,
            "categories": lambda name: self.labels(name).astype("category"),
        }
        return pd.DataFrame({name: readers[kind](name) for name, kind in kinds.items()}, copy=False)

    def verbatim(self) -> pd.DataFrame:
        """Every column, to write out again: text as it was written, and a workbook as stored."""
        columns = {}
        for name, position in self._positions.items():
            if self._stored is None:
                codes, cells = self._body.distinct(position)
                columns[name] = np.array(list(map(unguard, cells)), dtype=object)[codes]
            else:
                columns[name] = self._stored[self.lines - 1, position]
        return pd.DataFrame(columns, dtype=object)

    def for_workbook(self, frame: pd.DataFrame) -> pd.DataFrame:
        """Rows of `verbatim`, with numbers for text in each column where that alters no cell."""
        typed = frame.copy()
        for name in self.names if self._stored is None else ():
            if name in frame and frame[name].dtype == object:
                numbers = {
                    cell: _exactly(cell, self.decimal) for cell in texts(frame[name].unique())
                }
                if all(map(is_blank, texts(numbers.values()))):
                    typed[name] = np.array([numbers.get(c, c) for c in frame[name]], dtype=object)
        return typed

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

    def _entries(self, column: str) -> tuple[Array, Array]:
        """As `_distinct`, with a workbook's true numbers kept apart from text that spells them."""
        codes, cells = self._distinct(column)
        if self._stored is None:
            return codes, cells
        stored = self._stored[self.lines - 1, self._position(column)]
        stored = np.array([c.value if isinstance(c, Quantity) else c for c in stored], dtype=object)
        true = [type(cell) in (int, float, Percent) for cell in stored]
        return pd.factorize(np.where(true, stored, cells[codes]))

    def _shown_unit(self, column: str) -> str:
        """The one unit that the formats of a workbook's cells show, if they show any."""
        if self._stored is None:
            return ""
        stored = self._stored[self.lines - 1, self._position(column)]
        units = [cell.unit if isinstance(cell, Quantity) else "" for cell in stored]
        usual = max(counts := Counter(filter(None, units)), key=counts.__getitem__, default="")
        odd = np.array([unit not in ("", usual) for unit in units])
        self._refuse(column, odd, f"is shown in another unit than {usual!r}")
        return usual

    def _parse_numbers(self, name: str, markers: Container[str]) -> tuple[Array, NumberFormat]:
        codes, cells = self._entries(name)
        cells = _without(markers, cells)
        clock = find_clock(texts(cells[:SAMPLE_CELLS]))
        notation = clock or self.conventions.decimal_mark(name, texts(cells))
        values, odd, unit = read_numbers(cells, notation)
        self._refuse(name, _spoilt(cells, np.isnan(values))[codes], "is not a number")
        self._refuse(name, odd[codes], "has another unit than the rest")
        if clock:
            self._tell(f"Read the times in {name!r} as seconds, written {clock}.")
        if unit:
            self._tell(f"Read {name!r} as numbers, leaving out the unit {unit!r}.")
        return values[codes], format_of(cells, notation, unit)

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


def _row_under_names(block: Block) -> list[str]:
    if block.header is None or block.header + 1 == block.rows[0]:
        return []
    cells = block.records.cells(block.header + 1)
    return cells if len(cells) == len(block.names) else []


def _without(markers: Container[str], cells: Array) -> Array:
    """The cells, with the markers emptied."""
    if not markers:
        return cells
    return np.where([" ".join(str(cell).split()) in markers for cell in cells], "", cells)


def _exactly(cell: str, decimal: str) -> Any:
    """The number that is spelt just so, or else the cell: 1.10, 007 and 12E3 may be codes."""
    for kind in (int, float):
        with contextlib.suppress(ValueError):
            if spell(number := kind(cell.replace(decimal, ".")), decimal) == cell:
                return cell if is_blank(cell) else number
    return cell or None


def _spoilt(cells: Array, unread: Array) -> Array:
    """Which cells gave no value, and do not say that there is none."""
    spoilt = np.array(unread)
    spoilt[spoilt] = [not is_blank(cell) for cell in cells[spoilt]]
    return spoilt
