"""Writing tables that a spreadsheet opens as they were meant."""

import re
from pathlib import Path

import pandas as pd

from riesz.errors import InputError
from riesz.files.atomic import PathLike, replacing
from riesz.files.numbers import is_blank, is_number
from riesz.files.sources import OPENERS

# A spreadsheet runs a cell that starts with one of these, unless an apostrophe comes first.
FORMULA_STARTS = ("=", "+", "-", "@")
# The size of a worksheet, less the row of names.
MOST_ROWS, MOST_COLUMNS = 2**20 - 1, 2**14


def write_table(
    frame: pd.DataFrame, path: PathLike, *, separator: str = ",", decimal: str = "."
) -> None:
    """Write a table whole or not at all: a workbook for .xlsx, tabs for .tsv, and otherwise CSV.

    Numbers keep every digit, and text stays text. A last suffix such as .gz compresses.
    """
    with replacing(path) as draft:
        if draft.suffix.lower() == ".xlsx":
            _write_workbook(frame, draft)
            return
        if ".tsv" in map(str.lower, draft.suffixes):
            separator = "\t"
        text = as_text(frame, separator=separator, decimal=decimal)
        # Without a byte-order mark, Excel reads UTF-8 as the local code page.
        with OPENERS.get(draft.suffix.lower(), open)(draft, "wb") as file:
            file.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def as_text(frame: pd.DataFrame, *, separator: str = ",", decimal: str = ".") -> str:
    """Return a table as delimited text."""
    safe = frame.rename(columns=guard)
    for name in safe.columns[~safe.dtypes.map(pd.api.types.is_numeric_dtype).astype(bool)]:
        safe[name] = safe[name].map({cell: guard(cell) for cell in safe[name].unique()})
    return safe.to_csv(index=False, sep=separator, decimal=decimal, lineterminator="\n")


def guard(cell: str) -> str:
    """Put an apostrophe before text that a spreadsheet would take for a formula."""
    risky = cell.lstrip("'").startswith(FORMULA_STARTS) and not (is_number(cell) or is_blank(cell))
    return f"'{cell}" if risky else cell


def unguard(cell: str) -> str:
    """Undo `guard`."""
    return cell[1:] if cell.startswith("'") and guard(cell[1:]) == cell else cell


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(frame) > MOST_ROWS or frame.shape[1] > MOST_COLUMNS:
        raise InputError(f"A table of shape {frame.shape} does not fit in a worksheet. Write .csv.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Table")

    def cell(value: object) -> object:
        if not isinstance(value, str):
            return None if pd.isna(value) else value
        text = WriteOnlyCell(sheet, re.sub(r"[\x00-\x08\x0b\x0c\x0e-\x1f]", "", value))
        text.data_type = "s"
        return text

    for row in (frame.columns, *frame.astype(object).itertuples(index=False)):
        sheet.append([cell(value) for value in row])
    book.save(path)
