"""The emulator's mean and variance, and the parts of that variance.

Write it as p + r, where p = Σ cₐφₐ is its `Expansion`. A part of the variance gives each term a
share mₐ, such as 1 if the term has only one input. That part is

    Σ mₐ (cₐ² + 2 cₐ E[r φₐ]) + the same part of r,

and only the small r is integrated numerically, on points that p was not fitted to.
"""

from functools import cached_property

import numpy as np

from riesz.checks import Array
from riesz.runtime.threads import serial_blas, slices
from riesz.study.emulator import nets
from riesz.study.emulator.emulator import CHUNK, Emulator
from riesz.study.emulator.expansion import expand
from riesz.surrogates.selection import SEPARATE_ROWS

# Points of the emulator: to fit the expansion to, to integrate what it leaves, and at most for the
# parts of that. They set the computing time, and the error that they leave is in every interval.
FITTED, INTEGRATED, MOST_FROZEN = 2**13, 2**15, 2**15
DOUBTED = 8  # points for each run, on which the doubts are averaged
NEGLIGIBLE = 1 / 8  # an error this share of the surrogate's adds under 1% to the two together


class Moments:
    """Sizes are in the units of the outputs divided by `unit`, which keeps their squares finite.

    Attributes
    ----------
    mean, variance : (outputs,) array
    coefficients : (outputs, terms) array
    corrections : (replicates, outputs, terms) array
        E[r φₐ], by each scramble of the net.
    doubts : (rivals, outputs, terms) array
        The coefficients of the emulator's `doubts`.
    net, components
        The points of that integration, and the emulator's components there.
    """

    @serial_blas()
    def __init__(self, emulator: Emulator, count: int, rng: np.random.Generator) -> None:
        self.emulator, self._rng = emulator, rng
        self.unit = np.abs(emulator.loadings).max(1).clip(np.finfo(float).tiny)
        self._loadings = emulator.loadings / self.unit[:, None]
        needed = self._expand(count)
        # Many outputs take their quantiles from this net too.
        least = INTEGRATED if len(self.unit) > SEPARATE_ROWS else FITTED
        self.net = self._net(1 << int(np.clip(needed, least, INTEGRATED) - 1).bit_length())
        self.components = emulator.components(self.net.U)
        if (harmful := self._integrate() > _variances(self.components, self.net.weights)).any():
            # As on a heavy tail, the expansion errs by more than it explains.
            self.expansion.coefficients[harmful, 1:] = 0
            self._integrate()
        self.means = self.coefficients[:, 0] + self.corrections[..., 0]
        self.variances = self.part(self.expansion.varying[None])[:, 0] + self.remainders
        self.mean = emulator.centre + self.unit * self.means.mean(0)
        self.variance = self.variances.mean(0).clip(0)

    def _expand(self, count: int) -> float:
        """Fit the expansion, and return the points that it takes to integrate what it leaves.

        An error e at n runs moves a variance by about σe/√n, and r on N points by σr/√N + r².
        """
        emulator, (U, weights) = self.emulator, self._net(FITTED)
        values, design = emulator.components(U), emulator.space.in_cube(U)
        errors, floor = emulator.component_errors, np.finfo(float).eps ** 2
        self._tolerance = NEGLIGIBLE * errors * np.sqrt(_variances(values, weights) / count)
        allowed = (NEGLIGIBLE * errors) ** 2 / count + floor
        enough = np.minimum(self._tolerance + floor, allowed * INTEGRATED)
        self.expansion = expand(design, values, weights, enough)
        terms = self.expansion.terms(design)

        # Sampling adds e/√N to the e/√n that a doubt is to measure, so a few scrambles do.
        scramble = FITTED // nets.REPLICATES
        some = slice(scramble * (1 + DOUBTED * count // scramble))
        doubts = emulator.doubts(U[some]) * (weights[some] / weights[some].sum())
        self.doubts = self._loadings @ (doubts @ terms[:, some].T)
        return np.max((values - self.expansion.coefficients @ terms) ** 2 @ weights / allowed)

    def _integrate(self) -> Array:
        """Set the moments of r. Return its mean square for each component."""
        (U, weights), loadings = self.net, self._loadings
        corrections, products = [], []
        for part in slices(len(U), len(U) // nets.REPLICATES):
            terms = self.expansion.terms(self.emulator.space.in_cube(U[part]))
            left = self.components[:, part] - self.expansion.coefficients @ terms
            weighted = left * (nets.REPLICATES * weights[part])
            corrections.append(loadings @ (weighted @ terms.T))
            products.append(weighted @ left.T)
        self.coefficients = loadings @ self.expansion.coefficients
        self.corrections = np.array(corrections)
        squares = ((loadings @ np.array(products)) * loadings).sum(-1)
        self.remainders = squares - self.corrections[..., 0].mean(0) ** 2
        return np.mean(products, axis=0).diagonal()

    def part(self, shares: Array) -> Array:
        """Σ mₐ (cₐ² + 2 cₐ E[r φₐ]) for each row m of `shares`: (replicates, rows, outputs)."""
        squares = self.coefficients * (self.coefficients + 2 * self.corrections)
        return shares @ squares.transpose(0, 2, 1)

    def doubted(self, shares: Array) -> Array:
        """How each of the `doubts` would change those parts: (rivals, rows, outputs)."""
        return shares @ (2 * self.coefficients * self.doubts).transpose(0, 2, 1)

    @cached_property
    @serial_blas()
    def frozen(self) -> tuple[Array, Array, Array]:
        """The first-order and total variances of r for each axis: (replicates, axes, outputs).

        These are the estimators of Saltelli and of Jansen (Saltelli and others, 2010). Their errors
        are about Var r/√N, and N makes that negligible if it can. Their points are not stretched,
        so the third array is the variance of r that they may have missed in the tails.
        """
        dim, unit = self.emulator.space.latent.dim, np.finfo(float).tiny
        tolerance = np.abs(self._loadings) ** 2 @ self._tolerance
        needed = np.max(self.remainders.mean(0) / (tolerance + unit)).clip(0, MOST_FROZEN) ** 2
        count = int(max(min(needed, MOST_FROZEN / dim), nets.REPLICATES**2))
        A, B = np.hsplit(nets.scrambles(2 * dim, 1 << count.bit_length() - 1, self._rng), 2)
        at_a, at_b = self._remainder(A), self._remainder(B)
        first, total = [], []
        for axis in range(dim):
            change = self._remainder(np.where(np.arange(dim) == axis, B, A)) - at_a
            first.append(nets.by_replicate(at_b * change) / len(A))
            total.append(nets.by_replicate(change**2 / 2) / len(A))
        missed = (self.remainders.mean(0) - np.hstack([at_a, at_b]).var(1)).clip(0)
        return np.stack(first, axis=1), np.stack(total, axis=1), missed

    def _remainder(self, U: Array) -> Array:
        designs = (self.emulator.space.in_cube(U[part]) for part in slices(len(U), CHUNK))
        series = np.hstack([self.expansion.coefficients @ self.expansion.terms(d) for d in designs])
        return self._loadings @ (self.emulator.components(U) - series)

    def _net(self, count: int) -> nets.Net:
        latent = self.emulator.space.latent
        U, weights = nets.stretched(nets.scrambles(latent.dim, count, self._rng), latent.normal)
        return nets.Net(U, weights / count)


def _variances(rows: Array, weights: Array) -> Array:
    return (rows - np.average(rows, 1, weights)[:, None]) ** 2 @ weights
