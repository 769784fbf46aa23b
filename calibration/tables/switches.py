"""How to run the regressor without each of its parts."""

from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from dataclasses import replace
from pkgutil import resolve_name
from typing import Any
from unittest.mock import patch

import numpy as np
import pandas as pd
from scipy import special

from calibration.contract import Switch
from calibration.patches import Off, returning, setting, wrapping
from calibration.tables.table import Table
from riesz.gaussian.hyperparameters import Group
from riesz.regression import readout
from riesz.regression.frames.categories import FEW_LABELS
from riesz.regression.learning import climb
from riesz.regression.learning.blocks import MOST_WHOLE
from riesz.regression.learning.family import Family

REGRESSION, FITTING, LEARNING = (
    f"riesz.{name}" for name in ("regression", "regression.solving", "regression.learning")
)
ASCENT = "riesz.gaussian.stochastic_ascent.StochasticAscent"
GAPS = "riesz.gaussian.repeats.gaps"
KRYLOV = "riesz.gaussian.factorizations.krylov"
# A prior this narrow holds a parameter at its start, and it then counts as no parameter.
PINNED = 1e-9
# The logarithm of a variance that leaves nothing of a term, and can still be divided by.
NEGLIGIBLE = -12.0
_UNPENALISED = property(lambda check: check.error)


def pinning(*names: str) -> Off:
    """Leave these groups of the kernel's parameters as they start."""

    def pinned(prior: Callable, groups: Mapping[str, Group], tails: float) -> Any:
        # A small table has only the coarser bumps, and known noise has no parameters.
        optional = {*resolve_name(f"{LEARNING}.warp.BUMPS"), "weighting", "noise_slopes"}
        present = set(names) - (optional - set(groups))
        held = {name: replace(groups[name], width=PINNED, adaptive=False) for name in present}
        return prior({**groups, **held}, tails)

    return wrapping(f"{LEARNING}.ascent.Prior", pinned)


def planning(**changes: float) -> Off:
    plans = {key: replace(plan, **changes) for key, plan in climb.PLANS.items()}
    return setting(f"{LEARNING}.climb.PLANS", plans)


def _no_radial_term() -> AbstractContextManager:
    def without(method: Callable) -> Callable:
        return lambda self, values, *rest: method(self, {**values, "radial": NEGLIGIBLE}, *rest)

    return patch.multiple(
        Family, posterior=without(Family.posterior), kernel=without(Family.kernel)
    )


def _additive_term(lines: float, curves: float) -> Off:
    def scaled(amplitudes: Callable, *arguments: Any) -> tuple[np.ndarray, np.ndarray]:
        of_lines, of_curves = amplitudes(*arguments)
        return lines * of_lines, curves * of_curves

    return wrapping(f"{LEARNING}.parts.AdditivePart.amplitudes", scaled)


def _every_row(X: Any, y: np.ndarray, weights: np.ndarray, near: bool) -> tuple:
    return np.arange(len(y)), weights


def _normal_quantile(scores: np.ndarray, confidence: float) -> np.ndarray:
    return np.full(scores.shape[1], special.ndtri((1 + confidence) / 2))


def _largest_at_most(half_widths: Callable, scores: np.ndarray, confidence: float) -> np.ndarray:
    return half_widths(scores, min(confidence, len(scores) / (len(scores) + 1)))


def _as_it_is(intervals: Any, noise: np.ndarray, confidence: float) -> np.ndarray:
    return noise


def _given(table: Table) -> bool:
    return bool(table.options)


def _learned(table: Table) -> bool:
    return not _given(table)


def _large(table: Table) -> bool:
    return _learned(table) and len(table.y) > MOST_WHOLE


def _small(table: Table) -> bool:
    """A large table costs ten small ones, so it serves only the parts that need it."""
    return _learned(table) and not _large(table)


def _one_target(table: Table) -> bool:
    return _small(table) and table.y.ndim == 1


def _several_targets(table: Table) -> bool:
    return _small(table) and table.y.ndim > 1


def _steered(table: Table) -> bool:
    return bool({"groups", "time"} & set(table.facts))


def _tied(table: Table) -> bool:
    y = table.y
    return _one_target(table) and max(np.sum(y == y.min()), np.sum(y == y.max())) > 1


def _repeated(table: Table) -> bool:
    return _small(table) and len(np.unique(table.y, axis=0)) < len(table.y)


def _weighted(table: Table) -> bool:
    """Repeated rows become weights."""
    return table.weights is not None or _repeated(table)


def _with_column(test: Callable[[pd.Series], bool]) -> Callable[[Table], bool]:
    return lambda table: isinstance(table.X, pd.DataFrame) and table.X.apply(test).any()


ROWS_AND_COLUMNS = (
    Switch("repeats", setting(f"{REGRESSION}.training.merge_repeats", _every_row), _small),
    Switch("near_repeats", returning(f"{GAPS}.radius_of_copies", 0.0), _small),
    Switch("few_near_repeats", setting(f"{GAPS}.FEWEST_WITH_WIDE_GAP", 2), _small),
    Switch("chance_repeats", setting(f"{GAPS}.MOST_TARGETS_BY_CHANCE", 0), _repeated),
    Switch(
        "label_means",
        setting(f"{REGRESSION}.frames.categories.FEW_LABELS", np.inf),
        _with_column(lambda column: column.dtype.kind == "O" and column.nunique() >= FEW_LABELS),
    ),
    Switch(
        "blank_marks",
        setting(f"{REGRESSION}.frames.numbers.Numbers.marked", False),
        _with_column(lambda column: column.hasnans),
    ),
    Switch(
        "date_cycles",
        setting(f"{REGRESSION}.frames.dates.FEWEST_TURNS", np.inf),
        _with_column(lambda column: column.dtype.kind == "M" or column.name == "date"),
    ),
)
TARGET = (
    Switch("target_warp", setting(f"{LEARNING}.target.MOST_TIED", 0), _one_target),
    Switch("no_warp_if_tied", setting(f"{LEARNING}.target.MOST_TIED", 2), _tied),
    Switch("warp_start", returning(f"{LEARNING}.ascent.Ascent._start_skew", None), _one_target),
    Switch("warp_trial", returning(f"{LEARNING}.ascent.Ascent._warp_pays", True), _one_target),
    Switch("mean_shift", returning(f"{LEARNING}.target.TargetWarp.shift_to_mean", 0), _one_target),
    Switch("limits", setting(f"{REGRESSION}.support.LEAST_TIED", 2), _tied),
    Switch("trees", returning(f"{REGRESSION}.readout._helpful_trees", None), _learned),
    Switch("trial_trees", setting(f"{REGRESSION}.readout.STAGES", readout.STAGES[1:]), _one_target),
    Switch("outputs_alone", setting(f"{REGRESSION}.regressor.MOST_ALONE", 1), _several_targets),
    Switch("exact_fit", setting(f"{REGRESSION}.support.EXACT", 1e-100), _one_target),
)
KERNEL = (
    Switch("radial_term", _no_radial_term, _small),
    Switch("relevance", pinning("relevance"), _small),
    Switch("mixing", pinning("mixing"), _small),
    Switch("smoothness", pinning("smoothness"), _small),
    Switch("lines", _additive_term(lines=0, curves=1), _small),
    Switch("curves", _additive_term(lines=1, curves=0), _small),
    Switch("curve_decay", pinning("decay"), _small),
    Switch("column_effects", pinning("effects", "curvatures"), _small),
    Switch("ranks", pinning("ranks", "column_ranks"), _small),
    Switch("bumps", pinning("broad", "medium", "narrow"), _learned),
    Switch("steps", pinning("steps"), _small),
    Switch("warp_extension", setting(f"{LEARNING}.warp.REACH", 1e-6), _small),
    Switch("weighting", pinning("weighting"), _weighted),
)
SEARCH = (
    Switch("student_priors", setting(f"{LEARNING}.ascent.TAILS", np.inf), _small),
    Switch("learned_priors", returning(f"{ASCENT}.adapt_widths", None), _small),
    Switch(
        "posterior_draws",
        setting(f"{ASCENT}.draw", lambda self, rng, share: self.values),
        _small,
    ),
    Switch("label_leaps", returning(f"{LEARNING}.family.Family.leaps", ()), _small),
    Switch("longer_search", planning(gain=np.inf), _small),
    Switch("search_penalty", setting(f"{LEARNING}.climb.Check.penalised", _UNPENALISED), _small),
    Switch("cooling", planning(cooling=0), _small),
    Switch("earlier_kernel", planning(margin=np.inf), _small),
    Switch("neighbour_blocks", setting(f"{LEARNING}.blocks.RANDOM_EVERY", 1), _large),
    Switch("single_factor", returning(f"{KRYLOV}.single_precision.is_safe", False), _given),
)
INTERVALS = (
    Switch("optimism", setting("riesz.factors.OPTIMISM", 0), _learned, rehearsed=True),
    Switch(
        "optimism_cap", setting("riesz.factors.MOST_OPTIMISM", np.inf), _learned, rehearsed=True
    ),
    Switch(
        "conformal_quantile",
        setting(f"{REGRESSION}.intervals.half_widths", _normal_quantile),
        _learned,
        rehearsed=True,
    ),
    Switch(
        "student_extension",
        wrapping(f"{REGRESSION}.intervals.half_widths", _largest_at_most),
        _learned,
        rehearsed=True,
    ),
    Switch(
        "rounding_floor", setting(f"{REGRESSION}.predictive.ROUNDING", 0), _learned, rehearsed=True
    ),
    Switch("local_variance", returning(f"{FITTING}.entry.variance_terms", ()), _learned),
    Switch("variance_share", setting(f"{FITTING}.expansion.SHARES", np.ones(1)), _learned),
    Switch("variance_share_proof", setting(f"{FITTING}.expansion.FALSE_ALARMS", 1), _small),
    Switch("neighbour_variance", setting("riesz.gaussian.variances.EXACT_ROWS", 10**6), _large),
)
KINDS_OF_ROW = (
    Switch("plain_kernels", setting(f"{LEARNING}.search.MOST_PLAIN_COLUMNS", 0), _learned),
    Switch("periods", returning(f"{LEARNING}.periods.Cycles.find", None), _one_target),
    Switch("outliers", setting(f"{REGRESSION}.outliers.MOST_SHARE", 0), _small),
    Switch("outlier_places", returning(f"{REGRESSION}.outliers._clustered", False), _small),
    Switch("noise_slopes", pinning("noise_slopes"), _one_target),
    Switch("noise_weights", setting(f"{REGRESSION}.survey.WEAKEST", np.inf), _one_target),
    Switch("noise_scale", setting(f"{REGRESSION}.intervals.MOST_OUTPUTS", 0), _learned),
    Switch("noise_lines", setting("riesz.gaussian.noise.by_inputs.MOST_LINES", 0), _small),
    Switch("noise_doubt", returning(f"{REGRESSION}.intervals._doubt", 1.0), _small),
    Switch(
        "noise_freedom", setting(f"{REGRESSION}.intervals.Intervals.doubted", _as_it_is), _small
    ),
    Switch("zero_limit", setting(f"{REGRESSION}.support.EXPECTED_BELOW", np.inf), _small),
    Switch("continuation", returning(f"{REGRESSION}.extrapolation.Continuation.fit", None), _small),
    Switch("straight_lines", setting(f"{REGRESSION}.extrapolation.SUBSTANTIAL", 1e300), _small),
    Switch("cases", returning(f"{REGRESSION}.novelty.cases", ()), _learned),
    Switch("new_numbers", returning(f"{REGRESSION}.trials._numberings", {}), _small),
    Switch("extremes", returning(f"{REGRESSION}.novelty._extremes", ()), _small),
    Switch("steering", returning(f"{REGRESSION}.training.steered", None), _steered),
    Switch("group_levels", returning(f"{LEARNING}.family.Family._level_variance", 0.0), _steered),
)
SWITCHES = ROWS_AND_COLUMNS + TARGET + KERNEL + SEARCH + INTERVALS + KINDS_OF_ROW
