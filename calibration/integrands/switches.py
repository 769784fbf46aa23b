"""How to integrate without each term, model and special case."""

from dataclasses import replace

import numpy as np

from calibration.contract import Switch
from calibration.integrands.likelihoods import Likelihood
from calibration.patches import returning, setting, wrapping
from riesz import factors
from riesz.study.designs.adaptive import OPENERS
from riesz.study.designs.exhaustive import open_table
from riesz.study.designs.gridding import open_grid
from riesz.study.designs.importance import open_importance
from riesz.surrogates import selection

STUDY, DESIGNS, SELECTION = "riesz.study", "riesz.study.designs", "riesz.surrogates.selection"
FACTORS = tuple(
    name for name in vars(factors) if name.startswith(("MEAN_", "TAIL_", "SURROGATE_", "GRID_"))
)


def _logarithmic(problem) -> bool:
    return isinstance(problem, Likelihood)


def _asked(*ways: str):
    return lambda problem: not _logarithmic(problem) and problem.way in ways


_any = _asked("budget", "tolerance", "samples", "plain rule", "few runs")
_modelled = _asked("budget", "tolerance", "samples")


def _discrete(problem) -> bool:
    return _modelled(problem) and any(hasattr(law.dist, "pmf") for law in problem.integrand.inputs)


def _moves(problem) -> bool:
    return _logarithmic(problem) or problem.way == "tolerance"


def _chooses(problem) -> bool:
    return _moves(problem) or problem.way == "budget"


def _without(family) -> Switch:
    others = [other for other in selection.FAMILIES if other is not family]
    return Switch(f"{family.name}_surrogate", setting(f"{SELECTION}.FAMILIES", others), _modelled)


def _unopened(opener):
    return setting(f"{ADAPTIVE}.OPENERS", [other for other in OPENERS if other is not opener])


def _never_spiked(best, self):
    surrogates = [candidate.surrogate for candidate in self.candidates]
    for candidate, surrogate in zip(self.candidates, surrogates, strict=True):
        candidate.surrogate = surrogate and replace(surrogate, spiked=False)
    found = best(self)
    for candidate, surrogate in zip(self.candidates, surrogates, strict=True):
        candidate.surrogate = surrogate
    return found


def _never(is_so, self):
    return is_so(self) & False


def _whole_doublings(next_count, interims, goal, fitting, first):
    return 1 << interims[-1].n_evals.bit_length() if interims else first


TERMS = tuple(
    Switch(name.lower(), setting(f"riesz.factors.{name}", 0.0), _any, True) for name in FACTORS
)
GUARDS = tuple(
    Switch(name, off, _any, rehearsed=True)
    for name, off in {
        "hidden_jump": returning(f"{STUDY}.bars.jump_height", 0.0),
        "heavy_tail_flag": wrapping(f"{STUDY}.estimator.Estimator._is_heavy", _never),
        "lone_value_flag": setting(f"{STUDY}.tails.LONE", np.inf),
        "spike_flag": wrapping(f"{STUDY}.estimator.Estimator.best", _never_spiked),
        "close_fits_explain_tails": setting(f"{STUDY}.estimator.EXPLAINED", 0),
    }.items()
)
ADAPTIVE = f"{DESIGNS}.adaptive"
METHOD = (
    *map(_without, selection.FAMILIES),
    Switch("trailing_fits_wait", setting(f"{SELECTION}.BEHIND", np.inf), _asked("tolerance")),
    Switch("part_doublings", wrapping(f"{DESIGNS}.sampling.next_count", _whole_doublings), _moves),
    Switch(
        "borrowed_edges", returning(f"{STUDY}.estimator.Estimator._share_edges", None), _modelled
    ),
    Switch("ridge_step", returning("riesz.surrogates.ridge._step", 0.0), _modelled),
    Switch("stretch", setting(f"{DESIGNS}.stretch.STRENGTH", 0), _asked("budget", "tolerance")),
    Switch("focus", returning(f"{STUDY}.estimator.Estimator.misfit", None), _modelled),
    Switch("strata", setting(f"{DESIGNS}.strata.RARE", 0), _discrete),
    Switch("exact_sum", _unopened(open_table), _discrete),
    Switch("sparse_grid", _unopened(open_grid), _asked("budget", "tolerance")),
    Switch("grid_unforeseen", setting(f"{DESIGNS}.gridding.UNFORESEEN", 1e30), _asked("budget")),
    Switch("grid_least_share", setting(f"{DESIGNS}.frontier.LEAST_SHARE", 0), _asked("budget")),
    Switch("grid_digits", returning(f"{DESIGNS}.gridding.last_digit", 0.0), _asked("budget")),
    Switch("grid_lends", returning(f"{DESIGNS}.sampling.Sampling.offer", None), _asked("budget")),
    Switch("mixture_trial", setting(f"{DESIGNS}.importance.TRIAL_SHARE", 0), _asked("tolerance")),
    Switch("look_at_tails", returning(f"{DESIGNS}.look.Look.take", None), _chooses),
    Switch("following_surprises", setting(f"{DESIGNS}.look.MOST_LEADS", 0), _chooses),
    Switch("moved_points", _unopened(open_importance), _chooses),
    Switch(
        "refitted_mixture", returning(f"{DESIGNS}.importance.Importance._refitted", None), _chooses
    ),
    Switch("quadratic_step", returning(f"{DESIGNS}.modes._quadratic", None), _chooses),
    Switch("subdivision", setting(f"{DESIGNS}.subdivision.NODES", ()), _chooses),
)
SWITCHES = TERMS + GUARDS + METHOD
