"""The plain mean of a stream of values and its error bar, in constant memory."""

from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.study import bars, tails
from riesz.study.moments.blocks import Blocks
from riesz.study.moments.outputs import Outputs
from riesz.study.result import RULE_OF_THREE, Estimate, Interim

HEAD = 256  # the first values give the median
LARGEST = 1e290  # 2^40 such values still add up to a float64
ROUNDING = 2 * np.finfo(float).eps  # relative to the size of the values


class RunningMoments:
    """Summarises values as they come: sums of aligned blocks, the spread, and the extremes.

    Parameters
    ----------
    ordered : bool
        Whether aligned blocks of 2^k values are rules of their own, as in an extensible net or
        lattice. Otherwise the values are taken as independent.
    log : bool
        Whether the values, and the estimates, are logarithms.
    weighted : bool
        Whether the values carry importance weights, so that their tail is measured from zero.
    """

    # One row for each real output. Values are held less `centre`, and logarithms less `shift`.
    centre: Array
    shift: Array
    _head: Array  # the first values
    _extremes: Array  # the lowest and the highest, in order
    _norm: Array  # the root of the sum of squares
    _blocks: Blocks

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
        self._blocks.add(rows, 1, rows.shape[1])
        self.count += rows.shape[1]

    def merge(self, piece: "RunningMoments") -> None:
        """Take over the moments of the next aligned block; only the last may be incomplete."""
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
        self._blocks.merge(piece._blocks, gap[:, 0])
        self.count += piece.count

    def rows(self, values: Array) -> Array:
        """These values as real rows, in the units of `mean`."""
        rows = self.outputs.rows(values)
        return _ratio(rows, self.shift[:, None]) if self.log else rows

    @property
    def radius(self) -> Array:
        """The largest distance of a value from the centre; zero if nothing varied."""
        lowest, highest = self._extremes[:, 0], self._extremes[:, -1]
        return np.where(lowest == highest, 0, np.maximum(highest, -lowest))

    @property
    def range(self) -> tuple[Array, Array]:
        """The lowest and the highest value of each row."""
        return self.centre + self._extremes[:, 0], self.centre + self._extremes[:, -1]

    @property
    def limits(self) -> tuple[Array, Array]:
        """The ends of `range` that several values share, as 0 and 1 do, and else infinity."""
        ends, (lowest, highest) = self._extremes, self.range
        return (
            np.where(ends[:, 0] == ends[:, 1], lowest, -np.inf),
            np.where(ends[:, -1] == ends[:, -2], highest, np.inf),
        )

    @property
    def has_levels(self) -> Array:
        """Whether each row ends at two levels, so that it has no tail however rare one is.

        That takes two values at each end, or else values that are all 0 or 1.
        """
        ends, (lowest, highest) = self._extremes + self.centre[:, None], self.limits
        binary = ((ends == 0) | (ends == 1)).all(1) & (not self.log)
        return (self.radius > 0) & (binary | (np.isfinite(lowest) & np.isfinite(highest)))

    @property
    def deviation(self) -> Array:
        """The standard deviation of each row."""
        return self._moments()[1]

    @cached_property
    def tail(self) -> tails.Tail:
        """What the extreme values of each row show."""
        median = np.sort(self._head)[:, self._head.shape[1] // 2]
        origin = -self.centre if self.weighted else median
        return tails.estimate(self._extremes - origin[:, None], self.count)

    def mean(self, *, bounded: Array | bool = False) -> Estimate:
        """The mean of each row. Its bar is infinite if the row is flat or heavy-tailed.

        `bounded` says that the tails are known to end, however heavy they look.
        """
        count, unit = self.count, np.where(self.radius > 0, self.radius, 1)
        average, deviation = self._moments()
        average, deviation = average / unit, deviation / unit * np.sqrt(count / (count - 1))
        tail = self.tail.of_rows(slice(None), unit)
        height = bars.jump_height(deviation, tail)
        if self.ordered:
            average, contrast = self._blocks.net_mean(unit)
            bar = bars.of_net(contrast, height, tail, count)
        else:
            # Random points may all miss a region of measure 3/n, on which f takes the other level.
            height = height * np.where(self.has_levels, RULE_OF_THREE, 1)
            bar = bars.of_independent(deviation, height, tail, count)
        light = (tail.index <= tails.HEAVY) | bounded | self.has_levels
        bar = np.where(light, bar * unit, np.inf)
        return Estimate(self.centre + average * unit, bar)

    def interim(
        self, confidence: float, method: str = "mean", estimate: Estimate | None = None
    ) -> Interim:
        """Report the mean, or a better estimate from the same values, in the shape of f."""
        outputs, (value, bar) = self.outputs, estimate or self.mean()
        lowest, highest = self.range
        still = self.radius == 0
        flat = np.asarray(outputs.parts(still).all(0))
        typical = np.hypot(self.centre, self._norm / np.sqrt(self.count))
        rounding = outputs.size(ROUNDING * (typical + np.finfo(float).tiny))
        value = outputs.value(np.where(still, lowest, value))
        bar = outputs.size(np.where(still, 0, bar))
        error: Array = np.where(flat, bars.of_constant(value, self.count), bar)
        error = np.asarray(error * bars.widening(confidence) + rounding)
        swing = outputs.size(np.minimum(highest, -lowest).clip(0))
        if self.log:
            with np.errstate(divide="ignore", invalid="ignore"):
                # The lower end is the farther one on a logarithmic scale, so it sets the bar.
                error = np.where(error < value, -np.log1p(-error / value), np.inf)
                value = np.asarray(np.log(value.clip(0)) + outputs.value(self.shift))
            rounding = ROUNDING * (1 + np.abs(np.nan_to_num(value)))
            error = np.asarray(error + rounding)
        return Interim(self.count, value, error, method, flat, swing, rounding)

    def _moments(self) -> tuple[Array, Array]:
        """The mean, from the centre, and the standard deviation."""
        average = self._blocks.total / self.count
        size, offset = self._norm / np.sqrt(self.count), np.abs(average)
        return average, np.sqrt((size - offset).clip(0)) * np.sqrt(size + offset)

    def _prepare(self, outputs: Outputs) -> None:
        if not self.count:
            self.outputs, self._blocks = outputs, Blocks(outputs.count)
            self.centre, self._norm = np.zeros((2, outputs.count))
            self.shift = np.full(outputs.count, -np.finfo(float).max)
            self._head, self._extremes = np.empty((2, outputs.count, 0))
        elif outputs.is_complex and not self.outputs.is_complex:
            # Functions such as np.emath.sqrt return real arrays until they need complex ones.
            self.outputs = outputs
            held = {self: "centre shift _norm _head _extremes", self._blocks: "sums rest"}
            for owner, names in held.items():
                for name in names.split():
                    real = getattr(owner, name)
                    setattr(owner, name, np.concatenate([real, np.zeros_like(real)]))

    def _lower(self, largest: Array) -> None:
        """Keep exponentials below 1, by rescaling all that is held when a larger value comes."""
        shift = np.maximum(self.shift, largest)
        factor, self.shift = _ratio(self.shift, shift), shift
        blocks = self._blocks
        for held in (self._norm, self._head, self._extremes, blocks.sums, blocks.rest):
            np.multiply(held.T, factor, out=held.T)

    def _add_extremes(self, rows: Array, head: Array) -> None:
        if self.count < HEAD:
            self._head = np.hstack([self._head, head[:, : HEAD - self.count]])
        self._extremes = tails.joined(self._extremes, rows)
        vars(self).pop("tail", None)


def _ratio(logarithms: Array, shift: Array) -> Array:
    """exp(logarithms − shift), where the difference itself may be below any float64."""
    with np.errstate(over="ignore"):
        return np.exp(logarithms - shift)
