"""Any filter and any rule on a decomposed problem, with the uncertainty of the result."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array, as_rng
from riesz.engines import linalg
from riesz.engines.devices import namespace
from riesz.engines.threads import serial_blas
from riesz.filters import Filter, Steps, Tikhonov, as_filter
from riesz.gram.spectrum import ROUNDING, Spectrum
from riesz.solvers import selection
from riesz.solvers.criteria import Context
from riesz.solvers.evidence import Evidence, evidence_at, maximise
from riesz.solvers.path import Path, fitted_share


def solve(
    spectrum: Spectrum,
    filter: Filter | str = "tikhonov",
    regularization: Any = "auto",
    *,
    noise: Array | None = None,
    pooled: bool = False,
    rng: Any = 0,
) -> "Solution":
    """Filter a problem, with one λ for each output or, if `pooled`, one for all.

    `noise` is the standard deviation of a row of weight 1, where that is known.

    Examples
    --------
    >>> from riesz.gram.spectrum import from_features
    >>> x = np.linspace(0, 1, 5)[:, None]
    >>> line = solve(from_features(x, 3 * x + 1, free=np.ones((5, 1))), "cutoff", Steps(1))
    >>> line.coefficients.round(9), line.free_coefficients.round(9)
    (array([[3.]]), array([[1.]]))
    """
    filter = as_filter(filter)
    request = selection.as_regularization(regularization, filter)
    return Solution(spectrum, filter, request, noise, pooled, rng)


@dataclass(frozen=True, eq=False)
class Solution:
    """A filtered fit. Each part is computed when it is first read, with outputs on the last axis.

    Its uncertainty is that of the most probable Gaussian process, plus the squared distance of
    this fit from that process's mean. So intervals widen for a filter or a λ that fits badly.
    """

    spectrum: Spectrum
    filter: Filter
    request: selection.Regularization
    known_noise: Array | None
    pooled: bool
    rng: Any
    assumed: Array | None = None

    def assuming(self, levels: Array) -> "Solution":
        """Return the posterior if these, one for each output, are the true λ."""
        return replace(self, filter=Tikhonov(), request="auto", assumed=levels)

    @cached_property
    def evidence(self) -> Evidence:
        if self.assumed is not None:
            return evidence_at(self.spectrum, self.assumed, self.known_noise)
        return maximise(self.spectrum, self.known_noise, self.pooled)

    @property
    def noise(self) -> Array:
        return self.evidence.noise

    @property
    def log_evidence(self) -> Array:
        return self.evidence.log_evidence

    @cached_property
    def regularization(self) -> Array:
        if isinstance(self.request, float | Steps):
            chosen = selection.given(self.spectrum, self.filter, self.request)
        elif self.request in ("auto", "evidence") and self.filter == Tikhonov():
            chosen = self.evidence.regularization
        else:
            chosen = self._search[0]
        return np.broadcast_to(chosen, self.spectrum.leftover.shape)

    @property
    def path(self) -> Path:
        return self._search[1]

    @cached_property
    @serial_blas()
    def gains(self) -> Array:
        spectrum = self.spectrum
        levels = self.regularization[None]
        return self.filter.gains(spectrum.eigenvalues, levels, spectrum.projections)[0]

    @property
    def effective_dimension(self) -> Array:
        return fitted_share(self.filter, self.spectrum.eigenvalues[:, None], self.gains).sum(axis=0)

    @cached_property
    def coefficients(self) -> Array:
        filtered = self._placed(self.gains * self.spectrum.projections)
        return linalg.matmul(self.spectrum.basis, filtered)

    @cached_property
    @serial_blas()
    def free_coefficients(self) -> Array:
        return self.spectrum.free_fit - self.spectrum.coupling @ self.coefficients

    @serial_blas()
    def read(self, functionals: Array, free: Array | None = None) -> Array:
        """Return functionals @ coefficients + free @ free_coefficients."""
        values = linalg.matmul(functionals, self.coefficients)
        return values if free is None else values + free @ self.free_coefficients

    @serial_blas()
    def variance(
        self, functionals: Array, free: Array | None = None, prior: Array | None = None
    ) -> Array:
        """Return the expected squared error of `read`.

        Where the problem was given by a Gram matrix, `prior` is each functional's k(x, x).
        """
        spectrum, probable = self.spectrum, self.evidence.regularization
        xp = namespace(spectrum.basis)
        free = xp.zeros((len(functionals), len(spectrum.coupling))) if free is None else free
        t, count = spectrum.eigenvalues[:, None], spectrum.count
        net = functionals - free @ spectrum.coupling
        if spectrum.free_weights is not None:
            along = linalg.matmul(net, spectrum.basis)
            prior = prior - ((functionals + net) @ spectrum.free_weights.T * free).sum(axis=1)
            seen = along**2 @ self._placed(count / (t + probable))
            unseen = np.maximum(prior[:, None] - seen, ROUNDING * np.abs(prior[:, None]))
        else:
            assert spectrum.directions is not None
            along = linalg.matmul(net, spectrum.directions)
            unseen = along**2 @ self._placed(probable / (t + probable))
            if len(t) < len(spectrum.directions):
                outside = net - linalg.matmul(along, spectrum.directions.T)
                unseen += (outside**2).sum(axis=1, keepdims=True)
            along *= self._placed(np.sqrt(t.T / count))
        spread = unseen / self._placed(count * probable)
        spread += ((free @ spectrum.free_whitener) ** 2).sum(axis=1, keepdims=True)
        bias = along @ self._placed((self.gains - 1 / (t + probable)) * spectrum.projections)
        return spread * self._placed(self.noise**2) + bias**2

    @serial_blas()
    def root(self, output: int = 0) -> tuple[Array, Array]:
        """Return matrices that turn one standard normal vector into posterior errors.

        The first gives those of the features' coefficients, the second those of the free ones.
        """
        spectrum = self.spectrum
        directions, whitener = spectrum.directions, spectrum.free_whitener
        assert directions is not None, "only a problem given by features has a finite root"
        probable, noise = self.evidence.regularization[output], self.noise[output]
        shrink = np.sqrt(probable / (spectrum.eigenvalues + probable))
        root = np.eye(len(directions)) - (directions * (1 - shrink)) @ directions.T
        root *= noise / np.sqrt(spectrum.count * probable)
        free = np.hstack([-spectrum.coupling @ root, noise * whitener])
        return np.pad(root, [(0, 0), (0, whitener.shape[1])]), free

    @cached_property
    @serial_blas()
    def _search(self) -> tuple[Array, Path]:
        context = Context(self.evidence, self.known_noise, self.pooled, as_rng(self.rng))
        return selection.search(self.spectrum, self.filter, self.request, context)

    def _placed(self, array: Array) -> Array:
        return namespace(self.spectrum.basis).asarray(array)
