"""The stand-in for a model with any number of outputs."""

from collections.abc import Callable
from itertools import repeat

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import serial_blas, slices
from riesz.study.emulator import nets
from riesz.study.emulator.sites import Sites
from riesz.study.emulator.space import Space
from riesz.study.emulator.stack import Stack
from riesz.surrogates.selection import SEPARATE_ROWS

MOST_COMPONENTS = 48  # what the others hold stays in the left-out residuals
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
    limits : tuple of (outputs,) arrays
        The ends of the values' range that several runs share, as 0 and 1 do, and else infinity.
    """

    @serial_blas()
    def __init__(self, space: Space, X: Array, rows: Array, weights: Array, ordered: bool) -> None:
        self.space, sites = space, Sites.of_points(space, X, ordered, weights)
        U = nets.scrambles(space.latent.dim, COMPARED, np.random.default_rng(0))
        U, spread_weights = nets.stretched(U, space.latent.normal)
        spread = Sites.of_quantiles(space, U)
        spread.weights = spread_weights / COMPARED
        lowest, *inner, highest = np.sort(rows)[
            :, np.clip([0, 1, len(X) - 2, len(X) - 1], 0, len(X) - 1)
        ].T
        radius = np.where(highest > lowest, (highest - lowest) / 2, 1)
        # Zero keeps its place where it can, since a product is a product only from there.
        near_zero = np.abs(lowest + radius) < 100 * radius
        self.centre = np.where(near_zero & (highest > lowest), 0, lowest)
        if len(rows) > SEPARATE_ROWS:
            self.centre = np.where(highest > lowest, rows @ weights, lowest)
        scaled = (rows - self.centre[:, None]) / radius[:, None]
        axes = np.eye(len(rows)) if len(rows) <= SEPARATE_ROWS else _principal(scaled, weights)
        components = axes.T @ scaled
        sizes = np.ptp(components, axis=1) / 2
        sizes[sizes == 0] = 1
        components /= sizes[:, None]
        self.loadings, self.importance = radius[:, None] * axes * sizes, sizes

        parts = np.split(components, range(1, min(len(components), SEPARATE_ROWS + 1)))
        zeros = (
            -self.centre / self.loadings.diagonal()
            if len(rows) <= SEPARATE_ROWS
            else repeat(np.nan)
        )
        self.stacks = [
            Stack(sites, part, spread, zero) for part, zero in zip(parts, zeros, strict=False)
        ]
        left_out = np.vstack([stack.left_out for stack in self.stacks])
        self.left_out = rows - self.outputs(components - left_out)
        self.residuals = rows - self.outputs(self._chunked(self._components, Sites.of_points, X))
        self.component_errors = np.sqrt(left_out**2 @ weights)
        self.limits = (
            np.where(inner[0] == lowest, lowest, -np.inf),
            np.where(inner[1] == highest, highest, np.inf),
        )

    @property
    def method(self) -> str:
        """The surrogates in the blend for the first component, the weightiest first."""
        return "+".join(dict.fromkeys(member.name for member in self.stacks[0].members))

    def __call__(self, X: Array) -> Array:
        """The outputs at these points, with shape (outputs, n)."""
        values = self.outputs(self._chunked(self._components, Sites.of_points, X))
        return values.clip(*(limit[:, None] for limit in self.limits))

    def outputs(self, components: Array) -> Array:
        """The outputs that have these components."""
        return self.centre[:, None] + self.loadings @ components

    def components(self, U: Array) -> Array:
        """Their values at the points that the measure maps from U: (components, n)."""
        return self._chunked(self._components, Sites.of_quantiles, U)

    def doubts(self, U: Array) -> Array:
        """`Stack.doubts` of the components there."""
        return self._chunked(self._doubts, Sites.of_quantiles, U)

    def doubts_at(self, X: Array) -> Array:
        """The same for points of the inputs."""
        return self._chunked(self._doubts, Sites.of_points, X)

    def _components(self, sites: Sites) -> Array:
        return np.vstack([stack(sites) for stack in self.stacks])

    def _doubts(self, sites: Sites) -> Array:
        return np.concatenate([stack.doubts(sites) for stack in self.stacks], axis=1)

    @serial_blas()
    def _chunked(
        self,
        function: Callable[[Sites], Array],
        place: Callable[[Space, Array], Sites],
        points: Array,
    ) -> Array:
        parts = [function(place(self.space, points[part])) for part in slices(len(points), CHUNK)]
        return np.concatenate(parts, axis=-1)


def _principal(scaled: Array, weights: Array) -> Array:
    """The leading principal axes, as columns, down to where rounding begins."""
    axes, sizes, _ = np.linalg.svd(scaled * np.sqrt(weights + weights.mean()), full_matrices=False)
    rank = np.count_nonzero(sizes > max(scaled.shape) * np.finfo(float).eps * sizes[0])
    return axes[:, : min(max(rank, 1), MOST_COMPONENTS)]
