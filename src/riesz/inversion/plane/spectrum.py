"""The spectrum of a plane's measurements under one prior, on which every filter and rule acts."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.filters import Filter
from riesz.gaussian.lanczos import Lanczos
from riesz.gaussian.model import Block
from riesz.gaussian.spectrum import ROUNDING, Spectrum
from riesz.inversion.plane.gram import Gram
from riesz.inversion.plane.system import Map
from riesz.runtime.threads import parallel_map

# Up to this many rows, the Gram matrix is formed and its eigenvectors are listed.
MOST_LISTED = 1200
# Lanczos checks its progress after each batch of steps, and one basis holds at most 512 MB.
STEPS_AT_ONCE, MOST_STEPS, MOST_ENTRIES = 25, 600, 2**26
# It ends when its residual is this share of the noise.
ACCURACY = 0.1
# Eigenvalues within this much of one another in logarithm can be treated as equal.
ALIKE = 0.02


class Decomposition(NamedTuple):
    gram: Gram
    spectrum: Spectrum
    back: Map  # from coordinates along the spectrum's eigenvectors to the system's rows
    kept: Array  # where the spectrum's eigenvalues are among the Gram matrix's
    steps: int = 0  # of Lanczos, if it was needed
    complete: bool = True  # whether those reached the penalty that was asked for

    def values(self, gains: Array) -> Array:
        """Return f under each column of gains."""
        duals = self.back(gains * self.spectrum.projections) / self.spectrum.count
        return self.gram.values(duals, self.gram.system.targets)


def decompose(gram: Gram, penalty: float, seed: int) -> Decomposition:
    """Return the spectrum: exact where that is cheap, and otherwise fit for this penalty."""
    system = gram.system
    data, listed = gram.free.remove(system.targets), len(system.targets) <= MOST_LISTED
    if not (listed or gram.tabular):
        return _by_lanczos(gram, data, penalty, seed)
    found = _sorted(gram, gram.eigen.values, gram.eigen.to(data), gram.eigen.back)

    def blocks() -> Iterator[Block]:
        free = system.expand(gram.free.span) if gram.free.rank else system.measured[:, :0]
        vectors = system.expand(found.back(np.eye(len(found.kept))))
        rest = system.measured - free @ (free.T @ system.measured)
        yield vectors, np.hstack([system.baseline.span, free]), rest

    return found._replace(spectrum=replace(found.spectrum, blocks=blocks))


def _by_lanczos(gram: Gram, data: Array, penalty: float, seed: int) -> Decomposition:
    """The data's own run gives their projections, and a random probe's the count of eigenvalues."""
    size = len(data)
    most = int(np.clip(MOST_ENTRIES // size, STEPS_AT_ONCE, MOST_STEPS))
    probe = np.random.default_rng(seed).choice([-1.0, 1.0], (size, 1))
    run, counting = runs = [Lanczos(gram.times, start, most) for start in (data, probe)]
    for steps in range(STEPS_AT_ONCE, most + 1, STEPS_AT_ONCE):
        parallel_map(lambda each, steps=steps: each.advance(steps), runs)  # type: ignore[misc]
        ritz = run.ritz(0)
        penalties = penalty * 2.0 ** np.arange(60)
        duals = ritz.projections[:, None] / (ritz.values[:, None] + penalties)
        miss = abs(ritz.rotation[-1] @ duals) * run.beside[0, len(duals) - 1]
        least = penalties[np.argmax(miss <= ACCURACY * penalties * np.linalg.norm(duals, axis=0))]
        if least == penalty:
            break
    counted = counting.ritz(0)
    ranks = np.cumsum(counted.projections**2)
    values = counted.values[np.searchsorted(ranks[:-1], np.arange(size) + 0.5)]
    # Each of the data's Ritz values takes the place of the nearest counted one.
    order = np.arange(len(ritz.values))
    places = np.maximum.accumulate(np.searchsorted(-values, -ritz.values) - order)
    places = np.minimum(places, size - len(order)) + order
    projections = np.zeros((size, 1))
    values[places], projections[places, 0] = ritz.values, ritz.projections
    found = _sorted(gram, values, projections, lambda c: run.combine(0, ritz.rotation @ c[places]))
    # Below this the data would seem to be fitted by their few Ritz vectors, and rules would follow.
    resolution = max(least / gram.system.count, found.spectrum.resolution)
    spectrum = replace(found.spectrum, resolution=resolution)
    return found._replace(spectrum=spectrum, steps=steps, complete=least == penalty)


def _sorted(gram: Gram, values: Array, projections: Array, back: Map) -> Decomposition:
    """Sort the eigenvalues, and count those that are lost in rounding as left over."""
    system, resolution, order = gram.system, ROUNDING * values.max(), np.argsort(-values)
    kept, lost = np.split(order, [min(np.sum(values > resolution), gram.freedom)])

    def back_from_kept(coordinates: Array) -> Array:
        everything = np.zeros((len(values), coordinates.shape[1]))
        everything[kept] = coordinates
        return back(everything)

    nothing = np.zeros((0, 0))
    spectrum = Spectrum(
        eigenvalues=values[kept] / system.count,
        projections=projections[kept],
        leftover=system.leftover + (projections[lost] ** 2).sum(axis=0),
        rounding=ROUNDING**2 * np.maximum((system.targets**2).sum(axis=0), 1),
        count=system.count,
        freedom=gram.freedom,
        sigma=None,
        log_determinant=0.0,
        resolution=resolution / system.count,
        basis=np.zeros((0, len(kept))),
        directions=None,
        free_fit=np.zeros((0, 1)),
        coupling=nothing,
        free_whitener=nothing,
        free_weights=None,
        blocks=tuple,
    )
    return Decomposition(gram, spectrum, back_from_kept, kept)


def pooled(t: Array, projections: Array) -> tuple[Array, Array, Array]:
    """Pool like eigenvalues: return each pool's mean and projection, and the pool of each."""
    starts = np.diff(np.floor(np.log(t) / ALIKE), prepend=np.inf) != 0
    pools = np.cumsum(starts) - 1
    energies = np.bincount(pools, projections[:, 0] ** 2)
    return np.bincount(pools, t) / np.bincount(pools), np.sqrt(energies)[:, None], pools


@dataclass(frozen=True)
class Pooled(Filter):
    """A filter that follows the data, run on pools of eigenvalues since it costs their cube."""

    filter: Filter
    linear = False
    discrete = True

    def gain(self, t: Array, regularization: Array) -> Array:
        return self.filter.gain(t, regularization)

    def gains(self, t: Array, regularization: Array, projections: Array) -> Array:
        means, merged, pools = pooled(t, projections)
        shares = means[:, None] * self.filter.gains(means, regularization, merged)
        return shares[:, pools] / t[:, None]

    def levels(self, t: Array, grid: Array) -> Array:
        return self.filter.levels(t, grid)

    def regularization_after(self, steps: int, t: Array, projections: Array) -> Array:
        return self.filter.regularization_after(steps, *pooled(t, projections)[:2])
