"""The loop that runs f until its mean is known: all of `integrate`, and a study's `mean`."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from riesz.runtime.progress import Bar
from riesz.study.designs import plain
from riesz.study.goal import Goal
from riesz.study.result import IntegrationResult, Interim
from riesz.study.runs import Runs
from riesz.study.stopping import run_until_stopped

FEWEST_EVALS = 8  # below this, the scatter of the values says too little about the error


def integral(runs: Runs, goal: Goal, method: str, bar: Bar) -> IntegrationResult:
    """Evaluate f by this method until the goal is met, or cannot be. A failed run raises."""
    if runs.measure.log_mass == -np.inf:
        result = _empty(runs, goal)
    elif method == "auto":
        # The surrogates need much of SciPy, which the plain rules should not wait for.
        from riesz.study.designs.adaptive import AdaptiveDesign

        design = AdaptiveDesign(runs, goal)
        result = run_until_stopped(_shown(design.interims(), bar), goal)
        result = replace(result, smoothness=design.smoothness())
        if failures := design.direct.integrand.failures:
            note = f"f failed at {failures:,} of the points that were added in the tails."
            result = replace(result, message=f"{result.message} {note}")
    else:
        result = run_until_stopped(_shown(plain.interims(runs, method, goal), bar), goal)
    return result


def _empty(runs: Runs, goal: Goal) -> IntegrationResult:
    """Over a box of no width the integral is exactly zero; a few values only give its shape."""
    goal = replace(goal, min_evals=0, max_evals=FEWEST_EVALS)
    interim = next(plain.interims(runs, "net", goal))
    return run_until_stopped(
        [interim._replace(error=np.zeros_like(interim.error), flat=~interim.flat)], goal
    )


def _shown(interims: Iterator[Interim], bar: Bar) -> Iterator[Interim]:
    for interim in interims:
        worst = interim.error.argmax()
        bar.note = f"{interim.estimate.flat[worst]:.8g} ± {interim.error.flat[worst]:.2g}"
        yield interim
