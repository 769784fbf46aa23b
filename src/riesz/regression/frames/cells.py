"""The cells of a column as text or as true numbers, and the complaint about one of them."""

import operator
from collections.abc import Callable
from datetime import timedelta
from decimal import Decimal
from numbers import Real

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.cells import Percent, spell
from riesz.files.numbers import Entry


class CellError(InputError):
    """A cell that cannot be read. Its parts let a command name the line of the file."""

    column: str
    row: int
    complaint: str


def refuse(
    column: pd.Series, wrong: Array, fault: str, remedy: str = "Correct it or leave it blank."
) -> None:
    """Name the first of the wrong cells, if there is one."""
    if wrong.any():
        row = int(np.argmax(wrong))
        error = CellError(
            f"Column {column.name!r} holds '{column.iloc[row]}' at row {row} (counting from 0), "
            f"which {fault}. {remedy}"
        )
        error.column, error.row, error.complaint = str(column.name), row, f"{fault}. {remedy}"
        raise error


def as_word(cell: object) -> str:
    """Trimmed text. 3 and 3.0 are one word, as blanks make ints floats."""
    return str(int(cell)) if isinstance(cell, float) and cell.is_integer() else str(cell).strip()


def as_text(column: pd.Series, is_blank: Callable[[str], bool] = operator.not_) -> pd.Series:
    """The word in each cell, with blanks missing."""
    codes, labels = _distinct(column)
    # A missing cell has the code −1, which picks the last entry.
    words = [*(None if is_blank(word) else word for word in map(as_word, labels)), None]
    return pd.Series(np.array(words, dtype=object)[codes], dtype=object, name=column.name)


def as_entries(
    column: pd.Series, is_blank: Callable[[str], bool] = operator.not_
) -> tuple[Array, Array]:
    """Each row's place among the distinct cells, or −1 for a blank; and those cells."""
    codes, labels = _distinct(column)
    filled = np.array([not is_blank(as_word(label)) for label in labels], dtype=bool)
    places = np.append(np.where(filled, np.cumsum(filled) - 1, -1), -1)
    return places[codes], np.array(list(map(_entry, labels[filled])), dtype=object)


def several_values(error: TypeError) -> InputError:
    """The complaint about a cell that pandas could not hash."""
    return InputError(f"A cell of X holds several values ({error}). Give each a column of its own.")


def _distinct(column: pd.Series) -> tuple[Array, pd.Index]:
    try:
        return pd.factorize(column)
    except TypeError as error:
        raise several_values(error) from None


def _entry(cell: object) -> Entry:
    if isinstance(cell, str):
        return cell.strip()
    if isinstance(cell, Real | Decimal) and not isinstance(cell, np.timedelta64):
        return float(cell)
    if isinstance(cell, timedelta):
        return spell(cell)
    return cell if isinstance(cell, Percent) else as_word(cell)
