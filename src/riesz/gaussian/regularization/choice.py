"""From what `regularization=` takes to a value of λ for each output."""

from dataclasses import replace
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from riesz.checks import Array, as_choice, as_positive
from riesz.errors import InputError
from riesz.filters import Filter, Steps, Tikhonov, as_filter
from riesz.gaussian.evidence import Evidence
from riesz.gaussian.levels import pool, refine, whole_range
from riesz.gaussian.path import Path, Sweep
from riesz.gaussian.regularization.rules import RULES, Context
from riesz.gaussian.spectrum import Spectrum

# A number, a count of steps, the name of a rule, or candidates for the evidence to choose from.
Regularization: TypeAlias = float | Steps | str | tuple[float, ...]

# Rules hold arrays of levels × rows × outputs, so many outputs are scored a few at a time.
OUTPUTS_AT_ONCE = 32


def as_regularization(value: Any, filter: Filter | str) -> Regularization:
    """Check `regularization=`, alone and together with the filter."""
    filter = as_filter(filter)
    if isinstance(value, Steps):
        if not filter.has("regularization_after"):
            raise InputError(
                f"regularization={value!r} has no meaning for {filter!r}, which takes no steps. "
                "Give a number or a rule, or use 'cutoff', 'landweber', 'nu' or "
                "'conjugate_gradient'."
            )
        return value
    if isinstance(value, Real) and not isinstance(value, bool):
        return as_positive(value, "regularization", zero_ok=True)
    listed = isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) == 1
    if listed and len(value):
        candidates = {as_positive(each, "Each value in regularization") for each in value}
        return tuple(sorted(candidates, reverse=True))
    name = "regularization, unless it is a number, a list of numbers or riesz.Steps(k),"
    if as_choice(value, name, ["auto", *RULES]) in ("loo", "gcv") and not filter.linear:
        raise InputError(
            f"regularization={value!r} has no meaning for {filter!r}, whose fit is not linear "
            "in y. Use 'auto', 'holdout' or 'discrepancy'."
        )
    return value


def rule_of(regularization: Regularization) -> str:
    """Return the rule that scores the path."""
    return regularization if regularization in RULES else "evidence"


def given(spectrum: Spectrum, filter: Filter, regularization: float | Steps) -> Array | float:
    """Return the λ of a number or a count of steps. Zero means the least that can be resolved."""
    t = spectrum.eigenvalues
    if not isinstance(regularization, Steps):
        return regularization or whole_range(spectrum)[-1]
    if not len(t):
        return 1.0
    after = filter.regularization_after(regularization.count, t, spectrum.projections)
    return np.maximum(after, spectrum.resolution)


def search(
    spectrum: Spectrum, filter: Filter, regularization: Regularization, context: Context
) -> tuple[Array, Path]:
    """Return the λ that the rule picks for each output, and the path that it compared."""
    rule, t = rule_of(regularization), spectrum.eigenvalues
    listed = isinstance(regularization, tuple)
    levels = np.array(regularization) if listed else whole_range(spectrum)
    if not len(t):
        sweep = Sweep(spectrum, Tikhonov(), levels)
        return levels[0], sweep.path(rule, np.zeros(sweep.squared_norm.shape))
    outputs = len(spectrum.leftover)
    heavy = rule in ("loo", "holdout") or not filter.linear
    if heavy and outputs > OUTPUTS_AT_ONCE and not context.pooled:
        return _search_in_parts(spectrum, filter, regularization, context)
    sweep = Sweep(spectrum, filter, levels if listed else filter.levels(t, levels))
    scores, best = RULES[rule](sweep, context)
    if listed or filter.discrete:
        return sweep.levels[best], sweep.path(rule, scores)
    curves = pool(scores, spectrum) if context.pooled else scores
    return refine(sweep.levels, curves, best), sweep.path(rule, scores)


def _search_in_parts(
    spectrum: Spectrum, filter: Filter, regularization: Regularization, context: Context
) -> tuple[Array, Path]:
    chosen, paths = [], []
    for start in range(0, len(spectrum.leftover), OUTPUTS_AT_ONCE):
        part = slice(start, start + OUTPUTS_AT_ONCE)
        evidence = Evidence(*(values[part] for values in context.evidence))
        narrow = context._replace(evidence=evidence)
        levels, path = search(spectrum.outputs(part), filter, regularization, narrow)
        chosen.append(levels)
        paths.append(path)
    columns = ("score", "residual_norm", "solution_norm", "effective_dimension")
    joined: dict[str, Any] = {
        name: np.hstack([getattr(path, name) for path in paths]) for name in columns
    }
    return np.concatenate(chosen), replace(paths[0], **joined)
