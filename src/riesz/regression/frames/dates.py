"""Columns of dates and times."""

import warnings
from dataclasses import dataclass
from typing import Self

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.files.dates import ISO, find_order, find_pattern, is_date, parse_dates
from riesz.regression.frames.numbers import SAMPLE_LABELS, Numbers, count_words, require_parsed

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

    @classmethod
    def learn_text(cls, text: pd.Series, most_words: float) -> Self | None:
        """From text that is dates, but for this many words."""
        labels = pd.Series(text.dropna().unique(), dtype=object)
        for size in (SAMPLE_LABELS // 20, SAMPLE_LABELS):  # A few labels rule out most columns.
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


def _unevenness(days: Array) -> tuple[int, float]:
    """The cells that a reading fails on, and its longest gap over its mean one.

    Swapping the day and the month of regular dates bunches them up.
    """
    gaps = np.diff(np.unique(days[~np.isnan(days)]))
    return int(np.isnan(days).sum()), gaps.max() / gaps.mean() if len(gaps) else 0


def _as_days(column: pd.Series, pattern: str, zone: str | None) -> Array:
    """Days since 1970 by the clock in this zone, or else in UTC. NaN where there is no date."""
    if pd.api.types.is_datetime64_any_dtype(column):
        stamps = pd.to_datetime(column, utc=True).dt.tz_localize(None).to_numpy()
    else:
        codes, labels = pd.factorize(column, use_na_sentinel=False)
        stamps = parse_dates(pd.Series(labels, dtype=object), pattern).to_numpy()[codes]
    if zone:  # A time that names no zone of its own is on the local clock already.
        zoned = hasattr(column.dtype, "tz") or column.astype(str).str.contains(OFFSET, na=False)
        local = pd.DatetimeIndex(stamps, tz="UTC").tz_convert(zone).tz_localize(None)
        stamps = np.where(zoned, local, stamps)
    return (stamps - np.datetime64("1970-01-01")) / np.timedelta64(1, "D")
