"""From what users pass as `over` to a measure."""

from collections.abc import Mapping
from copy import copy
from functools import reduce
from itertools import groupby
from typing import Any

import numpy as np

from riesz.checks import as_finite
from riesz.errors import InputError
from riesz.measures.base import Measure
from riesz.measures.discrete import frozen_parameters
from riesz.measures.distribution import Distribution
from riesz.measures.independent import Independent
from riesz.measures.lognormal import LogNormal
from riesz.measures.normal import Normal
from riesz.measures.uniform import Uniform

# `Normal` takes variances, so it serves only where the square of a deviation is a float64.
_LEAST_SD = 1e-150


def as_measure(over: Any, name: str = "over") -> Measure:
    """Return a measure from a measure, a SciPy distribution, or a list of independent ones.

    A dict of laws is the list of its values, and its keys become the measure's `names`.

    Examples
    --------
    >>> from scipy import stats
    >>> as_measure([stats.norm(1, 2), stats.poisson(3)])
    [Normal(mean=[1.0], cov=[4.0]), poisson(3)]
    >>> as_measure({"load": stats.norm(1, 2), "size": Uniform([0, 0], 1)}).names
    ('load', 'size[0]', 'size[1]')
    """
    if isinstance(over, Measure):
        return over
    if isinstance(over, Mapping) and over:
        return _named(over, name)
    if isinstance(over, np.ndarray):
        over = over.tolist()
    if isinstance(over, list | tuple) and over:
        # A long list usually repeats one object, and SciPy is slow to answer about each.
        known: dict[int, Measure] = {}
        for i, part in enumerate(over):
            if id(part) not in known:
                known[id(part)] = as_measure(part, f"{name}[{i}]")
        return _side_by_side([known[id(part)] for part in over])
    if _has_methods(over, "ppf", "isf", "cdf", "support"):
        return _from_frozen(over if hasattr(over, "dist") else _freeze(over, name))
    if _has_methods(over, "icdf", "iccdf", "cdf", "support") and not isinstance(over, type):
        return _from_class(over)
    if type(over).__name__ == "multivariate_normal_frozen":
        return Normal(over.mean, over.cov)
    if hasattr(over, "ppf") and not isinstance(over, type):
        raise InputError(
            f"{name} is a {type(over).__name__}, which has quantiles but is not a whole "
            "scipy.stats distribution. Pass the distribution that it samples, or use "
            "riesz.Uniform(0, 1) in its place and apply its ppf to that input."
        )
    raise InputError(
        f"{name} must be a measure such as riesz.Box(0, 1) or riesz.Normal(0, 1), a scipy.stats "
        f"distribution of one variable, or a list or dict of them, not {over!r}."
    )


def _named(laws: Mapping[Any, Any], name: str) -> Measure:
    parts = [as_measure(law, f"{name}[{key!r}]") for key, law in laws.items()]
    # A single part is the caller's own object, which must not gain names.
    measure = copy(_side_by_side(parts))
    measure.names = tuple(
        str(key) if part.dim == 1 else f"{key}[{part.names[i] if part.names else i}]"
        for key, part in zip(laws, parts, strict=True)
        for i in range(part.dim)
    )
    return measure


def _has_methods(over: Any, *names: str) -> bool:
    return all(hasattr(over, name) for name in names)


def _freeze(family: Any, name: str) -> Any:
    if getattr(family, "shapes", None):
        raise InputError(f"{name} lacks its parameters. Write {family.name}({family.shapes}).")
    return family() if callable(family) else family


def _from_frozen(law: Any) -> Measure:
    """Recognise the laws that have quicker maps and exact kernel means."""
    if not hasattr(law, "dist"):
        return Distribution(law)
    given = frozen_parameters(law)
    if type(law.dist).__name__ == "poisson_binom_gen":
        return _from_poisson_binomial(**given)
    checked = Distribution(law)
    if any(np.ndim(value) for value in given.values()):
        columns = np.broadcast_arrays(*given.values())
        each = (dict(zip(given, values, strict=True)) for values in zip(*columns, strict=True))
        return as_measure([law.dist(**parameters) for parameters in each])
    loc, scale = float(given.get("loc", 0)), float(given.get("scale", 1))
    match type(law.dist).__name__:
        case "norm_gen" if _LEAST_SD < scale < 1 / _LEAST_SD:
            return Normal(loc, scale**2)
        case "uniform_gen":
            return Uniform(loc, loc + scale)
        case "lognorm_gen":
            return LogNormal(given["s"], loc, scale)
    return checked


def _from_poisson_binomial(p: Any, loc: Any = 0) -> Measure:
    """The number of successes in trials with the chances p, as a law that lists its values.

    Its probabilities are the coefficients of ∏ (1 − p_i + p_i z). SciPy's own object has no
    quantiles beyond 62 trials, and comes back from a pickle as one variable for each trial.
    """
    from scipy import stats

    p = as_finite(p, "The p of poisson_binom")
    if p.ndim > 2 or np.ndim(loc) > 1 or not p.size or p.min() < 0 or p.max() > 1:
        raise InputError(
            f"poisson_binom has p = {p.tolist()!r:.100} and loc = {loc!r:.100}. Give each variable "
            "a flat list of chances between 0 and 1, and one loc."
        )
    laws = []
    for chances in np.atleast_2d(p):
        masses = reduce(np.convolve, np.column_stack([1 - chances, chances]))
        counts = np.flatnonzero(masses)
        laws.append(stats.rv_discrete(name="poisson_binom", values=(counts, masses[counts])))
    return as_measure([law(loc=shift) for law, shift in np.broadcast(np.array(laws), loc)])


def _from_class(law: Any) -> Measure:
    from scipy import stats

    checked = Distribution(law)
    if isinstance(law, stats.Normal) and np.all(law.variance() > _LEAST_SD**2):
        return Normal(law.mean(), law.variance())
    if isinstance(law, stats.Uniform):
        return Uniform(*law.support())
    return checked


def _side_by_side(parts: list[Measure]) -> Measure:
    """Join the parts. Neighbours of one kind merge, so that one array operation maps them."""
    merged: list[Measure] = []
    for kind, neighbours in groupby(parts, _mergeable_kind):
        group: list[Any] = list(neighbours)
        if kind is None:
            merged += group
        elif isinstance(kind, Distribution):
            merged.append(Distribution(kind.law, copies=len(group)))
        else:
            arguments = zip(*(part.parameters().values() for part in group), strict=True)
            merged.append(kind(*map(np.concatenate, arguments)))
    return merged[0] if len(merged) == 1 else Independent(merged)


def _mergeable_kind(part: Any) -> Any:
    if type(part) is Uniform or (type(part) is Normal and part.factor is None):
        return type(part)
    return part if isinstance(part, Distribution) and part.dim == 1 else None
