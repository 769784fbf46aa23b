"""The sums of aligned blocks of a stream of values, from which a net's error is judged."""

import numpy as np

from riesz.checks import Array
from riesz.quadrature.integration import bars


class Blocks:
    """Between `bars.BLOCKS` and twice as many block sums for each row, in constant memory."""

    def __init__(self, rows: int) -> None:
        self.count, self.width = 0, 1
        self.sums = np.empty((rows, 0))  # of the complete blocks
        self.rest = np.zeros(rows)  # the sum of the incomplete one

    @property
    def total(self) -> Array:
        """The sum of each row."""
        return self.sums.sum(1) + self.rest

    def add(self, sums: Array, width: int, count: int) -> None:
        """Count `count` more values, whose blocks of this width have these sums."""
        while (self.count + count) // self.width >= 2 * bars.BLOCKS:
            held = self.sums
            if held.shape[1] % 2:
                self.rest, held = self.rest + held[:, -1], held[:, :-1]
            self.sums, self.width = held[:, ::2] + held[:, 1::2], 2 * self.width
        group, missing = self.width // width, (self.width - self.count % self.width) // width
        self.rest = self.rest + sums[:, :missing].sum(1)
        if sums.shape[1] >= missing:
            whole = (sums.shape[1] - missing) // group
            end = missing + whole * group
            blocks = sums[:, missing:end].reshape(len(sums), whole, group).sum(2)
            self.sums = np.column_stack([self.sums, self.rest, blocks])
            self.rest = sums[:, end:].sum(1)
        self.count += count

    def merge(self, other: "Blocks", gap: Array) -> None:
        """Append the blocks of the next values, each of which is held less `gap`."""
        self.add(other.sums + gap[:, None] * other.width, other.width, other.count)
        self.rest = self.rest + other.rest + gap * (other.count % other.width)

    def net_mean(self, unit: Array) -> tuple[Array, Array]:
        """The mean and its bar, in this unit. Each net of 2^k points weighs by its precision."""
        means = self.sums / self.width / unit[:, None]
        sizes = [1 << k for k in range(10, -1, -1) if means.shape[1] >> k & 1]
        bar = bars.net_bar(means[:, : sizes[0]])
        pieces = [piece.mean(1) for piece in np.split(means, np.cumsum(sizes)[:-1], axis=1)]
        shares = [size / sizes[0] for size in sizes]
        if left := self.count % self.width:
            pieces.append(self.rest / left / unit)
            shares.append(left / self.width / sizes[0])
        if len(pieces) == 1:
            return pieces[0], bar
        weights = np.array(shares)[:, None] ** bars.net_decay(means[:, : sizes[0]])
        return (weights * pieces).sum(0) / weights.sum(0), bar / np.sqrt(weights.sum(0))
