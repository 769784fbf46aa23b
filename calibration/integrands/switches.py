"""How to integrate without each term, model and special case."""

import numpy as np

from calibration.contract import Switch
from calibration.integrands.likelihoods import Likelihood
from calibration.patches import returning, setting, wrapping
from riesz import factors
from riesz.quadrature.integration import race
from riesz.quadrature.integration.estimates import CONTESTANTS

HOME = "riesz.quadrature.integration"
GROUPS = (
    "NET",
    "RANDOM",
    "MEAN",
    "TAIL",
    "RIDGE",
    "PRODUCT",
    "KERNEL",
    "MODEL",
    "FROZEN",
    "STRATA",
)
FACTORS = tuple(name for name in vars(factors) if name.split("_")[0] in GROUPS)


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


def _without(model) -> Switch:
    others = tuple(other for other in CONTESTANTS if other is not model)
    return Switch(f"{model.name}_model", setting(f"{HOME}.race.CONTESTANTS", others), _modelled)


def _never_spiked(standings, self):
    fits = [entry.fit for entry in self.entries]
    for entry, fit in zip(self.entries, fits, strict=True):
        entry.fit = fit and fit._replace(spiked=np.zeros_like(fit.spiked))
    found = standings(self)
    for entry, fit in zip(self.entries, fits, strict=True):
        entry.fit = fit
    return found


def _whole_doublings(next_count, findings, goal, fitting, first):
    return 1 << findings[-1].n_evals.bit_length() if findings else first


# These scale a whole bar, so without them it is taken as it comes.
SCALES = ("MODEL_RANDOM_POINTS", "FROZEN_REMAINDER")
TERMS = tuple(
    Switch(name.lower(), setting(f"riesz.factors.{name}", 1.0 * (name in SCALES)), _any, True)
    for name in FACTORS
)
GUARDS = tuple(
    Switch(name, off, _any, rehearsed=True)
    for name, off in {
        "heavy_tail_flag": setting(f"{HOME}.extremes.HEAVY", np.inf),
        "lone_value_flag": setting(f"{HOME}.extremes.LONE", np.inf),
        "spike_flag": wrapping(f"{HOME}.race.Race.standings", _never_spiked),
        "close_models_tame_tails": setting(f"{HOME}.race.TAMED", 0),
        "unbounded_tails_harder_to_tame": setting(f"{HOME}.race.TAMED_UNBOUNDED", np.inf),
        "models_need_light_tails": setting(f"{HOME}.race.LIGHT", np.inf),
        "models_bound_jumps": setting(f"{HOME}.entry.JUMP", np.inf),
        "blend_on_random_points": setting(f"{HOME}.race.blended", race.narrowest),
    }.items()
)
METHOD = (
    *map(_without, CONTESTANTS),
    Switch("eased_jackknife", wrapping(f"{HOME}.bars.eased", lambda _, a, b: a), _modelled),
    Switch("trailing_models_rest", setting(f"{HOME}.race.BEHIND", np.inf), _asked("tolerance")),
    Switch("part_doublings", wrapping(f"{HOME}.adaptive.next_count", _whole_doublings), _moves),
    Switch("strata", setting(f"{HOME}.strata.RARE", 0), _discrete),
    Switch("exact_sum", returning(f"{HOME}.adaptive.affordable_table", None), _discrete),
    Switch("moved_points", setting(f"{HOME}.adaptive.MOST_MOVED_DIM", 0), _moves),
    Switch("refined_proposal", returning(f"{HOME}.adaptive.Search._refine", None), _logarithmic),
    Switch("quadratic_step", returning(f"{HOME}.proposal._peak", None), _logarithmic),
    Switch("retreat_to_one_peak", setting(f"{HOME}.adaptive.MOST_RETREATS", 0), _logarithmic),
    Switch("search_for_peaks", returning(f"{HOME}.modes.stray_start", None), _logarithmic),
)
SWITCHES = TERMS + GUARDS + METHOD
