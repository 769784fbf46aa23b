"""The sealed integrands of the proving ground, on which nothing in riesz was tuned."""

import warnings
from typing import NamedTuple

import numpy as np

import riesz
from benchmarks.harness import peer
from calibration.contract import Kind
from calibration.integrands import published
from calibration.integrands.integrand import Integrand, in_random_units
from calibration.integrands.kinds import KINDS


class Case(NamedTuple):
    name: str  # of the kind, or of the published model
    problem: Integrand
    seed: int


def sealed_cases(seeds, seeds_per_model=1):
    """Some problems of each sealed kind, and every sealed model of uqtestfuns."""
    peer("uqtestfuns")
    generated = [
        Case(name, Kind(name, draw).problem(seed), seed)
        for name, draw, sealed in KINDS
        if sealed and name != published.uqtestfuns_sealed.__name__
        for seed in range(seeds)
    ]
    rng = np.random.default_rng(0)
    return generated + [
        Case(name, in_random_units(rng, published.form(name), "published"), seed)
        for name in published.SEALED
        for seed in range(seeds_per_model)
    ]


def integrate(problem, seed, **options):
    """To an absolute tolerance or a budget. Whether it converged is judged here, not by riesz."""
    with warnings.catch_warnings(action="ignore", category=riesz.ConvergenceWarning):
        return riesz.integrate(problem.f, problem.inputs, rtol=0, rng=seed, **options)


def covers(problem, estimate, half_width):
    """An infinite bar is a failure where the variance is finite."""
    if np.isinf(half_width):
        return not problem.finite_variance
    return abs(estimate - problem.truth) <= half_width + problem.uncertainty
