"""From what users pass as `over` to a measure."""

from itertools import groupby
from typing import Any

import numpy as np

from riesz.errors import InputError
from riesz.measures.base import Measure
from riesz.measures.distribution import Distribution
from riesz.measures.independent import Independent
from riesz.measures.lognormal import LogNormal
from riesz.measures.normal import Normal
from riesz.measures.uniform import Uniform

# `Normal` takes variances, so it serves only where the square of a deviation is a float64.
_LEAST_SD = 1e-150


def as_measure(over: Any, name: str = "over") -> Measure:
    """Return a measure from a measure, a SciPy distribution, or a list of independent ones.

    Examples
    --------
    >>> from scipy import stats
    >>> as_measure([stats.norm(1, 2), stats.poisson(3)])
    [Normal(mean=[1.0], cov=[4.0]), poisson(3)]
    """
    if isinstance(over, Measure):
        return over
    if isinstance(over, np.ndarray):
        over = over.tolist()
    if isinstance(over, list | tuple) and over:
        # A long list usually repeats one object, and SciPy is slow to answer about each.
        known: dict[int, Measure] = {}
        for i, part in enumerate(over):
            if id(part) not in known:
                known[id(part)] = as_measure(part, f"{name}[{i}]")
        return _side_by_side([known[id(part)] for part in over])
    if hasattr(over, "ppf"):
        return _from_frozen(over if hasattr(over, "dist") else _freeze(over, name))
    if hasattr(over, "icdf") and not isinstance(over, type):
        return _from_class(over)
    if type(over).__name__ == "multivariate_normal_frozen":
        return Normal(over.mean, over.cov)
    raise InputError(
        f"{name} must be a measure such as riesz.Box(0, 1) or riesz.Normal(0, 1), a scipy.stats "
        f"distribution of one variable, or a list of them, not {over!r}."
    )


def _freeze(family: Any, name: str) -> Any:
    if getattr(family, "shapes", None):
        raise InputError(f"{name} lacks its parameters. Write {family.name}({family.shapes}).")
    return family() if callable(family) else family


def _from_frozen(law: Any) -> Measure:
    """Recognise the laws that have quicker maps and exact kernel means."""
    checked = Distribution(law)
    if not hasattr(law, "dist"):
        return checked
    names = [*(law.dist.shapes or "").replace(",", " ").split(), "loc", "scale"]
    given = dict(zip(names, law.args, strict=False)) | law.kwds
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
