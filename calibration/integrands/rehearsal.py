"""Giving an integral's last estimate and bar again under other factors, without fitting again.

The points, the fits and the count at which the run stopped stay as they were.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from unittest.mock import patch

import riesz
from riesz import factors
from riesz.study.designs import gridding
from riesz.study.estimator import Estimator
from riesz.study.moments.running import RunningMoments

CONFIDENCE = 0.95
OF_THE_TAIL = [name for name in vars(factors) if name.startswith("TAIL_")]

Replay = Callable[[], tuple[float, float]]


def rehearsed(run: Callable[[], riesz.IntegrationResult]) -> Replay:
    """A result that no last estimate explains, as from moved points or a sum, stays as it is."""
    with (
        _spy(Estimator) as of_estimator,
        _spy(RunningMoments) as of_moments,
        patch.object(gridding, "checked_bar", side_effect=gridding.checked_bar) as of_grid,
    ):
        result = run()
    outcome = result.estimate, result.error
    if result.method == "grid":
        bar = partial(gridding.checked_bar, *of_grid.call_args.args, **of_grid.call_args.kwargs)
        rest = result.error - bar().item()
        return lambda: (outcome[0], rest + bar().item())
    for calls, replay in ((of_estimator, _selected), (of_moments, _mean)):
        if calls.called and (again := replay(calls.call_args.args[0]))()[0] == outcome[0]:
            return _with_the_rest(again, result.error)
    return lambda: outcome


def _with_the_rest(again: Replay, error: float) -> Replay:
    """What the look at the tails added to the bar stays as it was."""
    rest = error - bar if (bar := again()[1]) < error else 0.0

    def with_it() -> tuple[float, float]:
        value, bar = again()
        return value, bar + rest

    return with_it


def _spy(kind: type):
    return patch.object(kind, "interim", autospec=True, side_effect=kind.interim)


def _selected(estimator: Estimator) -> Replay:
    # Thousands of problems are held at once.
    estimator.training, estimator._sequence = None, []
    for candidate in estimator.candidates:
        candidate.surrogate = candidate.surrogate and replace(candidate.surrogate, function=None)
    fitted = [candidate for candidate in estimator.candidates if candidate.estimate]

    def best():
        for candidate in fitted:
            candidate.update()
        return estimator.best()[0]

    return _mean(estimator.moments, best)


def _mean(moments: RunningMoments, best: Callable = lambda: None) -> Replay:
    used = None

    def again() -> tuple[float, float]:
        nonlocal used
        if used != (used := [getattr(factors, name) for name in OF_THE_TAIL]):
            vars(moments).pop("tail", None)
        interim = moments.interim(CONFIDENCE, estimate=best())
        return interim.estimate.item(), interim.error.item()

    return again
