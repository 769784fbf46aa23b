"""The scheme for a smooth integrand: a sparse grid, checked on the points of the direct stream."""

import numpy as np
from scipy.special import ndtri

from riesz import factors
from riesz.checks import Array
from riesz.measures import Independent, Measure, Sphere
from riesz.runtime.threads import serial_blas
from riesz.study import bars
from riesz.study.designs.frontier import LEAST_SHARE, Forecast, Frontier, moved, quotient
from riesz.study.designs.integrand import Probes
from riesz.study.designs.sampling import Sampling
from riesz.study.designs.sparse_grid import Index, SparseGrid
from riesz.study.designs.survey import NOISE
from riesz.study.estimator import MOST_VALUES
from riesz.study.goal import FIRST_COUNT
from riesz.study.result import Interim
from riesz.study.stopping import RATES

MOST_POINTS = 2**12  # of a grid, of its pairs of axes, and of its checks
GROWTH = 1 / 2  # of a grid, in one batch
CHECKS = 1 / 16  # the least size of the direct stream, as a share of the grid's
# Where a plane leaves less than this share of f's deviation, f is near its Taylor series.
NEARLY_LINEAR = 1 / 2
SMOOTH_RATE = 2  # the power of n at which a surrogate's bar falls only if f is smooth
FINE = 1e-4  # of f's spread: the surrogates meet a coarser tolerance before a grid overtakes them
# A smooth function's residuals cancel in the integral. A bar above this share of them shows none.
CANCELLED = 1 / 2
ROOM = 2  # a grid needs this many times the direct stream's points, and its own axes', to gain
UNFORESEEN = 4  # residuals beyond this many times their forecast are no part of a smooth function


def open_grid(direct: Sampling) -> "Gridding | None":
    """Open if f looks smooth on the first points, and many more are to come."""
    stream = direct.stream
    runs, goal, polynomials = stream.runs, stream.goal, stream.estimator.polynomials
    if goal.log or not polynomials or polynomials.need_quantiles or _has_sphere(runs.measure):
        return None
    if polynomials.dim**2 > MOST_POINTS or (runs.checkpoint and runs.checkpoint.outdated):
        return None
    short = goal.fixed_budget and 2 * FIRST_COUNT <= goal.max_evals < 4 * FIRST_COUNT
    if not stream.count and short and not stream.strata and polynomials.dim > 2:
        # The usual first batch would leave too little of so small a budget, so half of it decides.
        # In two dimensions the surrogates resolve f on that budget, with a narrower bar.
        stream.extend(FIRST_COUNT // 2)
    elif not direct.settled or stream.count > MOST_POINTS or direct.interims[-1].flat.all():
        return None
    if stream.count < goal.min_evals:
        return None  # those are to look between the points, which a grid does not
    room = goal.max_evals - runs.count
    if not goal.fixed_budget:
        last = direct.interims[-1]
        tolerance = np.maximum(goal.tolerance(last.estimate), last.rounding).ravel()
        excess = quotient(last.error.ravel(), tolerance * (tolerance < FINE * direct.survey.spread))
        # What the surrogates would need. Until their rate is known, they may be about to finish.
        needed = stream.count * (excess.max() ** (1 / _rate(direct)) - 1)
        room = min(room, needed if len(direct.interims) > 2 else 0)
    if room < ROOM * max(stream.count, 2 * polynomials.dim + 1):
        return None
    smooth = _rate(direct) > SMOOTH_RATE or _linear_miss(direct) < NEARLY_LINEAR
    return Gridding(direct) if smooth else None


class Gridding:
    """Grows a sparse grid where its forecasts are largest, for as long as it keeps ahead."""

    def __init__(self, direct: Sampling) -> None:
        stream = direct.stream
        self.direct, self.runs, self.goal = direct, stream.runs, stream.goal
        assert stream.estimator.polynomials
        self.grid = SparseGrid(stream.estimator.polynomials)
        self._frontier, self._forecasts = Frontier(self.grid), dict[Index, Forecast]()
        moments = stream.estimator.moments
        self._outputs = moments.outputs
        self._unit = np.where(moments.radius > 0, moments.radius, 1 + np.abs(moments.centre))
        self._most = min(MOST_POINTS, MOST_VALUES // self._outputs.count)
        # Until it has this many points, its bar says little of its future.
        self._trial = max(stream.count, ROOM * (2 * len(self.grid.axes) + 1))
        self._failed: set[Index] = set()
        self._void, self._last_digit = False, np.ones(len(self._unit))
        self._interims: list[Interim] = []
        self._judged, self._residual = (0, 0), np.ones(())
        direct.look.foresight = self._foresee

    @property
    def interims(self) -> list[Interim]:
        """See `Scheme`. Each new point of the direct stream is one more check."""
        counts = self.grid.count + self._void, self.direct.stream.count
        if counts[0] and counts != self._judged:
            self._judged = counts
            self._interims.append(self._interim())
        return self._interims

    def outlook(self, room: int) -> Array | float:
        """See `Scheme`."""
        stream, count = self.direct.stream, self.grid.count
        if self._void or stream.count < CHECKS * count or not self._next_blocks():
            return np.nan
        if not count:
            return np.nan if stream.interims and np.isinf(stream.interims[-1].error).any() else 0.0
        error, rate = self.interims[-1].error, _rate(self.direct)
        share = np.minimum(error, self._residual) / self._residual
        rival = stream.interims[-1].error / (1 + room / stream.count) ** rate
        # The forecasts put the error itself at this share of the bar.
        ahead = (share < CANCELLED) & (share * error / (1 + room / count) ** rate <= rival)
        return np.where(ahead | (count < self._trial), rival, np.inf)

    def step(self, room: int) -> None:
        """See `Scheme`."""
        if not self.direct.interims:
            self.direct.step(0)  # its estimate from the short pilot, and the look at the tails
            return
        if not (self.grid.count or self.direct.look.taken):
            self.direct.look.take(
                anyway=True
            )  # the sample that was to reach the tails is cut short
        grid, measure, blocks = self.grid, self.runs.measure, self._next_blocks()
        if not blocks:
            return
        X = grid.polynomials.points(grid.coordinates(blocks))
        found = self.runs.attempt(X)
        owners = np.repeat(np.arange(len(blocks)), list(map(grid.cost, blocks)))
        lost = np.isin(owners, owners[found.failed])
        self._failed.update(blocks[owner] for owner in owners[lost])
        # Only far out on an unbounded input may f be undefined. Elsewhere it is not smooth.
        excused = all((grid.polynomials.normal & (np.array(k) > 1)).any() for k in self._failed)
        self._void = not excused or np.iscomplexobj(found.values) > self._outputs.is_complex
        self.direct.integrand.failures += int(found.failed.sum()) * excused
        if not (self._void or lost.all()):
            values = measure.weigh(X[~lost], found.values[~lost])
            digit = last_digit(self._outputs.rows(found.values[~lost]))
            self._last_digit = np.minimum(self._last_digit, digit)
            self.direct.offer(X[~lost], values)
            with serial_blas():
                grid.add(
                    [block for block in blocks if block not in self._failed], self._rows(values)
                )
                self._forecasts = self._frontier.forecasts()
            left = self.goal.max_evals - self.runs.count
            if left < CHECKS * grid.count and not self._next_blocks():
                # What no block fits into becomes checks, and is not worth another fit.
                self.direct.stream.extend(self.direct.stream.count + left)

    @serial_blas()
    def _foresee(self, probes: Probes) -> Array:
        """The interpolant, with a column for each output, and NaN where the grid trails."""
        if not self.grid.count:
            return np.full(probes.values.shape, np.nan)
        rows = self._unit[:, None] * self.grid(
            self.grid.polynomials.coordinates(probes.X, probes.U)
        )
        values = np.array([self._outputs.value(column).ravel() for column in rows.T])
        leads = self.interims[-1].error < self.direct.interims[-1].error
        return np.where(leads.ravel(), values, np.nan)

    def _rows(self, values: Array) -> Array:
        return self._outputs.rows(values) / self._unit[:, None]

    def _next_blocks(self) -> list[Index]:
        """Those that promise most for each point, or none if nothing much is left to gain."""
        grid = self.grid
        room = min(self.goal.max_evals - self.runs.count, self._most - grid.count)
        if not grid.count:
            axes = (moved(grid.origin, axis, 1) for axis in range(len(grid.axes)))
            first = [grid.origin, *filter(grid.cost, axes)]
            return first if sum(map(grid.cost, first)) <= room else []
        blocks, (_, reach, size) = list(self._forecasts), self._stacked()
        costs = np.array([grid.cost(block) * (block not in self._failed) for block in blocks])
        # Each block's part in the square of the bar, if the residuals are as large as forecast.
        second = quotient(factors.GRID_RESIDUAL * size, grid.deviation) ** 2
        worth = reach + second * np.linalg.norm(size, axis=0)
        worth = (worth * (np.maximum(reach, size) > grid.rounding) / self._wanted()).max(1)
        if not worth[costs > 0].sum() > LEAST_SHARE * worth[costs == 0].sum():
            return []
        merit = quotient(worth, 1.0 * costs)
        chosen: list[int] = []
        spent = 0
        for place in np.argsort(-merit, kind="stable"):
            if (
                spent >= GROWTH * grid.count
                or merit[place] <= LEAST_SHARE * merit[chosen[:1]].sum()
            ):
                break
            if spent + costs[place] <= room:
                chosen.append(place)
                spent += costs[place]
        return [blocks[place] for place in chosen]

    def _wanted(self) -> Array:
        """The scale on which each row's error counts."""
        if self.goal.fixed_budget:
            return np.ones(len(self._unit))
        tolerance = self.goal.tolerance(self.interims[-1].estimate)
        return np.maximum(np.resize(tolerance, len(self._unit)) / self._unit, np.finfo(float).eps)

    @property
    def _rounding(self) -> Array:
        return self.grid.rounding * np.sqrt(self.grid.count)

    def _stacked(self) -> Array:
        """The fields of the forecasts, each with a row for a block and a column for an output."""
        found = np.reshape(list(self._forecasts.values()), (-1, 3, len(self._unit)))
        return found.transpose(1, 0, 2)

    @serial_blas()
    def _interim(self) -> Interim:
        grid, outputs, direct = self.grid, self._outputs, self.direct.interims[-1]
        if self._void or self.direct.stream.estimator.moments.outputs != outputs:
            return direct._replace(error=direct.error + np.inf)
        coordinates, values, weights = _checks(self.direct)
        rows, (terms, reach, size) = self._rows(values), self._stacked()
        residual = np.sqrt((rows - grid(coordinates)) ** 2 @ weights)
        deviation = np.sqrt((rows - (rows @ weights)[:, None]) ** 2 @ weights)
        sizes = residual, deviation, reach.sum(0), np.linalg.norm(size, axis=0)
        bar = checked_bar(*(self._unit * each for each in sizes), count=len(weights))
        self._residual = outputs.size(self._unit * residual) + np.finfo(float).tiny
        rounding = outputs.size(self._unit * self._rounding)
        # Values of few digits err evenly within half the last one, unless the checks err less.
        noise = np.minimum(self._last_digit * np.abs(grid.values).max(1) / np.sqrt(12), residual)
        bar = np.hypot(bar, ndtri(0.975) * self._unit * noise * np.linalg.norm(grid.weights))
        error = outputs.size(bar) * bars.widening(self.goal.confidence) + rounding
        # Tails that leave the direct stream without a bar lie beyond the nodes too.
        doubted = direct.flat | np.isinf(direct.error)
        return direct._replace(
            estimate=outputs.value(self._unit * (grid.integral + terms.sum(0))),
            error=np.where(doubted, np.inf, error),
            method="grid",
            rounding=rounding,
        )


def checked_bar(
    residual: Array, deviation: Array, reach: Array, size: Array, *, count: int
) -> Array:
    """The half-width at 95% of a grid's integral, from its residuals at points it has not seen.

    For residuals of root mean square r, and forecasts of total reach F and size e, it is the root
    sum of squares of three terms:

    - r·√(F/e). The error is the mean of the residuals. The forecasts put that at r·F/e, and it
      cannot exceed r. This is the geometric mean of the two.
    - r²/deviation. A smooth function's next terms are of second order in what is left.
    - 1.96·(r − UNFORESEEN·e)/√count. What no forecast explains is known only as a sample's mean.
    """
    forecast = factors.GRID_FORECAST * residual * np.sqrt(quotient(reach, size).clip(max=1))
    second_order = factors.GRID_RESIDUAL * residual * quotient(residual, deviation)
    unforeseen = (residual - UNFORESEEN * size).clip(0) * ndtri(0.975) / np.sqrt(count)
    return np.hypot.reduce([forecast, second_order, unforeseen])


def last_digit(rows: Array) -> Array:
    """For each row, the unit of the last digit that is kept, over the largest value.

    A model may compute in float32, or print six decimal digits. It is 0 if there are more than 12.
    """
    sizes = np.where(np.abs(rows) > np.finfo(float).tiny, np.abs(rows), 1)
    largest = np.where(rows.any(1), np.abs(rows).max(1), 1)
    found = np.zeros(len(rows))
    for base in (2.0, 10.0):
        leading = base ** np.floor(np.log(sizes) / np.log(base))
        first = base ** np.floor(np.log(largest) / np.log(base)) / largest
        for unit in base ** -np.arange(np.ceil(12 * np.log(10) / np.log(base))):
            counts = sizes / leading / unit
            whole = (np.abs(counts - np.rint(counts)) <= NOISE * counts).all(1)
            found = np.maximum(found, whole * unit * first)
    return found


def _checks(direct: Sampling) -> tuple[Array, Array, Array]:
    """The coordinates, values and weights of the direct stream's first and most extreme points."""
    stream = direct.stream
    U, values, log_weights = stream.sample()
    rows, weights = stream.estimator.moments.outputs.rows(values), np.exp(log_weights)
    weights /= np.where(np.arange(len(U)) < MOST_POINTS, weights[:MOST_POINTS].sum(), weights.sum())
    kept = np.union1d(np.arange(len(U))[:MOST_POINTS], [rows.argmin(1), rows.argmax(1)])
    assert stream.estimator.polynomials
    U = U[kept]
    coordinates = stream.estimator.polynomials.coordinates(stream.runs.measure.from_unit(U), U)
    return coordinates, values[kept], weights[kept]


def _rate(direct: Sampling) -> float:
    """The power of n at which the direct stream's bars have fallen over two doublings."""
    interims = direct.interims
    if len(interims) < 3:
        return RATES[0]
    with np.errstate(all="ignore"):
        gain = np.fmin.reduce((interims[-3].error / interims[-1].error)[~interims[-1].flat])
        rate = np.log(gain) / np.log(interims[-1].n_evals / interims[-3].n_evals)
    return float(np.clip(rate, *RATES)) if np.isfinite(rate) else RATES[0]


@serial_blas()
def _linear_miss(direct: Sampling) -> float:
    """The deviation of f from a plane over that from its mean: the largest over the outputs."""
    coordinates, values, weights = _checks(direct)
    moments, root = direct.stream.estimator.moments, np.sqrt(weights)
    if (freedom := len(root) - len(coordinates) - 1) < len(root) / 4:
        return np.inf  # a plane would all but interpolate
    rows = quotient(moments.rows(values) - moments.centre[:, None], moments.radius[:, None])
    rows = (rows - (rows @ weights)[:, None]) * root
    basis = np.linalg.qr((coordinates.T - coordinates @ weights) * root[:, None]).Q
    left = (rows - rows @ basis @ basis.T) * np.sqrt((len(root) - 1) / freedom)
    return float(quotient(*np.linalg.norm([left, rows], axis=2)).max())


def _has_sphere(measure: Measure) -> bool:
    """Its coordinates are not smooth at its poles, and have no centre."""
    if isinstance(measure, Independent):
        return any(map(_has_sphere, measure.parts))
    return isinstance(measure, Sphere)
