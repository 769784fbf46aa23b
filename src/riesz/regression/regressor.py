"""Kernel regression with any spectral filter."""

from functools import partial
from typing import Any, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin

from riesz.checks import Array, as_confidence, as_finite
from riesz.errors import InputError
from riesz.kernels import Linear
from riesz.regression import distributed
from riesz.regression.calibration import half_widths
from riesz.regression.estimator import SpectralEstimator
from riesz.regression.inputs import as_targets
from riesz.regression.options import Options
from riesz.regression.training import FittedTable, fit_table, like
from riesz.runtime.devices import to_host

# No interval is narrower than the rounding of a solve, as a share of the range of the targets.
ROUNDING = 1e-8


class SpectralRegressor(MultiOutputMixin, RegressorMixin, SpectralEstimator):
    """Kernel regression with nothing to tune, and prediction intervals.

    Parameters
    ----------
    kernel : "auto", "precomputed" or a kernel from `riesz.kernels`
        "auto" learns a warp of each column, a metric, the smoothness and an additive part. A
        kernel object is used as given. With "precomputed", X is the kernel's matrix against the
        training rows.
    filter : str or riesz.filters.Filter
        "tikhonov", "iterated_tikhonov", "cutoff", "landweber", "nu", "conjugate_gradient", or one
        of your own.
    regularization : float, list of floats, riesz.Steps or str
        λ acting on G/n, so that scikit-learn's `alpha` is nλ; candidates for it; a number of
        steps; or a rule: "auto", "evidence", "loo", "gcv", "holdout", "discrepancy", "lcurve" or
        "lepskii".
    fit_intercept : bool
        Whether to fit a constant without penalty.
    solver : {"auto", "primal", "dense", "spectral", "iterative", "local"}
        "auto" picks by cost.
    max_memory : int or str, optional
        The most memory to use, in bytes or as text such as "2GB".
    device : {"cpu", "cuda"}
        Where to compute. CuPy arrays are fitted on their GPU whatever this says.
    executor : concurrent.futures.Executor or Dask client, optional
        Workers that read the parts of a tall table, or of a Dask array or data frame.
    random_state : int, numpy.random.Generator or None
    progress : bool, optional
        Whether to show a progress bar. By default, long fits show one in a terminal or notebook.

    Attributes
    ----------
    kernel_ : Kernel or "precomputed"
        The kernel in use.
    regularization_ : float
        The λ in use.
    effective_dimension_ : float
        The number of parameters that the fit has in effect.
    path_ : Path
        The values of λ that were compared, with their scores.
    readout_ : Readout
        How the kernel's fit becomes a prediction. With `kernel` and `regularization` both "auto",
        one target is fitted through a learned `warp`, kept within the `limits` at which it
        saturates, and blended with a `share` of trees where held-out rows gain by that.
        Far outside the training rows, a linear `trend` that fits them as well takes over.
    held_out_error_ : float or array
        An estimate of the root mean square error on new rows, for each output.
    solver_ : str
        The solver that ran.
    rows_used_ : int
        The rows that entered the fit: all of the table's.
    columns_ : dict
        What was done to each column of a data frame, in plain words.
    coef_, intercept_ : array or float
        The linear model, where the kernel is `Linear`.

    Examples
    --------
    >>> X = np.linspace(0, 6, 60)[:, None]
    >>> y = np.sin(X[:, 0]) + np.random.default_rng(0).normal(0, 0.05, 60)
    >>> model = SpectralRegressor().fit(X, y)
    >>> model.predict([[np.pi / 2]]).round(1)
    array([1.])
    >>> low, high = model.predict_interval([[np.pi / 2]])
    >>> bool(0.8 < low[0] < 1 < high[0] < 1.2)
    True
    """

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : (n, d) array, data frame, sparse matrix, or n inputs for a `FromFunction` kernel
            A data frame may hold categories, dates and blanks. Dask arrays and data frames
            are read part by part.
        y : (n,) or (n, outputs) array
        sample_weight : (n,) array, optional
            A weight of k counts as k copies of the row.
        """
        options = Options.of(self)
        if y is not None and distributed.is_shared(options, X, y, sample_weight):
            fit = distributed.fit_in_parts(options, X, y, sample_weight, _as_columns)
        else:
            y = as_targets(y, self)
            fit = fit_table(options, X, _as_columns(y), sample_weight)
        self._keep(fit)
        self.output_shape_ = np.shape(y)[1:]
        self.held_out_error_ = self._shaped(_held_out_error(fit))
        return self

    def predict(self, X: Any) -> Array:
        """The expected target of each row, shaped like the y that was fitted."""
        if self._is_lazy(X):
            return distributed.lazily(self, X, type(self).predict, self.output_shape_)[0]
        return like(X, self._shaped(self._outputs(self._points(X))))

    def predict_interval(self, X: Any, confidence: float = 0.95) -> tuple[Array, Array]:
        """The ends (low, high) of an interval that holds a new target with this probability.

        Its width follows the model's own variance, scaled to the errors on held-out rows.
        """
        confidence = as_confidence(confidence)
        if self._is_lazy(X):
            ends = partial(type(self).predict_interval, confidence=confidence)
            low, high = distributed.lazily(self, X, ends, self.output_shape_, count=2)
            return low, high
        points = self._points(X)
        held = self.expansion_.held_out
        deviations = to_host(held.deviations)
        scores = to_host(held.residuals) / np.where(deviations > 0, deviations, 1)
        factors = self.optimism_ * half_widths(scores, confidence)
        centre = self.readout_.output_for(self._outputs(points))
        half = factors * to_host(self.expansion_.deviation(points))
        half = np.maximum(half, ROUNDING * to_host(self.expansion_.scale))
        low, high = (self.readout_.warp.inverse(centre + side * half) for side in (-1, 1))
        low, high = np.clip([low, high], *self.readout_.limits)
        return like(X, self._shaped(low)), like(X, self._shaped(high))

    @property
    def coef_(self) -> Array:
        """The slope in each column, (d,) or (outputs, d), where the kernel is `Linear`."""
        if not isinstance(self.kernel_, Linear):
            raise AttributeError("coef_ exists only with kernel=riesz.kernels.Linear().")
        return self._shaped(to_host(self.expansion_.coefficients)).T

    @property
    def intercept_(self) -> Array:
        """The fitted constant of each output."""
        return self._shaped(to_host(self.expansion_.intercept))

    def _shaped(self, values: Array) -> Array:
        """Drop the last axis, of outputs, if y had none."""
        return values.reshape(values.shape[:-1] + self.output_shape_)[()]


def _held_out_error(fit: FittedTable) -> Array:
    """The weighted root mean square of each output's leave-one-out errors, times the optimism."""
    errors = fit.readout.errors(fit.held_targets, fit.expansion.held_out.residuals)
    shares = np.sqrt(fit.held_weights / fit.held_weights.sum())[:, None]
    # One row leaves nothing to hold out, and hypot cannot overflow.
    unknown = 0 if len(shares) else np.inf
    return fit.prior.optimism * np.hypot.reduce(shares * errors, initial=unknown)


def _as_columns(y: Any) -> Array:
    y = np.asarray(y)
    if y.dtype.kind in "mM":
        raise InputError("y holds dates or durations. Convert them to numbers, such as days.")
    return as_finite(y, "y").reshape(len(y), -1)
