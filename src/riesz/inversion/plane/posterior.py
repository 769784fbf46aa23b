"""The Gaussian posterior on a plane: its mean and its draws."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np

from riesz.checks import Array
from riesz.inversion.plane.gram import Gram
from riesz.inversion.plane.iteration import Normal
from riesz.inversion.plane.prior import Prior
from riesz.inversion.plane.system import System
from riesz.kernels import Kernel

# Iterations towards a draw, or a start, may stop this many times further off than for an estimate.
LENIENCE = 2.5


class Belief(NamedTuple):
    """Before the data, f has the covariance signal · K."""

    kernel: Kernel
    prior: Prior
    signal: float

    @property
    def root(self) -> Array:
        """The standard deviation of each mode."""
        return np.sqrt(self.signal * self.prior.variances)


class Account(NamedTuple):
    """What the evidence says about some data, and the most probable fit."""

    best: Belief
    plausible: list[Belief]  # each stands for an equal share of the band
    noise: float
    values: Array
    dimension: float
    normal: Normal | None = None  # in the modes that all these beliefs share, if they do
    settled: bool = True
    errors: Array | None = None  # of fits to simulated data, if the search made any


@dataclass(frozen=True, eq=False)
class Posterior:
    """Its fits minimise ‖forward(f) − targets‖² + penalty · (f − centre)ᵀK⁻¹(f − centre).

    Centres are given as modes of the prior.
    """

    system: System
    belief: Belief
    noise: float
    shared: Normal | None = None
    envelope: Array | None = None  # at each node, the factor on the prior's random impulses

    @property
    def penalty(self) -> float:
        return self.noise**2 / self.belief.signal

    @cached_property
    def gram(self) -> Gram:
        return Gram(self.system, self.belief.prior)

    @cached_property
    def normal(self) -> Normal:
        return self.shared or Normal.of(self.system, self.belief.prior)

    def loosened(self, factor: float) -> Self:
        """Return the posterior with its penalty multiplied by this."""
        return replace(self, belief=self.belief._replace(signal=self.belief.signal / factor))

    def perturbed(self, count: int, rng: np.random.Generator) -> tuple[Array, Array]:
        """Return targets and centres whose fits are draws from the posterior."""
        targets, root = self.system.targets, self.belief.root
        noise, modes = (rng.standard_normal((len(rows), count)) for rows in (targets, root))
        if self.envelope is not None:
            impulses = rng.standard_normal((len(self.envelope), count))
            modes = self.belief.prior.modes(self.envelope * impulses)
        return targets + self.noise * noise, root * modes

    def fit(self, targets: Array, centres: Array) -> Array:
        prior = self.belief.prior
        if self.gram.cheap:
            start = prior.images(centres)
            return start + self.gram.fit(targets - self.system.forward(start), self.penalty)
        # From this start, whatever the iterations fail to reach stays as uncertain as the prior.
        penalties = self.penalty * prior.precisions
        modes, _ = self.normal.fit(targets, centres, penalties, LENIENCE * self.noise, centres)
        return prior.images(modes)
