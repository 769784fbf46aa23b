"""Symbolic differentiation of traced formulas."""

from functools import cache
from typing import Any

import numpy as np

from riesz.engines.trace import Expr, as_expr, where_positive


def derivative(expression: Expr, variable: Expr) -> Expr:
    """The derivative with respect to a symbol or a parameter."""

    @cache
    def slope(node: Expr) -> Expr:
        if node is variable:
            return as_expr(1)
        if node.op == "special":
            (value, argument), own_slope = node.args, node.value
            inner = slope(argument)
            return slope(value) if inner.equals(0) else own_slope() * inner
        slopes = [slope(operand) for operand in node.args]
        if node.op in ("floor", "lookup") or all(each.equals(0) for each in slopes):
            return as_expr(0)
        return _chain_rule(node, slopes)

    return slope(expression)


def _chain_rule(node: Any, slopes: list[Any]) -> Expr:
    """The derivative of an operation on a, or on a and b, from those of its operands."""
    a, b, da, db = node.args[0], node.args[-1], slopes[0], slopes[-1]
    rules = {
        "add": lambda: da + db,
        "subtract": lambda: da - db,
        "multiply": lambda: da * b + a * db,
        "divide": lambda: (da - node * db) / b,
        "negative": lambda: -da,
        "minimum": lambda: where_positive(a - b, db, da),
        "maximum": lambda: where_positive(a - b, da, db),
        "absolute": lambda: where_positive(-a, -da, da),
        # A distance has no slope at zero; the symmetric choice is none at all.
        "sqrt": lambda: where_positive(a, da / (2 * node), 0),
        "exp": lambda: node * da,
        "log": lambda: da / a,
        "sin": lambda: np.cos(a) * da,
        "cos": lambda: -np.sin(a) * da,
        "where_positive": lambda: where_positive(a, *slopes[1:]),
    }
    return rules[node.op]()
