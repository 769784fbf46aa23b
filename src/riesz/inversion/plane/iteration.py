"""Tikhonov fits to many rows, by conjugate gradients on the prior's modes."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.inversion.plane.prior import Prior
from riesz.inversion.plane.system import BATCH, Map, System
from riesz.runtime.threads import parallel_map, slices

MOST_ITERATIONS = 1000
# A fit ends within this share of the distance of a posterior draw.
ACCURACY = 0.1
# The preconditioner is exact on this many of the broadest modes, or on as many as hold so many
# numbers.
BROADEST, BROADEST_ENTRIES = 384, 2**23
# A penalty below this share of a mode's own strength is lost in rounding.
RESOLVED = 1e-13


@dataclass(frozen=True, eq=False)
class Normal:
    """The matrix N = (AU)ᵀAU of a system A in the modes U, which any prior on them can share.

    Blurs and rays act on waves almost one by one, so N's diagonal is a good preconditioner.
    """

    system: System
    prior: Prior
    diagonal: Array  # (modes, 1), from random probes
    broadest: Array
    block: Array  # N on the broadest modes

    @classmethod
    def of(cls, system: System, prior: Prior) -> Self:
        probes = np.random.default_rng(0).standard_normal((len(system.targets), 2 * BATCH))
        seen = system.batched(lambda data: prior.modes(system.adjoint(data)), probes)
        count = min(BROADEST, BROADEST_ENTRIES // system.grid.size)
        broadest = np.argsort(prior.precisions[:, 0], kind="stable")[:count]

        def columns(part: slice) -> Array:
            images = prior.basis(broadest[part])
            return prior.modes(system.adjoint(system.forward(images)))[broadest]

        block = np.hstack(parallel_map(columns, slices(len(broadest), BATCH)))
        return cls(system, prior, np.mean(seen**2, axis=1, keepdims=True), broadest, block)

    def shares(self, penalties: Array) -> Array:
        """Return the share of each mode that the data would determine if it were the only one."""
        return self.diagonal / (self.diagonal + penalties + 1e-290)

    def fit(
        self, targets: Array, means: Array, penalties: Array, noise: float, start: Array
    ) -> tuple[Array, bool]:
        """Minimise ‖AUm − targets‖² + Σ penalties·(m − means)², and say whether that settled."""
        determined = min(self.shares(penalties).sum(), len(targets)) + 1
        rest = self.slope(targets, start) + penalties * (means - start)
        for step, _, energy in islice(self.steps(penalties, rest), MOST_ITERATIONS):
            if energy.max() <= determined * (ACCURACY * noise) ** 2:
                return start + step, True
        return start + step, False

    def slope(self, targets: Array, modes: Array) -> Array:
        """Return (AU)ᵀ(targets − AU·modes)."""
        system, prior = self.system, self.prior
        rest = targets - system.batched(lambda m: system.forward(prior.images(m)), modes)
        return system.batched(lambda data: prior.modes(system.adjoint(data)), rest)

    def steps(
        self, penalties: Array, rest: Array, flatten: Map | None = None
    ) -> Iterator[tuple[Array, Array, Array]]:
        """Yield ever better (N + penalties)⁻¹ rest, with what each leaves and its squared error.

        The filter of the same name keeps all of its directions, which here would cost more than
        the products.
        """
        system, prior, flatten = self.system, self.prior, flatten or self.preconditioner(penalties)

        def product(modes: Array) -> Array:
            return prior.modes(system.adjoint(system.forward(prior.images(modes))))

        answer, direction, previous = np.zeros_like(rest), 0.0, np.inf
        while True:
            flat = flatten(rest)
            energy = np.einsum("ij,ij->j", rest, flat) + 1e-290
            yield answer, rest, energy
            direction, previous = flat + energy / previous * direction, energy
            image = system.batched(product, direction) + penalties * direction
            length = energy / (np.einsum("ij,ij->j", direction, image) + 1e-290)
            answer, rest = answer + length * direction, rest - length * image

    def preconditioner(self, penalties: Array) -> Map:
        """Return a quick and rough (N + penalties)⁻¹."""
        inverse = 1 / (self.diagonal + penalties)
        block = self.block + np.diag(penalties[self.broadest, 0])
        scales = np.sqrt(block.diagonal())[:, None]
        values, vectors = linalg.eigh(block / scales / scales.T)
        root = vectors / scales / np.sqrt(np.maximum(values, RESOLVED))

        def flatten(rest: Array) -> Array:
            flat = inverse * rest
            flat[self.broadest] = root @ (root.T @ rest[self.broadest])
            return flat

        return flatten
