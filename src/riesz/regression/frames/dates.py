"""Columns of dates and times."""

import re
import warnings
from dataclasses import dataclass, replace
from datetime import timezone, tzinfo
from typing import Self

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.bodies import SAMPLE_CELLS
from riesz.files.dates import (
    ISO,
    find_order,
    find_pattern,
    from_serials,
    is_date,
    order_of,
    parse_dates,
)
from riesz.regression.frames.cells import as_text, refuse
from riesz.regression.frames.numbers import Numbers, count_words

# What follows a time that names its zone: "12:00Z", "12:00:00+09:00".
OFFSET = r":\d\d[\d.]* ?(?:Z|[+-]\d\d)"
# The length of each cycle in days.
CYCLES = {"time of day": 1.0, "day of the week": 7.0, "season": 365.2425}
# A cycle is used once the dates span it this many times. Before that the trend can stand for it.
FEWEST_TURNS = 1.5


@dataclass(frozen=True)
class Dates:
    """Elapsed time, and the position in each cycle that the training rows go round."""

    days: Numbers
    cycles: tuple[str, ...]
    pattern: str
    zone: str | None

    @classmethod
    def learn(cls, column: pd.Series, pattern: str = ISO, markers: tuple[str, ...] = ()) -> Self:
        """From dates, or from text in this pattern, in which `markers` stand for blanks."""
        zone = _zone_of(column)
        days = _as_days(column, pattern, zone)
        known = days[~np.isnan(days)]
        cycles = tuple(
            name
            for name, length in CYCLES.items()
            if np.ptp(known) >= FEWEST_TURNS * length and np.ptp(known % length) > 0
        )
        return cls(Numbers.learn(days, markers), cycles, pattern, zone)

    @classmethod
    def learn_text(cls, text: pd.Series, most_words: float) -> Self | None:
        """From text that is dates, but for this many words."""
        labels = pd.Series(text.dropna().unique(), dtype=object)
        for size in (SAMPLE_CELLS // 50, SAMPLE_CELLS):  # A few labels rule out most columns.
            if count_words(cell for cell in labels[:size] if not is_date(cell)) > most_words:
                return None
        order, doubtful = find_order(labels)
        orders = ("month-first", "day-first") if doubtful else (order,)
        patterns = [find_pattern(labels, order) for order in orders]
        readings = {pattern: _as_days(labels, pattern, None) for pattern in patterns}
        pattern = min(readings, key=lambda pattern: _unevenness(readings[pattern]))
        markers = sorted(labels[np.isnan(readings[pattern])])
        if count_words(markers) > most_words or len(markers) == len(labels):
            return None
        if doubtful:
            warnings.warn(
                f"In column {text.name!r}, {doubtful!r} may have the day or the month first. It "
                f"was read as {pattern}. If that is wrong, convert it with pandas.to_datetime.",
                stacklevel=2,
            )
        return cls.learn(text, pattern, tuple(markers))

    @property
    def width(self) -> int:
        """The number of features."""
        cycles = sum(7 if name == "day of the week" else 2 for name in self.cycles)
        return 1 + self.days.marked + cycles

    def other_order(self, column: pd.Series) -> str | None:
        """The order of day and month that the cells show, if it is not that of the pattern."""
        if holds_dates(column):
            return None
        shown = find_order(as_text(column).dropna().unique())[0]
        # Dots show that the day comes first, except to one who has written them otherwise.
        return None if shown == order_of(self.pattern) or "%m.%d" in self.pattern else shown

    def in_order(self, order: str | None, column: pd.Series) -> Self:
        """With a pattern for these cells, in this order of day and month or else in its own."""
        own = order_of(self.pattern)
        if holds_dates(column) or not (order or own):
            return self
        first = next(filter(is_date, as_text(column).dropna()), "")
        fits = pd.notna(pd.to_datetime(first, format=self.pattern, errors="coerce", utc=True))
        if fits and order in (None, own):
            return self
        return replace(self, pattern=find_pattern([first], order or own))

    def read(self, column: pd.Series) -> Array:
        """The days since 1970 of each row, with NaN for blanks."""
        if holds_dates(column):
            return _as_days(column, self.pattern, self.zone)
        text = as_text(column, self.days.is_blank)
        days = _as_days(text, self.pattern, self.zone)
        unread = text.notna().to_numpy() & np.isnan(days)
        if unread.any() and np.isnan(days).all():
            counts = pd.to_numeric(text, errors="coerce").to_numpy(float)
            if not np.isnan(counts[unread]).any() and (dates := from_serials(counts)) is not None:
                message = f"Read the numbers in {column.name!r} as a spreadsheet's dates."
                warnings.warn(message, stacklevel=2)
                return self.read(dates)
        if not order_of(self.pattern) and (doubtful := find_order(text[unread])[1]):
            fault = "is not a date that shows whether the day or the month is first"
            refuse(column, (text == doubtful).to_numpy(), fault, "Write it as year-month-day.")
        refuse(column, unread, "is not a date")
        return days

    def encode(self, column: pd.Series) -> Array:
        """The features of each row."""
        return self.features(self.read(column))

    def features(self, days: Array) -> Array:
        """Those of these days since 1970."""
        features = [self.days.complete(days)]
        days = features[0][:, 0]
        for name in self.cycles:
            if name == "day of the week":  # Days differ abruptly, so each has a feature.
                features.append(np.floor(days)[:, None] % 7 == np.arange(7))
            else:
                angle = 2 * np.pi * (days % CYCLES[name]) / CYCLES[name]
                features += [np.cos(angle), np.sin(angle)]
        return np.column_stack(features)

    def describe(self) -> str:
        """What is done, in plain words."""
        read = "" if self.pattern == ISO else f" read as {self.pattern}"
        return self.days.describe(f"dates{read}: {', '.join(['elapsed time', *self.cycles])}")


def holds_dates(column: pd.Series) -> bool:
    """Whether the column's type is one of dates, in NumPy or in Arrow."""
    return column.dtype.kind == "M"


def in_doubt(column: pd.Series) -> bool:
    """Whether some cell may have the day or the month first, and none shows which."""
    return not holds_dates(column) and bool(find_order(as_text(column).dropna().unique())[1])


def _own_zone(column: pd.Series) -> tzinfo | None:
    """The time zone of a column that `holds_dates`. Its cells show it alike in every backend."""
    return next((getattr(cell, "tzinfo", None) for cell in column.dropna().iloc[:1]), None)


def _zone_of(column: pd.Series) -> str | None:
    """The name of the column's time zone, whichever library that comes from. None for UTC."""
    if not holds_dates(column) or (zone := _own_zone(column)) is None:
        return None
    if (offset := zone.utcoffset(None)) is not None:  # It has no daylight saving to follow.
        return str(timezone(offset)) if offset else None
    # zoneinfo and pytz print the name, and dateutil the file: tzfile('/…/zoneinfo/Asia/Tokyo').
    name = re.sub(r"^tzfile\('(?:.*zoneinfo/)?|'\)$", "", str(zone))
    try:
        pd.Timestamp(0, tz=name)
    except (KeyError, ValueError):
        raise InputError(
            f"Column {column.name!r} is in the time zone {zone}, which has no name that a model "
            "can keep. Convert it, as with .dt.tz_convert('Europe/Paris')."
        ) from None
    return name


def _unevenness(days: Array) -> tuple[int, float]:
    """The cells that a reading fails on, and its longest gap over its mean one.

    Swapping the day and the month of regular dates bunches them up.
    """
    gaps = np.diff(np.unique(days[~np.isnan(days)]))
    return int(np.isnan(days).sum()), gaps.max() / gaps.mean() if len(gaps) else 0


def _as_days(column: pd.Series, pattern: str, zone: str | None) -> Array:
    """Days since 1970 by the clock in this zone, or else in UTC. NaN where there is no date."""
    if holds_dates(column):
        stamps = pd.DatetimeIndex(pd.to_datetime(column, utc=True)).tz_localize(None).to_numpy()
    else:
        codes, labels = pd.factorize(column, use_na_sentinel=False)
        stamps = parse_dates(pd.Series(labels, dtype=object), pattern).to_numpy()[codes]
    if zone:  # A time that names no zone of its own is on the local clock already.
        if holds_dates(column):
            zoned = _own_zone(column) is not None
        else:
            zoned = column.astype(str).str.contains(OFFSET, na=False)
        local = pd.DatetimeIndex(stamps, tz="UTC").tz_convert(zone).tz_localize(None)
        stamps = np.where(zoned, local, stamps)
    return days_since_1970(stamps)


def days_since_1970(stamps: Array) -> Array:
    """NumPy's dates as numbers."""
    return (stamps - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
