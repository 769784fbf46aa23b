"""Integrals, under each measure."""

from functools import partial
from pathlib import Path

import numpy as np
from scipy import stats
from scipy.integrate import qmc_quad

import riesz
from benchmarks.survey import CUBE, Job, rows, wave

BUDGETS = 64, 2**15, 2**18
MEASURES = {
    "Box": riesz.Box(np.zeros(4), np.inf),
    "Normal": riesz.Normal(np.zeros(4), np.eye(4) + 1),
    "Sphere": riesz.Sphere(4),
    "Empirical": riesz.Empirical(rows(2**19)),
    "gamma laws": [stats.gamma(2.5)] * 4,
}


def bell(X):
    return np.exp(-(X**2).sum(axis=1) - X[:, 0])


def spend(f, over, **options):
    return lambda n: partial(riesz.integrate, f, over, rtol=0, max_evals=n, rng=0, **options)


def scipy(n):
    return partial(qmc_quad, lambda X: wave(np.atleast_2d(X.T)), [0] * 4, [1] * 4, n_points=n // 8)


def outputs(count):
    rates = np.linspace(0.5, 2, count)
    return partial(riesz.integrate, lambda X: np.exp(wave(X)[:, None] * rates), CUBE, rng=0)


def dimensions(dim):
    def f(X):
        return np.exp(X @ (0.5 / np.arange(1, dim + 1) ** 2))

    return partial(riesz.integrate, f, riesz.Normal(np.zeros(dim), 1), rng=0)


def checkpointed(n):
    def call():
        Path("runs.ckpt").unlink(missing_ok=True)
        spend(wave, CUBE, method="net", checkpoint="runs.ckpt")(n)()
        return riesz.read_checkpoint("runs.ckpt")

    return call


def chain(n):
    draws = np.random.default_rng(0).normal(size=(n, 4))
    return partial(riesz.integrate_samples, draws, bell(draws), riesz.Unnormalized(np.negative))


JOBS = [
    Job("integrate, Uniform", "points", BUDGETS, spend(wave, CUBE), "qmc_quad", scipy),
    *(
        Job(
            f"integrate, {name}",
            "points",
            BUDGETS,
            spend(wave, CUBE, method=name),
            "qmc_quad",
            scipy,
        )
        for name in ("net", "lattice", "monte_carlo")
    ),
    *(
        Job(f"integrate, net, {name}", "points", BUDGETS, spend(bell, over, method="net"))
        for name, over in MEASURES.items()
    ),
    Job("integrate, log", "points", BUDGETS, spend(lambda X: -1e3 * wave(X) ** 2, CUBE, log=True)),
    Job(
        "integrate, one point a call",
        "points",
        (64, 2**12, 2**15),
        spend(sum, CUBE, vectorized=False, method="net"),
    ),
    Job("integrate", "outputs", (1, 50, 500), outputs),
    Job("integrate", "dimensions", (1, 100, 1000), dimensions),
    Job("integrate, read_checkpoint", "points", BUDGETS, checkpointed),
    Job(
        "integrate_samples",
        "rows",
        (10, 5000, 50_000),
        lambda n: partial(riesz.integrate_samples, rows(n), wave(rows(n)), CUBE),
    ),
    Job("integrate_samples, Unnormalized", "draws", (50, 2000, 20_000), chain),
]
