"""Giving an integral's last estimate and bar again under other factors, without fitting again.

The points, the fits and the count at which the run stopped stay as they were.
"""

from collections.abc import Callable
from unittest.mock import patch

import riesz
from riesz.quadrature.integration.race import Race
from riesz.quadrature.integration.tally import Tally

CONFIDENCE = 0.95

Replay = Callable[[], tuple[float, float]]


def rehearsed(run: Callable[[], riesz.IntegrationResult]) -> Replay:
    """A result that no last finding explains, as from moved points or a sum, stays as it is."""
    with _spy(Race) as of_race, _spy(Tally) as of_tally:
        result = run()
    outcome = result.estimate, result.error
    for calls, replay in ((of_race, _race), (of_tally, _mean)):
        if calls.called and (again := replay(calls.call_args.args[0]))() == outcome:
            return again
    return lambda: outcome


def _spy(kind: type):
    return patch.object(kind, "finding", autospec=True, side_effect=kind.finding)


def _race(race: Race) -> Replay:
    judged = [entry for entry in race.entries if entry.estimate]
    for entry in judged:
        entry.fit = entry.fit._replace(model=None)  # thousands of problems are held at once
    return _mean(race.tally, lambda: _standings(race, judged))


def _standings(race: Race, judged: list):
    for entry in judged:
        entry.judge()
    return race.standings()[0]


def _mean(tally: Tally, best: Callable = lambda: None) -> Replay:
    def again() -> tuple[float, float]:
        vars(tally).pop("tail", None)
        finding = tally.finding(CONFIDENCE, estimate=best())
        return finding.estimate.item(), finding.error.item()

    return again
