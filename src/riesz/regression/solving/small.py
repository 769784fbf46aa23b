"""Tikhonov's fit to a few rows on the host, from which errors on held-out rows are read."""

from functools import cached_property
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.gaussian.factorizations import choice
from riesz.gaussian.factorizations.spectral import Spectral
from riesz.gaussian.noise import Independent
from riesz.gaussian.request import Request
from riesz.gaussian.sites import Sites
from riesz.gaussian.tolerances import JITTER
from riesz.kernels import Kernel
from riesz.regression.solving.kernel_fit import table_model
from riesz.regression.solving.precomputed import Precomputed


class SmallFit:
    """The fit of targets y (n, r) whose noise variances are `ridge / weights` beside the kernel."""

    def __init__(
        self,
        kernel: Kernel,
        X: Any,
        y: Array,
        weights: Array,
        ridge: float,
        *,
        intercept: bool = True,
        sigma: Array | None = None,
    ) -> None:
        origin = Sites.of(kernel, X, intercept).centre() if intercept else None
        self._embed = lambda points: Sites.of(kernel, points, intercept, origin)
        self._sites, self._y = self._embed(X), y
        model = table_model(self._sites.__getitem__, y, Independent(weights), sigma)
        ridge = max(ridge, JITTER * float(np.abs(weights * self._sites.diagonal()).max()), 1e-290)
        request = Request(regularization=ridge / model.count, searching=True)
        # A user's matrix need not be definite.
        kinds = [Spectral] if isinstance(kernel, Precomputed) else None
        self.posterior = choice.fit(model, request, kinds)

    @cached_property
    def influence(self) -> tuple[Array, Array]:
        """P and B, for which the coefficients are α = Py and β = By."""
        return self.posterior.influence()

    def left_out(self) -> Array:
        """The residual of each row when it is predicted from the others."""
        return self.posterior.coefficients / self.influence[0].diagonal()[:, None]

    def without(self, removed: Array, held: Array, points: Any) -> Array:
        """The residuals of the held rows, moved to these points, in the fit without some rows.

        Those rows' own residuals r solve P[S, S] r = α[S], and the fit to y − r is the one without.
        """
        (precision, of_free), fit = self.influence, self.posterior
        own = np.linalg.solve(precision[np.ix_(removed, removed)], fit.coefficients[removed])
        coefficients = fit.coefficients - precision[:, removed] @ own
        coefficients[removed] = 0
        sites = self._embed(points)
        free = sites.free @ (fit.free_coefficients - of_free[:, removed] @ own)
        return self._y[held] - sites.matrix(self._sites) @ coefficients - free

    def mean(self, points: Any) -> Array:
        sites = self._embed(points)
        return self.posterior.mean(sites.matrix(self._sites), sites.free)

    def predict(self, points: Any) -> tuple[Array, Array]:
        """The mean at these points, and the variance of the function there."""
        sites = self._embed(points)
        cross, fit = sites.matrix(self._sites), self.posterior
        return fit.mean(cross, sites.free), fit.variance(cross, sites.free, sites.diagonal())
