"""Arrays with 32 significant digits, on which any formula made of NumPy's functions can run.

A number is the unevaluated sum of two floats. The algorithms are those of Dekker (1971).
"""

import math
from collections.abc import Callable
from fractions import Fraction
from functools import cache, reduce
from typing import Any

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin
from numpy.typing import ArrayLike

from riesz.checks import Array

EPSILON = 2.0**-104
# Multiplying by this splits a float into two halves whose products are exact.
_SPLITTER = 2.0**27 + 1
# exp looks up multiples of ln 2 / 1024. Eight terms of the series then give 32 digits.
_EXP_STEPS, _EXP_TERMS = 1024, 8


class DoubleDouble(NDArrayOperatorsMixin):
    """The numbers `high + low`, where `high` is the nearest float.

    Examples
    --------
    >>> float(np.sqrt(DoubleDouble(1.0) + 1e-20) - 1)
    5e-21
    """

    def __init__(self, high: ArrayLike, low: Array | None = None) -> None:
        self.high = np.asarray(high, float)
        self.low = np.zeros_like(self.high) if low is None else low

    @property
    def shape(self) -> tuple[int, ...]:
        return self.high.shape

    def __len__(self) -> int:
        return len(self.high)

    def __float__(self) -> float:
        return float(self.high)

    def __getitem__(self, index: Any) -> "DoubleDouble":
        return DoubleDouble(self.high[index], self.low[index])

    def sum(self, axis: int = 0) -> "DoubleDouble":
        """Add along one axis, in pairs."""
        terms = DoubleDouble(np.moveaxis(self.high, axis, 0), np.moveaxis(self.low, axis, 0))
        while half := len(terms) // 2:
            terms = concatenate([terms[:half] + terms[half : 2 * half], terms[2 * half :]])
        return terms[0]

    def __array_ufunc__(self, ufunc: Any, method: str, *inputs: Any, **options: Any) -> Any:
        # The result is always new: `x += y` rebinds x, and other views keep their values.
        if method != "__call__" or ufunc.__name__ not in _UFUNCS:
            return NotImplemented
        return _UFUNCS[ufunc.__name__](*inputs)

    def __array_function__(self, function: Any, types: Any, args: Any, options: Any) -> Any:
        return where(*args) if function is np.where else NotImplemented


def exactly(value: Fraction | float | str) -> DoubleDouble:
    """Return the double-double nearest to a fraction, or to a decimal written out."""
    fraction = Fraction(value)
    return DoubleDouble(float(fraction), np.asarray(float(fraction - Fraction(float(fraction)))))


def lift(x: Any) -> DoubleDouble:
    """Return floats as double-doubles, and double-doubles as they are."""
    return x if isinstance(x, DoubleDouble) else DoubleDouble(x)


def nearest_float(x: Any) -> Array:
    """Return double-doubles as floats, and floats as they are."""
    return x.high if isinstance(x, DoubleDouble) else x


def map_rows(function: Callable[[Array], Array], x: Any) -> Any:
    """Apply a float64 function of rows to an array of shape (..., d), and keep the array's type."""
    rows = function(nearest_float(x).reshape(-1, x.shape[-1]))
    result = rows.reshape(*x.shape[:-1], *rows.shape[1:])
    return DoubleDouble(result) if isinstance(x, DoubleDouble) else result


def concatenate(parts: list[DoubleDouble]) -> DoubleDouble:
    """Join arrays along their first axis."""
    highs, lows = [part.high for part in parts], [part.low for part in parts]
    return DoubleDouble(np.concatenate(highs), np.concatenate(lows))


def where(condition: Array, x: Any, y: Any) -> DoubleDouble:
    """Choose x where the condition holds, and y elsewhere."""
    x, y = lift(x), lift(y)
    return DoubleDouble(np.where(condition, x.high, y.high), np.where(condition, x.low, y.low))


def _normalised(large: Array, small: Array) -> DoubleDouble:
    high = large + small
    return DoubleDouble(high, small - (high - large))


def _add(x: Any, y: Any) -> DoubleDouble:
    a, b = nearest_float(x), nearest_float(y)
    high = a + b
    taken = high - a
    error = (a - (high - taken)) + (b - taken)
    for term in x, y:
        if isinstance(term, DoubleDouble):
            error += term.low
    return _normalised(high, error)


def _halves(x: Array) -> tuple[Array, Array]:
    spread = _SPLITTER * x
    upper = spread - (spread - x)
    return upper, x - upper


def _multiply(x: Any, y: Any) -> DoubleDouble:
    a, b = nearest_float(x), nearest_float(y)
    (a1, a2), (b1, b2) = _halves(a), _halves(b)
    high = a * b
    error = (a1 * b1 - high) + a1 * b2 + a2 * b1 + a2 * b2
    for term, other in (x, b), (y, a):
        if isinstance(term, DoubleDouble):
            error += term.low * other
    return _normalised(high, error)


def _divide(x: Any, y: Any) -> DoubleDouble:
    first = nearest_float(x) / nearest_float(y)
    return _normalised(first, (x - lift(y) * first).high / nearest_float(y))


def _sqrt(x: DoubleDouble) -> DoubleDouble:
    first = np.sqrt(x.high)
    return _normalised(first, (x - lift(first) * first).high / np.where(first > 0, 2 * first, 1))


@cache
def _exp_tables() -> tuple[DoubleDouble, DoubleDouble, list[DoubleDouble]]:
    from decimal import Context

    digits = Context(prec=40)
    step = digits.divide(digits.ln(2), _EXP_STEPS)
    powers = [exactly(str(digits.exp(digits.multiply(step, k)))) for k in range(_EXP_STEPS)]
    table = DoubleDouble([p.high for p in powers], np.array([p.low for p in powers]))
    series = [exactly(Fraction(1, math.factorial(k))) for k in range(_EXP_TERMS, -1, -1)]
    return exactly(str(step)), table, series


def _exp(x: Any) -> DoubleDouble:
    step, table, series = _exp_tables()
    x = np.maximum(x, -800.0)  # zero from here on
    steps = np.rint(x.high / step.high)
    rest = x - step * steps
    exponent, entry = np.divmod(steps.astype(int), _EXP_STEPS)
    value = table[entry] * reduce(lambda total, term: total * rest + term, series)
    return DoubleDouble(np.ldexp(value.high, exponent), np.ldexp(value.low, exponent))


def _log(x: DoubleDouble) -> DoubleDouble:
    # The power of two is set aside, so that tiny arguments stay within the range of _multiply.
    exponent = np.frexp(x.high)[1]
    mantissa = DoubleDouble(np.ldexp(x.high, -exponent), np.ldexp(x.low, -exponent))
    first = np.log(mantissa.high)
    return mantissa * _exp(lift(-first)) - 1 + first + _exp_tables()[0] * (_EXP_STEPS * exponent)


def _power(x: Any, exponent: Any) -> DoubleDouble:
    if isinstance(exponent, DoubleDouble) or exponent < 1 or exponent % 1:
        return _exp(_log(lift(x)) * exponent)
    return reduce(_multiply, [x] * int(exponent))


def _floor(x: DoubleDouble) -> DoubleDouble:
    high = np.floor(x.high)
    return _normalised(high, np.where(high == x.high, np.floor(x.low), 0))


_UFUNCS: dict[str, Callable[..., Any]] = {
    "add": _add,
    "subtract": lambda x, y: _add(x, -y),
    "negative": lambda x: DoubleDouble(-x.high, -x.low),
    "multiply": _multiply,
    "square": lambda x: _multiply(x, x),
    "divide": _divide,
    "power": _power,
    "sqrt": _sqrt,
    "exp": _exp,
    "log": _log,
    "floor": _floor,
    "greater": lambda x, y: (x - y).high > 0,
    "absolute": lambda x: DoubleDouble(np.abs(x.high), np.sign(x.high) * x.low),
    "minimum": lambda x, y: where(x > y, y, x),
    "maximum": lambda x, y: where(x > y, x, y),
}
