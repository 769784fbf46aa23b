"""Fast component-by-component search for a lattice's generating vector.

The squared worst-case error of a lattice in a Korobov space is the mean over its points of
Π_j (1 + γ_j ω(x_j)), less 1. With points and candidates both listed as powers of one generator,
the errors of all candidates for the next component are a circular correlation (Nuyens and Cools).
"""

import math
from collections.abc import Callable, Sequence
from itertools import count

import numpy as np
from scipy import fft

from riesz.checks import Array
from riesz.errors import InputError
from riesz.points.lattice import is_power_of_two
from riesz.runtime import memory

# The periodic part ω of a kernel, and the importance γ_j of each coordinate.
Space = tuple[Callable[[Array], Array], Array]

# Scores closer than this many rounding errors of the transform are a tie.
TIE = 8 * np.finfo(float).eps
# An extensible lattice is judged at every size from this one up. Smaller ones offer no real choice.
SMALLEST_LEVEL = 64
# Candidates that estimate the median score at one size.
MEDIAN_SAMPLE = 1024
# Measured peak of one space's tables and transforms.
BYTES_PER_POINT = 48


def search(size: int, spaces: Sequence[Space], *, extensible: bool = False) -> Array:
    """Return a generating vector for `size` points, which is a prime or a power of two.

    Each component minimises the error in the first space. Later spaces break ties, which in a
    smooth space include every candidate whose error is below rounding. No component repeats
    while an unused one remains. An `extensible` vector is close to the best at every smaller
    power of two as well.
    """
    _require_searchable(size, extensible)
    memory.require(
        BYTES_PER_POINT * size * len(spaces), f"A lattice of {size:,} points", "Lower n."
    )
    dim = len(spaces[0][1])
    vector = np.ones(dim, dtype=np.int64)
    if size < 5:
        return vector
    cycles = _cycles(size)
    candidates = np.minimum(cycles[0][1], size - cycles[0][1])
    criteria = [_Criterion(cycles, *space) for space in spaces]
    chosen = [0]
    for j in range(1, dim):
        used = chosen[j - j % len(candidates) :]
        tied: Array | None = None
        for criterion in criteria:
            criterion.include(chosen)
            scores, noise = criterion.worst_regrets() if extensible else criterion.scores()
            scores[used] = np.inf
            tied = _near_least(scores, noise, tied)
            if len(tied) == 1:
                break
        assert tied is not None
        chosen.append(int(tied[np.argmin(candidates[tied])]))
        vector[j] = candidates[chosen[-1]]
    return vector


def _near_least(scores: Array, noise: float, among: Array | None) -> Array:
    if among is None:
        return np.flatnonzero(scores <= scores.min() + noise)
    return among[scores[among] <= scores[among].min() + noise]


class _Orbit:
    """The points r/modulus of one cycle of residues r, with the product that each has so far."""

    def __init__(self, modulus: int, residues: Array, series: Callable[[Array], Array]) -> None:
        self.modulus, self.length = modulus, len(residues)
        self.series = np.tile(series(residues / modulus), 2)
        # Awkward lengths are padded, and then correlate with two periods of the series.
        fast = is_power_of_two(self.length)
        self.padded = self.length if fast else fft.next_fast_len(2 * self.length, real=True)
        self.transform = fft.rfft(self.series, self.padded)
        self.peak = float(np.abs(self.series).max())
        self.products = np.ones(self.length)
        self.norm = math.sqrt(self.length)

    def multiply(self, candidate: int, importance: float, scale: float) -> None:
        factors = self.series[candidate % self.length :][: self.length] * (importance * scale)
        factors += scale
        self.products *= factors
        self.norm = math.sqrt(np.einsum("i,i", self.products, self.products))

    def spectrum(self) -> Array:
        """Return the transform of Σ_k products[k] · series[k + c], as a function of c."""
        spectrum = fft.rfft(self.products, self.padded)
        np.conjugate(spectrum, out=spectrum)
        spectrum *= self.transform
        return spectrum

    @property
    def noise(self) -> float:
        return TIE * self.peak * self.norm


class _Criterion:
    """The error in one space, as a function of the next component."""

    def __init__(
        self, cycles: list[tuple[int, Array]], series: Callable[[Array], Array], importance: Array
    ) -> None:
        self.cycles, self.series, self.importance = cycles, series, importance
        self.orbits: list[_Orbit] = []
        self.included = 0

    def include(self, chosen: list[int]) -> None:
        """Catch up with the components chosen so far."""
        self.orbits = self.orbits or [_Orbit(*cycle, self.series) for cycle in self.cycles]
        for j in range(self.included, len(chosen)):
            # A common scale keeps the products in range in any dimension.
            scale = 1 / max(np.finfo(float).eps, *(orbit.norm for orbit in self.orbits))
            scale /= max(1, self.importance[j])
            for orbit in self.orbits:
                orbit.multiply(chosen[j], self.importance[j], scale)
        self.included = len(chosen)

    def scores(self) -> tuple[Array, float]:
        """Return an increasing function of each candidate's error, and its rounding error."""
        longest, *shorter = self.orbits
        spectrum = longest.spectrum()
        for orbit in shorter:
            repeats = longest.length // orbit.length
            spectrum[::repeats] += repeats * orbit.spectrum()
        scores = fft.irfft(spectrum, longest.padded, overwrite_x=True)[: longest.length]
        return scores, sum(orbit.noise for orbit in self.orbits)

    def worst_regrets(self) -> tuple[Array, float]:
        """Return how far each candidate falls behind the best at the size that suits it least.

        At each size the best candidate scores 0 and the median one scores 1.
        """
        scores, worst, noise, uncertainty = np.zeros(1), np.zeros(1), 0.0, 0.0
        for orbit in reversed(self.orbits):
            scores = np.resize(scores, orbit.length) + fft.irfft(orbit.spectrum(), orbit.length)
            worst, noise = np.resize(worst, orbit.length), noise + orbit.noise
            regrets = scores - scores.min()
            typical = np.median(regrets[:: orbit.length // MEDIAN_SAMPLE | 1]) + noise
            if orbit.modulus >= min(SMALLEST_LEVEL, self.orbits[0].modulus) and typical > 0:
                np.maximum(worst, regrets / typical, out=worst)
                uncertainty = max(uncertainty, noise / typical)
        return worst, uncertainty


def _cycles(size: int) -> list[tuple[int, Array]]:
    """Return each modulus, longest first, with its units up to sign as powers of a generator."""
    if not is_power_of_two(size):
        return [(size, _powers(_primitive_root(size), size // 2, size))]
    units = _powers(5, size // 4, size)
    moduli = [size >> k for k in range(size.bit_length() - 3)]
    return [(modulus, units[: modulus // 4] & (modulus - 1)) for modulus in moduli]


def _powers(base: int, length: int, modulus: int) -> Array:
    powers = np.ones(1, dtype=np.uint64)
    while len(powers) < length:
        powers = np.concatenate([powers, powers * pow(base, len(powers), modulus) % modulus])
    return powers[:length].astype(np.int64)


def _primitive_root(prime: int) -> int:
    exponents = [(prime - 1) // factor for factor in _prime_factors(prime - 1)]
    return next(g for g in count(2) if all(pow(g, e, prime) != 1 for e in exponents))


def _prime_factors(n: int) -> set[int]:
    smallest = next((p for p in range(2, math.isqrt(n) + 1) if n % p == 0), n)
    return set() if n == 1 else {smallest} | _prime_factors(n // smallest)


def _require_searchable(size: int, extensible: bool) -> None:
    if is_power_of_two(size) or (_prime_factors(size) == {size} and not extensible):
        return
    power = 1 << size.bit_length()
    if extensible:
        raise InputError(
            f"An extensible lattice needs a power of two, such as {power}, not {size}."
        )
    prime = next(n for n in count(size) if _prime_factors(n) == {n})
    raise InputError(
        f"n must be a prime or a power of two, such as {prime} or {power}, not {size}."
    )
