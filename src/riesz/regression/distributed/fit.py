"""Fitting a table that no one process need hold.

A sample gives the kernel. Every row then enters a low-rank fit through its moments, or a patch on
some worker, or both. Only the sample and the model come to this process.
"""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from riesz.checks import Array, as_rng, on_device
from riesz.errors import InputError
from riesz.gaussian.cross_validation import LEFT_OUT_ROWS
from riesz.gaussian.repeats.gaps import merge_repeats
from riesz.regression.distributed.encoder import Encoder
from riesz.regression.distributed.moments import fit_moments
from riesz.regression.distributed.patches import MOST_MISSED, fit_patches, planned
from riesz.regression.distributed.pilot import Pilot
from riesz.regression.distributed.sampling import distinct_rows, draw
from riesz.regression.distributed.schedule import require_budget
from riesz.regression.distributed.table import Part, Table, is_lazy, require_rows
from riesz.regression.inputs import takes_objects
from riesz.regression.learning.search import MOST_ENTRIES, MOST_ROWS
from riesz.regression.options import Options
from riesz.regression.solving import local
from riesz.regression.solving.entry import expansion_of
from riesz.regression.solving.expansion import Expansion
from riesz.regression.solving.kernel_fit import KernelFit
from riesz.regression.solving.partitioned import Partitioned
from riesz.regression.structure import Structure
from riesz.regression.training import FittedTable, fit_table, learn, prepare, read_out
from riesz.runtime.progress import track
from riesz.runtime.threads import serial_blas

# The least sample of a narrow table. A smaller table is its own sample.
SAMPLE_ROWS = 2**14
# A worker holds this many matrices of moments at most, and their spectrum takes as many.
MATRICES = 6
# Moments cannot merge copies, so a table of them is summed only with this many distinct rows.
ROWS_TO_A_FEATURE = 8


def is_shared(options: Options, X: Any, *others: Any) -> bool:
    """Whether the table is in Dask collections, or is one that an executor can help with."""
    if any(map(is_lazy, (X, *others))):
        return True
    tall = len(getattr(X, "shape", ())) == 2 and X.shape[0] > SAMPLE_ROWS
    dense = not sparse.issparse(X) and not on_device(X)
    return options.executor is not None and tall and dense and not _obstacle(options)


def fit_in_parts(
    options: Options, X: Any, y: Any, sample_weight: Any, targets: Callable[[Any], Array]
) -> FittedTable:
    """The steps of `fit_table`, of which only the solve reads every row."""
    if obstacle := _obstacle(options):
        raise InputError(f"A Dask table cannot be fitted with {obstacle}. Call .compute() first.")
    shape = require_rows(X)
    table = Table(X, y, sample_weight, options.executor, targets)
    rng = as_rng(options.random_state, "random_state")
    random, rare = draw(table, _sample_size(table.size, shape[1], options.kernel == "auto"), rng)
    if len(random.y) == table.size:
        fit = fit_table(options, *random.rows[:3])
        return replace(fit, size=table.length, outliers=random.numbers[fit.outliers])
    with track("Fitting", options.progress) as bar:
        encoder, sample, distinct, labels = _without_copies(options, table, random, rare, rng)
        prior = learn(options, sample.rows, rng, bar)[0]
        pilot = Pilot.of(options, prior, encoder, table, sample, distinct, rng, bar)
        bar.note, bar.total = "reading every row", None
        expansion, known = _solve(table, pilot, sample, rng)
        # Rows that only a patch has held out come without their labels, and enter no trial.
        codes = labels.reindex(known.numbers, fill_value=-1)
        structure = Structure(labels={str(name): codes[name].to_numpy() for name in codes})
        rows = known.rows._replace(structure=structure, has_columns=encoder.inputs.has_columns)
        return read_out(options, encoder.inputs, prior, expansion, rows, table.length, rng)


def _obstacle(options: Options) -> str | None:
    if options.kernel == "precomputed" or takes_objects(options.kernel):
        return f"kernel={options.kernel!r}"
    if options.solver not in ("auto", "primal", "local"):
        return f"solver={options.solver!r}, which needs every row in one place"
    return None if options.device == "cpu" else f"device={options.device!r}"


def _sample_size(rows: int, width: int, learning: bool) -> int:
    """A kernel is best learned from rows that lie nearly as densely as the table's."""
    wanted = np.clip(rows // 2, SAMPLE_ROWS, MOST_ROWS) if learning else SAMPLE_ROWS
    return int(min(wanted, max(MOST_ENTRIES // width, LEFT_OUT_ROWS)))


def _without_copies(
    options: Options, table: Table, random: Part, rare: Part, rng: np.random.Generator
) -> tuple[Encoder, Part, float, pd.DataFrame]:
    """Return the encoder, the shuffled sample, the table's distinct rows and the labels."""
    sample = Part.stacked(random, rare)
    inputs, merged, kept, _ = prepare(options, *sample.rows[:3])
    labels = pd.DataFrame(merged.structure.labels, index=sample.numbers[kept])
    encoder, distinct = Encoder.of(inputs, table), float(table.size)
    sample = encoder(sample)
    if len(kept) < len(sample.y):
        random = sample.take(slice(len(random.y)))
        copies = merge_repeats(random.X, random.y, np.ones(len(random.y)), near=options.chooses)[1]
        distinct = distinct_rows(copies, table.size)
    sample = sample.take(kept)._replace(weights=merged.weights)
    return encoder, sample.take(rng.permutation(len(kept))), distinct, labels


@serial_blas()
def _solve(
    table: Table, pilot: Pilot, sample: Part, rng: np.random.Generator
) -> tuple[Expansion, Part]:
    """Return the fit to the table, and the rows that its held rows refer to."""
    parts = _OnWorkers(table, pilot, sample, rng)
    fit, count = parts.fit(), len(parts.model)
    # The variance is modelled on these rows alone, with the ridge of the whole table.
    fit = replace(fit, noise_level=fit.noise_level * pilot.distinct / count)
    return expansion_of(parts.model, fit, pilot.units, np.arange(count), "distributed"), parts.known


class _OnWorkers(Partitioned):
    """`known` holds the rows of `model`: the sample, and any rows that patches have held out."""

    def __init__(self, table: Table, pilot: Pilot, sample: Part, rng: np.random.Generator) -> None:
        self._table, self._pilot, self._rng = table, pilot, rng
        self.known, self.size = sample, pilot.distinct
        self.model = self._sample = pilot.model(sample)
        self._nystrom, self._width, self.missed = None, self.model.gram.sample.width, 0.0
        if self.model.gram.sample.terms:
            most = local.most_landmarks(pilot.budget)
            self._nystrom = local.landmarks(self.model, most, pilot.ridge)
            self._width += self._nystrom.rank
            self.missed = self._nystrom.missed / pilot.ridge
        self._needed = 8 * MATRICES * self._width**2
        crowded = pilot.distinct < min(ROWS_TO_A_FEATURE * self._width, table.size / 2)
        if crowded or self._needed > pilot.budget:
            self.missed = np.inf

    def has_detail(self) -> bool:
        """The sample is sparser than the table, so it can clear only landmarks that miss little."""
        return self.missed > MOST_MISSED or super().has_detail()

    def fit_low_rank(self) -> KernelFit:
        needs = f"The moments of {self._width:,} features need"
        require_budget(needs, self._needed, self._pilot.budget)
        return fit_moments(self._table, self._pilot, self._nystrom, self._sample)

    def fit_patches(self) -> KernelFit | None:
        plan = planned(self._pilot, self._sample, self.known.X.shape[1], self._rng)
        if plan is None:
            return None
        fit, held = fit_patches(self._table, plan)
        others = self.known.take(~np.isin(self.known.numbers, held.numbers))
        self.known = Part.stacked(held, others)
        self.model = self._pilot.model(self.known)
        return replace(fit, held_rows=np.arange(len(held.y)))
