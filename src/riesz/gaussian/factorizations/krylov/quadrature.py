"""A spectrum from products with the Gram matrix alone, by Lanczos quadrature.

Lanczos's method from a vector b gives Gauss's rule for bᵀφ(G)b (Golub and Meurant, *Matrices,
Moments and Quadrature*, 2010). From the data, its nodes and weights stand for the eigenvalues and
the projections. From random signs, the weights count the eigenvalues near each node (Hutchinson).
"""

from collections.abc import Iterator
from dataclasses import replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from riesz.checks import Array, as_rng
from riesz.gaussian.conjugate_gradients import ConjugateGradients, dots
from riesz.gaussian.cross_validation import HOLDOUT_PERIOD, LEAST_COMPLEMENT, LeftOut
from riesz.gaussian.factorizations.base import MOST_SPECTRAL, Factorization
from riesz.gaussian.factorizations.dual_posterior import DualPosterior
from riesz.gaussian.factorizations.implicit import error_of_refit, filter_long, implicit_spectrum
from riesz.gaussian.gram import Gram, Products, scattered
from riesz.gaussian.kronecker_gram import KroneckerGram
from riesz.gaussian.lanczos import STEPS_AT_ONCE, Lanczos, Ritz
from riesz.gaussian.model import LinearModel
from riesz.gaussian.path import Path, Sweep
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.gaussian.spectrum import Spectrum
from riesz.gaussian.tolerances import ACCURACY, EXACT, ROUNDING
from riesz.runtime.threads import parallel_map

# One basis holds at most 512 MB.
MOST_STEPS, MOST_ENTRIES = 600, 2**26
# The spectrum is resolved this far below the expected λ, and then as far again while the rule
# chooses a λ within the second factor of that end.
HEADROOM, NEAR = 16, 2
# Leverages are estimated from this many vectors of random signs. A small model affords more.
PROBES = 6


class LanczosQuadrature(Factorization):
    """`request.hint` says how far down the spectrum is likely to be needed."""

    name = "lanczos"

    def __init__(self, model: LinearModel[Any], request: Request) -> None:
        super().__init__(model, request)
        self.seed, self.most = int(as_rng(request.rng).integers(2**63)), _most_steps(model)
        signs = np.random.default_rng(self.seed).choice([-1.0, 1.0], (len(model), 1))
        starts = model.free_columns.remove(model.targets), signs
        self.runs = [Lanczos(partial(_product, model), start, self.most) for start in starts]

    @classmethod
    def applies(cls, model: LinearModel[Any], request: Request) -> bool:
        """Each output would have nodes of its own."""
        implicit = isinstance(model.gram, Products | KroneckerGram)
        return implicit and model.y.shape[1] == 1 and not model.reduction

    @classmethod
    def is_quick(cls, model: LinearModel[Any], request: Request) -> bool:
        return len(model) > MOST_SPECTRAL

    @classmethod
    def memory(cls, model: LinearModel[Any], request: Request) -> float:
        return 8 * 2 * len(model) * _most_steps(model)

    @cached_property
    def spectrum(self) -> Spectrum:
        return self.down_to(_expected(self.request) / HEADROOM)

    def solve(self, request: Request | None = None) -> "QuadraturePosterior":
        request = request or self.request
        level = _expected(request)
        while True:
            level /= HEADROOM
            spectrum = self.down_to(level)
            fit = filter_long(spectrum, request)
            unsolved = NEAR * spectrum.resolution / fit.regularization[0]
            if unsolved <= 1 or spectrum.resolution > level:
                return QuadraturePosterior(self.model, fit, unsolved)

    def down_to(self, level: float) -> Spectrum:
        """Return the spectrum, resolved down to this λ if the steps allow."""
        (of_data, of_signs), least = self.runs, self._advance(level)
        nodes, weights, rotation = of_data.ritz(0)
        # Rounding lets the run find the free columns again, as a node at zero.
        count = min(np.sum(nodes > ROUNDING * nodes[0]), self.model.freedom)
        values, places = _merged(nodes[:count], of_signs.ritz(0), self.model.freedom)
        spectrum, _ = implicit_spectrum(
            self.model,
            values,
            scattered(weights[:count, None], places, len(values)),
            lambda coordinates: of_data.combine(0, rotation[:, :count] @ coordinates[places]),
            outside=np.sum(weights[count:] ** 2),
        )
        # Below that λ the data would seem to be fitted by their few nodes, and rules would follow.
        return replace(
            spectrum,
            resolution=max(least, spectrum.resolution),
            left_out=self._left_out,
            held_out=partial(self._held_out, level),
        )

    def _advance(self, level: float) -> float:
        """Take steps until this λ is resolved or they run out. Return the least λ that is.

        There, the residual of Tikhonov's system is a small share of the fit's own residual.
        """
        run, count = self.runs[0], self.model.count
        accuracy = EXACT if self.request.exact else ACCURACY
        while True:
            steps = min(run.steps + STEPS_AT_ONCE, self.most)
            parallel_map(partial(Lanczos.advance, steps=steps), self.runs)
            values, projections, rotation = run.ritz(0)
            levels = max(level, ROUNDING * values[0] / count) * 2.0 ** np.arange(60)
            duals = projections[:, None] / (values[:, None] + count * levels + 1e-290)
            # The residual of a Lanczos solution is its last coordinate times the next β.
            miss = abs(rotation[-1] @ duals) * run.beside[0, len(duals) - 1]
            resolved = miss <= accuracy * count * levels * np.linalg.norm(duals, axis=0)
            if resolved[0] or steps == self.most:
                return levels[resolved.argmax()]

    def _left_out(self, sweep: Sweep) -> Iterator[tuple[Array, Array]]:
        spectrum, shares = sweep.spectrum, 1 - sweep.unfitted[:, :, 0].T
        ((vectors, free, targets),) = spectrum.blocks()
        residuals = targets - vectors @ (shares * spectrum.projections)
        room = 1 - (free**2).sum(axis=1, keepdims=True)
        estimates = self._leverages(spectrum.eigenvalues, shares) / room.clip(LEAST_COMPLEMENT)
        complements = room * (1 - _shrunk_mean(estimates))
        yield residuals[:, :, None], complements[:, :, None]

    def _leverages(self, t: Array, shares: Array) -> Array:
        """Return z·Hz for random signs z. Its mean is the diagonal of each level's hat matrix H."""
        model, steps = self.model, self.runs[0].steps
        count = max(PROBES, PROBES * MOST_SPECTRAL // len(model))
        signs = np.random.default_rng(self.seed).choice([-1.0, 1.0], (count, len(model), 1))

        def estimate(z: Array) -> Array:
            run = Lanczos(partial(_product, model), model.free_columns.remove(z), steps)
            run.advance(steps)
            values, projections, rotation = run.ritz(0)
            at = np.array([np.interp(values / model.count, t[::-1], s[::-1]) for s in shares.T]).T
            return z * run.combine(0, rotation @ (at * projections[:, None]))

        return np.array(parallel_map(estimate, signs))

    def _held_out(self, level: float, sweep: Sweep, rng: np.random.Generator) -> Array:
        held = rng.permutation(len(self.model)) % HOLDOUT_PERIOD == 0
        request = replace(self.request, rng=rng)
        return error_of_refit(
            self.model, held, lambda rest: LanczosQuadrature(rest, request).down_to(level), sweep
        )


class QuadraturePosterior(DualPosterior):
    """The data's nodes give the fit. Any other vector needs conjugate gradients of its own."""

    def __init__(self, model: LinearModel[Gram], fit: SpectralPosterior, unsolved: float) -> None:
        super().__init__(model, float(fit.regularization[0]))
        ((vectors, _, _),) = fit.spectrum.blocks()
        self.dual = vectors @ (fit.gains * fit.spectrum.projections) / model.count
        self.free_coefficients = fit.spectrum.free_fit - fit.spectrum.coupling @ self.coefficients
        self.effective_dimension, self.unsolved, self._fit = fit.effective_dimension, unsolved, fit
        if not fit.request.searching:
            self.evidence = fit.evidence

    @cached_property
    def path(self) -> Path:
        return self._fit.path

    def left_out(self) -> LeftOut:
        return self._fit.left_out()

    def solve(self, b: Array) -> Array:
        run = ConjugateGradients(np.asarray, np.zeros_like(b), self.model.free_columns.remove(b))
        for _ in range(MOST_STEPS):
            run.step(lambda v: _product(self.model, v) + self.ridge * v)
            if (run.energy <= EXACT**2 * dots(b, b)).all():
                break
        return run.solution


def _product(model: LinearModel[Gram], v: Array) -> Array:
    remove = model.free_columns.remove
    return remove(model.whitened_product(remove(v)))


def _shrunk_mean(estimates: Array) -> Array:
    """Average over the probes, whose own scatter would pass for uneven leverage if not shrunk."""
    each = estimates.mean(axis=0)
    scatter = estimates.var(axis=0, ddof=1).mean(axis=0) / len(estimates)
    trust = 1 - scatter / np.maximum(each.var(axis=0), scatter + 1e-290)
    mean = each.mean(axis=0)
    return np.minimum(mean + trust * (each - mean), 1 - np.sqrt(trust * scatter))


def _most_steps(model: LinearModel[Any]) -> int:
    return min(max(MOST_ENTRIES // len(model), STEPS_AT_ONCE), MOST_STEPS, len(model))


def _expected(request: Request) -> float:
    """Return the least λ that the request names, or zero if it names none."""
    given = request.regularization
    named = [*np.ravel(given)] if isinstance(given, float | tuple) else []
    return min(filter(None, [request.hint, *named]), default=0.0)


def _merged(nodes: Array, of_signs: Ritz, size: int) -> tuple[Array, Array]:
    """Return all the eigenvalues as the signs count them, and the places of the data's nodes.

    Each of those nodes takes the place of the nearest counted eigenvalue.
    """
    ranks = np.cumsum(of_signs.projections**2)
    values = of_signs.values[np.searchsorted(ranks[:-1], np.arange(size) + 0.5)]
    order = np.arange(len(nodes))
    places = np.maximum.accumulate(np.searchsorted(-values, -nodes) - order)
    places = np.minimum(places, size - len(order)) + order
    values[places] = nodes
    return values, places
