"""A filter's fits for a whole range of λ, summed over the spectrum and never formed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.filters import Filter
from riesz.gaussian.spectrum import Spectrum


@dataclass(frozen=True, eq=False, repr=False)
class Path:
    """The fits that a rule compared, from the smoothest to the roughest.

    Attributes
    ----------
    rule : str
        The rule that gave the scores.
    regularization : (levels,) array
    score : (levels, outputs) array
        What the rule looked at. Lower is better.
    residual_norm, solution_norm : (levels, outputs) arrays
        The weighted root mean square residual, and the fit's norm in the kernel's space.
    effective_dimension : (levels, outputs) array
        Σ tζ(t), the number of parameters in effect, not counting unpenalised ones.
    """

    rule: str
    regularization: Array
    score: Array
    residual_norm: Array
    solution_norm: Array
    effective_dimension: Array

    def __repr__(self) -> str:
        levels = self.regularization
        return f"<Path of {len(levels)} λ from {levels[0]:.3g} to {levels[-1]:.3g}, by {self.rule}>"

    def plot(self, chosen: float, ax: Any = None) -> Any:
        """Draw the scores against λ, and mark the one that was chosen."""
        from riesz.plots import regularization_path

        scores = np.where(np.isfinite(self.score), self.score, np.nan)
        label = f"{self.rule} score"
        return regularization_path(self.regularization, scores, chosen, ylabel=label, ax=ax)


@dataclass(frozen=True, eq=False)
class Sweep:
    """A filter on a spectrum at several levels. Arrays are (levels, eigenvalues, 1 or outputs)."""

    spectrum: Spectrum
    filter: Filter
    levels: Array

    @cached_property
    def t(self) -> Array:
        return self.spectrum.eigenvalues[:, None]

    @cached_property
    def gains(self) -> Array:
        return self.filter.gains(self.t[:, 0], self.levels[:, None], self.spectrum.projections)

    @cached_property
    def unfitted(self) -> Array:
        """The share of each projection that stays in the residual."""
        return 1 - self.t * self.gains

    @cached_property
    def squared_residual(self) -> Array:
        return self.total(self.unfitted**2) + self.spectrum.leftover + self.spectrum.rounding

    @cached_property
    def squared_norm(self) -> Array:
        return self.total(self.t * self.gains**2) / self.spectrum.count

    def total(self, factors: Array) -> Array:
        """Sum the squared projections times these factors, for each level and output."""
        squares = self.spectrum.projections**2
        if factors.shape[2] == 1:
            return factors[:, :, 0] @ squares
        return np.einsum("lkr,kr->lr", factors, squares)

    def path(self, rule: str, score: Array) -> Path:
        dimension = fitted_share(self.filter, self.t, self.gains).sum(axis=1)
        return Path(
            rule,
            self.levels,
            score,
            np.sqrt(self.squared_residual / self.spectrum.count),
            np.sqrt(self.squared_norm),
            np.broadcast_to(dimension, score.shape),
        )


def fitted_share(filter: Filter, t: Array, gains: Array) -> Array:
    """Return tζ(t). A filter that follows the data is unconstrained where they vanish."""
    return t * gains if filter.linear else np.clip(t * gains, 0, 1)
