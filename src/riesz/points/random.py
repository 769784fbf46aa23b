"""Independent uniform points, addressed by index."""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.points.base2 import tile_length


@dataclass(frozen=True)
class RandomSequence:
    """Independent points, in tiles that each have a stream of random numbers to themselves."""

    dim: int
    seed: int

    def coordinates(self, start: int, stop: int) -> Array:
        """Return the points start, ..., stop - 1 as columns, strictly inside the cube."""
        length = tile_length(self.dim)
        tiles = [self._tile(k, length) for k in range(start // length, -(-stop // length))]
        joined = tiles[0] if len(tiles) == 1 else np.hstack(tiles)
        return joined[:, start % length :][:, : stop - start]

    def _tile(self, number: int, length: int) -> Array:
        tile = np.random.Generator(np.random.SFC64([self.seed, number])).random((self.dim, length))
        return np.maximum(tile, 2.0**-53, out=tile)
