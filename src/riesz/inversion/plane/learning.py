"""The most probable prior and noise, for data too many to decompose under each kernel.

Each round fits the data and a few simulations of them. The simulations show what share of each
mode the data determine, which gives the evidence's slope in that mode's variance. A model of
independent modes with the same slopes is then maximised, at no further cost in products. Where
the rounds come to rest, the true evidence is level too. This is MacKay's iteration, with its traces
estimated from draws.
"""

from collections.abc import Callable
from typing import NamedTuple, Self

import numpy as np

from riesz.checks import Array
from riesz.gaussian import hyperparameters
from riesz.inversion.plane.covariance import Covariance, Isotropic, matern_variances
from riesz.inversion.plane.measurements import Measurements
from riesz.inversion.plane.posterior import Prior, Selection
from riesz.inversion.problem import Options
from riesz.inversion.roots import LENGTHS
from riesz.kernels import Matern

MOST_ROUNDS = 25
# Each fit ends within this share of the distance of a posterior draw.
ACCURACY = 0.1
# Simulations in a round: the most, or as many as hold this many modes, but at least the fewest.
FEWEST_SIMULATIONS, MOST_SIMULATIONS, SIMULATED_MODES = 2, 7, 2**17
# The rounds end when one gains less log evidence than 1 plus this much for each determined mode,
# and moves the noise level by less than this share.
SETTLED_GAIN, SETTLED_NOISE = 0.002, 0.02
# The first guess at the noise, and the least that iterations resolve, as shares of the data.
FIRST_NOISE, LEAST_NOISE = 0.05, 1e-5
# Modes are pooled in about this many geometric stretches along each axis.
POOLS = 50
# Bounds on the Matérn order, without and with f ≥ 0.
ORDERS = {False: (0.25, 16.0), True: (0.25, 1.5)}
# A round changes the logarithm of the amplitude by at most this much.
STRIDE = 10.0


class DiagonalModel(NamedTuple):
    """The evidence near one prior, as if pools of its modes were measured independently."""

    weights: Array  # the modes in each pool, times the share of the plane in which they are seen
    noise: Array  # the variance of the noise on each, beside the prior's
    power: Array  # the mean square that was measured, beside the prior's variance
    dimension: float

    @classmethod
    def of(cls, total: Callable[[Array], Array], alone: Array, white: Array, found: Array) -> Self:
        """`found` has the data's modes and the simulations' errors, in prior deviations.

        `white` has the simulations' true modes, and `alone` the share of each mode that the data
        would determine if it were the only one.
        """
        counts = total(np.ones(alone.shape)) + 1e-290
        seen, unseen = total((white - found[:, 1:]) ** 2), total(found[:, 1:] ** 2)
        share = seen / (seen + unseen + 1e-290) + 1e-30
        # What falls short of `alone` is put down to parts of the plane that no datum reaches.
        reach = 1 / np.maximum(1 / share - counts / (total(alone) + 1e-30) + 1, 1)
        noise = np.maximum(reach / share - 1, 1e-6)
        power = (1 + noise) * total(found[:, :1] ** 2) / (counts * share)
        return cls(counts * reach, noise, power, np.sum(counts * share))

    def cost(self, ratios: Array | float) -> float:
        """Return minus the log evidence, after each pool's variance is multiplied by its ratio."""
        spread = ratios + self.noise
        return np.sum(self.weights * (np.log(spread) + self.power / spread)) / 2


def learn(
    rows: Measurements, given: Covariance | None, options: Options, coarser: Selection | None
) -> Selection:
    """Learn σ and the amplitude, and unless a covariance is given, a Matérn kernel."""
    grid, rng = rows.grid, np.random.default_rng(options.seed)
    kernel = options.kernel or Isotropic(Matern(1.0, [axis.span / 4 for axis in grid.axes]))
    warm = coarser if coarser and type(coarser.best.kernel) is type(kernel) else None
    kernel = warm.best.kernel if warm else kernel
    covariance = given or Covariance.of(kernel, grid)
    normal, (total, centres) = rows.normal_equations(covariance), _pools(covariance)
    model, known = rows.under(covariance), rows.model.sigma
    freedom, data = model.freedom, model.free_columns.remove(model.y)
    size = np.sqrt((np.sum(data**2) + model.leftover[0]) / freedom) or 1.0
    amplitude = (
        warm.best.amplitude
        if warm
        else size**2 * freedom / (normal.diagonal.T @ covariance.variances)
    )
    sigma = (warm.sigma if warm else FIRST_NOISE * size) if known is None else known[0]
    prior = Prior(kernel, covariance, np.asarray(amplitude).item())

    count = np.clip(SIMULATED_MODES // len(covariance.free), FEWEST_SIMULATIONS, MOST_SIMULATIONS)
    white, noise = (rng.standard_normal((len(each), count)) for each in (covariance.free, data))
    orders = None if given else ORDERS[options.nonnegative]
    root, alone = prior.root, np.zeros(covariance.free.shape)
    modes = np.hstack([0 * root, root * white])
    for round in range(MOST_ROUNDS):
        root, last, floored = prior.root, root, max(sigma, LEAST_NOISE * size)
        # The last round's modes are the start, once they are scaled to the new prior.
        kept = np.where(covariance.free, 1, np.minimum(root / last, 1))
        means, start = np.hstack([0 * root, root * white]), modes * kept
        start += means * (1 - alone) * (1 - kept * last / root)
        penalties = floored**2 / prior.amplitude * prior.covariance.precisions
        targets = np.hstack([model.y, floored * noise])
        modes, settled = normal.fit(targets, means, penalties, ACCURACY * floored, start)
        alone, values = normal.shares(penalties), covariance.images(modes[:, :1])
        diagonal = DiagonalModel.of(total, alone, white, modes / root)
        left = max(freedom - diagonal.dimension, 1)
        sigma = np.sqrt(rows.misfit(values) / left) if known is None else sigma
        better, gain = _improved(diagonal, prior, centres, rows, orders)
        steady = abs(np.log(max(sigma, LEAST_NOISE * size) / floored)) < SETTLED_NOISE
        if (gain < 1 + SETTLED_GAIN * diagonal.dimension and steady) or round == MOST_ROUNDS - 1:
            break
        prior = better
    dimension = diagonal.dimension + covariance.free.sum()
    sigma = max(sigma, LEAST_NOISE * size) if known is None else sigma
    errors = covariance.images(modes[:, 1:])
    return Selection(prior, [(prior, 1.0)], sigma, values, dimension, normal, settled, errors)


def _pools(covariance: Covariance) -> tuple[Callable[[Array], Array], list[Array]]:
    """Return a function that sums the mean of columns over each pool, and the pools' centres."""
    shape = [vectors.shape[1] for vectors in covariance.vectors]
    edges = [np.unique(np.geomspace(1, n + 1, POOLS).round().astype(int)) - 1 for n in shape]

    def total(columns: Array) -> Array:
        table = (columns.mean(axis=1) * ~covariance.free[:, 0]).reshape(shape)
        return np.add.reduceat(np.add.reduceat(table, edges[0][:-1]), edges[1][:-1], axis=1)

    return total, [(ends[:-1] + ends[1:] - 1) / 2 for ends in edges]


def _improved(
    diagonal: DiagonalModel,
    prior: Prior,
    centres: list[Array],
    rows: Measurements,
    orders: tuple[float, float] | None,
) -> tuple[Prior, float]:
    """Return the prior of greatest evidence, and its gain. Without orders, the kernel stays."""
    (kernel, covariance, amplitude), grid = prior, rows.grid
    start, bounds = [0.0], [np.array([-STRIDE, STRIDE])]
    if orders:
        assert isinstance(kernel, Isotropic)
        start += np.log([kernel.kernel.nu, *kernel.kernel.lengthscale]).tolist()
        bounds += [np.log(orders), *(np.log(LENGTHS[[0, -1]] * a.span) for a in grid.axes)]

    def variances(logs: Array) -> Array:
        numbers = np.exp(logs)
        return numbers[0] * (
            matern_variances(numbers[1], numbers[2:], grid, centres) if orders else 1
        )

    present = variances(np.array(start))
    flat = hyperparameters.Group((len(start),), width=np.inf, bounds=tuple(np.transpose(bounds)))
    best, cost = hyperparameters.maximise(
        lambda values: diagonal.cost(variances(values["logs"]) / present),
        hyperparameters.Prior({"logs": flat}),
        {"logs": np.array(start)},
        gradients=False,
    )
    if orders:
        nu, *lengths = np.exp(best["logs"][1:]).tolist()
        kernel = Isotropic(Matern(nu, lengths))
        covariance = Covariance.diagonal(covariance.vectors, matern_variances(nu, lengths, grid))
    return Prior(kernel, covariance, amplitude * np.exp(best["logs"][0])), diagonal.cost(1.0) - cost
