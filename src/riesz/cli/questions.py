"""What `riesz study` asks, and its answers as JSON holds them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Any

import numpy as np
from typer import Option

from riesz.checks import as_count, as_positive
from riesz.cli.integrals import ANSWER_KEYS
from riesz.cli.report import attributes
from riesz.errors import InputError
from riesz.study.goal import FIRST_COUNT

Levels = list[float] | None


@dataclass(frozen=True)
class Questions:
    """The options that ask for more than the mean, the deviation and the inputs' shares."""

    quantile: Annotated[
        Levels, Option(metavar="LEVEL", help="Such as 0.99. Repeat for several.")
    ] = None
    above: Annotated[
        Levels, Option(metavar="X", help="The probability of passing this. Repeat for several.")
    ] = None
    below: Annotated[
        Levels, Option(metavar="X", help="The probability of falling short of this.")
    ] = None
    rtol: Annotated[
        float,
        Option(
            metavar="X",
            help="Run until the quantile and the probability have this relative error or, if "
            "neither is asked for, until the other answers do.",
        ),
    ] = 0.0
    atol: Annotated[float, Option(metavar="X", help="An absolute error that is enough.")] = 0.0
    max_evals: Annotated[float | None, Option(metavar="N", help="Never make more runs in all.")] = (
        None
    )

    def __post_init__(self) -> None:
        """Mistakes are refused before any run is made."""
        if self.above and self.below:
            raise InputError("Give --above or --below. With --checkpoint, asking again is free.")
        if not all(0 < level < 1 for level in self.quantile or ()):
            raise InputError("--quantile must lie between 0 and 1, such as 0.99.")
        if not np.isfinite(self.above or self.below or 0).all():
            raise InputError("The limit of --above or --below must be a finite number.")
        for name in ("rtol", "atol"):
            as_positive(getattr(self, name), f"--{name}", zero_ok=True)
        if self.max_evals is not None:
            as_count(self.max_evals, "--max-evals")

    def answers(self, study: Any) -> dict[str, Any]:
        """Meet any tolerance, and then answer everything from all the runs."""
        shares = "shapley" if study.inputs.marginals is None else "sobol"
        usual = {name: getattr(study, name) for name in ("mean", "std", shares)}
        asked: dict[str, Callable[..., Any]] = {}
        if self.quantile:
            asked["quantile"] = partial(study.quantile, np.squeeze(self.quantile))
        if limits := self.above or self.below:
            side = "above" if self.above else "below"
            asked["probability"] = partial(_probability, study, side, limits)
        most = self.max_evals and int(self.max_evals)
        goal = {"rtol": self.rtol, "atol": self.atol, "max_evals": most}
        pursued = {name: partial(ask, **goal) for name, ask in (asked or usual).items()}
        found = {name: ask() for name, ask in pursued.items()}
        return {
            name: found[name] if name in found and found[name].n_evals == study.n_evals else ask()
            for name, ask in (usual | pursued).items()
        }


def _probability(study: Any, side: str, limits: list[float], **goal: Any) -> Any:
    """Several limits are one for each result or, for a single result, an axis of the answer."""
    if len(limits) > 1 and not study.n_evals:
        study.run(min(FIRST_COUNT, goal["max_evals"] or FIRST_COUNT))
    if len(limits) == 1 or study.values.ndim > 1:
        return study.probability(**{side: np.squeeze(limits)}, **goal)
    answers = [study.probability(**{side: limit}, **goal) for limit in limits]
    estimate, low, high = np.transpose([(each.estimate, *each.interval) for each in answers])
    worst = min(answers, key=lambda each: each.converged)
    return replace(worst, estimate=estimate, interval=(low, high), n_evals=answers[0].n_evals)


def as_data(answer: Any) -> dict[str, Any]:
    """An answer's attributes, or those of each kind of Sobol' index."""
    if hasattr(answer, "total"):
        return {kind: as_data(getattr(answer, kind)) for kind in ("first", "total", "pairs")}
    return attributes(answer, *ANSWER_KEYS)
