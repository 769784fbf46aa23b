"""From a fit's variances and its errors on held-out rows to an interval for each kind of row.

In the warped target, a new y has the variance s(x)²·(noise(x) + function(x)). The sum is the
Gaussian model's, and s is what the held-out errors show it to lack. The half-width is its root
times a quantile of those errors, once they are standardised in the same way. A new group, a later
time or a row outside the data adds the variance of its case.
"""

from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self

import numpy as np
from scipy import special

from riesz.checks import Array
from riesz.gaussian.noise.by_inputs import NoiseByInputs
from riesz.regression.calibration import half_widths
from riesz.regression.novelty import Case
from riesz.regression.polynomials import some_rows
from riesz.regression.rows import Prior, Rows
from riesz.regression.solving.expansion import Expansion
from riesz.regression.support import Support
from riesz.runtime.devices import to_host

# With more outputs than this, none has an s of its own, which costs as much as for one.
MOST_OUTPUTS = 16


class Variances(NamedTuple):
    """At new rows, (n, r), in the squared unit of each output. Each excess has its freedom."""

    noise: Array
    function: Array
    usual: Array  # the function's, but at most that of a typical training row
    excesses: list[tuple[Array, float]]


@dataclass(frozen=True, eq=False)
class Intervals:
    """What is known of a model's errors. The defaults give the intervals of release 0.2.0.

    Attributes
    ----------
    scores : the standardised errors of the held-out rows. By default, those of the expansion.
    noise, level : a new row's noise variance over that of a row of mean weight is level·noise(x)².
    scales : for each output, s as a function of the columns and the prediction, or None for 1.
    typical : the function's mean variance on the held-out rows.
    freedom : the rows that the fit leaves free to show the noise.
    """

    scores: Array | None = None
    noise: NoiseByInputs | None = None
    level: float = 1.0
    scales: tuple[NoiseByInputs | None, ...] = ()
    typical: Array | float = 0.0
    cases: tuple[Case, ...] = ()
    support: Support = field(default_factory=Support)
    freedom: float = np.inf

    @classmethod
    def fit(cls, rows: Rows, prior: Prior, expansion: Expansion, unclipped: Array) -> Self:
        """From the held-out rows, which are judged as new rows are: without their weights.

        `unclipped` holds the kernel's own residuals. They stand in for those of predictions that
        are right by lying on a limit, which would narrow the intervals of all other rows.
        """
        held, unit = expansion.held_out, to_host(expansion.scale)
        if not len(held.rows):
            return cls()
        weights, own = rows.precisions(prior.noise)[0][held.rows], to_host(held.residuals) / unit
        noise, points = prior.noise, rows.points(held.rows)
        known = rows.structure.deviations
        if known is not None and rows.has_columns:
            some = some_rows(*rows.X.shape)
            noise = NoiseByInputs.fit(rows.points(some), known[some] / known.max())[0]
        relative = noise(points) ** 2 if noise else np.ones(len(weights))
        level, of_mean_weight = float(np.mean(1 / weights / relative)), expansion.noise_variance
        freedom = np.inf
        if known is None and len(held.rows) == len(rows.y):
            freedom = max(len(rows.y) - expansion.has_intercept - expansion.effective_dimension, 1)
            level *= _doubt(expansion, len(rows.y))
        function = np.maximum((held.deviations / unit) ** 2 - of_mean_weight / weights[:, None], 0)
        deviations = np.sqrt(level * np.outer(relative, of_mean_weight) + function)

        y = rows.y[held.rows]
        centres = (prior.warp(y) - to_host(expansion.offset)) / unit - own
        residuals = np.where(abs(own) <= np.finfo(float).eps, unclipped / unit, own)
        # The mean of the other rows falls as a row's own target rises, which is no signal.
        signals = centres * (centres.var(axis=0) > own.var(axis=0) / len(own))
        scales = []
        for output in range(y.shape[1] * (rows.has_columns and y.shape[1] <= MOST_OUTPUTS)):
            sizes = abs(residuals[:, output]) / deviations[:, output]
            scale, left_out = NoiseByInputs.fit(
                np.column_stack([points, signals[:, output]]), sizes
            )
            deviations[:, output] *= left_out
            scales.append(scale)
        zero = (prior.warp(0 * unit) - to_host(expansion.offset)) / unit
        support = Support.of(rows.y, unclipped, (centres - zero) / deviations)
        typical = function.mean(axis=0)
        return cls(
            residuals / deviations, noise, level, tuple(scales), typical, (), support, freedom
        )

    def variances(
        self, expansion: Expansion, points: Any, labels: dict[str, Array], centres: Array
    ) -> Variances:
        """At points that have these labels, and whose warped predictions are the `centres`."""
        function, points = expansion.function_variance(points), to_host(points)
        relative = self.noise(points) ** 2 if self.noise else np.ones(len(function))
        noise, factors = np.outer(self.level * relative, expansion.noise_variance), 1 + 0 * centres
        centres = (centres - to_host(expansion.offset)) / to_host(expansion.scale)
        for output, scale in enumerate(self.scales):
            if scale is not None:
                factors[:, output] = scale(np.column_stack([points, centres[:, output]])) ** 2
        excesses = [(case(points, labels), case.freedom) for case in self.cases]
        usual = np.minimum(function, self.typical)
        return Variances(factors * noise, factors * function, factors * usual, excesses)

    def doubted(self, noise: Array, confidence: float) -> Array:
        """The noise variance, raised as Student's law asks of an estimate from so few free rows.

        A row that is held out of a sparse design errs mostly by the function, so the scores say
        little of the noise. They do bound it, since their errors include it.
        """
        count = 0 if self.scores is None else len(self.scores)
        if self.freedom >= count - 1:
            return noise
        few, all_rows = special.stdtrit([self.freedom, count - 1], (1 + confidence) / 2)
        return np.minimum(noise * (few / all_rows) ** 2, noise + self.typical)

    def quantiles(self, expansion: Expansion, confidence: float) -> Array:
        """For each output, the half-width in standard deviations."""
        if (scores := self.scores) is None:
            deviations = to_host(expansion.held_out.deviations)
            scores = to_host(expansion.held_out.residuals) / np.where(deviations > 0, deviations, 1)
        return half_widths(scores, confidence)


def _doubt(expansion: Expansion, count: int) -> float:
    """The factor on the noise variance for all the λ that the evidence allows, under a flat σ.

    A fit that nearly interpolates a few rows can take their noise for far less than it is.
    """
    path = expansion.path
    if path.rule != "evidence" or len(path.regularization) < 2 or path.score.shape[1] > 1:
        return 1.0
    freedom = np.maximum(count - expansion.has_intercept - path.effective_dimension[:, 0], 1e-290)
    sigmas = path.residual_norm[:, 0] / to_host(expansion.scale) / np.sqrt(freedom)
    weights = np.exp(path.score.min() - path.score[:, 0]) * abs(np.gradient(sigmas))
    chosen = sigmas[abs(np.log(path.regularization / expansion.regularization)).argmin()]
    if not (chosen > 0 and weights.sum() > 0):
        return 1.0
    return max(float(weights @ sigmas / weights.sum() / chosen) ** 2, 1.0)
