"""The stand-in for a model with any number of outputs."""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import serial_blas, slices
from riesz.study.emulator.space import Space
from riesz.study.emulator.stack import Stack, members_for
from riesz.surrogates.design import Design
from riesz.surrogates.selection import SEPARATE_ROWS

MOST_COMPONENTS = 48  # what the others hold stays in the left-out residuals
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
        self.space, T = space, space.at_points(X).coordinates
        design = Design(space.polynomials, T, ordered, weights)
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
        self.stacks = [Stack(members_for(design, part, weights), weights) for part in parts]
        left_out = np.vstack([stack.left_out for stack in self.stacks])
        self.left_out = rows - self.outputs(components - left_out)
        self.residuals = rows - self.outputs(self._chunked(self._components, space.at_points, X))
        self.component_errors = np.sqrt(left_out**2 @ weights)
        self.limits = (
            np.where(inner[0] == lowest, lowest, -np.inf),
            np.where(inner[1] == highest, highest, np.inf),
        )

    @property
    def method(self) -> str:
        """The surrogates in the blend for the first component, the weightiest first."""
        stack = self.stacks[0]
        return "+".join(stack.members[i].name for i in np.argsort(-stack.shares, kind="stable"))

    def __call__(self, X: Array) -> Array:
        """The outputs at these points, with shape (outputs, n)."""
        values = self.outputs(self._chunked(self._components, self.space.at_points, X))
        return values.clip(*(limit[:, None] for limit in self.limits))

    def outputs(self, components: Array) -> Array:
        """The outputs that have these components."""
        return self.centre[:, None] + self.loadings @ components

    def components(self, U: Array) -> Array:
        """Their values at the points that the measure maps from U: (components, n)."""
        return self._chunked(self._components, self.space.at_quantiles, U)

    def doubts(self, U: Array) -> Array:
        """`Stack.doubts` of the components there."""
        return self._chunked(self._doubts, self.space.at_quantiles, U)

    def doubts_at(self, X: Array) -> Array:
        """The same for points of the inputs."""
        return self._chunked(self._doubts, self.space.at_points, X)

    def _components(self, design: Design) -> Array:
        return np.vstack([stack(design) for stack in self.stacks])

    def _doubts(self, design: Design) -> Array:
        return np.concatenate([stack.doubts(design) for stack in self.stacks], axis=1)

    @staticmethod
    @serial_blas()
    def _chunked(
        function: Callable[[Design], Array], place: Callable[[Array], Design], points: Array
    ) -> Array:
        parts = [function(place(points[part])) for part in slices(len(points), CHUNK)]
        return np.concatenate(parts, axis=-1)


def _principal(scaled: Array, weights: Array) -> Array:
    """The leading principal axes, as columns, down to where rounding begins."""
    axes, sizes, _ = np.linalg.svd(scaled * np.sqrt(weights + weights.mean()), full_matrices=False)
    rank = np.count_nonzero(sizes > max(scaled.shape) * np.finfo(float).eps * sizes[0])
    return axes[:, : min(max(rank, 1), MOST_COMPONENTS)]
