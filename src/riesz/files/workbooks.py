"""The cells of an .xlsx workbook, read and written with their types."""

import functools
import io
import math
import re
import warnings
from collections.abc import Iterator
from datetime import date, datetime, time, timedelta
from pathlib import Path
from typing import Any

import numpy as np
import openpyxl
import pandas as pd
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils.datetime import to_excel

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.cells import Cell, Percent, Quantity
from riesz.files.dates import SERIALS
from riesz.files.headers import UNIT
from riesz.files.numbers import CURRENCIES

# Excel's limits: the size of a sheet, less the row of names; a cell's text; a number's digits.
MOST_ROWS, MOST_COLUMNS, MOST_CHARACTERS, MOST_DIGITS = 2**20 - 1, 2**14, 2**15 - 1, 15
FIRST_YEAR = 1900
# The parts of a number format that do not act on the value: text, padding, colours and locales.
_LITERALS = re.compile(r'"[^"]*"|[\\_*].|\[[^]]*]')
# The parts that are shown as they are: quoted, escaped, a currency with its locale, or bare.
_SHOWN = re.compile(rf'"([^"]*)"|\\(.)|\[\$([^]-]*)[^]]*]|[_*].|\[[^]]*]|([{CURRENCIES}])')
# A character that XML would lose is stored as _x000D_, and so is the _ of text that looks so.
_TO_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")
_ESCAPED = re.compile(r"_x(00[01][0-9A-F]|005F|FFF[EF])_")


def read_sheets(data: bytes) -> dict[str, Array]:
    """Return each visible sheet by its title, as a rectangle of `Cell` that starts at A1."""
    sheets = {}
    # openpyxl warns of the parts that it skips, such as styles and drop-down lists.
    with warnings.catch_warnings(action="ignore"):
        for sheet in openpyxl.load_workbook(io.BytesIO(data), read_only=True, data_only=True):
            if sheet.sheet_state == "visible":
                sheet.reset_dimensions()  # Some programs record a size that cuts the data short.
                rows = [list(map(_stored, row)) for row in sheet.iter_rows()]
                cells = np.full((len(rows), max(map(len, rows), default=0)), None)
                for number, row in enumerate(rows):
                    cells[number, : len(row)] = row
                sheets[sheet.title] = cells
    return sheets


def write_sheet(frame: pd.DataFrame, path: Path) -> None:
    """Write a workbook of one sheet. A value that no other type of cell holds is kept as text."""
    _require_fit(frame)
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet("Table")
    for row in _rows(frame):
        sheet.append([_written(value, sheet) for value in row])
    book.save(path)


def _stored(cell: Any) -> Cell:
    value = cell.value
    if isinstance(value, str):
        return _ESCAPED.sub(lambda code: chr(int(code[1], 16)), value)
    if type(value) in (int, float) and cell.has_style:
        if "%" in _codes(cell.number_format):
            return Percent(value, cell.number_format)
        if unit := _unit(cell.number_format):
            return Quantity(value, unit, cell.number_format)
    # Under a format such as h:mm, 26 hours come back as 2 a.m. on the calendar's first day.
    if isinstance(value, datetime) and not {"d", "y"} & set(_codes(cell.number_format)):
        days = to_excel(value, cell.parent.parent.epoch)
        if days < SERIALS[0]:
            return timedelta(milliseconds=round(days * 86_400_000))
    return value


@functools.lru_cache(maxsize=256)
def _codes(number_format: str) -> str:
    return _LITERALS.sub("", number_format).lower()


@functools.lru_cache(maxsize=256)
def _unit(number_format: str) -> str:
    """The unit or currency that a format shows beside a positive number, if any."""
    positive = number_format.partition(";")[0]
    if re.search(r",(?![0#?])", _codes(positive)):  # It shows thousands, which are not stored.
        return ""
    shown = "".join(map("".join, _SHOWN.findall(positive))).strip("()-=: \xa0")
    return shown if shown in CURRENCIES or UNIT.fullmatch(shown) else ""


def _rows(frame: pd.DataFrame) -> Iterator[tuple]:
    yield tuple(map(str, frame.columns))
    yield from frame.astype(object).itertuples(index=False)


def _require_fit(frame: pd.DataFrame) -> None:
    if len(frame) > MOST_ROWS or frame.shape[1] > MOST_COLUMNS:
        raise InputError(f"A table of shape {frame.shape} does not fit in a worksheet. Write .csv.")
    for name, column in frame.items():
        cells = [name] if column.dtype.kind in "biufmM" else [name, *column]
        for row, text in enumerate(map(str, cells), 1):
            if len(_escape(text).encode("utf-16-le", "replace")) > 2 * MOST_CHARACTERS:
                raise InputError(
                    f"Row {row} of column {str(name)[:40]!r} has more than the "
                    f"{MOST_CHARACTERS:,} characters that a workbook's cell holds. Write .csv."
                )


def _written(value: Any, sheet: Any) -> object:
    if isinstance(value, np.number | np.bool_):
        value = value.item()
    if isinstance(value, Percent | Quantity):
        number = value.fraction if isinstance(value, Percent) else value.value
        cell = _spelt(str(number), "n", sheet)
        cell.number_format = value.number_format
        return cell
    if pd.isna(value) is True:
        return None
    if not _has_own_type(value):
        return _spelt(_escape(str(value)), "s", sheet)
    # openpyxl writes 16 digits, where a number may need 17.
    if isinstance(value, float) and float(f"{value:.16g}") != value:
        return _spelt(str(value), "n", sheet)
    return value


def _has_own_type(value: object) -> bool:
    """Whether a cell of numbers or times holds the whole value. Times go by milliseconds."""
    if isinstance(value, float):
        return math.isfinite(value)
    if isinstance(value, int):
        return abs(value) < 10**MOST_DIGITS
    if isinstance(value, timedelta):
        return not value % timedelta(milliseconds=1)
    if isinstance(value, datetime | time) and (
        value.tzinfo or value.microsecond % 1000 or getattr(value, "nanosecond", 0)
    ):
        return False
    return isinstance(value, time) or (isinstance(value, date) and value.year >= FIRST_YEAR)


def _spelt(text: str, kind: str, sheet: Any) -> Any:
    cell = WriteOnlyCell(sheet, text)
    cell.data_type = kind
    return cell


def _escape(text: str) -> str:
    return _TO_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", text)
