"""Spectra whose eigenvectors are too many to list, and are known by their products alone."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.sparse.linalg import LinearOperator

from riesz.checks import Array
from riesz.gaussian.binning import Binned
from riesz.gaussian.conjugate_gradients import Map
from riesz.gaussian.gram import Gram, scattered
from riesz.gaussian.levels import whole_range
from riesz.gaussian.model import LinearModel
from riesz.gaussian.path import Sweep
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.gaussian.spectrum import Spectrum, rounding_of
from riesz.gaussian.tolerances import ROUNDING
from riesz.runtime import memory
from riesz.runtime.threads import parallel_map, slices

# A rule holds about eight numbers for each measurement and λ.
BYTES_A_LEVEL = 64
# Held-out rows are predicted at this many λ at a time.
LEVELS_AT_ONCE = 16


def implicit_spectrum(
    model: LinearModel[Gram],
    values: Array,
    projections: Array,
    combine: Map,
    project: Map | None = None,
    outside: Array | float = 0.0,
) -> tuple[Spectrum, Array]:
    """Return the spectrum, and the places of its eigenvalues among these values of W G Wᵀ.

    For the eigenvectors U, `combine` multiplies by U and `project` by Uᵀ, and `outside` is the
    squared norm of what U leaves of Wy. Eigenvalues that are lost in rounding count as zero.
    """
    free, noise, count = model.free_columns, model.noise, model.count
    resolution, order = ROUNDING * values.max(), np.argsort(-values)
    kept, lost = np.split(order, [min(np.sum(values > resolution), model.freedom)])

    def vectors(coordinates: Array) -> Array:
        return combine(scattered(coordinates, kept, len(values)))

    shape, of_free = (len(model), len(kept)), noise.whiten_transposed(free.span)
    basis = _operator(
        shape,
        lambda coordinates: noise.whiten_transposed(vectors(coordinates / count)),
        project and (lambda v: project(noise.whiten(v))[kept] / count),
    )
    spectrum = Spectrum(
        eigenvalues=values[kept] / count,
        projections=projections[kept],
        leftover=model.leftover + outside + (projections[lost] ** 2).sum(axis=0),
        rounding=rounding_of(model.targets),
        count=count,
        freedom=model.freedom,
        sigma=model.sigma,
        log_determinant=model.log_determinant,
        resolution=resolution / count,
        basis=basis,
        directions=None,
        free_fit=free.fit(model.targets),
        coupling=free.whitener @ (model.gram.product(of_free) if free.rank else of_free).T,
        free_whitener=free.whitener,
        free_weights=free.whitener @ of_free.T,
        blocks=lambda: [(_operator(shape, vectors), free.span, free.remove(model.targets))],
    )
    return spectrum, kept


def filter_long(spectrum: Spectrum, request: Request) -> SpectralPosterior:
    """Apply any filter and rule to a long spectrum, or refuse if the rule would exhaust memory."""
    if not request.is_given:
        levels = len(request.filter.levels(spectrum.eigenvalues, whole_range(spectrum)))
        size = spectrum.basis.shape[0]
        what = f"Comparing {levels} values of λ on {size:,} measurements"
        memory.require(BYTES_A_LEVEL * levels * size, what, "Give λ, or use the defaults.")
    if not request.filter.linear:
        request = replace(request, filter=Binned(request.filter))
    return SpectralPosterior(spectrum, request)


def error_of_refit(
    model: LinearModel[Gram],
    held: Array,
    spectrum_of: Callable[[LinearModel[Any]], Spectrum],
    sweep: Sweep,
) -> Array:
    """Refit without the rows that `held` marks. Return the squared error on those, by level."""
    kept, out = np.flatnonzero(~held), np.flatnonzero(held)
    rest, noise = spectrum_of(model[kept]), model.noise[out]
    filtered = Sweep(rest, sweep.filter, sweep.levels).gains * rest.projections

    def errors(levels: slice) -> Array:
        count = len(filtered[levels])
        coefficients = rest.basis @ np.hstack(list(filtered[levels]))
        of_free = np.tile(rest.free_fit, count) - rest.coupling @ coefficients
        fitted = model.gram.product(scattered(coefficients, kept, len(model)))[out]
        residuals = np.tile(model.y[out], count) - fitted - model.free[out] @ of_free
        return (noise.whiten(residuals) ** 2).sum(axis=0).reshape(count, -1)

    return np.vstack(parallel_map(errors, slices(len(filtered), LEVELS_AT_ONCE)))


def _operator(shape: tuple[int, int], times: Map, transposed: Map | None = None) -> LinearOperator:
    """SciPy hands a single column to `matvec`, and in the shape that it had."""
    return LinearOperator(
        shape, matvec=times, matmat=times, rmatvec=transposed, rmatmat=transposed, dtype=float
    )
