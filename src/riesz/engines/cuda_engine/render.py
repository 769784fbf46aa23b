"""A formula as CUDA C."""

import math
from collections.abc import Callable
from functools import partial, reduce
from importlib.resources import files
from typing import Any, NamedTuple

from riesz.engines.approximations import exp_coefficients
from riesz.engines.program import Code

_TEMPLATES = {
    "add": "{} + {}",
    "subtract": "{} - {}",
    "divide": "{} / {}",
    "minimum": "fmin({}, {})",
    "maximum": "fmax({}, {})",
    "absolute": "fabs({})",
    "where_positive": "{} > 0 ? {} : {}",
    "parameter": "constants[{}]",
    "lookup": "constants[{} + (int){}]",
} | {name: name + "({})" for name in ("floor", "log", "sin", "cos")}
# Relative errors of 4e-16 in a matrix, which may be factorised, and of 2e-14 in a product.
_MATRIX_DEGREE, _PRODUCT_DEGREE = 10, 9


class _Scaled(NamedTuple):
    """A number times a variable, or alone. Roots and exponentials absorb the number for free."""

    scale: float
    variable: str | None = None

    def __str__(self) -> str:
        number = f"real({self.scale!r})"
        if self.variable is None:
            return number
        return self.variable if self.scale == 1 else f"({number} * {self.variable})"


def source(loop: str, step: Code, finish: Code, real: str, **settings: float) -> str:
    """The loop in the file of this name, with a formula inlined, for "float" or "double"."""
    series = exp_coefficients(_MATRIX_DEGREE if loop == "fill" else _PRODUCT_DEGREE)
    terms = [repr(coefficient * math.log(2) ** k) for k, coefficient in enumerate(series)]
    near_zero = reduce(lambda rest, term: f"fma({rest}, x, {term})", reversed(terms))
    parts = [
        f"typedef {real} real;",
        *(f"constexpr int {name} = {int(value)};" for name, value in settings.items()),
        f"#define POWER_OF_TWO_NEAR_ZERO(x) {near_zero}",
        (files(__package__) / "math.cuh").read_text("ascii"),
        _function("step", step, "folded", "x", "y", "p"),
        _function("finish", finish, "folded"),
        (files(__package__) / f"{loop}.cuh").read_text("ascii"),
    ]
    return "\n".join(parts)


def _function(name: str, code: Code, *symbols: str) -> str:
    """A device function of the constants and the symbols."""
    lines: list[str] = []

    def assign(template: str, *operands: Any, scale: float = 1.0) -> _Scaled:
        variable = f"t{len(lines)}"
        lines.append(f"    const real {variable} = {template.format(*operands)};")
        return _Scaled(scale, variable)

    def multiply(a: _Scaled, b: _Scaled) -> _Scaled:
        if a.variable and b.variable:
            return assign("{} * {}", a.variable, b.variable, scale=a.scale * b.scale)
        return _Scaled(a.scale * b.scale, a.variable or b.variable)

    def sqrt(a: _Scaled) -> _Scaled:
        return assign(
            "root({})", a._replace(scale=math.copysign(1, a.scale)), scale=abs(a.scale) ** 0.5
        )

    def exp(a: _Scaled) -> _Scaled:
        return assign("power_of_two({}, {})", _Scaled(a.scale / math.log(2)), a._replace(scale=1.0))

    operations: dict[str, Callable[..., _Scaled]] = {
        "symbol": partial(_Scaled, 1.0),
        "literal": lambda number: _Scaled(float(number)),
        "negative": lambda a: a._replace(scale=-a.scale),
        "multiply": multiply,
        "sqrt": sqrt,
        "exp": exp,
    }
    (output,) = code.run(
        operations | {op: partial(assign, text) for op, text in _TEMPLATES.items()}
    )
    inputs = ", ".join(f"real {symbol}" for symbol in symbols)
    head = f"__device__ __forceinline__ real {name}(const real* constants, {inputs}) {{"
    return "\n".join([head, *lines, f"    return {output};", "}"])
