"""Columns of dates and times."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.regression.frames.numbers import Numbers, require_parsed

ISO = "ISO8601"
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
        zone = getattr(column.dtype, "tz", None)
        zone = getattr(zone, "key", None)  # Only named zones have daylight saving to follow.
        days = _as_days(column, pattern, zone)
        known = days[~np.isnan(days)]
        cycles = tuple(
            name
            for name, length in CYCLES.items()
            if np.ptp(known) >= FEWEST_TURNS * length and np.ptp(known % length) > 0
        )
        return cls(Numbers.learn(days, markers), cycles, pattern, zone)

    def encode(self, column: pd.Series) -> Array:
        """The features of each row."""
        if not pd.api.types.is_datetime64_any_dtype(column):
            column = self.days.without_markers(column)
        days = _as_days(column, self.pattern, self.zone)
        require_parsed(column, ~np.isnan(days), "a date")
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


def find_pattern(text: pd.Series) -> str | None:
    """The pattern in which all of this text reads as dates, if there is one."""
    known = text.dropna().drop_duplicates()
    with warnings.catch_warnings(action="ignore"):  # pandas remarks on the order of day and month
        guesses = [
            pd.tseries.api.guess_datetime_format(known.iloc[0], dayfirst=day_first)
            for day_first in (False, True)
        ]
    # Without a year, names such as "May" are better taken as categories.
    dated = [guess for guess in guesses if guess and "%y" in guess.lower() and guess != "%Y"]
    if dated and not np.isnan(_as_days(known, ISO, None)).any():
        return ISO
    readings = {pattern: _as_days(known, pattern, None) for pattern in dated}
    spans = {
        pattern: np.ptp(days) for pattern, days in readings.items() if not np.isnan(days).any()
    }
    # Where day and month could be swapped, the reading that keeps the dates together is right.
    return min(spans, key=spans.__getitem__, default=None)


def _as_days(column: pd.Series, pattern: str, zone: str | None) -> Array:
    """Days since 1970 by the clock in this zone, or else in UTC. NaN where there is no date."""
    dates = pd.to_datetime(column, format=pattern, errors="coerce", utc=True)
    stamps = dates.dt.tz_localize(None).to_numpy()
    if zone:  # A time that names no zone of its own is on the local clock already.
        zoned = hasattr(column.dtype, "tz") or column.astype(str).str.contains(OFFSET, na=False)
        stamps = np.where(zoned, dates.dt.tz_convert(zone).dt.tz_localize(None), stamps)
    return (stamps - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
