"""Rules, compression, features and theory."""

from functools import partial

import numpy as np
from scipy import fft, linalg
from scipy.spatial import KDTree
from scipy.stats import qmc
from sklearn.kernel_approximation import RBFSampler

import riesz
from benchmarks.survey import CUBE, Job, rows, wave
from benchmarks.survey.kernels import in_python
from riesz import kernels, rules, theory

GAUSSIAN, POWERS = kernels.Gaussian(0.5), (8, 2**17, 2**20)


def net(n):
    return rules.digital_net(n, 4, rng=0)


def bare(n):
    return riesz.Rule(rows(n), np.full(n, 1 / n), CUBE)


def sobol(n):
    return lambda: qmc.Sobol(4, seed=0).random(n)


def transforms(n):
    signal = np.ones(n // 2)
    return lambda: [fft.rfft(signal) for _ in range(2 * 16)]


def factoring(factor):
    return lambda n: partial(factor, GAUSSIAN(rows(n)) + np.eye(n))


def greedy(rule, kernel):
    return lambda n: partial(rule, n, kernel, CUBE, rng=0)


def stored(n):
    rule = bare(n)
    return lambda: (rule.write("rule.csv"), rules.read("rule.csv"))


def spectrum(n):
    eigenvalues = 1 / np.arange(1.0, n + 1) ** 2
    return lambda: (
        theory.a_priori_regularization(1e6, eigenvalues, 0.5),
        theory.effective_dimension(eigenvalues, 1e-4),
    )


def rates(calls):
    return lambda: [
        (
            theory.power_space_rate(3, 0.5),
            theory.sobolev_rate(2, 4, 3),
            theory.separated_rate(2, 4, 3),
            theory.learning_rate(2, 0.5),
        )
        for _ in range(calls)
    ]


JOBS = [
    Job("digital_net", "points", POWERS, lambda n: lambda: net(n).points, "SciPy", sobol),
    Job(
        "digital_net, nested",
        "points",
        POWERS,
        lambda n: lambda: rules.digital_net(n, 4, scramble="nested", rng=0).points,
        "SciPy, linear",
        sobol,
    ),
    Job(
        "lattice, d = 16",
        "points",
        POWERS,
        lambda n: partial(rules.lattice, n, 16, importance=0.1),
        "2d FFTs",
        transforms,
    ),
    Job(
        "monte_carlo",
        "points",
        POWERS,
        lambda n: partial(rules.monte_carlo, n, CUBE, rng=0),
        "NumPy",
        lambda n: partial(rows, n),
    ),
    Job(
        "bayesian",
        "points",
        (8, 900, 1940),
        lambda n: partial(rules.bayesian, rows(n), GAUSSIAN, CUBE),
        "Cholesky",
        factoring(linalg.cholesky),
        power=3,
    ),
    Job(
        "control_functional, Unnormalized",
        "points",
        (8, 900, 1940),
        lambda n: partial(rules.control_functional, rows(n), riesz.Unnormalized(np.negative)),
        "Cholesky",
        factoring(linalg.cholesky),
        power=3,
    ),
    Job(
        "bach",
        "points",
        (8, 460, 1000),
        greedy(rules.bach, GAUSSIAN),
        "eigh",
        factoring(linalg.eigh),
        power=3,
    ),
    Job("herding", "points", (8, 324, 1024), greedy(rules.herding, GAUSSIAN), power=2),
    Job(
        "herding, Walsh",
        "points",
        (8, 324, 1024),
        greedy(rules.herding, kernels.Walsh(1, 0.5)),
        power=2,
    ),
    Job(
        "herding, FromFunction",
        "points",
        (1, 4, 40),
        greedy(rules.herding, kernels.FromFunction(in_python)),
    ),
    Job("frank_wolfe", "points", (8, 324, 1024), greedy(rules.frank_wolfe, GAUSSIAN), power=2),
    Job(
        "Rule call",
        "points",
        POWERS,
        lambda n: partial(bare(n), wave),
        "f alone",
        lambda n: partial(wave, rows(n)),
    ),
    Job("Rule to", "points", POWERS, lambda n: partial(bare(n).to, riesz.Normal(np.zeros(4), 1))),
    Job(
        "Rule separation_radius",
        "points",
        (8, 10_000, 100_000),
        lambda n: lambda: bare(n).separation_radius,
        "KDTree",
        lambda n: lambda: KDTree(X := rows(n)).query(X, [2]),
    ),
    Job(
        "Rule worst_case_error",
        "points",
        (8, 3000, 9500),
        lambda n: partial(bare(n).worst_case_error, GAUSSIAN),
        power=2,
    ),
    Job(
        "Rule worst_case_error, net",
        "points",
        POWERS,
        lambda n: partial(net(n).worst_case_error, kernels.Walsh(1)),
    ),
    Job("Rule write, read", "points", (8, 5000, 50_000), stored),
    Job(
        "compress to 64",
        "rows",
        (200, 30_000, 300_000),
        lambda n: partial(riesz.compress, rows(n), 64),
    ),
    Job(
        "QuadratureFeatures",
        "rows",
        (10, 2000, 20_000),
        lambda n: partial(riesz.QuadratureFeatures().fit_transform, rows(n)),
        "RBFSampler",
        lambda n: partial(RBFSampler(n_components=1024).fit_transform, rows(n)),
    ),
    Job("a_priori_regularization, effective_dimension", "eigenvalues", POWERS, spectrum),
    Job(
        "power_space_rate, sobolev_rate, separated_rate, learning_rate",
        "calls",
        (1, 100, 1000),
        rates,
    ),
    Job(
        "convergence_study, fit_rate",
        "sizes",
        (3, 300, 3000),
        lambda n: partial(theory.convergence_study, lambda size, rng: 1 / size, range(1, n + 1)),
    ),
]
