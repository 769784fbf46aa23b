"""`integrate` beside QMCPy and SciPy: evaluations, coverage and computing time."""

import time
import warnings
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np
from scipy import special, stats
from threadpoolctl import threadpool_limits

import riesz
from benchmarks import integration_problems as models
from benchmarks.harness import geometric_mean, peer, run_parts, shared_module, table
from benchmarks.integration_peers import CAP, cubature_run, qmcpy_run
from benchmarks.integration_unseen import UNSEEN

TOLERANCES = (1e-3, 1e-5)
BUDGETS = (32, 100, 1000)
SEEDS = range(3)  # for counts of evaluations


class Problem(NamedTuple):
    """An integrand on the cube or under N(0, I), as the peers take it, and as riesz does."""

    name: str
    f: object
    d: int
    gauss: bool
    exact: float
    arguments: tuple
    uncertainty: float = 0.0  # of `exact`


def standard(name, f, d, gauss, exact):
    over = (riesz.Normal if gauss else riesz.Uniform)(np.zeros(d), 1)
    return Problem(name, f, d, gauss, exact, (f, over))


def synthetic(group):
    return [standard(*p[:5]) for p in getattr(shared_module("sketches/integrands.py"), group)]


def engineering(model):
    mean, error = models.MEANS[model.name]
    arguments = model.function, model.inputs
    return Problem(model.name, model.on_cube, len(model.inputs), False, mean, arguments, 3 * error)


def group(name):
    if name == "unseen":
        return [standard(*row) for row in UNSEEN]
    return list(map(engineering, models.HELD_OUT)) if name == "held out" else synthetic(name)


GROUPS = ("SUITE", "GENERIC", "held out")


def run(problem, setting, seed):
    """Integrate to a tolerance, or with a budget if the setting is above 1."""
    rtol, budget = (setting, CAP) if setting < 1 else (0, setting)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", riesz.ConvergenceWarning)
        return riesz.integrate(*problem.arguments, rtol=rtol, max_evals=budget, rng=seed)


def covers(problem, estimate, error):
    return abs(estimate - problem.exact) <= error + problem.uncertainty


def compare(name, problems, peers, seeds=SEEDS, tolerances=TOLERANCES):
    """Print the peers' evaluations over ours; `peers` maps a title to its run."""
    rows, ratios, covered = [], [], []
    for problem in problems:
        for rtol in tolerances:
            ours = geometric_mean(run(problem, rtol, seed).n_evals for seed in seeds)
            theirs = np.array([[call(problem, rtol, s) for s in seeds] for call in peers.values()])
            ratios.append(np.exp(np.log(theirs[..., 2]).mean(1)) / ours)
            covered.append(covers(problem, theirs[..., 0], theirs[..., 1]).mean(1))
            rows.append([problem.name, rtol, round(ours), *ratios[-1]])
    rows.append(["geometric mean", "", "", *map(geometric_mean, np.transpose(ratios))])
    rows.append(["worst", "", "", *np.min(ratios, axis=0)])
    rows.append(["peer's coverage", "", "", *np.mean(covered, axis=0)])
    table(f"{name}: the peer's evaluations over ours", ["problem", "rtol", "ours", *peers], rows)


def criterion(name, **options):
    peer("qmcpy")
    return lambda problem, rtol, seed: qmcpy_run(name, problem, rtol, seed, **options)


def evaluations():
    peers = {
        "CubQMCNetG": criterion("CubQMCNetG"),
        "CubQMCRepStudentT": criterion("CubQMCRepStudentT", replications=25),
        "the same, 16 at 95%": criterion("CubQMCRepStudentT", replications=16, alpha=0.05),
    }
    for name in GROUPS:
        compare(name, group(name), peers)


def bayesian():
    names = ("CubQMCBayesNetG", "CubQMCBayesLatticeG")
    peers = {name: criterion(name, alpha=0.05) for name in names}
    for name in GROUPS[:2]:
        compare(name, group(name), peers, seeds=[0], tolerances=[1e-3])


def cubature():
    problems = [p for name in GROUPS[:2] for p in group(name) if p.d <= 4]
    peers = {
        rule: lambda problem, rtol, _, rule=rule: cubature_run(problem, rtol, rule)
        for rule in ("gk21", "genz-malik")
    }
    compare("SciPy's cubature, d ≤ 4", problems, peers, seeds=[0])


def outcomes(problem, setting, seeds):
    """The errors, half-widths and evaluations of seeded runs."""
    results = [run(problem, setting, seed) for seed in seeds]
    return np.array([(abs(r.estimate - problem.exact), r.error, r.n_evals) for r in results]).T


def coverage(seeds=range(10), groups=GROUPS, settings=(*TOLERANCES, *BUDGETS)):
    for name in groups:
        rows, problems = [], group(name)
        for setting in settings:
            errors, bars, _ = np.stack([outcomes(p, setting, seeds) for p in problems], axis=1)
            slack = np.array([[p.uncertainty] for p in problems])
            shares = (errors <= bars + slack).mean(1)
            widths = np.median(bars, axis=1) / np.sqrt((errors**2).mean(1))
            worst = f"{shares.min():.2f} ({problems[shares.argmin()].name})"
            rows.append([setting, shares.mean(), worst, np.median(widths), np.isinf(bars).mean()])
        header = ["rtol or budget", "pooled", "worst", "half-width / RMSE", "infinite"]
        table(f"{name}: coverage of the 95% interval over {len(seeds)} seeds", header, rows)


def unseen():
    coverage(range(100), ["unseen"], (3e-3, 12, 32, 100))


def hard_cases(seeds=range(100)):
    traps = {problem.name: problem for problem in synthetic("TRAPS")}
    logarithm = Problem(
        "-log x", None, 1, False, 1.0, (lambda x: -np.log(x[:, 0]), riesz.Box(0, 1))
    )
    cauchy = Problem("Cauchy", None, 1, False, np.inf, (lambda x: x[:, 0], stats.cauchy()))
    cases = [
        (traps["step.50002"], 1e-3), (traps["step.50002"], 2e-5), (traps["rare1e-4"], 0.2),
        (traps["peak.01"], 1e-2), (traps["1+x+peak"], 100), (traps["1+x+peak"], 1000),
        (logarithm, 1e-3), (logarithm, 100), (traps["sing.9"], 100), (traps["1/x"], 100),
        (cauchy, 100),
    ]  # fmt: skip
    rows = []
    for problem, setting in cases:
        results = [run(problem, setting, seed) for seed in seeds]
        if problem.name == "1+x+peak":  # only a peak that a point has touched can be known
            results = [r for r in results if (r.values - 1 - r.points[:, 0]).max() > 1e-9]
        covered = np.mean([covers(problem, r.estimate, r.error) for r in results])
        rows.append([problem.name, setting, covered, np.mean([not r.converged for r in results])])
    table("Hard integrands", ["problem", "rtol or budget", "covered", "flagged"], rows)


@threadpool_limits.wrap(1)  # Idle BLAS threads spin, which would count against the prototype.
def own_time():
    baseline, rows = shared_module("sketches/integrate.py"), []

    def seconds(call, problem):
        """Processor time outside f."""
        inside = 0.0

        def f(X):
            nonlocal inside
            start = time.process_time()
            values = problem.f(X)
            inside += time.process_time() - start
            return values

        start = time.process_time()
        call(f)
        return time.process_time() - start - inside

    run(group("SUITE")[0], 100, 0)
    for name in GROUPS[:2]:
        times = [
            (
                seconds(lambda f: run(p._replace(arguments=(f, p.arguments[1])), rtol, 0), p),  # noqa: B023
                seconds(lambda f: baseline.integrate(f, p.d, 0, rtol, CAP, 0, p.gauss), p),  # noqa: B023
            )
            for p in group(name)
            for rtol in TOLERANCES
        ]
        ours, theirs = np.transpose(times)
        rows.append(
            [
                name,
                np.median(ours),
                ours.max(),
                ours.sum(),
                theirs.sum(),
                geometric_mean(ours / theirs),
            ]
        )
    header = ["problems", "median", "most", "sum", "prototype's sum", "ratio, geometric mean"]
    table("Own computing time, in seconds", header, rows)


def borehole():
    problem, model, rows = engineering(models.BOREHOLE), models.BOREHOLE, []
    ours = [run(problem, 1e-4, seed) for seed in SEEDS]
    theirs = [criterion("CubQMCNetG")(problem, 1e-4, seed)[2] for seed in SEEDS]
    counts = geometric_mean(r.n_evals for r in ours), geometric_mean(theirs)
    table(
        "Borehole to rtol 1e-4",
        ["estimate", "ours", "CubQMCNetG"],
        [[f"{ours[0].estimate:.4f}", *map(round, counts)]],
    )

    for seed in range(300):
        U = np.random.default_rng(seed).random((100, 8))
        X, y = model.points(U), model.on_cube(U)
        result = riesz.integrate_samples(X, y, model.inputs)
        rows.append([result.estimate, quadratic_regression(U, y), y.mean(), result.error])
    *estimates, bars = np.transpose(rows)
    errors = np.sqrt(((np.array(estimates) - problem.exact) ** 2).mean(1))
    header = ["RMSE", "quadratic regression", "sample mean", "ratio", "covered", "half-width"]
    covered = covers(problem, estimates[0], bars).mean()
    table(
        "Borehole from 100 random runs",
        header,
        [[*errors, errors[1] / errors[0], covered, np.median(bars)]],
    )


def quadratic_regression(U, y):
    """The mean of a full quadratic in the standardised inputs; the first two are normal scores."""
    T = np.column_stack([special.ndtri(U[:, :2]), np.sqrt(3) * (2 * U[:, 2:] - 1)])
    pairs = [T[:, i] * T[:, j] - (i == j) for i, j in combinations_with_replacement(range(8), 2)]
    return np.linalg.lstsq(np.column_stack([np.ones(len(y)), T, *pairs]), y)[0][0]


def evidence():
    rows = []
    for size in (3, 10):
        log_likelihood, prior = models.logistic_regression(size), riesz.Normal(np.zeros(size), 25)
        exact, error = models.logistic_evidence(size, 2**20)
        results = [riesz.integrate(log_likelihood, prior, log=True, rng=s) for s in range(10)]
        covered = np.mean([abs(r.estimate - exact) <= r.error + 2 * error for r in results])
        count = round(geometric_mean(r.n_evals for r in results))
        rows.append([size, f"{results[0].estimate:.4f}", count, f"{exact:.4f}", error, covered])
    header = ["coefficients", "log evidence", "evaluations", "long run", "its error", "covered"]
    table("Bayesian logistic regression on the breast cancer data, to 1e-3", header, rows)


def main(parts=()):
    every = (evaluations, bayesian, cubature, coverage, unseen, hard_cases, own_time, borehole)
    named = {part.__name__: part for part in (*every, evidence)}
    if "coverage100" in parts:  # most of an hour, so only on request
        named["coverage100"] = lambda: coverage(range(100))
    run_parts(named, parts)
