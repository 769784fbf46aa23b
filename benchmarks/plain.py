"""The plain rules: their speed beside SciPy and QMCPy, and their coverage on sealed integrands."""

import numpy as np
from scipy.special import ndtri
from scipy.stats import qmc

import riesz
from benchmarks.harness import peer, run_parts, table, timed
from benchmarks.integration_sealed import covers, integrate, sealed_cases

N = 2**20
METHODS = ("net", "lattice", "monte_carlo")
BUDGETS = (32, 1000, 2**14)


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
    ratios = [row[-1] for row in rows]
    rows.append(["median", "", "", "", "", np.median(ratios)])
    rows.append(["worst", "", "", "", "", min(ratios)])
    header = ["Law", "d", "riesz (ms)", "SciPy (ms)", "QMCPy (ms)", "Times faster"]
    table(f'method="{method}", the mean of |x|² at 2^20 points', header, rows)


def coverage(seeds=40):
    cases = sealed_cases(seeds, seeds_per_model=seeds)
    names, rows = np.array([case.name for case in cases]), []
    for method in METHODS:
        for budget in BUDGETS:
            held, infinite = np.transpose([outcome(case, method, budget) for case in cases])
            least, name = min((held[names == name].mean(), name) for name in set(names))
            rows.append([method, budget, held.mean(), f"{least:.2f} ({name})", infinite.mean()])
    title = f"Coverage of the 95% interval over {seeds} seeds. An infinite bar does not cover"
    table(title, ["Method", "Budget", "Pooled", "Worst kind", "Infinite bars"], rows)


def outcome(case, method, budget):
    result = integrate(case.problem, case.seed, method=method, max_evals=budget)
    return covers(case.problem, result.estimate, result.error), np.isinf(result.error)


def main(parts=()):
    timings = {method: lambda method=method: speed(method) for method in METHODS}
    run_parts(timings | {"coverage": coverage}, parts)
