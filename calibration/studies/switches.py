"""How to study without each term, surrogate and special case."""

import numpy as np

from calibration.contract import Switch
from calibration.patches import returning, setting
from riesz import factors
from riesz.study.emulator import members

EMULATOR, QUESTIONS = "riesz.study.emulator", "riesz.study.questions"
FACTORS = tuple(name for name in vars(factors) if name.startswith("STUDY_"))


def _without(unwanted):
    """No recipe of which this is true is fitted."""
    fitted = members.fitted

    def fit(recipe, *arguments, **options):
        return None if unwanted(recipe) else fitted(recipe, *arguments, **options)

    return setting(f"{EMULATOR}.members.fitted", fit)


def _flattered(member, sites, rows):
    return member.left_out, members.cross_validated(member, sites, rows)[1]


PARTS = {
    "plain_coordinates": _without(lambda recipe: recipe.view == "plain"),
    "log_coordinates": _without(lambda recipe: recipe.view == "log"),
    "kernel_on_product": _without(lambda recipe: recipe.base),
    "learned_warp": returning(f"{EMULATOR}.members._best_warp", None),
    "blend": setting(f"{EMULATOR}.stack.MOST_MEMBERS", 1),
    "extrapolation_penalty": setting(
        f"{EMULATOR}.stack._extrapolation", lambda members, *_: np.zeros(len(members))
    ),
    "cross_validation": setting(f"{EMULATOR}.stack.cross_validated", _flattered),
    "held_limits": setting(f"{EMULATOR}.emulator.HELD", 1.0),
    "polynomial_control": setting(f"{EMULATOR}.expansion.MOST_TERMS", 1),
    "line_sampling": returning(f"{QUESTIONS}.levels.refined", np.zeros(2)),
    "blurred_jumps": setting(f"{QUESTIONS}.deviation.JUMP", 1.0),
    "unseen_variance": setting(f"{QUESTIONS}.deviation.LEAST_SEEN", 1.0),
    "grid_doubts": setting(f"{EMULATOR}.grids.MOST_LEVELS", 0),
    "chosen_weights": returning(f"{EMULATOR}.weights.outposts", np.zeros(1)),
    "near_repeats": setting(f"{EMULATOR}.weights.CELL", np.finfo(float).eps),
    "cheap_slope": setting(f"{EMULATOR}.fused.SLOPE_ERRORS", 0.0),
    "surprises": returning("riesz.study.analysis.Analysis.surprises", np.False_),
    "runs_alone": setting("riesz.study.analysis.Analysis.plain", None),
}
SWITCHES = (
    *(
        Switch(name.lower(), setting(f"riesz.factors.{name}", 0.0), rehearsed=True)
        for name in FACTORS
    ),
    *(Switch(name, off) for name, off in PARTS.items()),
)
