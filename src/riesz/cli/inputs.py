"""The syntax of -i: a name, and the law of that input."""

import ast
import difflib
import math
import re
from typing import Any

import numpy as np

from riesz import measures
from riesz.cli.formula import constant, parse
from riesz.errors import InputError
from riesz.files.names import listing

EXAMPLE = '-i "x=uniform(0,1)"'
# These two are built here, as SciPy takes long to load and gives a uniform law a width, not an end.
OWN_PARAMETERS = {"uniform": ("low", "high"), "normal": ("mean", "sd")}
CORRELATIONS = ("pearson", "spearman", "normal")


def parse_inputs(
    specifications: list[str] | None, correlations: list[str] | None = None
) -> tuple[list[str], "measures.Measure"]:
    """Return the names of the inputs, and their joint law.

    Examples
    --------
    >>> parse_inputs(["x=uniform(0, 2^3)", "y = uniform(high=1, low=-1)"])
    (['x', 'y'], Uniform(lower=[0.0, -1.0], upper=[8.0, 1.0]))
    """
    if not specifications:
        raise InputError(f"There are no inputs. Give each with its law, as in {EXAMPLE}.")
    laws = {}
    for specification in specifications:
        name, equals, law = map(str.strip, specification.partition("="))
        if not (name and equals and law) or name.count("(") != name.count(")"):
            raise InputError(f"-i {specification!r} needs a name and a law, as in {EXAMPLE}.")
        if re.match(r"\w+\([^()]*\)[\s,;]*\w+\s*=", law):
            raise InputError(f"-i {specification!r} holds several inputs. Give each its own -i.")
        if name in laws:
            raise InputError(f"Two inputs are called {name!r}. Rename one.")
        try:
            laws[name] = measures.as_measure(_law(law))
        except InputError as error:
            raise InputError(f"-i {specification!r}: {error}") from None
    joint = _correlated(laws, correlations) if correlations else measures.as_measure(laws)
    return list(laws), joint


def _correlated(laws: dict[str, Any], specifications: list[str]) -> "measures.Measure":
    names, matrix = list(laws), np.eye(len(laws))
    kinds, pairs = set(), set()
    for specification in specifications:
        left, _, value = specification.rpartition("=")
        pair = frozenset(name.strip() for name in left.split(","))
        if len(pair) != 2 or not pair <= set(names) or pair in pairs:
            raise InputError(
                f"--correlation {specification!r} must name two of the inputs ({listing(names)}), "
                "and each pair once, as in a,b=0.5."
            )
        match parse(value):
            case ast.Call(func=ast.Name(id=kind), args=[number]) if kind in CORRELATIONS:
                kinds.add(kind)
            case number:
                kinds.add("pearson")
        pairs.add(pair)
        first, second = map(names.index, pair)
        matrix[first, second] = matrix[second, first] = constant(number)
    if len(kinds) > 1:
        raise InputError(
            f"--correlation mixes {' and '.join(sorted(kinds))}. Use one for all pairs."
        )
    return measures.Correlated(laws, matrix, kind=kinds.pop())


def _law(text: str) -> Any:
    match parse(text):
        case ast.Call(func=ast.Name(id=family), args=arguments, keywords=keywords):
            ordered = [constant(argument) for argument in arguments]
            named = {str(keyword.arg): constant(keyword.value) for keyword in keywords}
            if len(named) < len(keywords):
                raise InputError("A parameter is given twice.")
        case ast.Constant(value=int() | float()):
            raise InputError("A fixed value is no input. Write it in the formula or the command.")
        case _:
            raise InputError("Write the law with its parameters, as in normal(0,1).")
    family = family.lower()
    if family == "lognormal":
        return _lognormal(ordered, named)
    if family not in OWN_PARAMETERS or (named and set(named) <= {"loc", "scale"} and not ordered):
        return _from_scipy("norm" if family == "normal" else family, ordered, named)
    parameters = OWN_PARAMETERS[family]
    if len(ordered) > 2 or set(named) != set(parameters[len(ordered) :]):
        raise InputError(
            f"Write {family}({','.join(parameters)}), with a decimal point in numbers."
        )
    first, second = [*ordered, *(named[name] for name in parameters[len(ordered) :])]
    if not (math.isfinite(first) and math.isfinite(second)):
        raise InputError(f"{' and '.join(parameters)} must be finite.")
    if family == "uniform":
        if not first < second:
            raise InputError("low must be below high.")
        return measures.Uniform(first, second)
    if not second > 0:
        raise InputError("sd must be above zero.")
    return measures.Normal(first, second * second)


def _lognormal(ordered: list[float], named: dict[str, float]) -> Any:
    """exp(μ + σZ) has the mean exp(μ + σ²/2), and (sd / mean)² = exp(σ²) − 1."""
    # Elsewhere, lognormal(0, 1) usually gives the mean and deviation of the logarithm.
    if ordered or set(named) != {"mean", "sd"}:
        raise InputError(
            "Write lognormal(mean=…, sd=…) with the mean and deviation of the input itself. For "
            "those of its logarithm, write lognorm(s=SIGMA, scale=exp(MU))."
        )
    mean, sd = named["mean"], named["sd"]
    if not (0 < mean < math.inf and 0 < (ratio := sd / mean) * abs(ratio) < math.inf):
        raise InputError("mean and sd must be finite and above zero.")
    return measures.LogNormal(math.sqrt(math.log1p(ratio**2)), 0, mean / math.hypot(1, ratio))


def _from_scipy(family: str, ordered: list[float], named: dict[str, float]) -> Any:
    from scipy import stats

    kinds = stats.rv_continuous | stats.rv_discrete
    families = {name: law for name, law in vars(stats).items() if isinstance(law, kinds)}
    if family not in families:
        known = [*OWN_PARAMETERS, "lognormal", *families]
        close = [name for name in known if len(name) > 3 and family.startswith(name)]
        close = sorted(close, key=len)[-1:] or difflib.get_close_matches(family, known, 1)
        remedy = f"Did you mean {close[0]}?" if close else "Use a name from scipy.stats."
        raise InputError(f"There is no law {family!r}. {remedy}")
    law = families[family]
    shapes = (law.shapes or "").replace(",", " ").split()
    optional = ["loc", "scale"] if isinstance(law, stats.rv_continuous) else ["loc"]
    given = [*shapes[: len(ordered)], *named]
    # After the shapes SciPy takes a shift, so gamma(2, 3) would not mean what most people expect.
    too_many = len(ordered) > len(shapes) and not (family == "norm" and len(ordered) <= 2)
    if not too_many and set(shapes) <= set(given) <= {*shapes, *optional}:
        try:
            return law(*ordered, **named)
        except (TypeError, ValueError):
            pass
    usage = ", ".join(f"{name}=…" for name in (*shapes, *optional))
    raise InputError(f"Write {family}({usage}), where {' and '.join(optional)} may be left out.")
