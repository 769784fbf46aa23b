"""The plain mean of a stream of values and its error bar, in constant memory."""

from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.quadrature.integration import bars
from riesz.quadrature.integration.outputs import Outputs
from riesz.quadrature.integration.result import Finding

BLOCKS = 256  # between this many and twice as many block sums are kept
HEAD = 256  # the first values give the median
LARGEST = 1e290  # 2^40 such values still add up to a float64
ROUNDING = 2 * np.finfo(float).eps  # relative to the size of the values


class Estimate(NamedTuple):
    """An integral and its half-width at 95%, for each row of values."""

    value: Array
    bar: Array


class Tally:
    """Summarises values as they come: sums of aligned blocks, the spread, and the extremes.

    Parameters
    ----------
    ordered : bool
        Whether aligned blocks of 2^k values are rules of their own, as in an extensible net or
        lattice. Otherwise the values are taken as independent.
    log : bool
        Whether the values, and the findings, are logarithms.
    weighted : bool
        Whether the values carry importance weights, so that their tail is measured from zero.
    """

    # One row for each real output. Values are held less `centre`, and logarithms less `shift`.
    centre: Array
    shift: Array
    _head: Array  # the first values
    _extremes: Array  # the lowest and the highest, in order
    _norm: Array  # the root of the sum of squares
    _sums: Array  # of the complete blocks
    _rest: Array  # the sum of the incomplete one

    def __init__(self, *, ordered: bool = True, log: bool = False, weighted: bool = False) -> None:
        self.ordered, self.log, self.weighted = ordered, log, weighted
        self.count = 0

    def add(self, values: Array) -> None:
        """Take the next values of the sequence, of shape (n, ...)."""
        self._prepare(Outputs(values.shape[1:], np.iscomplexobj(values)))
        if self.log:
            self._lower(self.outputs.rows(values).max(1))
        rows = self.rows(values)
        if max(rows.max(), -rows.min()) > LARGEST:
            raise InputError(
                f"The values reach {np.abs(rows).max():.2g}, and their sums would overflow. "
                f"Scale them to below {LARGEST:g}, or integrate their logarithms with log=True."
            )
        if not self.count and not self.log:
            # Sums are taken about a typical value, so that a large offset costs no digits.
            first = np.sort(rows[:, :HEAD])
            self.centre = first[:, first.shape[1] // 2]
        rows = rows - self.centre[:, None]
        self._add_extremes(rows, head=rows)
        # Squares of values near 1e±170 leave the range of float64, so those are scaled first.
        unit = np.abs(self._extremes).max(1).clip(1e-300)
        unit[np.abs(np.log10(unit)) < 100] = 1
        scaled = rows if (unit == 1).all() else rows / unit[:, None]
        self._norm = np.hypot(self._norm, unit * np.sqrt(np.einsum("ij,ij->i", scaled, scaled)))
        self._add_blocks(rows, 1, rows.shape[1])

    def merge(self, piece: "Tally") -> None:
        """Take over the tally of the next aligned block; only the last may be incomplete."""
        if not self.count:
            vars(self).update(vars(piece))
            return
        self._prepare(piece.outputs)
        piece._prepare(self.outputs)
        if self.log:
            self._lower(piece.shift)
            piece._lower(self.shift)
        gap = (piece.centre - self.centre)[:, None]
        self._add_extremes(piece._extremes + gap, head=piece._head + gap)
        average, deviation = piece._moments()
        for part in (deviation, average + gap[:, 0]):
            self._norm = np.hypot(self._norm, part * np.sqrt(piece.count))
        self._add_blocks(piece._sums + gap * piece._width, piece._width, piece.count)
        self._rest = self._rest + piece._rest + gap[:, 0] * (piece.count % piece._width)

    def rows(self, values: Array) -> Array:
        """These values as real rows, in the units of `mean`."""
        rows = self.outputs.rows(values)
        return np.exp(rows - self.shift[:, None]) if self.log else rows

    @property
    def reach(self) -> Array:
        """The largest distance of a value from the centre; zero if nothing varied."""
        lowest, highest = self._extremes[:, 0], self._extremes[:, -1]
        return np.where(lowest == highest, 0, np.maximum(highest, -lowest))

    def tail(self) -> tuple[Array, Array]:
        """The largest deviation from the median, and the tail index, of each row."""
        median = np.sort(self._head)[:, self._head.shape[1] // 2, None]
        median = -self.centre[:, None] if self.weighted else median
        deviations = np.sort(np.abs(self._extremes - median))[:, ::-1]
        return deviations[:, 0], bars.tail_index(deviations, self.count)

    def mean(self, *, jump: Array = np.inf, bounded: bool = False) -> Estimate:
        """The mean of each row. Its bar is infinite if the row is flat or heavy-tailed.

        `jump` is a bound on the height of any discontinuity, if one is known. `bounded` says that
        the tails are known to end, however heavy they look.
        """
        count, unit = self.count, np.where(self.reach > 0, self.reach, 1)
        average, deviation = self._moments()
        average, deviation = average / unit, deviation / unit * np.sqrt(count / (count - 1))
        largest, tail = self.tail()
        largest = largest / unit
        if self.ordered:
            average, bar = self._net_mean(unit, deviation)
            jump = np.minimum(jump / unit, bars.hidden_jump(deviation, largest))
            bar = np.maximum(bar, np.maximum(jump, bars.far_tail(largest, tail)) / count)
        else:
            bar = bars.independent_bar(deviation, largest, count)
        bar = np.where((tail > bars.HEAVY) & (not bounded), np.inf, bar * unit)
        return Estimate(self.centre + average * unit, bar)

    def finding(
        self, confidence: float, method: str = "mean", estimate: Estimate | None = None
    ) -> Finding:
        """Report the mean, or a better estimate from the same values, in the shape of f."""
        outputs, (value, bar) = self.outputs, estimate or self.mean()
        lowest, highest = self.centre + self._extremes[:, 0], self.centre + self._extremes[:, -1]
        still = self.reach == 0
        flat = np.asarray(outputs.parts(still).all(0))
        typical = np.hypot(self.centre, self._norm / np.sqrt(self.count))
        rounding = outputs.size(ROUNDING * (typical + np.finfo(float).tiny))
        value = outputs.value(np.where(still, lowest, value))
        bar = outputs.size(np.where(still, 0, bar))
        error: Array = np.where(flat, bars.flat_bar(value, self.count), bar)
        error = np.asarray(error * bars.widening(confidence) + rounding)
        swing = outputs.size(np.minimum(highest, -lowest).clip(0))
        if self.log:
            with np.errstate(divide="ignore", invalid="ignore"):
                # The lower end is the farther one on a logarithmic scale, so it sets the bar.
                error = np.where(error < value, -np.log1p(-error / value), np.inf)
                value = np.asarray(np.log(value.clip(0)) + outputs.value(self.shift))
            rounding = ROUNDING * (1 + np.abs(np.nan_to_num(value)))
            error = np.asarray(error + rounding)
        return Finding(self.count, value, error, method, flat, swing, rounding)

    def _moments(self) -> tuple[Array, Array]:
        """The mean, from the centre, and the standard deviation."""
        average = (self._sums.sum(1) + self._rest) / self.count
        size, offset = self._norm / np.sqrt(self.count), np.abs(average)
        return average, np.sqrt((size - offset).clip(0)) * np.sqrt(size + offset)

    def _prepare(self, outputs: Outputs) -> None:
        if not self.count:
            self.outputs, self._width = outputs, 1
            self.centre, self._rest, self._norm = np.zeros((3, outputs.count))
            self.shift = np.full(outputs.count, -np.finfo(float).max)
            self._head, self._extremes, self._sums = np.empty((3, outputs.count, 0))
        elif outputs.is_complex and not self.outputs.is_complex:
            # Functions such as np.emath.sqrt return real arrays until they need complex ones.
            self.outputs = outputs
            for name in ("centre", "shift", "_rest", "_norm", "_head", "_extremes", "_sums"):
                real = getattr(self, name)
                setattr(self, name, np.concatenate([real, np.zeros_like(real)]))

    def _lower(self, largest: Array) -> None:
        """Keep exponentials below 1, by rescaling all that is held when a larger value comes."""
        shift = np.maximum(self.shift, largest)
        factor, self.shift = np.exp(self.shift - shift), shift
        for held in (self._rest, self._norm, self._head.T, self._extremes.T, self._sums.T):
            held *= factor

    def _add_extremes(self, rows: Array, head: Array) -> None:
        if self.count < HEAD:
            self._head = np.hstack([self._head, head[:, : HEAD - self.count]])
        kept, held = bars.MOST_EXTREMES + 1, self._extremes
        if held.shape[1] == 2 * kept:
            beyond = (rows < held[:, kept - 1, None]) | (rows > held[:, kept, None])
            rows = rows[:, np.flatnonzero(beyond.any(0))]
        elif rows.shape[1] >= 16 * BLOCKS:
            # The extremes of a few hundred columns bound those of all, and are quick to find.
            folded = rows[:, : rows.shape[1] // BLOCKS * BLOCKS].reshape(len(rows), -1, BLOCKS)
            low, high = np.sort(folded.min(1)), np.sort(folded.max(1))
            beyond = (rows <= low[:, kept, None]) | (rows >= high[:, -kept - 1, None])
            rows = rows[:, np.flatnonzero(beyond.any(0))]
        held = np.hstack([held, rows])
        if held.shape[1] > 2 * kept:
            held.partition(kept)
            held[:, kept:].partition(-kept)
            held = np.hstack([held[:, :kept], held[:, -kept:]])
        self._extremes = np.sort(held)

    def _add_blocks(self, sums: Array, width: int, count: int) -> None:
        """Count `count` more values, whose blocks of this width have these sums."""
        while (self.count + count) // self._width >= 2 * BLOCKS:
            held = self._sums
            if held.shape[1] % 2:
                self._rest, held = self._rest + held[:, -1], held[:, :-1]
            self._sums, self._width = held[:, ::2] + held[:, 1::2], 2 * self._width
        group, missing = self._width // width, (self._width - self.count % self._width) // width
        self._rest = self._rest + sums[:, :missing].sum(1)
        if sums.shape[1] >= missing:
            whole = (sums.shape[1] - missing) // group
            end = missing + whole * group
            blocks = sums[:, missing:end].reshape(len(sums), whole, group).sum(2)
            self._sums = np.column_stack([self._sums, self._rest, blocks])
            self._rest = sums[:, end:].sum(1)
        self.count += count

    def _net_mean(self, unit: Array, deviation: Array) -> Estimate:
        """Weigh the nets of 2^k points that make up the count by their precision."""
        means = self._sums / self._width / unit[:, None]
        sizes = [1 << k for k in range(10, -1, -1) if means.shape[1] >> k & 1]
        bar, decay = bars.net_bar(means[:, : sizes[0]], deviation / np.sqrt(sizes[0] * self._width))
        pieces = [piece.mean(1) for piece in np.split(means, np.cumsum(sizes)[:-1], axis=1)]
        shares = [size / sizes[0] for size in sizes]
        if left := self.count % self._width:
            pieces.append(self._rest / left / unit)
            shares.append(left / self._width / sizes[0])
        weights = np.array(shares)[:, None] ** decay
        return Estimate((weights * pieces).sum(0) / weights.sum(0), bar / np.sqrt(weights.sum(0)))
