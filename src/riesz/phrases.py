"""Numbers as a reader wants them: counted, and rounded to what their error leaves."""

import math
from typing import Any


def count(number: int, noun: str) -> str:
    """A number of things, such as "1 row" or "2,000 rows"."""
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def rounded(value: float, error: float) -> str:
    """The value, down to the second digit of the error.

    Examples
    --------
    >>> rounded(73.738961, 0.0042), rounded(123456.0, 870), rounded(1.23456e-9, 3e-12)
    ('73.7390', '123460', '1.2346e-09')
    """
    if not (0 < error < math.inf and math.isfinite(value)):
        return f"{value:.6g}" if error else f"{value:.15g}"
    last = _exponent(error) - 1
    first = _exponent(max(abs(value), error))
    last = max(last, first - 16)
    value = round(value, -last) + 0.0  # Adding zero clears the sign of -0.0.
    if -5 <= first < 9:
        return f"{value:.{max(-last, 0)}f}"
    return f"{value:.{max(_exponent(value) - last, 0)}e}" if value else "0"


def with_error(value: Any, error: float) -> str:
    """The value and its error bar, both rounded to two digits of the bar."""
    if isinstance(value, complex):
        imaginary = f"{'-' if value.imag < 0 else '+'} {rounded(abs(value.imag), error)}i"
        return f"({rounded(value.real, error)} {imaginary}) ± {rounded(error, error)}"
    return f"{rounded(value, error)} ± {rounded(error, error)}"


def with_interval(value: float, interval: tuple[float, float], level: float | None = None) -> str:
    """The value and an interval that need not be centred on it."""
    low, high = map(float, interval)
    half = (high - low) / 2
    title = f"{percent(level)} interval: " if level else ""
    return f"{rounded(float(value), half)}  ({title}{rounded(low, half)} to {rounded(high, half)})"


def percent(confidence: float) -> str:
    """A level, such as 95%."""
    return f"{100 * confidence:.10g}%"


def _exponent(value: float) -> int:
    return int(f"{value:.1e}".partition("e")[2])
