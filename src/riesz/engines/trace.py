"""Formulas as expression graphs, recorded by running plain arithmetic on symbols."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from fractions import Fraction
from numbers import Real
from typing import Any, NoReturn

import numpy as np
from numpy.lib.mixins import NDArrayOperatorsMixin

from riesz.errors import InputError

# The NumPy functions that a formula may call, besides powers. Every engine implements each.
UFUNCS = (
    *("add", "subtract", "multiply", "divide", "negative", "minimum", "maximum"),
    *("absolute", "floor", "sqrt", "exp", "log", "sin", "cos"),
)


@dataclass(frozen=True, eq=False)
class Expr(NDArrayOperatorsMixin):
    """One operation and its operands. Arithmetic on it records further operations."""

    op: str
    args: tuple["Expr", ...] = ()
    value: Any = None

    __eq__ = object.__eq__
    __hash__ = object.__hash__

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **_: Any) -> "Expr":
        if ufunc is np.power:
            return _power(*inputs)
        if ufunc is np.square:
            return self * self
        if ufunc.__name__ not in UFUNCS:
            _refuse(ufunc.__name__)
        return _simplified(ufunc.__name__, *map(as_expr, inputs))

    def __array_function__(self, function: Any, *_: Any) -> NoReturn:
        _refuse(function.__name__)

    def __bool__(self) -> NoReturn:
        _refuse("`if` on its arguments")

    def __float__(self) -> NoReturn:
        _refuse("functions of plain floats, such as those of `math`")

    def equals(self, number: float) -> bool:
        """Whether this is that very number, written out."""
        return self.op == "literal" and self.value == number


def as_expr(value: Any) -> Expr:
    """Wrap a number. A `Fraction` stays exact, for evaluation in higher precision."""
    return value if isinstance(value, Expr) else Expr("literal", value=value)


def symbol(name: str) -> Expr:
    """An input of the formula."""
    return Expr("symbol", value=name)


def parameter(value: float) -> Any:
    """A number passed at run time: changing it compiles nothing."""
    return Expr("parameter", value=float(value))


def where_positive(test: Any, chosen: Any, otherwise: Any) -> Any:
    """`chosen` where `test` is above zero, and `otherwise` elsewhere."""
    if any(isinstance(operand, Expr) for operand in (test, chosen, otherwise)):
        return Expr("where_positive", tuple(map(as_expr, (test, chosen, otherwise))))
    return np.where(test > 0, chosen, otherwise)


def special(value: Any, argument: Any, slope: Callable[[], Any]) -> Any:
    """Mark `value` as a special function of `argument` whose derivative is `slope()`.

    It serves where differentiating step by step would cancel or divide by zero.
    """
    if not isinstance(argument, Expr):
        return value
    return Expr("special", (as_expr(value), argument), slope)


def polynomial(coefficients: Sequence[Any], x: Any) -> Any:
    """The sum of coefficients[k] · x^k, by Horner's rule."""
    total = coefficients[-1]
    for coefficient in coefficients[-2::-1]:
        total = x * total + coefficient
    return total


def _refuse(what: str) -> NoReturn:
    raise InputError(
        f"A kernel's formula cannot use {what}. It may use powers and NumPy's "
        f"{', '.join(UFUNCS)}; for anything else, define `block` instead."
    )


def _power(base: Any, exponent: Any) -> Expr:
    if not isinstance(exponent, Real):
        return np.exp(exponent * np.log(base))
    if 2 * float(exponent) % 1:
        # Like a square root, it is given no slope at zero.
        return special(
            np.exp(exponent * np.log(base)),
            base,
            lambda: where_positive(base, exponent * _power(base, exponent - 1), 0),
        )
    if exponent < 0:
        return 1 / _power(base, -exponent)
    if exponent % 1:
        return _power(base, exponent // 1) * np.sqrt(base)
    if exponent == 0:
        return as_expr(1)
    half = _power(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half


def _simplified(op: str, *args: Expr) -> Expr:
    """Drop the zeros and ones with which differentiation litters a formula."""
    first, last = args[0], args[-1]
    if op in ("multiply", "divide", "negative") and first.equals(0):
        return first
    if op == "multiply" and (last.equals(0) or first.equals(1)):
        return last
    if op in ("multiply", "divide") and last.equals(1):
        return first
    if op in ("add", "subtract") and last.equals(0):
        return first
    if op in ("add", "subtract") and first.equals(0):
        return last if op == "add" else -last
    if op == "divide" and last.op == "literal":
        return first * (Fraction(1) / last.value)
    return Expr(op, args)
