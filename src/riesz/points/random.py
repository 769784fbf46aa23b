"""Independent uniform points, addressed by index."""

from dataclasses import dataclass

import numpy as np

from riesz.checks import Array
from riesz.points.base2 import tile_length

# A compiled loop gives the same numbers in under half the time. By this many, NumPy has taken
# about as long as that loop takes to load.
WORTH_COMPILING = 2**28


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
        bits, tile = np.random.SFC64([self.seed, number]), np.empty((self.dim, length))
        if number * tile.size < WORTH_COMPILING:
            np.random.Generator(bits).random(out=tile)
            return np.maximum(tile, 2.0**-53, out=tile)
        from riesz.points.random_compiled import fill

        fill(bits.state["state"]["state"], tile.reshape(-1))
        return tile
