"""An operator on a grid, as a line and a plane both offer it, and an estimate of f on that grid."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gaussian.model import LinearModel
from riesz.inversion.problem import Problem
from riesz.operators import Grid


@dataclass(frozen=True, eq=False)
class Design(ABC):
    """A problem whose unknowns are the values of f at the nodes, with a column for each curve.

    A line holds the matrix A itself. A plane holds only its factors or its products.
    """

    problem: Problem
    grid: Grid

    @property
    @abstractmethod
    def unit(self) -> float:
        """What A has been divided by, to bring it near 1."""

    @property
    @abstractmethod
    def model(self) -> LinearModel[Any]:
        """The whitened rows, reduced to as few orthonormal combinations as carry the data."""

    @abstractmethod
    def image(self, values: Array) -> Array:
        """Return Af at the measured x."""

    @abstractmethod
    def adjoint(self, rows: Array) -> Array:
        """Return Aᵀ, slope included, times columns with an entry for each real row."""

    @abstractmethod
    def measure(self, values: Array) -> Array:
        """Return Af in the rows of `model`, less what the baseline can fit of it."""

    def misfit(self, values: Array) -> Array:
        """Return each curve's sum of squared whitened residuals, with the best baseline."""
        model = self.model
        residuals = model.free_columns.remove(model.y) - self.measure(values)
        return (residuals**2).sum(axis=0) + model.leftover + 1e-290


@dataclass(frozen=True, eq=False)
class Estimate:
    """The values of f at the nodes, and what follows from them."""

    design: Design
    values: Array

    @cached_property
    def image(self) -> Array:
        return self.design.image(self.values)

    @cached_property
    def baseline(self) -> Array:
        return self.design.problem.baseline(self.image)

    @cached_property
    def fitted(self) -> Array:
        """The model's data."""
        problem = self.design.problem
        return np.c_[problem.slope] * self.image + problem.free @ self.baseline
