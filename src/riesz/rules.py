"""Quadrature rules: points and weights to use, store and compare."""

from riesz.quadrature.rules.greedy import frank_wolfe, herding
from riesz.quadrature.rules.optimal import BayesianRule, bach, bayesian, control_functional
from riesz.quadrature.rules.reading import read
from riesz.quadrature.rules.rule import Rule
from riesz.quadrature.rules.uniform import digital_net, lattice, monte_carlo

__all__ = [
    "BayesianRule",
    "Rule",
    "bach",
    "bayesian",
    "control_functional",
    "digital_net",
    "frank_wolfe",
    "herding",
    "lattice",
    "monte_carlo",
    "read",
]
