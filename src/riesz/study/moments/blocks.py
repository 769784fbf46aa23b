"""The sums of aligned blocks of a stream of values, from which a net's error is judged."""

import numpy as np

from riesz.checks import Array

BLOCKS = 256  # of a net, whose means are compared
_WALSH = (-1.0) ** np.bitwise_count(np.arange(16)[:, None] & np.arange(16))


class Blocks:
    """Between `BLOCKS` and twice as many block sums for each row, in constant memory."""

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
        while (self.count + count) // self.width >= 2 * BLOCKS:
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
        """The mean and its typical error, in this unit. Nets of 2^k points weigh by precision."""
        means = self.sums / self.width / unit[:, None]
        sizes = [1 << k for k in range(10, -1, -1) if means.shape[1] >> k & 1]
        contrast = typical_contrast(means[:, : sizes[0]])
        pieces = [piece.mean(1) for piece in np.split(means, np.cumsum(sizes)[:-1], axis=1)]
        shares = [size / sizes[0] for size in sizes]
        if left := self.count % self.width:
            pieces.append(self.rest / left / unit)
            shares.append(left / self.width / sizes[0])
        if len(pieces) == 1:
            return pieces[0], contrast
        weights = np.array(shares)[:, None] ** variance_decay(means[:, : sizes[0]])
        return (weights * pieces).sum(0) / weights.sum(0), contrast / np.sqrt(weights.sum(0))


def typical_contrast(means: Array) -> Array:
    """The likely size of the error in the mean of a net, from the means of its 2^k aligned blocks.

    Each block is a smaller net. The Walsh coefficients of 16 block means are the contrasts between
    halves of the net, and the error of the whole is one more such coefficient (Hickernell and
    Jiménez Rugama, 2016). It is smaller than those in so far as the coefficients grow from coarse
    blocks to fine ones. Their sizes are averaged, not their squares, lest a few large ones from a
    trend hide the noise in the rest.
    """
    size = min(means.shape[1], BLOCKS)
    coefficients = np.abs(_walsh(_merged(means, size)))

    def typical(blocks: int) -> Array:
        step = max(size // blocks, 1)
        return coefficients[:, step::step].mean(1) + 1e-150

    discount = np.sqrt(np.minimum(typical(max(size // 8, 16)) / typical(size), 1))
    few = 1 + 3 / size if size < 16 else 1  # as Student's t widens
    return few * typical(16) * discount


def variance_decay(means: Array) -> Array:
    """The power of n, from 1 to 3, at which the variance of a net's mean falls between blocks."""

    def error(blocks: int) -> Array:
        parts = _merged(means, blocks)
        return parts.std(-1, ddof=1) / np.sqrt(parts.shape[1]) + 1e-150

    finest = min(means.shape[1], BLOCKS)
    return 1 - np.log2(np.clip(error(max(finest // 8, 4)) / error(finest), 1 / 8, 1)) * 2 / 3


def _merged(means: Array, blocks: int) -> Array:
    return means.reshape(len(means), min(blocks, means.shape[1]), -1).mean(-1)


def _walsh(means: Array) -> Array:
    """The Walsh coefficients of up to 16² means. Every k-th is one of blocks k times as long."""
    inner = min(means.shape[1], 16)
    outer = means.shape[1] // inner
    square = means.reshape(len(means), outer, inner)
    sums = _WALSH[:outer, :outer] @ square @ _WALSH[:inner, :inner]
    return sums.reshape(means.shape) / means.shape[1]
