"""Errors on rows that a fit has not seen. Rows are those of the whitened model.

A linear fit with the leverage h on a row has the residual r / (1 − h) there when the row is left
out (Allen, 1974). That is exact for Tikhonov's filter with nλ fixed, and holds to first order for
other linear filters. Since h may be all but 1, its complement 1 − h is what is computed.
"""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.errors import InputError
from riesz.gaussian.model import Block
from riesz.gaussian.path import Sweep
from riesz.gaussian.reduction import from_blocks
from riesz.gaussian.spectrum import primal_spectrum
from riesz.runtime.devices import namespace, to_host

# On m rows, the coverage of a 95% interval has the standard error √(0.95 · 0.05/m): half a point.
LEFT_OUT_ROWS = 2000
# One row in this many is held out.
HOLDOUT_PERIOD = 4
# A row whose leverage is closer to 1 than this cannot be predicted from the others.
LEAST_COMPLEMENT = 1e-13
# From this leverage on, leaving a row out multiplies its residual by ten or more.
HIGH_LEVERAGE = 0.9


class LeftOut(NamedTuple):
    """Some rows, and the whitened residuals, (rows, outputs), that each has when it is left out."""

    rows: Array
    residuals: Array


def from_leverage(residuals: Array, leverage: Array) -> Array:
    """Return the leave-one-out residuals r / (1 − h)."""
    return residuals / (1 - leverage)


def capped_mean_square(residuals: Array, leverage: Array) -> Array:
    """Return the mean square of those along the last axis, by which to compare models.

    Leverages are capped, so that no one row at the edge of the data decides.
    """
    left_out = from_leverage(residuals, leverage.clip(max=HIGH_LEVERAGE))
    return np.einsum("...n,...n->...", left_out, left_out) / residuals.shape[-1] + 1e-300


def from_precision(coefficients: Array, precision: Array, groups: Array | None = None) -> Array:
    """Return the leave-one-out residuals α_i / P_ii of one output or more, (outputs, n).

    Here α = Py, as in `Posterior.influence` (Rasmussen and Williams, equation 5.12). With `groups`
    of rows, (outputs, groups, size), each group S is left out as a whole. Its residuals solve
    P[S, S] r = α[S], and have the shape of `groups`.
    """
    if groups is None:
        return coefficients / precision.diagonal().clip(1e-300)
    own = np.take_along_axis(coefficients[:, None], groups, axis=-1)
    blocks = precision[groups[..., None], groups[..., None, :]]
    return np.linalg.solve(blocks, own[..., None])[..., 0]


def residuals_and_complements(sweep: Sweep) -> Iterator[tuple[Array, Array]]:
    """Yield r and 1 − h block by block, with shape (rows, levels, outputs or 1)."""
    spectrum = sweep.spectrum
    xp = namespace(spectrum.basis)
    unfitted = xp.asarray(sweep.unfitted[:, :, 0].T)
    projections = xp.asarray(spectrum.projections)
    shape = (unfitted.shape[1], projections.shape[1])
    remains = (unfitted[:, :, None] * projections[:, None]).reshape(-1, shape[0] * shape[1])
    for vectors, free, targets in spectrum.blocks():
        squares = vectors**2
        residuals = linalg.matmul(vectors, remains).reshape(len(vectors), *shape)
        complements = linalg.matmul(squares, unfitted)
        if len(projections) < spectrum.freedom:
            residuals += (targets - vectors @ projections)[:, None]
            complements += (1 - squares.sum(axis=1) - (free**2).sum(axis=1))[:, None]
        yield residuals, complements[:, :, None]


def left_out_parts(sweep: Sweep) -> Iterable[tuple[Array, Array]]:
    """Return r and 1 − h block by block, by the spectrum's own way if it has one."""
    return (sweep.spectrum.left_out or residuals_and_complements)(sweep)


def leave_one_out_error(sweep: Sweep) -> Array:
    """Return the sum of squared leave-one-out residuals, (levels, outputs)."""
    total = 0
    for residuals, complements in left_out_parts(sweep):
        predictable = complements > LEAST_COMPLEMENT
        left_out = residuals / np.maximum(complements, LEAST_COMPLEMENT)
        squares = np.where(predictable, left_out**2, np.inf)
        # A row that the free columns fit by themselves says nothing about λ.
        total = total + squares[predictable.any(axis=(1, 2))].sum(axis=0)
    return to_host(total)


def through_tikhonov(
    residuals: Array, mean_complement: float, of_tikhonov: Array, complements: Array
) -> Array:
    """Return any filter's leave-one-out residuals e, given Tikhonov's at the same λ and its 1 − h.

    They satisfy e = r + he. Solving that would divide zero by zero for a fit that interpolates,
    so Tikhonov's e stands in on the right. The filter's 1 − h is taken to vary between the rows as
    Tikhonov's does.
    """
    if not len(residuals):
        return residuals
    own = np.minimum(mean_complement * complements / complements.mean(), 1)
    return residuals + (1 - own) * of_tikhonov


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
    rest = primal_spectrum(from_blocks(lambda: part(held=False), kept))
    filtered = xp.asarray(Sweep(rest, sweep.filter, sweep.levels).gains * rest.projections)
    total = 0
    for features, free, targets in part(held=True):
        design = linalg.matmul(features - free @ rest.coupling, rest.basis)
        total = total + ((targets - free @ rest.free_fit - design @ filtered) ** 2).sum(axis=1)
    return to_host(total)
