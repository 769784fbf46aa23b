"""What a coarse model at a hundredth of the cost gains a study, at the same total cost."""

import warnings

import numpy as np
from scipy import stats
from scipy.stats import qmc

import riesz
from benchmarks.harness import geometric_mean, run_parts, table

COST, RUNS, SEEDS = 0.01, 64, 4
QUESTIONS = ("mean", "std", "quantile", "sobol")


def waves(rng, dim, rate):
    """A random function of normal inputs with variance 1."""
    rates = rate * rng.standard_normal((dim, 12)) * rng.uniform(0.3, 1.5, (dim, 1)) / dim**0.5
    phases, X = rng.uniform(0, 2 * np.pi, 12), rng.standard_normal((2**14, dim))
    size = np.cos(X @ rates + phases).sum(1).std()
    return lambda X: np.cos(X @ rates + phases).sum(1) / size


def models(seed, rate, correlation):
    """The coarse model is biased, and its error is as hard to fit as the fine model."""
    rng = np.random.default_rng(seed)
    dim = int(rng.integers(3, 8))
    fine, other = waves(rng, dim, rate), waves(rng, dim, rate)
    share = np.sqrt(1 - correlation**2)
    return fine, lambda X: 0.3 + 0.9 * (correlation * fine(X) + share * other(X)), dim


def truths(model, dim):
    A, B = np.hsplit(stats.norm.ppf(qmc.Sobol(2 * dim, rng=0, bits=52).random(2**17)), 2)
    y = model(A)
    moved = (model(np.where(np.arange(dim) == j, B, A)) for j in range(dim))
    total = [np.mean((y - other) ** 2) / 2 / y.var() for other in moved]
    return y.mean(), y.std(), np.quantile(y, 0.99), np.array(total)


def judged(study, known):
    """Each question's error, and the share of its intervals that hold."""
    answers = study.mean(), study.std(), study.quantile(0.99), study.sobol().total
    return [
        (np.max(np.abs(a.estimate - t)), np.mean((a.interval[0] <= t) & (t <= a.interval[1])))
        for a, t in zip(answers, known, strict=True)
    ]


def compared(name, rate, correlation, seeds=range(SEEDS)):
    gains, covered, costs = [], [], []
    for seed in seeds:
        fine, coarse, dim = models(seed, rate, correlation)
        inputs, known = [stats.norm()] * dim, truths(fine, dim)
        study = riesz.Study(fine, inputs, cheap=coarse, cheap_cost=COST, rng=seed).run(RUNS)
        alone = riesz.Study(fine, inputs, rng=seed).run(round(study.cost))
        (errors, holds), (others, _) = (np.transpose(judged(s, known)) for s in (study, alone))
        gains, covered, costs = [*gains, others / errors], [*covered, holds], [*costs, study.cost]
    return name, np.mean(costs), *map(geometric_mean, np.transpose(gains)), np.mean(covered)


def gains():
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", riesz.ConvergenceWarning)
        rows = [
            compared("smooth, correlated at 0.99", 1, 0.99),
            compared("rough, correlated at 0.99", 2, 0.99),
            compared("uncorrelated", 1, 0),
        ]
    title = f"Error without the coarse model over error with it and {RUNS} fine runs"
    table(title, ("models", "cost", *QUESTIONS, "covered"), rows)


def main(parts=()):
    run_parts({"gains": gains}, parts)
