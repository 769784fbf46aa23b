"""`integrate` beside its peers, on the sealed integrands of the proving ground.

A cell such as "3.1 (0.2)" is the peer's figure over ours: the median over the problems, and the
problem on which we do worst. Below 1, the peer wins.
"""

import time
from dataclasses import replace
from functools import partial

import numpy as np
from threadpoolctl import threadpool_limits

from benchmarks.harness import run_parts, table
from benchmarks.integration_chaos import sparse_chaos
from benchmarks.integration_examples import borehole, evidence
from benchmarks.integration_grid import sparse_grid
from benchmarks.integration_peaks import diagonal_peaks, rare_losses, wide_boxes
from benchmarks.integration_peers import CAP, Run, cubature_run, net, qmcpy_run, vegas
from benchmarks.integration_sealed import covers, integrate, sealed_cases
from calibration.trials import progress

SEEDS = 3  # problems of each kind
NEGLIGIBLE = 1e-8  # of the integrand's deviation: smaller errors count as equal
TOLERANCES = (1e-2, 1e-3)  # of the integrand's deviation
FINE_TOLERANCE = 1e-4  # for the engineering models alone
FAR_OFF = 2  # tolerances: a run of ours that errs by more counts as the cap
CELLS = "The peer's over ours: median (worst)"


def few_runs(cases):
    peers = {"Net": net, "Sparse chaos": sparse_chaos, "Sparse grid": sparse_grid}
    for budget in (64, 256, 1024):
        compare_errors(cases, budget, peers)


def many_runs(cases):
    compare_errors(cases, 2**12, {"Net": net, "Sparse grid": sparse_grid, "vegas": vegas})
    compare_errors(cases, 2**16, {"Net": net, "vegas": vegas})


def tolerance(cases):
    peers = {
        "CubQMCNetG": partial(qmcpy_run, "CubQMCNetG"),
        "CubQMCRepStudentT": partial(qmcpy_run, "CubQMCRepStudentT", replications=16, alpha=0.05),
        "CubQMCBayesNetG": partial(qmcpy_run, "CubQMCBayesNetG", alpha=0.05),
    }
    for share in TOLERANCES:
        compare_costs(cases, share, peers)
    models = [case for case in cases if case.problem.family in ("simulations", "published")]
    compare_costs(models, FINE_TOLERANCE, peers)


def cubature(cases):
    small = [
        case
        for case in cases
        if len(case.problem.inputs) <= 3 and case.problem.family != "discrete"
    ]
    peers = {f"cubature, {rule}": partial(cubature_run, rule) for rule in ("gk21", "genz-malik")}
    compare_costs(small, TOLERANCES[-1], peers)


def compare_errors(cases, budget, peers):
    def ours(problem, budget, seed):
        return integrate(problem, seed, max_evals=budget).estimate

    def error(method, problem, seed):
        found = abs(method(problem, budget, seed) - problem.truth)
        return max(found, problem.uncertainty, NEGLIGIBLE * problem.scale) / problem.scale

    errors = np.array(
        [
            [error(method, case.problem, case.seed) for method in (ours, *peers.values())]
            for case in progress(cases, f"{budget} runs")
        ]
    )
    title = "Error, in deviations of the integrand"
    ratio_table(f"{title}, at {budget:,} runs. {CELLS}", cases, peers, errors)


def compare_costs(cases, share, peers):
    def ours(problem, atol, seed):
        result = integrate(problem, seed, atol=atol, max_evals=CAP)
        # To stop early and far off is no gain. The peers are not held to this.
        wrong = abs(result.estimate - problem.truth) > FAR_OFF * atol + problem.uncertainty
        return Run(result.estimate, result.error, CAP if wrong else result.n_evals)

    methods = {"riesz": ours} | peers
    for method in methods.values():  # Imports and compilation are paid once, and not counted.
        costs(method, cases[0], 1)
    found = [
        [costs(method, case, share) for method in methods.values()]
        for case in progress(cases, f"to {share:g}")
    ]
    evaluations, seconds, reached, within, covered = np.moveaxis(np.array(found), -1, 0)
    goal = f"to {share:g} deviations of the integrand"
    ratio_table(f"Evaluations {goal}, up to {CAP:,}. {CELLS}", cases, peers, evaluations)
    table(
        f"The same runs {goal}, with their processor seconds outside the integrand",
        ["Method", "Claimed the tolerance", "Met it", "Coverage", "Median seconds", "Most seconds"],
        zip(
            methods,
            *(shares.mean(0) for shares in (reached, within, covered)),
            np.median(seconds, axis=0),
            seconds.max(0),
            strict=True,
        ),
    )


def costs(method, case, share):
    """Evaluations and seconds, and whether the bar is narrow, the error small and the bar right."""
    problem, atol, inside = case.problem, share * case.problem.scale, 0.0

    def f(X):
        nonlocal inside
        start = time.process_time()
        values = problem.f(X)
        inside += time.process_time() - start
        return values

    start = time.process_time()
    run = method(replace(problem, f=f), atol, case.seed)
    seconds = time.process_time() - start - inside
    reached = run.half_width <= atol
    return (
        run.evaluations if reached else CAP,
        seconds,
        reached,
        abs(run.estimate - problem.truth) <= atol + problem.uncertainty,
        covers(problem, run.estimate, run.half_width),
    )


def ratio_table(title, cases, peers, figures):
    """By family. The first column of figures is ours, and less is better."""
    families, rows = np.array([case.problem.family for case in cases]), []
    ratios = figures[:, 1:] / figures[:, :1]
    groups = {family: families == family for family in families}
    if len(groups) > 1:
        groups["all"] = np.full(len(cases), True)
    for name, chosen in groups.items():
        cells = [f"{short(np.median(r))} ({short(r.min())})" for r in ratios[chosen].T]
        rows.append([name, chosen.sum(), short(np.median(figures[chosen, 0])), *cells])
    rows.append(["the peer wins on", "", "", *(f"{share:.0%}" for share in (ratios < 1).mean(0))])
    rows.append(["our worst", "", "", *(cases[worst].name for worst in ratios.argmin(0))])
    table(title, ["Family", "Problems", "riesz, median", *peers], rows)


def short(number):
    return f"{number:,.0f}" if number >= 10 else f"{number:.2g}"


def main(parts=()):
    on_sealed = {
        part.__name__: lambda part=part: part(sealed_cases(SEEDS))
        for part in (few_runs, many_runs, tolerance, cubature)
    }
    others = {
        part.__name__: part
        for part in (wide_boxes, diagonal_peaks, rare_losses, borehole, evidence)
    }
    with threadpool_limits(1):
        run_parts(on_sealed | others, parts)
