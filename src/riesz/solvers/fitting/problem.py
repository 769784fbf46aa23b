"""What each solver is given, and what it returns."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from riesz.checks import Array
from riesz.engines.devices import namespace
from riesz.filters import Filter, Steps, Tikhonov
from riesz.gram.free import FreeColumns
from riesz.gram.sites import Sites
from riesz.solvers.fitting.means import Mean
from riesz.solvers.path import Path
from riesz.solvers.selection import Regularization
from riesz.solvers.spectral import Solution

# Leave-one-out errors on this many rows place a 95% interval to within half a point.
HELD_ROWS = 2000


@dataclass(frozen=True, eq=False)
class Problem:
    """A regression whose rows come in random order, with weights of mean 1 and y of scale 1.

    Any run of rows is therefore a random sample. `embed` makes the sites of some rows on demand,
    because those of all rows may not fit in memory.
    """

    embed: Callable[[Any], Sites]
    y: Array
    weights: Array
    filter: Filter
    request: Regularization
    hint: float | None
    exact: bool  # solve to rounding error, not merely to well within the statistical error
    budget: int
    rng: np.random.Generator
    report: Callable[[float], None]  # told the share of the work that is done

    def __len__(self) -> int:
        return len(self.y)

    @property
    def xp(self) -> Any:
        return namespace(self.y)

    @property
    def is_ridge(self) -> bool:
        return self.filter == Tikhonov()

    @property
    def is_given(self) -> bool:
        """Whether no λ has to be chosen."""
        return isinstance(self.request, float | Steps)

    @property
    def trusts_hint(self) -> bool:
        return self.request == "auto" and self.hint is not None

    @cached_property
    def sample(self) -> Sites:
        """A few rows, which show what kind of kernel this is."""
        return self.embed(slice(16))

    @cached_property
    def sites(self) -> Sites:
        return self.embed(slice(None))

    @cached_property
    def root(self) -> Array:
        return np.sqrt(self.weights)[:, None]

    @cached_property
    def free(self) -> FreeColumns:
        return FreeColumns.of(self.root * self.sites.free)

    def subset(self, rows: Array) -> Self:
        """Return the problem on some rows, with the same penalty on the function's norm."""
        weights = self.weights[rows]
        factor = len(self) / float(weights.sum())
        return replace(
            self,
            embed=lambda part: self.embed(rows[part]),
            y=self.y[rows],
            weights=weights / weights.mean(),
            request=self.request * factor if isinstance(self.request, float) else self.request,
        )


@dataclass(frozen=True, eq=False)
class Fit:
    """A fitted function, and the residuals that some rows have when each is left out."""

    mean: Mean
    regularization: float
    probable: float  # the λ that best describes the noise
    effective_dimension: float
    path: Path
    held_rows: Array
    held_residuals: Array
    excess: float = 0.0  # an iterative solver's remaining error, over its tolerance


def left_out(residuals: Array, slack: float, of_ridge: Array, ridge_slack: Array) -> Array:
    """Return any fit's leave-one-out residuals e, given Tikhonov's at the same λ.

    They satisfy e = residual + leverage × e, where slack is one less the leverage. Solving that
    would divide zero by zero for a fit that interpolates, so Tikhonov's e stands in on the right.
    The fit's slack is taken to vary between rows as Tikhonov's does.
    """
    if not len(residuals):
        return residuals
    return residuals + (1 - np.minimum(slack * ridge_slack / ridge_slack.mean(), 1)) * of_ridge


def solve_spectrum(problem: Problem, spectrum: Any, hint: float | None = None) -> Solution:
    """Apply the problem's filter and rule, with one λ for all outputs."""
    seed = problem.rng.integers(2**63)
    return Solution(spectrum, problem.filter, problem.request, None, True, seed, hint)
