"""Errors on rows that a fit has not seen."""

from collections.abc import Iterator

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.engines.devices import namespace, to_host
from riesz.errors import InputError
from riesz.gram.rows import Block, Rows
from riesz.gram.spectrum import from_rows
from riesz.solvers.path import Sweep

# One row in this many is held out.
HOLDOUT_PERIOD = 4
# A row whose leverage is closer to 1 than this cannot be predicted from the others.
LEAST_SLACK = 1e-13


def left_out_residuals(sweep: Sweep) -> Iterator[tuple[Array, Array]]:
    """Yield, block by block, weighted residuals and 1 − leverage, as (rows, levels, outputs).

    Their ratio is the residual of a row when it is left out: exactly so for Tikhonov's filter
    with nλ fixed, and to first order for other linear filters.
    """
    spectrum = sweep.spectrum
    xp = namespace(spectrum.basis)
    unfitted = xp.asarray(sweep.unfitted[:, :, 0].T)
    projections = xp.asarray(spectrum.projections)
    shape = (unfitted.shape[1], projections.shape[1])
    remains = (unfitted[:, :, None] * projections[:, None]).reshape(-1, shape[0] * shape[1])
    for vectors, free, targets in spectrum.blocks():
        squares = vectors**2
        residuals = linalg.matmul(vectors, remains).reshape(len(vectors), *shape)
        slack = linalg.matmul(squares, unfitted)
        if len(projections) < spectrum.freedom:
            residuals += (targets - vectors @ projections)[:, None]
            slack += (1 - squares.sum(axis=1) - (free**2).sum(axis=1))[:, None]
        yield residuals, slack[:, :, None]


def leave_one_out_error(sweep: Sweep) -> Array:
    """Return the sum of squared leave-one-out residuals, (levels, outputs)."""
    total = 0
    for residuals, slack in (sweep.spectrum.left_out or left_out_residuals)(sweep):
        predictable = slack > LEAST_SLACK
        squares = np.where(predictable, (residuals / np.maximum(slack, LEAST_SLACK)) ** 2, np.inf)
        # A row that the unpenalised columns fit by themselves says nothing about λ.
        total = total + squares[predictable.any(axis=(1, 2))].sum(axis=0)
    return to_host(total)


def holdout_error(sweep: Sweep, rng: np.random.Generator) -> Array:
    """Refit without a random quarter of the rows, and return the squared error on those."""
    spectrum = sweep.spectrum
    if spectrum.freedom < HOLDOUT_PERIOD:
        raise InputError(
            f"regularization='holdout' needs {HOLDOUT_PERIOD} rows more than there are "
            f"unpenalised columns, and there are {spectrum.freedom}. Use 'evidence'."
        )
    if spectrum.held_out:
        return spectrum.held_out(sweep, rng)
    xp = namespace(spectrum.basis)
    singular = xp.asarray(np.sqrt(spectrum.count * spectrum.eigenvalues))
    seed = rng.integers(2**63)

    def part(held: bool) -> Iterator[Block]:
        draws = np.random.default_rng(seed)
        for vectors, free, targets in spectrum.blocks():
            rows = xp.asarray((draws.permutation(len(targets)) % HOLDOUT_PERIOD == 1) == held)
            yield vectors[rows] * singular, free[rows], targets[rows]

    kept = spectrum.count * (1 - 1 / HOLDOUT_PERIOD)
    rest = from_rows(Rows.from_blocks(lambda: part(held=False), kept))
    filtered = xp.asarray(Sweep(rest, sweep.filter, sweep.levels).gains * rest.projections)
    total = 0
    for features, free, targets in part(held=True):
        design = linalg.matmul(features - free @ rest.coupling, rest.basis)
        total = total + ((targets - free @ rest.free_fit - design @ filtered) ** 2).sum(axis=1)
    return to_host(total)
