"""Writing tables that a spreadsheet opens as they were meant."""

import math
import re
from pathlib import Path
from typing import Any

import pandas as pd

from riesz.errors import InputError
from riesz.files.atomic import PathLike, replacing
from riesz.files.columns import Table
from riesz.files.guarding import guard
from riesz.files.sources import open_packed

# The size of a worksheet, less the row of names.
MOST_ROWS, MOST_COLUMNS = 2**20 - 1, 2**14
# A workbook cannot hold these.
_CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b\x0c\x0e-\x1f]")


def write_table(columns: Any, path: PathLike, *, like: Table | None = None) -> None:
    """Write a data frame, or a dictionary of columns, whole or not at all.

    The file is a workbook for .xlsx, has tabs for .tsv, and is otherwise CSV, with the separator
    and the decimal mark of the table `like`. A last suffix such as .gz compresses it. Numbers keep
    every digit, and text stays text.
    """
    frame = pd.DataFrame(columns)
    with replacing(path) as draft:
        if draft.suffix.lower() == ".xlsx":
            _write_workbook(frame, draft)
            return
        text = format_table(frame, like=like, tabs=".tsv" in map(str.lower, draft.suffixes))
        # Without a byte-order mark, Excel reads UTF-8 as the local code page.
        with open_packed(draft, "wb") as file:
            file.write(text.encode("ascii" if text.isascii() else "utf-8-sig"))


def format_table(frame: pd.DataFrame, *, like: Table | None = None, tabs: bool = False) -> str:
    """Return the text that `write_table` writes."""
    decimal = like.decimal if like else "."
    semicolons = decimal == "," or (like and like.separator == ";")
    separator = "\t" if tabs else ";" if semicolons else ","
    names = [guard(str(name)) for name in frame.columns]
    safe = frame.set_axis(range(len(names)), axis=1)  # Names may repeat.
    for place, text in safe.select_dtypes(exclude=["number", "bool", "datetime"]).items():
        safe[place] = text.map({cell: guard(str(cell)) for cell in text.dropna().unique()})
    return safe.to_csv(
        index=False, header=names, sep=separator, decimal=decimal, lineterminator="\n"
    )


def _write_workbook(frame: pd.DataFrame, path: Path) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    if len(frame) > MOST_ROWS or frame.shape[1] > MOST_COLUMNS:
        raise InputError(f"A table of shape {frame.shape} does not fit in a worksheet. Write .csv.")
    book = Workbook(write_only=True)
    sheet = book.create_sheet("Table")

    def spelt(text: str, kind: str) -> object:
        written = WriteOnlyCell(sheet, text)
        written.data_type = kind
        return written

    def cell(value: object) -> object:
        if isinstance(value, str):
            return spelt(_CONTROL_CHARACTERS.sub("", value), "s")
        if pd.isna(value):
            return None
        # openpyxl leaves an infinity blank, and writes 16 digits where a number may need 17.
        if isinstance(value, float) and math.isinf(value):
            return spelt(str(value), "s")
        if isinstance(value, float) and float(f"{value:.16g}") != value:
            return spelt(str(value), "n")
        return value

    for row in (map(str, frame.columns), *frame.astype(object).itertuples(index=False)):
        sheet.append([cell(value) for value in row])
    book.save(path)
