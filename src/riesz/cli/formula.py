"""Formulas typed on the command line. They are arithmetic only, and are never run as code."""

import ast
import difflib
import functools
import keyword
import math
import re
import unicodedata
import warnings
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.phrases import count

Term = Callable[[Array], Any]

FILE_NAME = re.compile(r"-|.*\.[A-Za-z]+")  # No formula ends like that.
CONSTANTS = {"pi": math.pi, "π": math.pi, "e": math.e, "inf": math.inf}
_NUMPY = "sin cos tan arcsin arccos arctan arctan2 sinh cosh tanh arcsinh arccosh arctanh exp expm1"
_NUMPY += " log log2 log10 log1p sqrt cbrt abs sign floor ceil hypot minimum maximum"
_SPECIAL = ["erf", "erfc", "gamma", "gammaln", "beta", "j0", "j1", "i0", "expit"]
_ALIASES = {"ln": "log", "min": "minimum", "max": "maximum", "pow": "power", "round": "rint"}
_ALIASES |= {f"a{name}": f"arc{name}" for name in ("sin", "cos", "tan", "tan2")}
FUNCTIONS = [*_NUMPY.split(), *_SPECIAL, *_ALIASES, "where"]

_OPERATORS: dict[type, Callable] = {
    ast.Add: np.add,
    ast.Sub: np.subtract,
    ast.Mult: np.multiply,
    ast.Div: np.divide,
    ast.FloorDiv: np.floor_divide,
    ast.Mod: np.mod,
    ast.Pow: np.power,
    ast.UAdd: np.positive,
    ast.USub: np.negative,
    ast.Lt: np.less,
    ast.LtE: np.less_equal,
    ast.Gt: np.greater,
    ast.GtE: np.greater_equal,
    ast.Eq: np.equal,
    ast.NotEq: np.not_equal,
    ast.And: np.logical_and,
    ast.BitAnd: np.logical_and,
    ast.Or: np.logical_or,
    ast.BitOr: np.logical_or,
    ast.Not: np.logical_not,
}
_TYPESET = str.maketrans({"^": "**", "−": "-", "×": "*", "·": "*", "²": "**2", "³": "**3"})


def parse(text: str) -> ast.expr:
    """Return the syntax tree of a formula, in which ^ is a power."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(" ".join(text.translate(_TYPESET).split()), mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError) as error:
        reason = getattr(error, "msg", "it is too long").partition(". ")[0]
        raise InputError(
            f"Cannot read {text[:200]!r}: {reason}. Close every bracket, and write 2*x for 2x."
        ) from None


def formula(text: str, names: Sequence[str]) -> Callable[[Array], Array]:
    """Return a function of points, whose columns have these names. Commas part several outputs.

    Examples
    --------
    >>> formula("x^2 + (y > 0)", ["x", "y"])(np.array([[3.0, 1.0], [2.0, -1.0]]))
    array([10.,  4.])
    """
    if reserved := [name for name in names if keyword.iskeyword(name)]:
        raise InputError(f"{reserved[0]!r} is a reserved word in a formula. Rename that input.")
    tree = parse(text)
    # Python folds the names in a formula in this way, so that µ and μ are one letter.
    columns = {unicodedata.normalize("NFKC", name): i for i, name in enumerate(names)}
    several = tree.elts if isinstance(tree, ast.Tuple) else []
    outputs = [_whole(part, columns) for part in several or [tree]]

    def f(X: Array) -> Array:
        with np.errstate(all="ignore"):  # integrate reports a NaN, with its point.
            values = [np.broadcast_to(output(X), len(X)) for output in outputs]
        return np.stack(values, axis=1) if several else values[0]

    return f


def constant(tree: ast.expr) -> float:
    """Return the value of a formula without inputs, such as 2*pi."""
    with np.errstate(all="ignore"):
        value = _whole(tree, {})(np.empty(0))
    if np.iscomplexobj(value) or np.isnan(value):
        raise InputError(f"{ast.unparse(tree)} is not a real number.")
    return float(value)


def _whole(tree: ast.expr, columns: Mapping[str, int]) -> Term:
    try:
        return _term(tree, columns)
    except RecursionError:
        raise InputError("The formula is too long. Put it in a program, and use --run.") from None


def _term(node: ast.expr, columns: Mapping[str, int]) -> Term:
    def apply(function: Callable, *operands: ast.expr) -> Term:
        terms = [_term(operand, columns) for operand in operands]

        def value(X: Array) -> Any:
            try:  # Multiplying by 1.0 turns true and false into numbers.
                return function(*[term(X) for term in terms]) * 1.0
            except TypeError:
                raise InputError(f"{ast.unparse(node)} needs real numbers.") from None

        return value

    match node:
        case ast.Constant(value=int() | float() | complex() as number):
            # By way of text, a whole number too large for a float is inf. The + makes True a 1.
            scalar = number if isinstance(number, complex) else float(str(+number))
            return lambda X: scalar
        case ast.Name(id=name) if name in columns:
            return lambda X: X[:, columns[name]]
        case ast.Name(id=name) if name in CONSTANTS:
            return lambda X: CONSTANTS[name]
        case ast.Name(id=name):
            remedy = f'Declare it, as in -i "{name}=uniform(0,1)".' if columns else "Give a number."
            raise InputError(f"{name!r} is not known. {remedy}")
        case ast.UnaryOp(op=op, operand=operand) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], operand)
        case ast.BinOp(left=left, op=op, right=right) if type(op) in _OPERATORS:
            bitwise = isinstance(op, ast.BitAnd | ast.BitOr)
            if not bitwise or all(map(_is_condition, (left, right))):
                return apply(_OPERATORS[type(op)], left, right)
            raise InputError("Put each comparison in brackets, as in (x > 0) & (y > 0).")
        case ast.BoolOp(op=op, values=values):
            return apply(lambda *parts: functools.reduce(_OPERATORS[type(op)], parts), *values)
        case ast.Compare(left=left, ops=[op], comparators=[right]) if type(op) in _OPERATORS:
            return apply(_OPERATORS[type(op)], left, right)
        case ast.Compare(left=left, ops=[op, *ops], comparators=[middle, *rest]) if ops:
            first, others = ast.Compare(left, [op], [middle]), ast.Compare(middle, ops, rest)
            return apply(np.logical_and, first, others)
        case ast.IfExp(test=test, body=body, orelse=orelse):
            return apply(np.where, test, body, orelse)
        case ast.Call(func=ast.Name(id=name), args=arguments, keywords=[]):
            return apply(_function(name, len(arguments)), *arguments)
    raise InputError(
        f"{ast.unparse(node)[:200]!r} is not arithmetic. Use numbers, inputs, + - * / ^, "
        "comparisons and functions such as sin(x)."
    )


def _is_condition(node: ast.expr) -> bool:
    joined = isinstance(node, ast.BinOp) and isinstance(node.op, ast.BitAnd | ast.BitOr)
    return joined or isinstance(node, ast.Compare | ast.BoolOp)


def _function(name: str, given: int) -> Callable:
    if name not in FUNCTIONS:
        close = difflib.get_close_matches(name.lower(), FUNCTIONS, 1)
        remedy = f"Did you mean {close[0]}?" if close else f"There are {', '.join(FUNCTIONS)}."
        raise InputError(f"There is no function {name!r}. {remedy}")
    if name in _SPECIAL:
        from scipy import special
    function = getattr(special if name in _SPECIAL else np, _ALIASES.get(name, name))
    if function in (np.minimum, np.maximum) and given >= 2:
        return lambda *parts: functools.reduce(function, parts)
    needed = 3 if function is np.where else function.nin
    if given != needed:
        raise InputError(f"{name} takes {count(needed, 'argument')}, not {given}.")
    return function
