"""The values that a workbook's cells store, and how each is spelt as text."""

from dataclasses import dataclass
from datetime import date, time, timedelta
from decimal import Decimal
from typing import TypeAlias


@dataclass(frozen=True)
class Percent:
    """A number that a workbook shows as a percentage: it stores 0.25 and shows 25%.

    Examples
    --------
    >>> Percent(0.07).shown, str(Percent(0.07))
    (7.0, '7%')
    """

    fraction: float
    number_format: str = "0.00%"

    @property
    def shown(self) -> float:
        """The number before the sign. Its point is moved, since 100 * 0.07 is not 7 in binary."""
        return float(Decimal(str(self.fraction)).scaleb(2))

    def __str__(self) -> str:
        return f"{self.shown}".removesuffix(".0") + "%"


@dataclass(frozen=True)
class Quantity:
    """A number whose format in a workbook shows a unit or a currency, as `0.0 "kg"` does."""

    value: float
    unit: str
    number_format: str


# `date` includes `datetime`, `time` is a time of day, and None is an empty cell.
Cell: TypeAlias = bool | int | float | Percent | Quantity | date | time | timedelta | str | None


def spell(cell: object, decimal: str = ".") -> str:
    """Return a value as text that the reader takes for that value.

    Examples
    --------
    >>> spell(timedelta(days=1, hours=2, seconds=0.5)), spell(Percent(0.125), ","), spell(None)
    ('26:00:00.5', '12,5%', '')
    """
    if isinstance(cell, Quantity):
        cell = cell.value
    if isinstance(cell, float | Percent):
        return str(cell).replace(".", decimal)
    if isinstance(cell, timedelta):
        minutes, rest = divmod(abs(cell), timedelta(minutes=1))
        sign = "-" if cell < timedelta(0) else ""
        fraction = f"{decimal}{rest.microseconds:06}".rstrip("0") if rest.microseconds else ""
        return f"{sign}{minutes // 60}:{minutes % 60:02}:{rest.seconds:02}{fraction}"
    return "" if cell is None else str(cell)
