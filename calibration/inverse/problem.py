"""One inverse problem, and the answers that are read from its reconstruction."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

import riesz
from calibration.contract import Answer
from calibration.inverse import peaks
from calibration.inverse.peaks import Profile
from calibration.inverse.replay import Replay


class Truth(NamedTuple):
    """The function at some points, its area, and the mean and deviation of `position` under it.

    A function of either sign has no mean, and its area is judged against `mass`, that of |f|.
    """

    points: np.ndarray
    values: np.ndarray
    area: float
    mass: float
    position: Callable | None = None
    mean: float = np.nan
    deviation: float = np.nan
    profile: Profile | None = None  # where the function is made of peaks
    parameters: dict | None = None  # the true values of those that are to be fitted

    def with_mean(self, position, positions, masses):
        """Add the mean and the deviation of a position that has these masses at these values."""
        mean = np.average(positions, weights=masses)
        deviation = np.sqrt(np.average((positions - mean) ** 2, weights=masses))
        return self._replace(position=position, mean=mean, deviation=deviation)


@dataclass(frozen=True, eq=False)
class Inversion:
    """What a user passes to `riesz.invert`, beside the truth.

    Attributes
    ----------
    options : dict
        Only what describes the measurement, such as a baseline or f ≥ 0. The rest is default.
    matrix : array or None
        On a line, the quadrature that made the data. Peers take their matrices from it.
    passed : tuple or None
        The operator, x and y as they are passed, where those are a function or lists.
    """

    operator: riesz.operators.Operator
    x: Any
    y: np.ndarray
    options: dict
    truth: Truth
    matrix: np.ndarray | None = None
    passed: tuple | None = None

    @property
    def nonnegative(self):
        return self.options.get("nonnegative", False)

    @property
    def plane(self):
        return self.operator.dim == 2

    @property
    def quantities(self):
        of_peaks = peaks.QUANTITIES * (self.truth.profile is not None)
        plain = ["curve", "area", "mean"][: 2 + (self.truth.position is not None)]
        return plain + of_peaks + ["parameters"] * bool(self.truth.parameters)

    def invert(self):
        return riesz.invert(*self.passed or (self.operator, self.x, self.y), **self.options)

    def answer(self, found, quantity):
        truth = self.truth
        if quantity == "curve":
            scale = np.sqrt(np.mean(truth.values**2))
            return Answer(truth.values, found(truth.points), *found.band(truth.points), scale)
        if quantity in peaks.QUANTITIES:
            return truth.profile.answer(found.peaks, quantity, truth)
        if quantity == "parameters":
            values = np.array(list(truth.parameters.values()))
            estimates, intervals = zip(*map(found.parameters.get, truth.parameters), strict=True)
            return Answer(values, estimates, *np.transpose(intervals), abs(values).max())
        if quantity == "area":
            estimate, interval = found.integral()
            return Answer(truth.area, estimate, *interval, truth.mass)
        estimate, interval = found.mean(truth.position)
        return Answer(truth.mean, estimate, *interval, truth.deviation)

    def solve(self):
        found = self.invert()
        return {quantity: self.answer(found, quantity) for quantity in self.quantities}

    def rehearse(self):
        return Replay(self, self.invert())
