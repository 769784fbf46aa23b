"""Integrands with known means, on which `integrate` and `integrate_samples` are judged."""

from functools import partial

from calibration.contract import Job, Kind
from calibration.integrands import kinds, likelihoods, problem
from calibration.integrands.divergent import divergent
from calibration.integrands.switches import FACTORS, SWITCHES

# These hide a loss where no point of a small sample falls, and no factor can allow for that.
UNSEEN = ("penalty", "overflow", "series_system")

JOB = Job(
    name="integrands",
    kinds=(
        *(
            Kind(name, partial(problem.posed, draw), sealed, modelled=name not in UNSEEN)
            for name, draw, sealed in kinds.KINDS
        ),
        Kind("divergent", partial(problem.posed, divergent)),
        *likelihoods.KINDS,
    ),
    switches=SWITCHES,
    factors=FACTORS,
    seeds={"report": 60, "calibrate": 80, "ablate": 12},
)
