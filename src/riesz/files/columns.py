"""A table's columns, found by name or number and read as numbers, dates or text."""

import difflib
import functools
import io
import re
import unicodedata
from collections.abc import Callable
from itertools import chain, zip_longest

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.blocks import Block
from riesz.files.dates import is_date, parse_dates
from riesz.files.guarding import unguard
from riesz.files.numbers import BLANKS, decimal_evidence, is_blank, is_number, parse_number
from riesz.files.records import EMPTY

# The cells, spread over the table, that show its decimal mark and which columns are plain numbers.
SAMPLE_CELLS = 5000
# A column of numbers with up to this share of words is spoilt. With more, it is a column of text.
SPOILT = 0.05
# Older versions of pandas lose the last bit of a number unless asked not to.
_EXACT = {"float_precision": "round_trip"} if pd.__version__ < "3.1" else {}


def fold(name: str) -> str:
    """A name without what differs between two spellings of it: case, spaces and underscores."""
    return re.sub(r"[\s_]+", "", unicodedata.normalize("NFKC", name).casefold())


class Table:
    """The rows of one block. A column is interpreted only when it is asked for.

    Attributes
    ----------
    names : list of str
        Distinct names. A column that has none is called "column 3".
    lines : ndarray
        The line of the file on which each row starts.
    rewritable : bool
        Whether the file is text that holds nothing else, so that writing it again loses nothing.
    """

    def __init__(
        self,
        source: str,
        block: Block,
        decimal: str | None,
        dates: str | None,
        tell: Callable[[str], object],
        rewritable: bool,
    ) -> None:
        self.source, self.rewritable = source, rewritable
        self._block, self._date_order, self._tell = block, dates, tell
        self.separator, self.has_header = block.records.separator, block.header is not None
        self.lines = block.records.lines[block.rows]
        patterns = set(block.records.patterns[block.rows].tolist())
        self._width = max(len(block.names), *map(len, patterns))
        self._positions = _name_columns(block.names, patterns, self._width)
        self.names = list(self._positions)
        rows = block.rows[:: max(1, len(self) * self._width // SAMPLE_CELLS)]
        sample = list(zip_longest(*map(block.records.cells, rows), fillvalue=""))
        self._given_decimal = decimal
        self._marks, doubtful = decimal_evidence(chain(*sample))
        self.decimal = decimal or ("," if self._marks == {","} else ".")
        settled = decimal or len(self._marks) == 1 or not (doubtful or self._marks)
        self._plain = self._read_plain(sample) if settled else {}

    def __len__(self) -> int:
        return len(self.lines)

    def find(self, column: str, *, by_number: bool = True) -> str:
        """Return the name of the column that has this name, spelt loosely, or this number."""
        bare = functools.partial(re.sub, r"\s*[(\[].*[)\]]\s*$", "")
        spellings: tuple[Callable[[str], str], ...] = (str, fold, lambda name: fold(bare(name)))
        for spelling in spellings:
            wanted = column if spelling is str else fold(column)
            matches = [name for name in self.names if spelling(name) == wanted]
            twins = [name for name in self.names if name.startswith(f"{column} #")]
            if len(matches + twins) > 1:
                raise InputError(
                    f"{self.source} has several columns like {column!r}: "
                    f"{', '.join(map(repr, matches + twins))}. Rename them, or give a number."
                )
            if matches:
                return matches[0]
        if by_number and column.isdecimal() and 1 <= int(column) <= len(self.names):
            return self.names[int(column) - 1]
        if not self.has_header:
            remedy = f"It has no header, so give a number from 1 to {len(self.names)}."
        elif close := difflib.get_close_matches(column, self.names, 1, 0.75):
            remedy = f"Did you mean {close[0]!r}?"
        else:
            remedy = f"Its columns are {', '.join(self.names[:30])}{' …' * (len(self.names) > 30)}."
        raise InputError(f"{self.source} has no column {column!r}. {remedy}")

    def text(self, column: str) -> pd.Series:
        """The cells as they were written, without spaces around them."""
        name = column if column in self._positions else self.find(column)
        codes, cells = pd.factorize(self._cells[self._positions[name]].fillna(""))
        tidy = [unguard(unicodedata.normalize("NFC", cell.strip())) for cell in cells]
        return pd.Series(np.array(tidy, dtype=object)[codes], name=name, dtype=object)

    def numbers(self, column: str, *, blanks_ok: bool = False) -> Array:
        """The column as finite numbers, with NaN for blanks where those are allowed."""
        name = column if column in self._positions else self.find(column)
        values = self._plain.get(self._positions[name])
        if values is None:
            values = self._parse_numbers(name)
        self._refuse(name, np.isinf(values), "is not finite")
        if not blanks_ok:
            self._refuse(name, np.isnan(values), "is not a number")
        return values

    def dates(self, column: str) -> pd.Series:
        """The column as dates, with NaT for blanks."""
        codes, cells = pd.factorize(self.text(column))
        cells = pd.Series(cells, dtype=object)
        try:
            dates = parse_dates(cells[cells.map(is_date)], self._date_order).reindex(cells.index)
        except InputError as error:
            raise InputError(f"{self.source}, column {column!r}: {error}") from None
        self._refuse(column, (dates.isna() & ~cells.map(is_blank)).array[codes], "is not a date")
        return pd.Series(dates.array[codes], name=column)

    def kind(self, name: str) -> str:
        """Whether a column holds "numbers", "dates" or "text", a few spoilt cells aside."""
        if self._positions[name] in self._plain:
            return "numbers"
        cells = self.text(name)
        cells = cells[~cells.str.lower().isin(BLANKS)]
        sample = cells.iloc[:: max(1, len(cells) // SAMPLE_CELLS)].tolist()
        for kind, test in (("numbers", is_number), ("dates", is_date)):
            good = sum(map(test, sample))
            if len(sample) - good <= min(max(1, SPOILT * len(sample)), good / 2):
                return kind
        return "text"

    def frame(self, kinds: dict[str, str]) -> pd.DataFrame:
        """These columns, each read as "numbers", "dates", "text" or "categories"."""
        readers = {
            "numbers": functools.partial(self.numbers, blanks_ok=True),
            "dates": self.dates,
            "text": self.text,
            "categories": lambda name: self.text(name).astype("category"),
        }
        return pd.DataFrame({name: readers[kind](name) for name, kind in kinds.items()})

    def verbatim(self) -> pd.DataFrame:
        """Every column, to write out again: as numbers only where that alters none of them."""
        columns = {}
        for name, position in self._positions.items():
            values = self._plain.get(position)
            whole = values is not None and np.all(np.isnan(values) | (values == np.rint(values)))
            # Codes such as 007, and identifiers too long for a float, must stay as they are.
            if values is None or (whole and self.text(name).str.match(r"\+|0\d|-?\d{16}").any()):
                columns[name] = self.text(name)
            else:
                small = whole and not (np.abs(values) > 2**53).any()
                columns[name] = pd.Series(values).astype("Int64" if small else float)
        return pd.DataFrame(columns)

    @functools.cached_property
    def _cells(self) -> pd.DataFrame:
        return self._parse(dtype=object, na_filter=False)

    def _parse(self, **options: object) -> pd.DataFrame:
        text = "\n".join(self._block.records.texts[self._block.rows])
        # A first row of full width keeps pandas from judging the width by a short one.
        full = self.separator.join("0" * self._width)
        return pd.read_csv(
            io.BytesIO(f"{full}\n{text}".encode()),
            sep=r"\s+" if self.separator == " " else self.separator,
            skipinitialspace=True,
            **options,
        ).pipe(lambda frame: frame.set_axis(options.get("usecols", range(self._width)), axis=1))

    def _read_plain(self, sample: list[tuple[str, ...]]) -> dict[int, Array]:
        """Read the columns that hold nothing but bare numbers, at the speed of pandas."""
        bare = re.compile(rf"[-+]?\d*[{self.decimal}]?\d*(?:[eE][-+]?\d+)?|NA|NaN|nan", re.ASCII)
        plain = [i for i, cells in enumerate(sample) if all(map(bare.fullmatch, cells))]
        if not plain or self.decimal == self.separator:
            return {}
        try:
            frame = self._parse(
                usecols=plain,
                dtype=float,
                decimal=self.decimal,
                keep_default_na=False,
                na_values=["", "NA", "NaN", "nan"],
                **_EXACT,
            )
        except ValueError:  # A row outside the sample holds something else.
            return {}
        return {position: frame[position].to_numpy() for position in plain}

    def _parse_numbers(self, name: str) -> Array:
        codes, cells = pd.factorize(self.text(name))
        decimal = self._given_decimal or self._decimal_mark(name, cells)
        parsed = [parse_number(cell, decimal) for cell in cells]
        spoilt = [not (p or is_blank(cell)) for p, cell in zip(parsed, cells, strict=True)]
        self._refuse(name, np.array(spoilt)[codes], "is not a number")
        units = list(dict.fromkeys(p[1] for p in parsed if p))
        if len(units) > 1:
            other = np.array([bool(p and p[1] != units[0]) for p in parsed])
            self._refuse(name, other[codes], "has another unit than the cells above it")
        if any(units):
            self._tell(f"Read {name!r} as numbers, leaving out the unit {units[0]!r}.")
        return np.array([p[0] if p else np.nan for p in parsed])[codes]

    def _decimal_mark(self, name: str, cells: Array) -> str:
        """The mark that the column shows, or else the file, or else the separator's custom."""
        marks, doubtful = decimal_evidence(cells[:SAMPLE_CELLS])
        for shown in (marks, self._marks):
            if len(shown) == 1:
                return min(shown)
        customary = self.separator == "," or (self.separator != ";" and "." in (doubtful or ""))
        if doubtful and not marks and not customary:
            raise InputError(
                f"{self.source}, column {name!r}: {doubtful!r} may have a decimal mark or a "
                "thousands mark. Say which with --decimal point or --decimal comma."
            )
        return "."

    def _refuse(self, name: str, bad: Array, fault: str) -> None:
        if (count := int(np.sum(bad))) > 0:
            row = int(np.argmax(bad))
            cell = self.text(name)[row]
            raise InputError(
                f"{self.source}, line {self.lines[row]}, column {name!r}: "
                f"{repr(cell[:60]) if cell else 'an empty cell'} {fault}"
                f"{f' ({count:,} such cells)' * (count > 1)}. Correct it, or remove the row."
            )


def _name_columns(header: list[str], patterns: set[str], width: int) -> dict[str, int]:
    """A distinct name for the position of each column that has a name or any content."""
    positions: dict[str, int] = {}
    for position in range(width):
        written = header[position] if position < len(header) else ""
        name = unguard(unicodedata.normalize("NFC", " ".join(written.split())))
        if name or any(pattern[position : position + 1].strip(EMPTY) for pattern in patterns):
            name = name or f"column {len(positions) + 1}"
            positions[f"{name} #{len(positions) + 1}" if name in positions else name] = position
    return positions
