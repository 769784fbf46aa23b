"""What importance sampling integrates: f less a background whose integral is known."""

from collections.abc import Callable

import numpy as np
from scipy.spatial import KDTree
from scipy.special import logsumexp

from riesz.checks import Array
from riesz.study.designs.integrand import Integrand, Probes
from riesz.study.designs.survey import Survey
from riesz.study.result import RULE_OF_THREE

LARGEST_LOG = 1e150  # logarithms are cut off here, so that their differences and squares are finite


class Residual:
    """f less its level, or less its surrogates if they are `modelled`. Logarithms lose nothing.

    Attributes
    ----------
    integral, error : array
        Of the background: its integral, and its mean error.
    log_scales : array
        The size of each output, by which one density serves them all.
    """

    def __init__(
        self, integrand: Integrand, survey: Survey, hidden: Array | float, *, modelled: bool
    ) -> None:
        self.integrand, self.survey, self.log = integrand, survey, survey.log
        self._background: Callable[[Probes], Array] = lambda _: survey.level
        self.integral, self.error = survey.level, survey.spread
        if modelled:
            self._background, self.integral, self.error = survey.background()
        if self.log:
            self.log_scales = np.where(survey.shift > -np.finfo(float).max, survey.shift, 0)
        else:
            sizes = self.error + hidden
            self.log_scales = np.log(np.where(sizes > 0, sizes, np.inf))

    def values(self, probes: Probes, log_weights: Array) -> Array:
        """The residuals times these weights, or the logarithms of that. A failure adds nothing."""
        log_weights = (log_weights + probes.log_weights)[:, None]
        if self.log:
            return probes.values + log_weights
        residuals = probes.values - self._background(probes)
        return np.where(np.isfinite(residuals), residuals, 0) * np.exp(log_weights)

    def lost(self, probes: Probes, log_weights: Array) -> Array | float:
        """What the failed runs may have added to the sum of the `values`, in size.

        Each is taken to reach three times the largest residual among its nearest neighbours.
        """
        failed = np.isnan(probes.values).any(1)
        if failed.all() or not failed.any():
            return np.inf if failed.any() else 0.0
        sizes = np.abs(self.values(probes, np.zeros(len(probes.X)))[~failed])
        ranks = np.arange(min(RULE_OF_THREE, len(sizes))) + 1
        nearest = KDTree(probes.scores[~failed]).query(probes.scores[failed], ranks)[1]
        return 3 * (np.exp(log_weights[failed, None]) * sizes[nearest].max(1)).sum(0)

    def log_sizes(self, values: Array) -> Array:
        """The logarithm of the sum over the outputs of their sizes, each on its own scale."""
        with np.errstate(all="ignore"):
            sizes = values if self.log else np.log(np.abs(values))
            shares = (sizes - self.log_scales).clip(-LARGEST_LOG, LARGEST_LOG)
        shares = np.where(np.isfinite(sizes) & np.isfinite(self.log_scales), shares, -np.inf)
        return shares[:, 0] if shares.shape[1] == 1 else logsumexp(shares, axis=1)

    def log_sizes_of(self, probes: Probes) -> Array:
        """`log_sizes` at points that carry no weight, where rounding counts as nothing."""
        values = self.values(probes, np.zeros(len(probes.X)))
        return self.log_sizes(values if self.log else Survey.beyond_noise(values, self.integral))

    def log_sizes_at(self, Z: Array) -> Array:
        """The same, evaluating f at these scores."""
        return self.log_sizes_of(self.integrand.following_mass(Z))

    def log_sizes_from_level(self, values: Array) -> Array:
        """The same for values of f that are in hand, such as the survey's."""
        level = self.survey.level
        return self.log_sizes(values if self.log else Survey.beyond_noise(values - level, level))
