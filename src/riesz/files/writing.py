"""Writing tables that a spreadsheet opens as they were meant."""

from datetime import timedelta
from typing import Any

import pandas as pd

from riesz.files.atomic import PathLike, replacing
from riesz.files.cells import spell
from riesz.files.columns import Table
from riesz.files.guarding import guard
from riesz.files.sources import open_packed


def write_table(columns: Any, path: PathLike, *, like: Table | None = None) -> None:
    """Write a data frame, or a dictionary of columns, whole or not at all.

    The file is a workbook for .xlsx, has tabs for .tsv, and is otherwise CSV, with the separator
    and the decimal mark of the table `like`. A last suffix such as .gz compresses it. Numbers keep
    every digit, and text stays text.
    """
    frame = pd.DataFrame(columns)
    with replacing(path) as draft:
        if draft.suffix.lower() == ".xlsx":
            from riesz.files.workbooks import write_sheet

            write_sheet(like.for_workbook(frame) if like else frame, draft)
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
    for place, column in safe.items():
        if column.dtype.kind not in "biufcM":
            safe[place] = _as_text(column.astype(object), decimal)
    return safe.to_csv(
        index=False, header=names, sep=separator, decimal=decimal, lineterminator="\n"
    )


def _as_text(column: pd.Series, decimal: str) -> pd.Series:
    def spelt(cell: object) -> str:
        text = spell(cell, decimal)
        return text if isinstance(cell, timedelta) else guard(text)

    if pd.api.types.infer_dtype(column) == "string":  # Among mixed cells, True would equal 1.
        return column.map({cell: guard(cell) for cell in column.dropna().unique()})
    return column.map(spelt, na_action="ignore")
