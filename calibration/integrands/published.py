"""Test models from the literature, with their input laws, as the package uqtestfuns has them.

Their means are in published_means.json, which `published_means.py` writes.
"""

import json
from functools import cache
from pathlib import Path

import numpy as np
from numpy.random import Generator
from scipy import stats
from scipy.stats.distributions import rv_frozen

from calibration.integrands.integrand import Form, Function

MEANS = Path(__file__).with_name("published_means.json")

OPEN = (
    *("Borehole", "DetteCurved", "FourBranch", "Franke1", "Friedman6D", "Ishigami", "OTLCircuit"),
    *("Piston", "RSCircularBar", "UndampedOscillator", "WingWeight"),
)
SEALED = (
    *("Cheng2D", "DampedOscillator", "Dette8D", "DetteExp", "Franke6", "LimNonPoly", "RobotArm"),
    *("RSCircularPipeCrack", "RSDampedOscillator", "RSSpeedReducerShaft", "Sulfur", "Welch20D"),
)


def uqtestfuns_open(rng: Generator) -> Form:
    return form(rng.choice(OPEN))


def uqtestfuns_sealed(rng: Generator) -> Form:
    return form(rng.choice(SEALED))


def form(name: str) -> Form:
    return Form(*model(name), **json.loads(MEANS.read_text(encoding="utf-8"))[name])


@cache
def model(name: str) -> tuple[Function, list[rv_frozen]]:
    import uqtestfuns

    function = getattr(uqtestfuns, name)()
    marginals = function.prob_input.marginals
    # The package refuses points beyond its limits, which leave out a probability of 1e-16.
    lower, upper = np.transpose([(marginal.lower, marginal.upper) for marginal in marginals])
    if name == "Borehole":
        lower[0] = 1e-9  # Its radius is normal, so negative with probability 3e-10.
    return lambda X: function(X.clip(lower, upper)), list(map(_law, marginals))


def _law(marginal) -> rv_frozen:
    first, second = marginal.parameters
    return {
        "gumbel": lambda: stats.gumbel_r(loc=first, scale=second),
        "lognormal": lambda: stats.lognorm(second, scale=np.exp(first)),
        "normal": lambda: stats.norm(loc=first, scale=second),
        "uniform": lambda: stats.uniform(loc=first, scale=second - first),
    }[marginal.distribution]()
