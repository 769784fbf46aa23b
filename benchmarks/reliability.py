"""Runs for a small probability to ±10%: riesz, and OpenTURNS' subset sampling and FORM.

The peers work on the normal scores of the inputs, and are taken at their own word on their error.
"""

import warnings

import numpy as np

import riesz
from benchmarks.harness import peer, run_parts, table
from calibration.limits import JOB, published
from calibration.limits.problem import RTOL
from riesz.measures import as_measure

VARIATION = RTOL / 1.96
PER_LEVEL, MOST_RUNS = 2000, 50_000
SEEDS, ROUGH_SEEDS = 10, 4  # sampling takes far longer


class Event:
    """A problem's event for OpenTURNS, with a count of the runs."""

    def __init__(self, problem):
        self.ot = ot = peer("openturns")
        ot.Log.Show(ot.Log.NONE)
        ot.RandomGenerator.SetSeed(problem.seed)
        inputs, limit = as_measure(problem.form.inputs), problem.form.limit(problem.probability)
        self.runs, self.dim = 0, inputs.dim

        def margin(Z):
            self.runs += len(Z)
            X = inputs.from_normal(np.asarray(Z).clip(-8, 8))
            return np.nan_to_num(limit - problem.form.model(X))[:, None]

        function = ot.PythonFunction(self.dim, 1, func_sample=margin)
        output = ot.CompositeRandomVector(function, ot.RandomVector(ot.Normal(self.dim)))
        self.event = ot.ThresholdEvent(output, ot.Less(), 0.0)


def subset_runs(problem):
    """From a small run, whose variance falls as the runs grow. NaN if it breaks down."""
    setup = Event(problem)
    algorithm = setup.ot.SubsetSampling(setup.event)
    algorithm.setConditionalProbability(0.1)
    algorithm.setBlockSize(PER_LEVEL)
    algorithm.setMaximumOuterSampling(1)
    try:
        algorithm.run()
    except (RuntimeError, TypeError):
        return np.nan
    variation = algorithm.getResult().getCoefficientOfVariation()
    return setup.runs * (variation / VARIATION) ** 2 if variation > 0 else np.nan


def form_runs(problem):
    """The runs of FORM and then importance sampling, and whether it came within 10%."""
    setup = Event(problem)
    ot = setup.ot
    for solver in (ot.AbdoRackwitz(), ot.Cobyla()):
        solver.setMaximumCallsNumber(1000)
        solver.setStartingPoint([0.0] * setup.dim)
        form = ot.FORM(solver, setup.event)
        try:
            form.run()
        except (RuntimeError, TypeError):
            continue
        sampling = ot.PostAnalyticalImportanceSampling(form.getResult())
        sampling.setBlockSize(100)
        sampling.setMaximumOuterSampling(MOST_RUNS // 100)
        sampling.setMaximumCoefficientOfVariation(VARIATION)
        sampling.run()
        estimate = sampling.getResult().getProbabilityEstimate()
        return setup.runs, abs(estimate / problem.probability - 1) <= RTOL
    return np.nan, False


def compared(name, problems):
    found = []
    for problem in problems:
        with warnings.catch_warnings():
            warnings.simplefilter("ignore", riesz.ConvergenceWarning)
            answer = problem.study().probability(**problem.limit, rtol=RTOL)
        low, high = answer.interval
        truth, runs = problem.probability, answer.n_evals
        errors = abs(answer.estimate / truth - 1), (high - low) / (2 * truth)
        peers = subset_runs(problem), *form_runs(problem)
        found.append((runs, answer.converged, low <= truth <= high, *errors, *peers))
    runs, converged, covered, errors, widths, subset, form, close = np.transpose(found)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", RuntimeWarning)  # A peer may break down on a whole kind.
        ratios = np.nanmedian(subset / runs), np.nanmedian(form / runs)
    shares = (f"{int(part.sum())}/{len(runs)}" for part in (converged, covered, close))
    waste = np.median(widths) / np.median(errors)
    return name, f"{np.median(runs):,.0f}", next(shares), next(shares), waste, *ratios, next(shares)


def show(title, rows):
    ours = "kind", "median runs", "converged", "covered", "half-width / error"
    table(title, (*ours, "subset / ours", "FORM / ours", "FORM within 10%"), rows)


def generated(sealed, modelled):
    kinds = [k for k in JOB.kinds if (k.sealed, k.modelled) == (sealed, modelled)]
    kinds = [kind for kind in kinds if not kind.name.startswith("uqtestfuns")]
    seeds = range(SEEDS if modelled else ROUGH_SEEDS)
    title = f"{'Sealed' if sealed else 'Open'} kinds{'' if modelled else ' that may need sampling'}"
    show(title, [compared(kind.name, map(kind.problem, seeds)) for kind in kinds])


def from_the_literature():
    peer("uqtestfuns")
    rows = [
        compared(name, (published.problem(name, seed) for seed in range(SEEDS // 2)))
        for name in published.OPEN + published.SEALED
    ]
    show("The reliability problems of uqtestfuns", rows)


PARTS = {
    "open": lambda: generated(False, True),
    "sealed": lambda: generated(True, True),
    "rough": lambda: [generated(sealed, False) for sealed in (False, True)],
    "published": from_the_literature,
}


def main(parts=()):
    run_parts(PARTS, parts)
