"""What the direct stream has seen of f: its level and spread, and what it predicts elsewhere."""

from collections.abc import Callable
from copy import copy
from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.measures.base import inside_cube
from riesz.measures.box import is_infinite
from riesz.measures.scores import normal_quantile
from riesz.runtime.threads import serial_blas
from riesz.study.candidate import Candidate
from riesz.study.designs.integrand import Probes
from riesz.study.designs.stream import Stream
from riesz.study.result import RULE_OF_THREE
from riesz.surrogates.design import Design

LARGEST_EXPONENT = 600  # sums and products of such exponentials stay within float64
UNEVEN = 1 / 8  # a mass that lies in less than this share of the measure is worth following
STANDS_OUT = 10  # times the median distance from the level: 6.7 deviations, if f is normal
NOISE = 64 * np.finfo(float).eps  # what rounding may leave of a constant, after a few operations


class Survey:
    """The stream's first points, as many as it keeps. Arrays have a column for each output.

    Attributes
    ----------
    scores, values, log_weights : array
        The weights are those of the design, and add up to 1. Scores are those that `Integrand`
        takes, so the weights of the strata, `log_strata`, count as part of every size of f.
    level : array
        The value that f has away from its peaks: the median, or the end of the range if the
        median is close to it. On an infinite box it is 0.
        For logarithms, this and all sizes are relative to the integral.
    spread : array
        The mean distance from the level.
    """

    def __init__(self, stream: Stream) -> None:
        self.log, self._estimator = stream.goal.log, stream.estimator
        self._outputs = stream.estimator.moments.outputs
        self._U, values, log_weights = stream.sample(stratified=False)
        self.values, self.count = values.reshape(len(values), -1), stream.count
        self.log_weights = log_weights - np.logaddexp.reduce(log_weights)
        self.log_strata = stream.strata.of_quantiles(self._U)[1] + np.zeros(len(values))
        self.shift = np.nan_to_num(stream.interims[-1].estimate.real.ravel()) if self.log else 0
        linear, weights = self.linear(self.values), np.exp(self.log_weights + self.log_strata)
        level = _median(linear, weights)
        spread = np.einsum("i,ij->j", weights, np.abs(linear - level))
        for end in (linear.min(0), linear.max(0)):
            level = np.where(np.abs(end - level) < spread / 2, end, level)
        level = 0 * level if is_infinite(stream.runs.measure) else level
        self.level, self._distances = level, self.beyond_noise(linear - level, level)
        self._distances *= np.exp(self.log_strata)[:, None]
        self.spread = np.einsum("i,ij->j", np.exp(self.log_weights), self._distances)

    @cached_property
    def scores(self) -> Array:
        """The points in normal scores."""
        return normal_quantile(inside_cube(self._U))

    @property
    def uneven(self) -> Array:
        """Whether the mass has a small share of the measure: (E|f − level|)² / E|f − level|²."""
        relative = self._distances / np.where(self.spread > 0, self.spread, 1)
        return np.einsum("i,ij->j", np.exp(self.log_weights), relative**2) > 1 / UNEVEN

    @property
    def touched(self) -> Array:
        """The number of points at which f stands out from most others."""
        if self.log:
            return np.isfinite(self.values).sum(0)
        return (self._distances > STANDS_OUT * self._typical).sum(0)

    @property
    def familiar(self) -> Array:
        """A distance from the level that several points reach, or less if a surrogate errs less."""
        third = np.partition(self._distances, -RULE_OF_THREE, axis=0)[-RULE_OF_THREE]
        rows = np.resize(third, self._outputs.count)
        for candidate in [] if self.log else self._fitted():
            rows[candidate.rows] = np.fmin(rows[candidate.rows], candidate.largest_miss)
        return self._outputs.size(rows).ravel() * (not self.log)

    @cached_property
    def _typical(self) -> Array:
        return _median(self._distances, np.exp(self.log_weights))

    def linear(self, values: Array) -> Array:
        """Values of f in the units of `level`."""
        if not self.log:
            return values
        with np.errstate(over="ignore"):
            return np.exp(np.minimum(values - self.shift, LARGEST_EXPONENT))

    @staticmethod
    def beyond_noise(differences: Array, level: Array) -> Array:
        """Their sizes, or 0 where they are NaN or the level's rounding explains them."""
        sizes = np.abs(differences)
        return np.where(sizes > NOISE * np.abs(level), sizes, 0)

    def misses(self, probes: Probes) -> tuple[Array, Array]:
        """The least error of the level or any surrogate, and that one's distance from the level."""
        values = self.linear(probes.values)
        errors, excursions = (
            self.beyond_noise(values - self.level, self.level),
            np.zeros(values.shape),
        )
        for candidate in self._fitted():
            predicted = self._predicted([candidate], probes)
            found = np.abs(values - predicted)
            excursions = np.where(found < errors, np.abs(predicted - self.level), excursions)
            errors = np.fmin(found, errors)
        strata = np.exp(probes.log_weights)[:, None]
        return errors * strata, excursions * strata

    def miss_like(self, probes: Probes, row: int, output: int) -> Callable[[Probes], Array]:
        """How to measure, at other points, the surprise that this row holds for this output.

        Surrogates that have grazed a great loss follow it in part, so that is measured from the
        level.
        """

        def from_level(others: Probes) -> Array:
            differences = self.linear(others.values) - self.level
            return self.beyond_noise(differences, self.level)[:, output] * np.exp(
                others.log_weights
            )

        if from_level(probes)[row] > STANDS_OUT**2 * self._typical[output]:
            return from_level
        return lambda others: self.misses(others)[0][:, output]

    def background(self) -> tuple[Callable[[Probes], Array], Array, Array]:
        """A control variate as it is now, its integral, and its mean error.

        Each output gets the surrogate that predicts it best, or the level if none halves the error.
        """
        outputs = self._outputs
        integral = outputs.rows(self.level[None])[:, 0].copy()
        errors, chosen = np.resize(self.spread, len(integral)), []
        bound = errors / 2
        for candidate in sorted(self._fitted(), key=lambda each: -each.mean_miss.sum()):
            if candidate.mean_miss.sum() < bound[candidate.rows].sum():
                integral[candidate.rows] = candidate.integral
                errors[candidate.rows] = candidate.mean_miss
                chosen.append(copy(candidate))
        found = outputs.value(integral).ravel(), outputs.size(errors).ravel()
        return lambda probes: self._predicted(chosen, probes), *found

    def _fitted(self) -> list[Candidate]:
        return [candidate for candidate in self._estimator.candidates if candidate.surrogate]

    @serial_blas()
    def _predicted(self, candidates: list[Candidate], probes: Probes) -> Array:
        """The level, overwritten by each candidate on its own outputs."""
        moments, polynomials = self._estimator.moments, self._estimator.polynomials
        outputs = self._outputs
        rows = np.repeat(outputs.rows(self.level[None]), len(probes.X), axis=1)
        if candidates and polynomials:
            design = Design(polynomials, polynomials.coordinates(probes.X, probes.U))
            units = self.linear(moments.shift) if self.log else np.ones(len(rows))
            for candidate in candidates:
                with np.errstate(all="ignore"):
                    rows[candidate.rows] = units[candidate.rows, None] * candidate.predict(design)
        parts = rows.reshape(1 + outputs.is_complex, -1, rows.shape[1])
        return (parts[0] + 1j * parts[1] if outputs.is_complex else parts[0]).T


def _median(columns: Array, weights: Array) -> Array:
    """The weighted median of each column. Complex values are ranked by their real parts."""
    order = np.argsort(columns.real, axis=0)
    middle = (np.cumsum(weights[order], axis=0) < weights.sum() / 2).sum(0, keepdims=True)
    return np.take_along_axis(columns, np.take_along_axis(order, middle, 0), 0)[0]
