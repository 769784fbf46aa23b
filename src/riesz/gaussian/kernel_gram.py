"""The Gram matrix of a kernel at points, whose entries are computed as they are needed."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gaussian.gram import Gram
from riesz.gaussian.sites import Sites
from riesz.runtime.devices import namespace, to_host
from riesz.runtime.threads import slices

# The features of this many rows are held at once.
ROWS_AT_ONCE = 2**14


@dataclass(frozen=True, eq=False)
class KernelGram(Gram):
    """G_ij = k(x_i, x_j), for `size` points in random order. Any run of rows is thus a sample.

    `embed` makes the sites of some rows on demand, because those of all may not fit in memory.
    """

    embed: Callable[[Any], Sites]
    size: int

    @cached_property
    def sample(self) -> Sites:
        """A few rows, which show what kind of kernel this is."""
        return self.embed(slice(16))

    @cached_property
    def sites(self) -> Sites:
        return self.embed(slice(None))

    def matrix(self) -> Array:
        return self.sites.matrix(self.sites)

    def product(self, v: Array) -> Array:
        return self.sites.product(self.sites, v)

    def __getitem__(self, rows: Array) -> "KernelGram":
        return KernelGram(lambda part: self.embed(rows[part]), len(rows))

    @property
    def definite(self) -> bool:
        return self.sample.definite

    def coordinates(self) -> Array | None:
        if not self.sample.spatial:
            return None
        return np.vstack([to_host(self.embed(rows).coordinates()) for rows in self.parts])

    def free(self) -> Array:
        """Return the free columns of all rows: any intercept, and the kernel's null space."""
        free = self.sample.free
        if self.definite:
            return namespace(free).ones((self.size, free.shape[1]))
        return np.vstack([self.embed(rows).free for rows in self.parts])

    @property
    def parts(self) -> list[slice]:
        return slices(self.size, ROWS_AT_ONCE)
