"""Limit states with known probabilities from 1e-2 to 1e-6, for `Study.probability`."""

from functools import partial

from calibration.contract import Job, Kind
from calibration.limits import forms, problem, published
from calibration.limits.switches import FACTORS, SWITCHES

OPEN = (
    *("plane", "curved", "wavy", "skewed", "series", "hidden", "parallel", "islands"),
    *("curved_series", "discrete", "correlated", "crashing"),
    *("many_inputs", "many_modes", "jump", "pass_or_fail", "noisy", "regimes", "scattered"),
)
SEALED = (
    *("ratio", "ellipsoid", "shared_load", "two_of_three"),
    *("staircase", "glitches", "many_members"),
)
# No surrogate need fit these, and the model itself may be sampled.
ROUGH = (*OPEN[-7:], *SEALED[-3:])


def _kind(name: str) -> Kind:
    draw = partial(problem.posed, getattr(forms, name))
    return Kind(name, draw, sealed=name in SEALED, modelled=name not in ROUGH)


JOB = Job(
    name="limits",
    kinds=(
        *map(_kind, OPEN + SEALED),
        Kind("uqtestfuns_open", partial(published.posed, published.OPEN)),
        Kind("uqtestfuns_sealed", partial(published.posed, published.SEALED), sealed=True),
    ),
    switches=SWITCHES,
    factors=FACTORS,
    seeds={"report": 20, "calibrate": 8, "ablate": 6},
)
