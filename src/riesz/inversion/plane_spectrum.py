"""The spectrum of a plane's measurements under one prior, on which every filter and rule acts."""

from collections.abc import Callable

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gram.krylov import Lanczos
from riesz.gram.spectrum import ROUNDING, Spectrum
from riesz.inversion.plane_prior import PlanePrior, kronecker
from riesz.inversion.plane_system import System
from riesz.solvers.evidence import maximise

# Maps coordinates along the spectrum's eigenvectors to a vector of rows.
Lift = Callable[[Array], Array]

# Lanczos checks its progress after each batch of steps, and its bases hold at most 512 MB.
STEPS_AT_ONCE, MOST_STEPS, MOST_ENTRIES = 25, 600, 2**26
# An iterative solve ends when its residual is this share of the noise.
ACCURACY = 0.1


def decompose(
    system: System, prior: PlanePrior, noise: Array | None, seed: int
) -> tuple[Spectrum, Lift]:
    """Return the spectrum of the Gram matrix, and the way back from its eigenvectors."""
    if system.factors:
        values, left, right = _of_table(system.factors, prior)
        projections = kronecker(left.T, right.T, system.targets)
        return _spectrum(system, values, projections, lambda c: kronecker(left, right, c))
    if system.dense:
        values, vectors = linalg.eigh(system.gram(prior))
        return _spectrum(system, values, vectors.T @ system.targets, vectors.dot)
    return _by_lanczos(system, prior, noise, seed)


def apply_inverse(system: System, prior: PlanePrior, penalty: float, data: Array) -> Array:
    """Return (G + penalty)⁻¹ data, for a system on a table."""
    assert system.factors
    values, left, right = _of_table(system.factors, prior)
    return kronecker(left, right, kronecker(left.T, right.T, data) / (values[:, None] + penalty))


def _of_table(factors: tuple[Array, Array], prior: PlanePrior) -> tuple[Array, Array, Array]:
    """Return the Gram matrix's eigenvalues, and the two factors of its eigenvectors."""
    sides = zip(factors, prior.vectors, prior.values, strict=True)
    roots = [R @ U * np.sqrt(values) for R, U, values in sides]
    (first, left), (second, right) = (linalg.eigh(root @ root.T) for root in roots)
    return np.outer(first.clip(0), second.clip(0)).ravel(), left, right


def _by_lanczos(
    system: System, prior: PlanePrior, noise: Array | None, seed: int
) -> tuple[Spectrum, Lift]:
    """The data's own run gives their projections, and a random probe's the count of eigenvalues."""
    size = len(system.targets)
    probe = np.random.default_rng(seed).choice([-1.0, 1.0], (size, 1))
    most = int(np.clip(MOST_ENTRIES // (2 * size), 2 * STEPS_AT_ONCE, MOST_STEPS))
    run = Lanczos(lambda v: system.gram_times(prior, v), np.hstack([system.targets, probe]), most)
    for steps in range(2 * STEPS_AT_ONCE, most + 1, STEPS_AT_ONCE):
        run.advance(steps)
        ritz, counted = run.ritz(0), run.ritz(1)
        ranks = np.cumsum(counted.projections**2)
        values = counted.values[np.searchsorted(ranks[:-1], np.arange(size) + 0.5)]
        # Each of the data's Ritz values takes the place of the nearest counted one.
        order = np.arange(len(ritz.values))
        places = np.maximum.accumulate(np.searchsorted(-values, -ritz.values) - order)
        places = np.minimum(places, size - len(order)) + order
        projections = np.zeros((size, 1))
        values[places], projections[places, 0] = ritz.values, ritz.projections
        spectrum, lift = _spectrum(
            system,
            values,
            projections,
            lambda c, at=places, r=ritz: run.combine(0, r.rotation @ c[at]),
        )
        level, sigma, _ = maximise(spectrum, noise)
        last = ritz.rotation[-1] @ (ritz.projections / (ritz.values + system.count * level))
        if abs(last) * run.beside[0, len(order) - 1] <= ACCURACY * sigma[0] * np.sqrt(size):
            break
    return spectrum, lift


def _spectrum(
    system: System, values: Array, projections: Array, lift: Callable[..., Array]
) -> tuple[Spectrum, Lift]:
    """Sort the eigenvalues, and count those that are lost in rounding as left over."""
    resolution, order = ROUNDING * values.max(), np.argsort(-values)
    kept, lost = np.split(order, [min(np.sum(values > resolution), system.freedom)])

    def lift_kept(coordinates: Array) -> Array:
        everything = np.zeros((len(values), coordinates.shape[1]))
        everything[kept] = coordinates
        return lift(everything)

    nothing = np.zeros((0, 0))
    spectrum = Spectrum(
        eigenvalues=values[kept] / system.count,
        projections=projections[kept],
        leftover=system.leftover + (projections[lost] ** 2).sum(axis=0),
        rounding=ROUNDING**2 * (projections**2).sum(axis=0) + 1e-290,
        count=system.count,
        freedom=system.freedom,
        resolution=resolution / system.count,
        basis=np.zeros((0, len(kept))),
        directions=None,
        free_fit=np.zeros((0, 1)),
        coupling=nothing,
        free_whitener=nothing,
        free_weights=None,
        blocks=tuple,
    )
    return spectrum, lift_kept
