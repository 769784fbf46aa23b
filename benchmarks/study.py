"""`Study` beside OpenTURNS' sparse chaos and SALib, on sealed problems."""

import time
import warnings
from functools import cache

import numpy as np
from scipy import stats

import riesz
from benchmarks import study_peers
from benchmarks.harness import peer, run_parts, table
from benchmarks.integration_sealed import sealed_cases
from calibration.contract import Answer, Kind
from calibration.scores import score, summary
from calibration.studies import MODELS
from calibration.studies.reference import LEVEL, reference

BUDGETS = (64, 256, 1024)
QUANTITIES = ("deviation", "quantile", "first", "total")
EQUAL = 1e-8  # errors below this count as the same
TOLERANCE, MOST_BASE = 0.01, 2**15


@cache
def cases():
    """The sealed integrands with a finite variance, and the sealed kind with many inputs."""
    name, draw, _ = next(model for model in MODELS if model[0] == "many_members")
    found = [case for case in sealed_cases(1) if case.problem.finite_variance]
    return [*found, found[0]._replace(name=name, problem=Kind(name, draw).problem(0))]


@cache
def answers(index, budget):
    case = cases()[index]
    study = riesz.Study(case.problem.f, case.problem.inputs, rng=case.seed).run(budget)
    with warnings.catch_warnings(action="ignore", category=riesz.ConvergenceWarning):
        indices = study.sobol()
        found = study.std(), study.quantile(LEVEL), indices.first, indices.total
    return dict(zip(QUANTITIES, found, strict=True))


def scale(known, name):
    return float(known["deviation"].value) if name in ("deviation", "quantile") else 1.0


def error(known, name, estimate):
    """The largest over the inputs, in standard deviations or in shares of the variance."""
    return max(np.max(np.abs(estimate - known[name].value)) / scale(known, name), EQUAL)


def groups():
    published = np.array([case.problem.family == "published" for case in cases()])
    return {"generated": np.flatnonzero(~published), "uqtestfuns": np.flatnonzero(published)}


def chaos():
    peer("openturns")
    rows = []
    for group, indices in groups().items():
        ratios = np.empty((len(BUDGETS), len(indices), len(QUANTITIES)))
        for row, budget in zip(ratios, BUDGETS, strict=True):
            for ratio, index in zip(row, indices, strict=True):
                case, ours = cases()[index], answers(index, budget)
                known = reference(case.problem)
                theirs = study_peers.sparse_chaos(case.problem, known, budget, case.seed)
                ratio[:] = [
                    error(known, name, theirs[name]) / error(known, name, ours[name].estimate)
                    for name in QUANTITIES
                ]
            rows.append([group, len(indices), budget, *np.median(row, axis=0)])
        rows.append([group, len(indices), "all", *np.median(ratios, axis=(0, 1))])
    title = "The error of OpenTURNS' sparse chaos over ours, as medians"
    table(title, ["Models", "Number", "Runs", *QUANTITIES], rows)


def intervals():
    rows = []
    for name in QUANTITIES:
        scores = []
        for index, case in enumerate(cases()):
            known = reference(case.problem)
            for found in (answers(index, budget)[name] for budget in BUDGETS):
                truth = known[name].nearest(found.estimate)
                scores.append(
                    score(Answer(truth, found.estimate, *found.interval, scale(known, name)))
                )
        total = summary(scores)
        rows.append([name, len(scores), f"{total.covered:.1%}", float(total.waste)])
    table("Our 95% intervals", ["Quantity", "Studies", "Coverage", "Half-width / error"], rows)


def saltelli():
    """The first budget from which every index is within the tolerance, at it and at the next."""
    peer("SALib")
    rows = []
    for group, indices in groups().items():
        runs = []
        for index in indices:
            case, known = cases()[index], reference(cases()[index].problem)

            def met(first, total, known=known):
                return max(error(known, "first", first), error(known, "total", total)) <= TOLERANCE

            def ours(budget, index=index, met=met):
                return met(*(answers(index, budget)[name].estimate for name in ("first", "total")))

            def theirs(base, case=case, met=met):
                return met(**study_peers.saltelli(case.problem, base, case.seed))

            bases = 2 ** np.arange(3, MOST_BASE.bit_length())
            width = len(case.problem.inputs) + 2
            runs.append(
                [_first_of_two(ours, 2 ** np.arange(4, 11)), width * _first_of_two(theirs, bases)]
            )
        mine, other = np.transpose(runs)
        # A tolerance that we miss with 1,024 runs counts as a ratio of 0.
        ratios = np.where(np.isinf(mine), 0, other / np.minimum(mine, max(BUDGETS)))
        rows.append([group, len(runs), *(float(np.median(each)) for each in (mine, other, ratios))])
    header = ["Models", "Number", "Our runs", "SALib's runs", "Ratio"]
    table(f"Runs for all Sobol' indices to ±{TOLERANCE}, as medians", header, rows)


def _first_of_two(met, budgets):
    """One success may be luck, so the next budget must succeed too, if there is one."""
    earlier = None
    for budget in map(int, budgets):
        if not met(budget):
            earlier = None
        elif earlier:
            break
        else:
            earlier = budget
    return earlier or np.inf


def speed():
    mixing = np.random.default_rng(0).normal(size=(10, 12)) / 4
    laws = [stats.norm(1), stats.lognorm(0.3), stats.uniform(), stats.gumbel_r(), stats.beta(2, 3)]
    times = np.linspace(0, 10, 1000)

    def network(x):
        return np.exp(np.tanh((x - 1) @ mixing).sum(1) / 4)

    def series(x):
        return (
            x[:, :1] * np.exp(-x[:, 1:2] * times / 5) * np.sin((1 + x[:, 2:3]) * times) + x[:, 3:4]
        )

    rows = []
    for name, model in {"one output": network, "1,000 outputs": series}.items():
        start = time.process_time()
        study = riesz.Study(model, laws * 2, rng=0).run(256)
        limit = study.quantile(LEVEL).estimate
        for ask in (study.mean, study.std, study.sobol, study.shapley):
            ask()
        study.probability(above=limit)
        rows.append([name, time.process_time() - start])
    table(
        "Processor seconds for all answers from 256 runs in 10 inputs", ["Model", "Seconds"], rows
    )


def main(parts=()):
    run_parts({part.__name__: part for part in (chaos, intervals, saltelli, speed)}, parts)
