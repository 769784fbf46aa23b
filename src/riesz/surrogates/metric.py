"""Kernel quadrature with a blend of Gaussians, whose metric and weights are learned by evidence.

The metric finds the directions in which f varies, whether or not they lie along the axes. The
points may come from any design. Bounded and discrete inputs are their own coordinates, since a
normal score would bend every straight line through them.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.hyperparameters import Group, Prior, Values, maximise
from riesz.gaussian.posterior import Posterior
from riesz.runtime.threads import parallel_map, serial_blas, slices
from riesz.surrogates.base import Family, Surrogate
from riesz.surrogates.blend import Blend, Waves
from riesz.surrogates.design import Design
from riesz.surrogates.process import CACHED, Conditioned

LEARNING_POINTS = 256  # the kernel is learned from at most this many, spread over the design
FIRST_STEPS, LATER_STEPS = 30, 20  # of the optimiser, from the prior and from the last kernel
MOST_WAVES = 2048

# Each Gaussian is half as wide as the last. The first is three times as wide as the inputs' law.
OCTAVES = np.arange(6.0)
SCALES = 4**OCTAVES / 9
# The logarithms of the weights fall by a slope for each octave, as those of a Matérn kernel do.
SLOPE_MEAN, SLOPE_SPREAD, WEIGHT_SPREAD = 2.5, 2.0, 2.0
NOISE_MEAN, NOISE_SPREAD = -14.0, 8.0  # of the logarithm of the noise variance
TURN_SPREAD = 0.35  # of each entry of L, beside 1 on its diagonal


class Learned(NamedTuple):
    """The kernel's parameters, and the number of points that they were learned from."""

    values: Values
    points: int


@dataclass(frozen=True)
class Process:
    """The posterior of f: its mean when called, and that mean's variance and gradient."""

    learned: Learned
    kernel: Blend | Waves
    centres: Array
    posterior: Posterior
    constants: Array
    expansion: Callable[[Array], Array]

    def __call__(self, design: Design) -> Array:
        return self._in_parts(self.expansion, design) + self.constants[:, None]

    def variance(self, design: Design) -> Array:
        """The posterior variance of f at these points, without the noise: (rows, n)."""

        def of_part(T: Array) -> Array:
            ones = np.ones((T.shape[1], 1))
            prior = self.kernel.weights.sum() * ones[:, 0]
            return self.posterior.variance(self.kernel.matrix(T, self.centres), ones, prior).T

        size = max(self.centres.shape[1], CACHED // self.centres.shape[1])
        return np.hstack([of_part(design.coordinates[:, p]) for p in slices(design.count, size)])

    def gradient(self, design: Design) -> Array:
        """The gradient of the mean in the coordinates, with shape (rows, dim, n)."""
        coefficients = self.posterior.coefficients.T
        return self._in_parts(lambda T: self.kernel.gradient(self.centres, coefficients, T), design)

    def smoothness(self) -> float:
        return np.nan

    def _in_parts(self, function: Callable[[Array], Array], design: Design) -> Array:
        parts = slices(design.count, CACHED // self.centres.shape[1])
        found = parallel_map(lambda part: function(design.coordinates[:, part]), parts)
        return np.concatenate(found, axis=-1)


@serial_blas()
def fit(design: Design, rows: Array, previous: Process | None) -> Surrogate:
    """Learn the kernel if there are enough new points to learn from, then interpolate."""
    T, learned = design.coordinates, _learned(design, rows, previous.learned if previous else None)
    blend, noise = _kernel(learned.values)
    kernel = blend if design.polynomials.normal.all() else _as_waves(blend, noise, design, rows)
    fitted = Conditioned(kernel.matrix(T, T), noise, rows)
    expansion = kernel.expansion(T, fitted.coefficients)
    process = Process(learned, kernel, T, fitted.posterior, fitted.constants, expansion)
    entries = design.dim * (design.dim + 1) // 2
    more = {"metric": blend.factor, "learned_parameters": entries}
    return fitted.surrogate(process, kernel.mean(T), design, **more)


def _as_waves(blend: Blend, noise: float, design: Design, rows: Array) -> Waves:
    """Share the waves among the scales by the degrees of freedom tr(P w_s K_s) that each uses."""
    some = _spread(design)
    matrix, pull_back = blend.with_pullback(design.coordinates[:, some])
    freedom = pull_back(Conditioned(matrix, noise, rows[:, some]).precision)[1].clip(0)
    shares = np.sqrt(freedom) / np.sqrt(freedom).sum()
    total = min(2 * max(design.count, LEARNING_POINTS), MOST_WAVES)
    return blend.waves(1 + (total * shares).astype(int), design.polynomials)


def _spread(design: Design) -> Array | slice:
    """The points to learn from: the start of a net, or else some from every part of the design."""
    if design.ordered or design.count <= LEARNING_POINTS:
        return slice(LEARNING_POINTS)
    return np.arange(LEARNING_POINTS) * design.count // LEARNING_POINTS


def _learned(design: Design, rows: Array, previous: Learned | None) -> Learned:
    count = min(design.count, LEARNING_POINTS) if design.ordered else design.count
    if previous and count < 1.5 * previous.points:
        return previous
    some = _spread(design)
    T, rows = design.coordinates[:, some], rows[:, some]

    def cost(values: Values) -> tuple[float, Values]:
        blend, noise = _kernel(values)
        matrix, pull_back = blend.with_pullback(T)
        value, slope, by_noise = Conditioned(matrix, noise, rows).cost()
        by_factor, by_weight = pull_back(slope)
        by_row = (by_factor * blend.factor).sum(1)
        return value, {
            "size": by_row.sum(),
            "axes": by_row,
            "turn": by_factor * _row_sizes(values),
            "slope": -OCTAVES @ by_weight,
            "weights": by_weight,
            "noise": by_noise,
        }

    start, steps = (previous.values, LATER_STEPS) if previous else (None, FIRST_STEPS)
    return Learned(maximise(cost, _prior(*T.shape), start, steps=steps).values, count)


def _prior(dim: int, count: int) -> Prior:
    """Each unit is about the posterior spread that this many points leave."""
    unit = 1 / np.sqrt(count)
    return Prior(
        {
            "size": Group((), unit / 2, 1.0, bounds=(-8, 8)),
            "axes": Group((dim,), unit * dim**0.5 / 2, 1.0, bounds=(-8, 8)),
            "turn": Group((dim, dim), unit * dim**0.25, TURN_SPREAD),
            "slope": Group((), 3 * unit, SLOPE_SPREAD, bounds=(-8, 16)),
            "weights": Group(OCTAVES.shape, 6 * unit, WEIGHT_SPREAD, bounds=(-16, 16)),
            "noise": Group((), 1.0, NOISE_SPREAD, bounds=(-32, 20)),
        }
    )


def _kernel(values: Values) -> tuple[Blend, float]:
    """The kernel, whose weights add up to 1, and the noise variance."""
    factor = _row_sizes(values) * (np.eye(len(values["axes"])) + values["turn"])
    weights = np.exp(values["weights"] - (SLOPE_MEAN + values["slope"]) * OCTAVES)
    noise = np.exp(NOISE_MEAN + values["noise"]) / weights.sum()
    return Blend(factor, SCALES, weights / weights.sum()), float(noise)


def _row_sizes(values: Values) -> Array:
    return np.exp(values["size"] + values["axes"])[:, None] / np.sqrt(len(values["axes"]))


FAMILY = Family(
    "metric",
    fit,
    most_points=2048,
    most_dim=32,
    least_gain=2,
    many_rows=True,
    expands=False,
)
