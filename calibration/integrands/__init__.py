"""Integrands with known means, on which `integrate` and `integrate_samples` are judged."""

from functools import partial

from calibration.contract import Job, Kind
from calibration.integrands import kinds, likelihoods, problem
from calibration.integrands.divergent import divergent
from calibration.integrands.switches import FACTORS, SWITCHES

# These hide a loss where no point of a small sample falls, and no factor can allow for that.
UNSEEN = ("penalty", "overflow", "series_system")

# Some terms of a bar act only on small samples, of which the usual mix of ways has too few.
DRAWS = {name: draw for name, draw, _ in kinds.KINDS} | {"divergent": divergent}
SEALED = {name for name, _, sealed in kinds.KINDS if sealed}
SMALL = {
    "cusp": ({"few runs": 1.0}, problem.FEW),
    "divergent": ({"budget": 1.0}, (16, 48)),
    "few_inputs": ({"budget": 0.4, "samples": 0.6}, (24, 64)),
    "singular_face": ({"samples": 1.0}, (48, 200)),
    # These are sealed, as their integrands are.
    "chirp": ({"few runs": 1.0}, problem.FEW),
    "envelope": ({"few runs": 1.0}, problem.FEW),
    "ratios": ({"budget": 0.4, "samples": 0.6}, (24, 64)),
    "wedge": ({"budget": 0.4, "samples": 0.6}, (24, 64)),
    "student_returns": ({"budget": 1.0}, (16, 48)),
    "corner_poles": ({"samples": 1.0}, (48, 200)),
}

JOB = Job(
    name="integrands",
    kinds=(
        *(
            Kind(name, partial(problem.posed, draw), sealed, modelled=name not in UNSEEN)
            for name, draw, sealed in kinds.KINDS
        ),
        Kind("divergent", partial(problem.posed, divergent)),
        *(
            Kind(
                f"small_{name}",
                partial(problem.posed, DRAWS[name], ways=ways, counts=counts),
                name in SEALED,
            )
            for name, (ways, counts) in SMALL.items()
        ),
        *likelihoods.KINDS,
    ),
    switches=SWITCHES,
    factors=FACTORS,
    seeds={"report": 60, "calibrate": 80, "ablate": 12},
)
