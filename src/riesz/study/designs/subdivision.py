"""The scheme that halves the cells of a box where its error lies, in up to three dimensions.

This is globally adaptive cubature, as in QUADPACK (Piessens et al., 1983). It starts from all that
the run has seen, so it cannot lose a peak that any point has touched.
"""

import numpy as np

from riesz.checks import Array
from riesz.measures import Sphere
from riesz.measures.base import inside_cube
from riesz.measures.box import is_infinite
from riesz.measures.scores import normal_quantile
from riesz.runtime.threads import serial_blas
from riesz.study.designs.cells import PERSISTENT, Cell, Witnesses
from riesz.study.designs.modes import SHARP, Search, sharp_summits
from riesz.study.designs.residual import Residual
from riesz.study.designs.sampling import LOST, Sampling, extrapolated
from riesz.study.moments.running import ROUNDING
from riesz.study.result import RULE_OF_THREE, Interim

# Nodes on each axis in 1, 2 and 3 dimensions, at least and at most. In between, there are two for
# each digit that is asked for, and four more. They are even, so that none is at the centre.
NODES, MOST_NODES = (16, 12, 10), (20, 20, 14)
# It opens once the run has spent as much as this many cells would, in 1, 2 and 3 dimensions: about
# what it needs to overtake a sample.
FIRST_CELLS = (4, 16, 16)
JITTER = 1 / 8  # a cut moves by up to this share of its lesser part, and so meets no round number
NARROWEST = 2.0**-40  # of a cell, whose nodes must stay apart in float64
MOST_CELLS = 2**10
MOST_COMPARED = 2**10  # points, among which the foot of a second peak is looked for


def _suits(direct: Sampling) -> bool:
    """Whether the unit cube maps smoothly to the inputs, or to a box's."""
    measure, polynomials = direct.stream.runs.measure, direct.stream.estimator.polynomials
    if measure.dim > len(NODES) or direct.stream.goal.log or isinstance(measure, Sphere):
        return False
    unbounded = polynomials is None or polynomials.normal.any()
    return not (unbounded or measure.discrete_axes.any()) and measure.dim == measure.unit_dim


def subdivides_at_once(direct: Sampling) -> bool:
    """Whether it beats importance sampling from the start."""
    return direct.integrand.dim == 1 and _suits(direct)


def open_subdivision(direct: Sampling) -> "Subdivision | None":
    """Open once sampling has proved slow, or has passed over a peak."""
    runs, goal, dim = direct.stream.runs, direct.stream.goal, direct.integrand.dim
    if not (direct.settled and _suits(direct)) or runs.points is None:
        return None
    cost, room = FIRST_CELLS[dim - 1] * NODES[dim - 1] ** dim, goal.max_evals - runs.count
    if room < cost * (1 if dim == 1 else 2):
        return None
    if _finds_second_peak(direct):
        return Subdivision(direct, overrules=True)
    nothing_seen = direct.interims[-1].flat.all() and not direct.hidden.any()
    due = runs.count >= cost or (dim == 1 and direct.is_lost)
    # Along the edge of a region, product rules do worse than a net.
    regions = dim > 1 and direct.stream.estimator.moments.has_levels.all()
    wanted = (direct.excess > 2**dim).any() and not (nothing_seen or regions)
    return Subdivision(direct, overrules=False) if due and wanted else None


def _known(direct: Sampling) -> tuple[Array, Array]:
    """Every run so far: its place in the cube, and its weighted values."""
    runs = direct.stream.runs
    X, values = runs.points, runs.values
    assert X is not None
    assert values is not None
    return runs.measure.to_unit(X), runs.measure.weigh(X, values).reshape(len(X), -1)


def _finds_second_peak(direct: Sampling, depth: float = 0.0) -> bool:
    """Climb from the summits that are too sharp to judge, and this many nats below the highest.

    True if a peak turns up that the direct stream has hardly met. It is looked for early,
    in an infinite box or a peaked line.
    """
    runs = direct.stream.runs
    young = runs.count <= direct.ahead + MOST_COMPARED
    peaked = runs.measure.dim == 1 and direct.survey.uneven.any()
    if not (young and (peaked or is_infinite(runs.measure))):
        return False
    U, values = (part[-MOST_COMPARED:] for part in _known(direct))
    residual = Residual(direct.integrand, direct.survey, 0.0, modelled=False)
    Z, sizes = normal_quantile(inside_cube(U)), residual.log_sizes_from_level(values)
    # The weight of an infinite box would give a single broad peak a summit on each side.
    weights = runs.measure.log_weight(runs.measure.from_unit(inside_cube(U)))
    own = sizes if weights is None else sizes - weights
    starts = [row for row in sharp_summits(Z, own) if own[row] < own.max() - depth]
    if not starts:
        return False
    room = (direct.stream.goal.max_evals - runs.count) // 4
    search = Search(residual.log_sizes_at, direct.spawn(), room, [])
    for row in starts:
        search.climb(Z[row], sizes[row] - (Z[row] ** 2).sum() / 2)
    least, sample = np.log(np.finfo(float).eps), direct.survey.scores[:MOST_COMPARED]
    return any(
        peak.log_mass > least and sum(map(peak.holds, sample)) < RULE_OF_THREE
        for peak in search.peaks
    )


class Subdivision:
    """Cells that cover the cube, each with a product rule.

    Attributes
    ----------
    overrules : bool
        Whether it knows of a peak that the other schemes do not, so that their bars are void.
    """

    informed = True

    def __init__(self, direct: Sampling, *, overrules: bool) -> None:
        self.direct, self.runs, self.overrules = direct, direct.stream.runs, overrules
        self.interims: list[Interim] = []
        self._cells: list[Cell] = []
        self._rng, self._spent, self._seen, self._resumes_at = direct.spawn(), 0, 0, 0.0
        dim, goal = direct.integrand.dim, direct.stream.goal
        with np.errstate(all="ignore"):
            digits = np.log10(direct.digit / (LOST * goal.tolerance(direct.best.estimate)))
        wanted = (
            0 if goal.fixed_budget else 2 * np.ceil(np.nan_to_num(digits).max().clip(0, 16)) + 4
        )
        self._nodes = int(np.clip(wanted, NODES[dim - 1], MOST_NODES[dim - 1]))
        self._size = self._nodes**dim
        # An offset would cost digits, and hide how much of a singularity's mass persists.
        self._level = direct.survey.level

    def outlook(self, room: int) -> Array | float:
        """See `Scheme`."""
        left = self.direct.stream.goal.max_evals - self.runs.count
        idle = self.direct.stream.count < self._resumes_at or self.runs.values is None
        if idle or left < (2 if self._cells else 4) * self._size:
            return np.nan
        if not self._cells or self.overrules:
            return 0.0
        expected = extrapolated(self.interims, int(room * self.direct.stake))
        return self.direct.turn(self.interims[-1].error, self._spent, expected)

    def step(self, room: int) -> None:
        """See `Scheme`."""
        measure = self.runs.measure
        others = self._hear_others()
        if not (pairs := self._halved(room) if self._cells else self._first_cells(others)):
            # Only what later points of the stream show can give it more to do.
            self._resumes_at = self.direct.stream.count + 1
            return
        X = measure.from_unit(np.vstack([cell.nodes for _, cell in pairs]))
        attempt = self.runs.attempt(X)
        self._spent, self._seen = self._spent + len(X), self._seen + len(X)
        if attempt.failed.any():
            # Its nodes crowd where no sample would go, so f is left to the other schemes.
            self.direct.integrand.failures += int(attempt.failed.sum())
            self._resumes_at, self.overrules = np.inf, False
            return
        self._absorb(pairs, measure.weigh(X, attempt.values).reshape(len(X), -1) - self._level)
        interim = self._interim()
        # Its own nodes may have touched the foot of a peak, which then adds nothing to its bar.
        if np.isfinite(interim.error).all():
            self.overrules |= _finds_second_peak(self.direct, SHARP)
            self._hear_others()
            interim = self._interim()
        self.interims.append(interim)

    @serial_blas()
    def _hear_others(self) -> Witnesses:
        """Hold the cells against the runs that other schemes have made since its last step."""
        U, values = (part[self._seen :] for part in _known(self.direct))
        others = Witnesses(U, values - self._level, np.ones(U.shape[1]))
        self._seen += len(U)
        for cell in self._cells if len(U) else ():
            cell.witness(others)
        return others

    def _jitter(self) -> float:
        return self._rng.uniform(-JITTER, JITTER)

    def _first_cells(self, known: Witnesses) -> list[tuple[Cell, Cell]]:
        """Cuts across all axes but one leave no node on a diagonal, where f may be singular."""
        dim = self.direct.integrand.dim
        cells = [cube := Cell(np.zeros(dim), np.ones(dim), self._nodes)]
        cube.witnesses.append(known)
        for axis in range(max(dim - 1, 1)):
            cells = [half for cell in cells for half in cell.cut(axis, (1 + self._jitter()) / 2)]
        return [(cube, cell) for cell in cells]

    def _halved(self, room: int) -> list[tuple[Cell, Cell]]:
        """The halves of the cells that hold the most error, together half of it."""
        last, goal = self.interims[-1], self.direct.stream.goal
        errors = np.array([cell.error for cell in self._cells])
        allowed = np.maximum(goal.tolerance(last.estimate), last.rounding).ravel()
        with np.errstate(over="ignore"):
            output = int(np.argmax(errors.sum(0) / allowed))
        order = np.argsort(-errors[:, output], kind="stable")
        shares = np.cumsum(errors[order, output])
        count = min(np.searchsorted(shares, shares[-1] / 2) + 1, room // (2 * self._size))
        pairs = [
            (self._cells[k], half)
            for k in order[:count]
            for half in self._cells[k].halves(output, self._jitter())
        ]
        narrow = any((cell.high - cell.low).min() < NARROWEST for _, cell in pairs)
        exact = errors[:, output].sum() <= last.rounding.flat[output]
        full = len(self._cells) >= MOST_CELLS
        return [] if narrow or exact or full else pairs

    @serial_blas()
    def _absorb(self, pairs: list[tuple[Cell, Cell]], values: Array) -> None:
        parts = np.split(values, len(pairs))
        for (parent, cell), part in zip(pairs, parts, strict=True):
            cell.take(part, parent)
        parents = [parent for parent, _ in pairs]
        self._cells = [cell for cell in self._cells if cell not in parents]
        self._cells += [cell for _, cell in pairs]
        lows = np.array([cell.low - cell.margin for cell in self._cells])
        highs = np.array([cell.high + cell.margin for cell in self._cells])
        for (_, new), part in zip(pairs, parts, strict=True):
            own = Witnesses(new.nodes, part, new.high - new.low)
            for k in np.flatnonzero(((lows < new.high) & (highs > new.low)).all(1)):
                if self._cells[k] is not new:
                    self._cells[k].witness(own)

    def _interim(self) -> Interim:
        direct, cells = self.direct.interims[-1], self._cells
        errors = np.array([cell.error for cell in cells])
        persistence = np.array([cell.persistence for cell in cells])
        mass = np.sum([cell.mass for cell in cells], axis=0)
        rounding = ROUNDING * (np.abs(self._level) + mass) * NODES[0] + np.finfo(float).tiny
        rounding += np.hypot.reduce([cell.drift for cell in cells])
        matters = errors > np.maximum(LOST * errors.max(0), rounding)
        unbounded = (matters & (persistence >= PERSISTENT)).any(0)
        # Without a digit, the nodes may have seen no more than the foot of a peak.
        unbounded |= errors.sum(0) + rounding > LOST * mass
        error = np.where(unbounded, np.inf, errors.sum(0) + rounding)
        estimate = self._level + sum(cell.integral for cell in cells)
        estimate, error, rounding, still = (
            part.reshape(direct.estimate.shape) for part in (estimate, error, rounding, mass == 0)
        )
        flat = still & direct.flat
        error = np.where(flat, direct.error, error)
        return Interim(self._spent, estimate, error, "subdivision", flat, direct.swing, rounding)
