"""Columns of dates."""

import re

import numpy as np
import pandas as pd

from riesz.checks import Array

# The years 1927 to 2119. A plain year such as 2024, or 20240131, lies outside.
SERIALS = (10_000, 80_000)
_TIME = r"(?:[T ,]+\d{1,2}:\d\d.*)?"
_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR_FIRST = re.compile(rf"\d{{4}}(?:([-/.])\d\d?\1\d\d?{_TIME}|-(?:0\d|1[012]))")
_YEAR_LAST = re.compile(rf"^(\d\d?)([-/.])(\d\d?)\2(?:\d\d){{1,2}}{_TIME}$")
_NAMED_MONTH = re.compile(
    rf"(?:\d\d?[- ]{_MONTH}[- ]|{_MONTH} \d\d?,? )(?:\d\d){{1,2}}{_TIME}", re.IGNORECASE
)


def is_date(cell: str) -> bool:
    """Whether the cell is laid out like a date."""
    return any(form.fullmatch(cell) for form in (_YEAR_FIRST, _YEAR_LAST, _NAMED_MONTH))


def from_serials(days: Array) -> pd.Series | None:
    """Return the dates that a spreadsheet counts in these days, or None if they are unlikely."""
    known = days[~np.isnan(days)]
    if not len(known) or known.min() < SERIALS[0] or known.max() > SERIALS[1]:
        return None
    return pd.to_datetime(pd.Series(days), unit="D", origin="1899-12-30")


def find_order(cells: Array) -> tuple[str | None, str | None]:
    """Return "day-first" or "month-first" if the cells show it, or else one that is in doubt."""
    dates = list(filter(None, map(_YEAR_LAST.match, cells)))
    day_first, month_first = (any(int(date[place]) > 12 for date in dates) for place in (1, 3))
    if day_first != month_first:
        return "day-first" if day_first else "month-first", None
    if dates and all(date[2] == "." for date in dates):
        return "day-first", None  # Nobody writes the month first with dots.
    return None, next((date[0] for date in dates if int(date[1]) != int(date[3])), None)


def parse_dates(cells: pd.Series, order: str | None) -> pd.Series:
    """Return the dates, in UTC where a zone is given, with NaT for cells that are none."""
    dates = pd.to_datetime(cells, format="ISO8601", errors="coerce", utc=True)
    rest = cells[dates.isna()]
    rest = rest[rest.map(is_date).astype(bool)]
    parts = rest.str.extract(_YEAR_LAST).dropna()
    # pandas would swap the two in silence where the month is impossible.
    rest = rest.drop(parts.index[parts[2 if order == "day-first" else 0].astype(int) > 12])
    year_last = rest.index.isin(parts.index)
    for group, dayfirst in ((rest[year_last], order == "day-first"), (rest[~year_last], False)):
        parsed = pd.to_datetime(group, format="mixed", dayfirst=dayfirst, errors="coerce", utc=True)
        dates = dates.dt.as_unit("us").fillna(parsed.dt.as_unit("us"))
    return dates.dt.tz_localize(None)
