"""Models with known deviations, quantiles and Sobol' indices, on which `Study` is judged."""

from functools import partial

from calibration.contract import Job, Kind
from calibration.integrands import UNSEEN, kinds
from calibration.integrands.integrand import in_random_units
from calibration.studies import problem, wide
from calibration.studies.switches import FACTORS, SWITCHES


def _wide(form, rng):
    return in_random_units(rng, form(rng), "many inputs")


# The integrands, each with its name and whether it is sealed, and two kinds with many inputs.
MODELS = (
    *kinds.KINDS,
    ("many_inputs", partial(_wide, wide.many_inputs), False),
    ("many_members", partial(_wide, wide.many_members), True),
)

JOB = Job(
    name="studies",
    kinds=tuple(
        Kind(name, partial(problem.posed, draw), sealed, modelled=name not in UNSEEN)
        for name, draw, sealed in MODELS
    ),
    switches=SWITCHES,
    factors=FACTORS,
    seeds={"report": 8, "calibrate": 3, "ablate": 2},
)
