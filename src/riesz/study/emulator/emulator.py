"""The stand-in for a model with any number of outputs."""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import serial_blas, slices
from riesz.study.candidate import FAR_FROM_ZERO, FEWEST_POINTS
from riesz.study.emulator import grids, nets
from riesz.study.emulator.sites import Sites
from riesz.study.emulator.space import Space
from riesz.study.emulator.stack import Stack
from riesz.surrogates.selection import SEPARATE_ROWS

MOST_COMPONENTS = 48  # what the others hold stays in the left-out residuals
# If this share of the runs give the very same extreme value, the model is taken to be held there.
# The last value of a count, or of a rounded result, is shared by fewer.
HELD = 0.1
COMPARED = 1024  # points at which the surrogates are compared with one another
CHUNK = 2048  # points whose polynomials are held at once


class Emulator:
    """Values are `centre + loadings @ components`, and each component has a `Stack`.

    A few outputs are their own components. Many are reduced to their principal components, each
    output on its own scale. The leading ones get a stack each, and the others share one.

    Attributes
    ----------
    left_out, residuals : (outputs, n) array
        The errors at the runs: of fits that left each out, and of the emulator itself.
    is_checked : bool
        False for runs too few to vouch for any fit. `left_out` is then that of their plain mean.
    limits : (2, outputs) array
        The ends of the values' range at which the model seems to be held, and else infinity.
    """

    @serial_blas()
    def __init__(self, space: Space, X: Array, rows: Array, weights: Array, ordered: bool) -> None:
        self.space, sites = space, Sites.of_points(space, X, ordered, weights)
        U = nets.scrambles(space.latent.dim, COMPARED, np.random.default_rng(0))
        U, spread_weights = nets.stretched(U, space.latent.normal)
        spread = Sites.of_quantiles(space, U)
        spread.weights = spread_weights / COMPARED
        self.limits, self.is_checked = _limits(rows), len(X) >= FEWEST_POINTS
        self._separate = len(rows) <= SEPARATE_ROWS
        self._levels = {} if ordered else grids.levels(X, space)
        self.centre, radius = _scaling(rows, None if self._separate else weights)
        scaled = (rows - self.centre[:, None]) / radius[:, None]
        axes = np.eye(len(rows)) if self._separate else _principal(scaled, weights)
        sizes = np.ptp(axes.T @ scaled, axis=1) / 2
        sizes[sizes == 0] = 1
        components, self.loadings = axes.T @ scaled / sizes[:, None], radius[:, None] * axes * sizes

        parts = np.split(components, range(1, min(len(components), SEPARATE_ROWS + 1)))
        zeros = -self.centre / self.loadings.diagonal() if self._separate else [np.nan] * len(parts)
        self.stacks = [Stack(sites, y, spread, zero) for y, zero in zip(parts, zeros, strict=True)]
        predicted = self._limited(components - np.vstack([stack.left_out for stack in self.stacks]))
        self.left_out = rows - self.outputs(predicted)
        self.residuals = rows - self.outputs(self._chunked(self._components, Sites.of_points, X))
        # Where the components add up, none need be known better than the worst.
        errors = np.sqrt((components - predicted) ** 2 @ weights)
        self.component_errors = errors if self._separate else (errors * sizes).max() / sizes

    @property
    def method(self) -> str:
        """The surrogates in the blend for the first component, the weightiest first."""
        return "+".join(dict.fromkeys(member.name for member in self.stacks[0].members))

    def __call__(self, X: Array) -> Array:
        """The outputs at these points, with shape (outputs, n)."""
        values = self.outputs(self.components_at(X))
        return values.clip(*self.limits[..., None])

    @serial_blas()
    def outputs(self, components: Array) -> Array:
        """The outputs that have these components."""
        return self.centre[:, None] + self.loadings @ components

    def components(self, U: Array) -> Array:
        """Their values at the points that the measure maps from U: (components, n)."""
        return self._chunked(self._components, Sites.of_quantiles, U)

    def components_at(self, X: Array) -> Array:
        """The same for points of the inputs."""
        return self._chunked(self._components, Sites.of_points, X)

    def doubts(self, U: Array) -> Array:
        """`Stack.doubts` of the components there, and `grids.doubts` for each input on one."""
        return self._chunked(self._doubts, Sites.of_quantiles, U)

    def doubts_at(self, X: Array) -> Array:
        """The same for points of the inputs."""
        return self._chunked(self._doubts, Sites.of_points, X)

    def _components(self, sites: Sites) -> Array:
        return self._limited(np.vstack([stack(sites) for stack in self.stacks]))

    def _limited(self, components: Array) -> Array:
        if not self._separate:
            return components
        return components.clip(*((self.limits - self.centre) / self.loadings.diagonal())[..., None])

    def _doubts(self, sites: Sites) -> Array:
        doubts = np.concatenate([stack.doubts(sites) for stack in self.stacks], axis=1)
        more = [grids.doubts(self.components_at, sites.points, *it) for it in self._levels.items()]
        return np.concatenate([doubts, *more])

    @serial_blas()
    def _chunked(
        self,
        function: Callable[[Sites], Array],
        place: Callable[[Space, Array], Sites],
        points: Array,
    ) -> Array:
        parts = [function(place(self.space, points[part])) for part in slices(len(points), CHUNK)]
        return np.concatenate(parts, axis=-1)


def _scaling(rows: Array, weights: Array | None) -> tuple[Array, Array]:
    """Each row's centre, which is its mean if there are weights, and half its range."""
    lowest, span = rows.min(1), np.ptp(rows, axis=1)
    if weights is None:
        # Zero keeps its place where it can, since a product is a product only from there.
        centre = np.where(np.abs(lowest + span / 2) < FAR_FROM_ZERO * span / 2, 0, lowest)
    else:
        centre = np.where(span > 0, rows @ weights, lowest)
    return centre, np.where(span > 0, span / 2, 1)


def _limits(rows: Array) -> Array:
    """An end is a limit if many runs share it, or if the only other value is the other end."""
    ends = np.array([rows.min(1), rows.max(1)])
    ties = (rows == ends[..., None]).sum(-1)
    held = (ties > max(HELD * rows.shape[1], 1)) | (ties.sum(0) >= rows.shape[1])
    return np.where(held, ends, [[-np.inf], [np.inf]])


def _principal(scaled: Array, weights: Array) -> Array:
    """The leading principal axes, as columns, down to where rounding begins."""
    axes, sizes, _ = np.linalg.svd(scaled * np.sqrt(weights + weights.mean()), full_matrices=False)
    rank = np.count_nonzero(sizes > max(scaled.shape) * np.finfo(float).eps * sizes[0])
    return axes[:, : min(max(rank, 1), MOST_COMPONENTS)]
