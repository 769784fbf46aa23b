"""Any filter and any rule on a spectrum."""

from dataclasses import replace
from functools import cached_property

import numpy as np
from scipy.sparse.linalg import LinearOperator

from riesz.checks import Array, as_rng
from riesz.engines import linalg
from riesz.filters import Steps, Tikhonov
from riesz.gaussian import cross_validation
from riesz.gaussian.cross_validation import LEFT_OUT_ROWS, LeftOut
from riesz.gaussian.evidence import Evidence, evidence_at, maximise
from riesz.gaussian.path import Path, Sweep, fitted_share
from riesz.gaussian.posterior import Posterior
from riesz.gaussian.regularization import choice
from riesz.gaussian.regularization.rules import Context
from riesz.gaussian.request import Request
from riesz.gaussian.spectrum import Spectrum
from riesz.gaussian.tolerances import ROUNDING
from riesz.runtime.devices import namespace
from riesz.runtime.threads import serial_blas


class SpectralPosterior(Posterior):
    """Each part is computed when it is first read.

    The uncertainty is that of the Gaussian process of greatest evidence, plus the squared distance
    of this fit from that process's mean. So intervals widen for a filter or a λ that fits badly.

    Parameters
    ----------
    assumed : array, optional
        For each output, a λ to take in place of that of greatest evidence.

    Examples
    --------
    >>> from riesz.filters import Cutoff
    >>> from riesz.gaussian.gram import Features
    >>> from riesz.gaussian.model import LinearModel
    >>> from riesz.gaussian.spectrum import primal_spectrum
    >>> x = np.linspace(0, 1, 5)[:, None]
    >>> model = LinearModel.of(Features.of(x), 3 * x + 1, free=np.ones((5, 1)))
    >>> line = SpectralPosterior(primal_spectrum(model), Request(Cutoff(), Steps(1)))
    >>> line.coefficients.round(9), line.free_coefficients.round(9)
    (array([[3.]]), array([[1.]]))
    """

    def __init__(
        self, spectrum: Spectrum, request: Request, assumed: Array | float | None = None
    ) -> None:
        self.spectrum, self.request, self._assumed = spectrum, request, assumed

    def assuming(self, levels: Array | float) -> "SpectralPosterior":
        """Return the Gaussian posterior if these, one for each output, are the true λ."""
        request = replace(self.request, filter=Tikhonov(), regularization="auto")
        return SpectralPosterior(self.spectrum, request, levels)

    @cached_property
    def evidence(self) -> Evidence:
        if self._assumed is not None:
            return evidence_at(self.spectrum, self._assumed)
        return maximise(self.spectrum, self.request.pooled)

    @cached_property
    def regularization(self) -> Array:
        asked = self.request.regularization
        if isinstance(asked, float | Steps):
            chosen = choice.given(self.spectrum, self.request.filter, asked)
        elif asked in ("auto", "evidence") and self.request.is_tikhonov:
            chosen = self.evidence.regularization
        else:
            chosen = self._search[0]
        return np.broadcast_to(chosen, self.spectrum.leftover.shape)

    @cached_property
    def path(self) -> Path:
        return self._search[1]

    @cached_property
    @serial_blas()
    def gains(self) -> Array:
        """ζ(t), with shape (eigenvalues, outputs)."""
        spectrum, levels = self.spectrum, self.regularization[None]
        return self.request.filter.gains(spectrum.eigenvalues, levels, spectrum.projections)[0]

    @cached_property
    def effective_dimension(self) -> Array:
        t = self.spectrum.eigenvalues[:, None]
        return fitted_share(self.request.filter, t, self.gains).sum(axis=0)

    @cached_property
    def coefficients(self) -> Array:
        filtered = self._placed(self.gains * self.spectrum.projections)
        return linalg.matmul(self.spectrum.basis, filtered)

    @cached_property
    @serial_blas()
    def free_coefficients(self) -> Array:
        return self.spectrum.free_fit - self.spectrum.coupling @ self.coefficients

    @serial_blas()
    def variance(
        self, functionals: Array, free: Array | None = None, prior: Array | None = None
    ) -> Array:
        """Along an eigenvector, the share λ / (t + λ) of the prior variance is left."""
        spectrum, level = self.spectrum, self.evidence.regularization
        xp = namespace(spectrum.basis)
        free = xp.zeros((len(functionals), len(spectrum.coupling))) if free is None else free
        t, count = spectrum.eigenvalues[:, None], spectrum.count
        net = functionals - free @ spectrum.coupling
        if spectrum.free_weights is not None:
            along = linalg.matmul(net, spectrum.basis)
            prior = prior - ((functionals + net) @ spectrum.free_weights.T * free).sum(axis=1)
            seen = along**2 @ self._placed(count / (t + level))
            unseen = np.maximum(prior[:, None] - seen, ROUNDING * np.abs(prior[:, None]))
        else:
            assert spectrum.directions is not None
            along = linalg.matmul(net, spectrum.directions)
            unseen = along**2 @ self._placed(level / (t + level))
            if len(t) < len(spectrum.directions):
                outside = net - linalg.matmul(along, spectrum.directions.T)
                unseen += (outside**2).sum(axis=1, keepdims=True)
            along *= self._placed(np.sqrt(t.T / count))
        spread = unseen / self._placed(count * level)
        spread += ((free @ spectrum.free_whitener) ** 2).sum(axis=1, keepdims=True)
        bias = along @ self._placed((self.gains - 1 / (t + level)) * spectrum.projections)
        return spread * self._placed(self.evidence.sigma**2) + bias**2

    @serial_blas()
    def root(self, output: int = 0) -> tuple[Array, Array]:
        """Return matrices that turn one standard normal vector into a draw of the errors.

        The first gives those of the features' coefficients, the second those of the free ones.
        """
        spectrum = self.spectrum
        directions, whitener = spectrum.directions, spectrum.free_whitener
        assert directions is not None, "only a model with features has a finite root"
        level, sigma = self.evidence.regularization[output], self.evidence.sigma[output]
        shrink = np.sqrt(level / (spectrum.eigenvalues + level))
        root = np.eye(len(directions)) - (directions * (1 - shrink)) @ directions.T
        root *= sigma / np.sqrt(spectrum.count * level)
        free = np.hstack([-spectrum.coupling @ root, sigma * whitener])
        return np.pad(root, [(0, 0), (0, whitener.shape[1])]), free

    def left_out(self) -> LeftOut:
        spectrum = self.spectrum
        sweep = Sweep(spectrum, Tikhonov(), self.regularization[:1])
        residuals, complements = next(iter(cross_validation.left_out_parts(sweep)))
        rows = np.flatnonzero(complements[:LEFT_OUT_ROWS, 0, 0] > 0)
        of_tikhonov = (residuals[rows] / complements[rows])[:, 0]
        if self.request.is_tikhonov:
            return LeftOut(rows, of_tikhonov)
        vectors, _, targets = next(iter(spectrum.blocks()))
        fitted = spectrum.eigenvalues[:, None] * self.gains * spectrum.projections
        own = (targets - vectors @ self._placed(fitted))[rows]
        mean = 1 - self.effective_dimension.mean() / max(spectrum.freedom, 1)
        found = cross_validation.through_tikhonov(own, mean, of_tikhonov, complements[rows, 0])
        return LeftOut(rows, found)

    @serial_blas()
    def influence(self) -> tuple[Array, Array]:
        spectrum = self.spectrum
        basis, count, level = spectrum.basis, spectrum.count, self.regularization[0]
        if isinstance(basis, LinearOperator):
            basis = basis @ np.eye(basis.shape[1])
        gains = self._placed(count / (spectrum.eigenvalues + level))
        precision = linalg.matmul(basis * gains, basis.T)
        if basis.shape[1] < spectrum.freedom:
            # Only a table omits its zero eigenvalues, and it has white noise and no free columns.
            precision += (np.eye(len(basis)) / len(basis) - count * basis @ basis.T) / level
        return precision, spectrum.free_weights - spectrum.coupling @ precision

    @cached_property
    @serial_blas()
    def _search(self) -> tuple[Array, Path]:
        request = self.request
        context = Context(self.evidence, request.pooled, as_rng(request.rng))
        return choice.search(self.spectrum, request.filter, request.regularization, context)

    def _placed(self, array: Array) -> Array:
        return namespace(self.spectrum.basis).asarray(array)
