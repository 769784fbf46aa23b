"""Dates as people and programs spell them, in a file or in a data frame."""

import re
import warnings
from collections.abc import Iterable

import numpy as np
import pandas as pd

from riesz.checks import Array

# The pattern of every date that starts with its year, in numbers.
ISO = "ISO8601"
# The years 1927 to 2119. A plain year such as 2024, or 20240131, lies outside.
SERIALS = (10_000, 80_000)
_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_MONTH = (
    r"(?:(?:jan|feb)(?:r?uary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sept?"
    r"|(?:sept|nov|dec)ember|oct(?:ober)?|nov|dec)\.?"
)
_DAY = r"\d\d?(?:st|nd|rd|th)?"
_YEAR_FIRST = re.compile(rf"\d{{4}}(?:([-/.])\d\d?\1\d\d?{_TIME}|-(?:0\d|1[012]))")
_YEAR_LAST = re.compile(rf"\d\d?([-/.])\d\d?\1(?:\d\d){{1,2}}{_TIME}")
# The two numbers before a year, wherever they stand in a cell.
_DAY_AND_MONTH = re.compile(r"(?<![\d:/.-])(\d\d?)([-/. ])(\d\d?)\2\d\d")
_NAMED_MONTH = re.compile(
    rf"(?:{_DAY}[- ]?{_MONTH},?[- ]?|{_MONTH} {_DAY},? )(?:\d\d){{1,2}}{_TIME}|{_MONTH}[- ]\d{{4}}",
    re.IGNORECASE,
)
_YEAR = re.compile(r"(?<!\d)(?:1[89]|2[01])\d\d")


def is_date(cell: str) -> bool:
    """Whether the cell is laid out like a date. Without a year, "May" is only a word.

    Examples
    --------
    >>> [is_date(cell) for cell in ("31.01.24", "March 2024", "May", "Room 2024")]
    [True, True, False, False]
    """
    common = any(form.fullmatch(cell) for form in (_YEAR_FIRST, _YEAR_LAST, _NAMED_MONTH))
    return common or bool(len(cell) < 50 and _YEAR.search(cell) and _guess(cell, False))


def from_serials(days: Array) -> pd.Series | None:
    """Return the dates that a spreadsheet counts in these days, or None if they are unlikely."""
    known = days[~np.isnan(days)]
    if not len(known) or known.min() < SERIALS[0] or known.max() > SERIALS[1]:
        return None
    return pd.to_datetime(pd.Series(days), unit="D", origin="1899-12-30")


def find_order(cells: Iterable[str]) -> tuple[str | None, str | None]:
    """Return "day-first" or "month-first" if the cells show it, or else one that is in doubt."""
    dates = {date[0]: date for date in map(_DAY_AND_MONTH.search, cells) if date}.values()
    day_first, month_first = (any(int(date[place]) > 12 for date in dates) for place in (1, 3))
    if day_first != month_first:
        return "day-first" if day_first else "month-first", None
    if dates and all(date[2] == "." for date in dates):
        return "day-first", None  # Nobody writes the month first with dots.
    return None, next((date.string for date in dates if int(date[1]) != int(date[3])), None)


def order_of(pattern: str) -> str | None:
    """Return "day-first" or "month-first" if the pattern has both before the year."""
    if re.search("%d.%m.%[yY]", pattern):
        return "day-first"
    return "month-first" if re.search("%m.%d.%[yY]", pattern) else None


def find_pattern(cells: Iterable[str], order: str | None) -> str:
    """Return the pattern of the first date. If day and month have an order, the pattern shows it.

    Examples
    --------
    >>> find_pattern(["?", "01/02/2024 17:30"], "day-first"), find_pattern(["2024-02-01"], None)
    ('%d/%m/%Y %H:%M', 'ISO8601')
    """
    first = next(filter(is_date, cells), "")
    pattern = _guess(first, order == "day-first")
    if order and order_of(pattern) != order:
        mark = parts[2] if (parts := _DAY_AND_MONTH.search(first)) else "/"
        return mark.join(["%d", "%m", "%y"] if order == "day-first" else ["%m", "%d", "%y"])
    return pattern if pattern and not _YEAR_FIRST.fullmatch(first) else ISO


def parse_dates(cells: pd.Series, pattern: str) -> pd.Series:
    """Return the dates, in UTC where a zone is given, with NaT for cells that are none.

    Cells of another pattern are read one by one, with day and month in this pattern's order.
    """

    def read(some: pd.Series, form: str, **options: bool) -> pd.Series:
        dates = pd.to_datetime(some, format=form, errors="coerce", utc=True, **options)
        return dates.dt.as_unit("us").dt.tz_localize(None)

    dates = read(cells, pattern)
    rest = cells[dates.isna() & cells.notna()]
    rest = rest[rest.map(is_date).astype(bool)]
    if rest.empty:
        return dates
    parts, order = rest.str.extract(_DAY_AND_MONTH).dropna(), order_of(pattern)
    first, second = parts[0].astype(int), parts[2].astype(int)
    # pandas would swap an impossible month with the day, and guess where either could be it.
    if order:
        readable = (second if order == "day-first" else first) <= 12
    else:
        readable = (first > 12) | (second > 12) | (first == second)
    year_last = read(rest[parts.index[readable]], "mixed", dayfirst=order == "day-first")
    return dates.fillna(year_last).fillna(read(rest.drop(parts.index), "mixed"))


def _guess(cell: str, day_first: bool) -> str:
    """The pattern that pandas sees in a cell, if it has a year and a month."""
    with warnings.catch_warnings(action="ignore"):  # It remarks on the order of day and month.
        pattern = pd.tseries.api.guess_datetime_format(cell, dayfirst=day_first) or ""
    return pattern if "%Y" in pattern and re.search("%[mbB]", pattern) else ""
