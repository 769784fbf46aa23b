"""The plain rules on a cheap integrand, end to end, beside SciPy and QMCPy."""

import warnings

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

import riesz
from benchmarks.harness import geometric_mean, peer, run_parts, shared_module, table, timed

N = 2**20
METHODS = ("net", "lattice", "monte_carlo")


def squares(x):
    return (x * x).sum(axis=1)


def peers_points(method, dim, normal):
    """Each peer's quickest way to N points: no error bar, and SciPy's default of 30 bits."""
    qmcpy = peer("qmcpy")
    carry = ndtri if normal else np.asarray
    if method == "monte_carlo":
        rng = np.random.default_rng(0)
        return {
            "SciPy": lambda: (rng.standard_normal if normal else rng.random)((N, dim)),
            "QMCPy": lambda: carry(qmcpy.IIDStdUniform(dim, seed=0)(N)),
        }
    family = qmcpy.DigitalNetB2 if method == "net" else qmcpy.Lattice
    found = {"QMCPy": lambda: carry(family(dim, seed=0)(N))}
    # SciPy has no lattice, so its Sobol' points stand in.
    return found | {"SciPy": lambda: carry(qmc.Sobol(dim, rng=0).random(N))}


def compare(method, dim, normal):
    over = (riesz.Normal if normal else riesz.Uniform)(np.zeros(dim), 1)
    ours, _ = timed(
        lambda: riesz.integrate(squares, over, rtol=0, max_evals=N, method=method, rng=0), repeats=5
    )
    theirs = {
        name: timed(lambda make=make: squares(make()).mean(), warm=False)[0]
        for name, make in peers_points(method, dim, normal).items()
    }
    times = [1e3 * seconds for seconds in (ours, theirs["SciPy"], theirs["QMCPy"])]
    return ["normal" if normal else "uniform", dim, *times, min(theirs.values()) / ours]


def speed(method):
    rows = [compare(method, dim, normal) for normal in (False, True) for dim in (2, 8, 32)]
    rows.append(["geometric mean", "", "", "", "", geometric_mean(row[-1] for row in rows)])
    header = ["Law", "d", "riesz (ms)", "SciPy (ms)", "QMCPy (ms)", "Times faster"]
    table(f'method="{method}", the mean of |x|² at 2^20 points', header, rows)


def coverage(seeds=100):
    problems = shared_module("sketches/integrands.py").SUITE
    rows = []
    for method in METHODS:
        for budget in (32, 1000, 2**14):
            shares = {problem.name: covered(problem, method, budget, seeds) for problem in problems}
            worst = min(shares, key=shares.get)
            rows.append([method, budget, np.mean(list(shares.values())), shares[worst], worst])
    table("Coverage of the 95% interval", ["Method", "Budget", "Pooled", "Least", "On"], rows)


def covered(problem, method, budget, seeds):
    over = (riesz.Normal if problem.gauss else riesz.Uniform)(np.zeros(problem.d), 1)
    options = {"rtol": 0, "max_evals": budget, "method": method}
    with warnings.catch_warnings(action="ignore", category=riesz.ConvergenceWarning):
        runs = [riesz.integrate(problem.f, over, rng=seed, **options) for seed in range(seeds)]
    return np.mean([abs(run.estimate - problem.exact) <= run.error for run in runs])


def main(parts=()):
    timings = {method: lambda method=method: speed(method) for method in METHODS}
    run_parts(timings | {"coverage": coverage}, parts)
