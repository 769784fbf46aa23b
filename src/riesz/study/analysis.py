"""What a study's runs say, computed once for all its questions."""

import zlib
from collections.abc import Callable, Hashable
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

import numpy as np

from riesz import factors
from riesz.checks import Array
from riesz.errors import InputError
from riesz.measures import Measure
from riesz.runtime.threads import serial_blas
from riesz.study import bars, failures, fidelity
from riesz.study.answer import Answer
from riesz.study.designs import provenance
from riesz.study.designs.filling import Filling
from riesz.study.emulator import grids
from riesz.study.emulator import weights as weighting
from riesz.study.emulator.emulator import Emulator
from riesz.study.emulator.moments import Moments
from riesz.study.emulator.space import Space
from riesz.study.rare.axes import FARTHEST
from riesz.study.rare.memory import Memory
from riesz.study.runs.table import ADDED, CHOSEN, RunTable
from riesz.surrogates.selection import SEPARATE_ROWS

FEWEST_RUNS = 4  # a variance, and a residual from a fit to the others
MOST_RUNS = 2**13  # that the emulator is fitted to or checked on
CLUSTERED = 1 / 4  # plain draws have far fewer near repeats than this share

Result = TypeVar("Result")


class Sample(NamedTuple):
    """Points, their values with a row for each output, and weights that add up to 1."""

    points: Array
    rows: Array
    weights: Array


class Unknown(NamedTuple):
    """The inputs at which the model gave no value, because it failed or was never run there.

    Attributes
    ----------
    share, share_at_most : float
        Their probability, and an upper bound on it.
    points, guesses
        Some of them, and the emulator's values there, with a row for each output.
    low, high : (outputs,) array
        What the model might give there: anything that a run gave, or that the emulator allows.
    """

    share: float
    share_at_most: float
    points: Array
    guesses: Array
    low: Array
    high: Array


class Analysis:
    """The runs in hand, and all that is fitted to them. New runs make a new analysis.

    Attributes
    ----------
    shape : tuple
        That of one value. Here, each of its entries is an output with a row of its own.
    flat : (outputs,) bool array
        Whether every run gave the same value.
    coarse : Analysis or None
        That of the cheap model's runs.
    settled : dict
        That of the `Experiment`.
    answers : dict
        Those given so far, by the name of the question.
    """

    def __init__(
        self, measure: Measure, table: RunTable, seed: list[int], confidence: float, memory: Memory
    ) -> None:
        self.memory = memory
        self.coarse: Analysis | None = None
        self.measure, self.table, self.seed, self.confidence = measure, table, seed, confidence
        self.shape, self.names = table.values.shape[1:], input_names(measure)
        if (count := int((~table.failed).sum())) < FEWEST_RUNS:
            raise InputError(
                f"The study has {count} runs with a value, and an answer needs {FEWEST_RUNS}. "
                f"Call run or add first, or pass rtol or atol. {self.failure_note}".strip()
            )
        if np.iscomplexobj(table.values):
            raise InputError(
                "The model's values are complex. Study their real and imaginary parts, or their "
                "modulus, as outputs of their own."
            )
        self.rows = table.values.reshape(len(table), -1).T
        self.flat = np.nanmin(self.rows, axis=1) == np.nanmax(self.rows, axis=1)
        self.settled: dict[str, Any] = {}
        self.answers: dict[str, Answer] = {}
        self._cache: dict[Hashable, Any] = {}

    def rng(self, purpose: str) -> np.random.Generator:
        """A generator that gives the same numbers, whichever questions came before."""
        return np.random.default_rng([*self.seed, zlib.crc32(purpose.encode())])

    @serial_blas()
    def cached(self, key: Hashable, compute: Callable[[], Result]) -> Result:
        """The result of `compute`, which is called only once for these runs."""
        if key not in self._cache:
            self._cache[key] = compute()
        return self._cache[key]

    @cached_property
    def space(self) -> Space:
        return Space(self.measure, self.table.points)

    @cached_property
    def added_follow(self) -> bool:
        """Whether the runs that the user added may be plain draws of the inputs."""
        X, added = self.table.points, self.table.places == ADDED
        if added.sum() < 2 or (X[self.originals] != X).any(1).sum() > CLUSTERED * added.sum():
            return False
        return weighting.follows(X[added], self.space)

    @cached_property
    def originals(self) -> Array:
        """For each run, its own row, or that of an added run which it all but repeats.

        A true repeat with another value shows the model's noise, and stays.
        """
        X, rows = self.table.points, np.arange(len(self.table))
        added = np.flatnonzero((self.table.places == ADDED) & ~self.table.failed)
        if len(added) and not self.measure.discrete_axes.all():
            first = added[weighting.originals(X[added], self.space)]
            noisy = (X[added] == X[first]).all(1) & (
                self.rows[:, added] != self.rows[:, first]
            ).any(0)
            rows[added] = np.where(noisy, added, first)
        return rows

    @cached_property
    def on_grid(self) -> Array:
        """For each run, whether it was added as part of a grid."""
        added = self.table.places == ADDED
        return added & bool(added.any() and grids.levels(self.table.points[added], self.space))

    @cached_property
    @serial_blas()
    def weights(self) -> Array:
        """The probability that each run stands for. Those that a question chose stand for none.

        The design and the added runs each stand for the whole law, and count by their effective
        sizes (Σw)²/Σw².
        """
        points, places = self.table.points, self.table.places
        weights, design = np.zeros(len(places)), Filling(self.measure, self.seed)
        weights[places >= 0] = np.exp(design.at(places[places >= 0]).log_weights)
        if (added := places == ADDED).any() and self.added_follow:
            weights[added] = 1
        elif (others := added if (places != CHOSEN).any() else places == CHOSEN).any():
            weights[others] = weighting.balancing(points[others], self.space)
        for group in (places >= 0, places < 0):
            if weights[group].any():
                weights[group] *= weights[group].sum() / (weights[group] ** 2).sum()
        return weights / weights.sum()

    @property
    def added_share(self) -> float:
        """The weight of the runs that are not of the design."""
        return float(self.weights[self.table.places < 0].sum())

    @cached_property
    def plain(self) -> Sample | None:
        """The runs whose weights are exact, so that they speak without a surrogate, if any do."""
        runs = np.flatnonzero(self.exact)
        return self._sample(runs) if len(runs) >= FEWEST_RUNS else None

    @property
    def exact(self) -> Array:
        """For each run, whether it is one of those."""
        places = self.table.places
        return ~self.table.failed & ((places >= 0) | ((places == ADDED) & self.added_follow))

    @cached_property
    def sample(self) -> Sample:
        """The runs for the emulator. A family that cannot take them all takes the first."""
        places = self.table.places
        order = np.lexsort([self.rng("order").random(len(places)), places.clip(0), places < 0])
        order = order[~self.table.failed[order]]
        chosen = order[places[order] == CHOSEN][-MOST_RUNS // 8 :]
        others = order[places[order] != CHOSEN][: MOST_RUNS - len(chosen)]
        return self._sample(np.insert(others, min(len(others), MOST_RUNS // 8), chosen))

    def surprises(self, known: Array) -> Array:
        """For each output, whether other runs went so far beyond these that these mislead.

        They do if that adds more to the variance than its standard error, about 1/√n of it.
        """
        seen, (_, rows, weights) = self.rows[:, known & ~self.table.failed], self.sample
        within = rows.clip(seen.min(1, keepdims=True), seen.max(1, keepdims=True))
        beyond, spread = (
            np.hypot.reduce(part * np.sqrt(weights), axis=1)
            for part in (rows - within, within - (within @ weights)[:, None])
        )
        return beyond > spread * seen.shape[1] ** -0.25

    @cached_property
    def emulator(self) -> Emulator:
        (X, rows, weights), coarse = self.sample, self.helpful_coarse
        ordered = bool((self.table.places >= 0).all())

        def fit(rows: Array) -> Emulator:
            return Emulator(self.space, X, rows, weights, ordered)

        if not coarse:
            return fit(rows)
        return fidelity.leaning(fit(rows), coarse.emulator, coarse.sample.points, self.sample, fit)

    @property
    def helpful_coarse(self) -> "Analysis | None":
        """`coarse`, if it was found worth more runs of the design than the fine model has."""
        held = (self.table.places != CHOSEN).sum()
        return self.coarse if self.coarse and (self.coarse.table.places >= 0).sum() > held else None

    @cached_property
    def moments(self) -> Moments:
        return Moments(self.emulator, len(self.sample.points), self.rng("moments"))

    @cached_property
    def predicted(self) -> Sample:
        """Many points of the inputs, with the emulator's values there."""
        (U, weights), (least, most) = self.moments.net, self.emulator.limits
        rows = self.emulator.outputs(self.moments.components).clip(least[:, None], most[:, None])
        return Sample(self.measure.from_unit(U), rows, weights / weights.sum())

    @cached_property
    def unexplored(self) -> Array:
        """For each input, the probability that lies far beyond all the runs."""
        return weighting.unexplored(self.table.points[self.originals], self.space)

    @cached_property
    def mismatch(self) -> str:
        """Say what the runs leave unexplored, if anything."""
        if share := self.unexplored.max():
            name = self.names[self.unexplored.argmax()]
            return f"The runs leave {share:.0%} of the law of {name} unexplored"
        added = (self.table.places == ADDED).any()
        return grids.blind_spot(self.table.points, self.space, self.names) if added else ""

    @cached_property
    def unknown(self) -> Unknown | None:
        failed, X = self.table.failed, self.table.points
        reference, axes = self.space.reference, self.unexplored > 0
        outside = ((reference < X.min(0)) | (reference > X.max(0)))[:, axes].any(1)
        # A failed run without a weight stands for the points to which it is the nearest run.
        if (weightless := failed & (self.weights == 0)).any():
            some = slice(None, None, 1 + len(X) // MOST_RUNS)
            outside |= weightless[some][weighting.nearest(X[some], self.space)]
        share = self.weights[failed].sum() + outside.mean()
        if not share:
            return None
        at_most = failures.share_at_most(failed, self.weights, self.confidence) + outside.mean()
        points = np.vstack([X[failed & ~weightless], reference[outside]])[:MOST_RUNS]
        guesses, margin = self.emulator(points), self.margin(points)
        seen = self.sample.rows
        low = np.minimum(seen.min(1), (guesses - margin).min(1).clip(self.emulator.limits[0]))
        high = np.maximum(
            seen.max(1), (guesses + margin).max(1).clip(None, self.emulator.limits[1])
        )
        change = self.hidden * self.flat
        return Unknown(min(share, 1), min(at_most, 1), points, guesses, low - change, high + change)

    @cached_property
    def hidden(self) -> Array:
        """For each output that never varied, the size of a change that the runs may have missed.

        In a series, which often starts from a fixed value, it is the range of the nearest that did.
        """
        rows, varied = self.sample.rows, np.flatnonzero(~self.flat)
        if len(rows) <= SEPARATE_ROWS or not len(varied):
            return failures.reach(rows)
        return np.interp(np.arange(len(rows)), varied, np.ptp(rows[varied], axis=1))

    @property
    def failure_note(self) -> str:
        """How many runs failed, why and where, or nothing."""
        table = self.table
        if not table.failed.any():
            return ""
        return failures.described(table.points, table.failed, self.names, table.reasons.tolist())

    @serial_blas()
    def margin(self, X: Array) -> Array:
        """The half-width of a prediction at each point, with shape (outputs, n).

        One part is the same everywhere: the noise that the residuals show at this confidence, or
        the median left-out error. The other is the size of the emulator's doubts at the point.
        """
        emulator, weights = self.emulator, self.sample.weights
        level = min(self.confidence * (1 + weights @ weights), 1)
        noise = emulator.residuals if emulator.is_checked else emulator.left_out
        typical = np.maximum(
            *(
                np.quantile(np.abs(errors), share, 1, weights=weights, method="inverted_cdf")
                for errors, share in ((noise, level), (emulator.left_out, 0.5))
            )
        )
        local = np.hypot.reduce(emulator.loadings @ emulator.doubts_at(X), axis=0)
        local *= factors.STUDY_PREDICTION * bars.widening(self.confidence)
        return np.hypot(typical[:, None], local) + 2 * np.spacing(np.abs(emulator.centre[:, None]))

    @serial_blas()
    def _sample(self, runs: Array) -> Sample:
        """These runs, with repeats merged, since a repeat would check nothing.

        A chosen run may show what all others missed, so here it has a weight. That is rough, and
        all of them together get no more than one other run has.
        """
        runs = self.originals[runs]
        X, weights = self.table.points[runs], self.weights[runs]
        if (chosen := (self.table.places[runs] == CHOSEN) & (weights == 0)).any() and weights.any():
            axes = self.memory.axes
            Z = axes.scores(X) if axes else self.space.at_points(X).coordinates.T
            shares = weighting.outposts(np.nan_to_num(Z).clip(-FARTHEST, FARTHEST), chosen)
            weights[chosen] = shares / max(shares.sum() * weights.sum() / (weights @ weights), 1)
        columns, law = np.column_stack([self.rows[:, runs].T, weights]), self.space.polynomials.over
        if (self.table.places[runs] < 0).any() and not law.discrete_axes.all():
            X, columns, _ = provenance.merged(X, columns, law.to_unit(X), law)
        weights = columns[:, -1] if columns[:, -1].any() else np.ones(len(X))
        return Sample(X, np.ascontiguousarray(columns[:, :-1].T), weights / weights.sum())


def input_names(measure: Measure) -> tuple[str, ...]:
    """The names that the inputs were given, or else x[0], x[1] and so on."""
    return measure.names or failures.column_names(measure.dim)
