"""Kernel regression with any spectral filter."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import MultiOutputMixin, RegressorMixin, clone

from riesz.checks import Array, as_choice, as_confidence, as_count, as_finite, as_flag, as_rng
from riesz.errors import InputError
from riesz.kernels import Linear
from riesz.regression import distributed
from riesz.regression.effects import Effect, as_shares
from riesz.regression.estimator import SpectralEstimator
from riesz.regression.inputs import as_targets
from riesz.regression.intervals import Intervals
from riesz.regression.options import Options
from riesz.regression.predictive import Predictive
from riesz.regression.structure import Structure, as_deviations
from riesz.regression.training import FittedTable, fit_table, like
from riesz.runtime.devices import to_host

# Up to so many outputs are each fitted alone too. More are mostly points of one curve or field.
MOST_ALONE = 16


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
        Far outside the training rows, a `continuation` of each column's slope takes over.
    held_out_error_ : float or array
        An estimate of the root mean square error on new rows, for each output. With `groups` or
        `time`, those are rows of new groups or of later times.
    outliers_ : array
        The numbers of the rows whose targets were left out as gross errors, counting from 0.
    feature_importances_ : array
        The share of each column, as it was given, in how the predictions vary. They add up to 1.
    estimators_ : tuple
        For each of 2 to 16 outputs of an automatic fit, the regressor that predicts it alone.
        `kernel_`, `regularization_` and their like then describe a plain fit to all of them.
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

    # A model of release 0.2.0 has none of its own.
    intervals_ = Intervals()
    # With metadata routing on, these reach `fit` without being asked for.
    __metadata_request__fit: ClassVar = {"groups": True, "time": True, "noise": True}

    def fit(
        self,
        X: Any,
        y: Any,
        sample_weight: Any = None,
        *,
        groups: Any = None,
        time: Any = None,
        noise: Any = None,
    ) -> Self:
        """Fit the model.

        Parameters
        ----------
        X : (n, d) array, data frame, list of dicts, sparse matrix, or n inputs for `FromFunction`
            A data frame or the dicts may hold categories, dates and blanks. Dask arrays and data
            frames are read part by part.
        y : (n,) or (n, outputs) array
        sample_weight : (n,) array, optional
            A weight of k counts as k copies of the row.
        groups : (n,) array or the name of a column, optional
            The patient, site or batch of each row, if the model is meant for new ones.
        time : (n,) array or the name of a column, optional
            The date or the number that orders the rows, if the model is meant for later ones.
        noise : float or (n,) array, optional
            The known standard deviation of each target.
        """
        options, facts = Options.of(self), {"groups": groups, "time": time, "noise": noise}
        if self._in_parts(X, y, sample_weight, facts):
            fit = distributed.fit_in_parts(options, X, y, sample_weight, _as_columns)
        else:
            y = as_targets(y, self)
            targets = _as_columns(y)
            structure, labelled = Structure.read(X, targets, options.kernel, **facts)
            fit = fit_table(options, labelled, targets, sample_weight, structure)
        errors, outliers, alone = _held_out_error(fit), fit.outliers, []
        # Held-out errors are too rough to tell when sharing would have paid.
        if options.automatic and 1 < len(errors) <= MOST_ALONE:
            columns = (_column(y, output) for output in range(len(errors)))
            alone = [clone(self).fit(X, each, sample_weight, **facts) for each in columns]
            errors = np.array([own.held_out_error_ for own in alone])
            outliers = np.unique(np.concatenate([own.outliers_ for own in alone]))
        self._keep(fit)
        self.output_shape_, self.intervals_ = np.shape(y)[1:], fit.intervals
        self.estimators_, self.outliers_ = tuple(alone), outliers
        self.held_out_error_ = self._shaped(errors)
        return self

    def predict(self, X: Any, return_std: bool = False) -> Any:
        """The expected target of each row, shaped like the y that was fitted.

        With `return_std`, also the standard deviation of that estimate, which leaves out the noise.
        """
        return_std = as_flag(return_std, "return_std")
        if self._is_lazy(X):
            predict = partial(type(self).predict, return_std=return_std)
            found = distributed.lazily(self, X, predict, self.output_shape_, count=1 + return_std)
            return tuple(found) if return_std else found[0]
        if not return_std:
            means = self._by_output(lambda model: model._outputs(model._points(X)))
            return like(X, self._shaped(means))
        means, deviations = self._of_laws(X, lambda law: (law.means, law.deviations()))
        return like(X, self._shaped(means)), like(X, self._shaped(deviations))

    def predict_interval(
        self, X: Any, confidence: float = 0.95, *, of: str = "observation", noise: Any = None
    ) -> tuple[Array, Array]:
        """The ends (low, high) of an interval that holds the truth with this probability.

        Parameters
        ----------
        X : rows, as for `predict`
        confidence : float
        of : {"observation", "mean"}
            Whether the truth is a new target, noise included, or the expected target.
        noise : float or (n,) array, optional
            The standard deviation of each new target, if it is known.
        """
        confidence, of = as_confidence(confidence), as_choice(of, "of", ("observation", "mean"))
        if noise is not None and of == "mean":
            raise InputError("noise has no part in an interval of='mean'. Leave one of them out.")
        if self._is_lazy(X):
            if np.ndim(noise):
                raise InputError("With a Dask table, noise must be one number for all rows.")
            ends = partial(type(self).predict_interval, confidence=confidence, of=of, noise=noise)
            low, high = distributed.lazily(self, X, ends, self.output_shape_, count=2)
            return low, high

        def around(law: Predictive) -> Array:
            if of == "mean":
                return law.around_mean(confidence)
            if noise is not None:
                return law.around_mean(confidence, as_deviations(noise, len(law.means))[:, None])
            return law.around_observation(confidence)

        low, high = self._of_laws(X, around)
        return like(X, self._shaped(low)), like(X, self._shaped(high))

    def sample_y(self, X: Any, n_samples: int = 1, random_state: Any = 0) -> Array:
        """Draws of the function at the rows of X, without noise, along a new last axis."""
        count, rng = as_count(n_samples, "n_samples"), as_rng(random_state, "random_state")
        if self._is_lazy(X):
            raise InputError("sample_y draws all rows together. Call .compute() on X first.")
        draws = self._of_laws(X, lambda law: law.draws(count, rng).mT).mT
        return like(X, draws.reshape(len(draws), *self.output_shape_, count))

    def _by_output(self, find: Callable[[Any], Any]) -> Array:
        """For each output, along the last axis, what the fit that predicts it gives."""
        return np.concatenate([np.asarray(find(own)) for own in self.estimators_ or [self]], -1)

    def _of_laws(self, X: Any, find: Callable[[Predictive], Any]) -> Array:
        return self._by_output(lambda model: find(model._predictive(X)))

    def _predictive(self, X: Any) -> Predictive:
        points = self._points(X)
        parts = self.expansion_, self.readout_, self.intervals_, self.optimism_
        return Predictive.at(points, self.inputs_.labels_of(X), *parts)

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

    def _total_effects(self) -> Array:
        """Every output counts alike."""
        return as_shares(self._by_output(lambda model: model._effects().totals())).sum(axis=1)

    def _main_effects(self, column: int) -> list[Effect]:
        """Several outputs are measured in the deviations of their predictions."""
        curves = super()._main_effects(column)
        if len(curves) == 1:
            return curves
        for output, own in enumerate(self.estimators_):
            if len(own.inputs_.features_by_column()[column]):
                curves[output] = own._main_effects(column)[0]
        effects = self._effects()
        typical = effects.predict(effects.points).T
        return [
            Effect(values, (means - usual.mean()) / (usual.std() or 1))
            for (values, means), usual in zip(curves, typical, strict=True)
        ]

    def _captions(self, targets: Sequence[str] | None) -> tuple[list[str], str]:
        count = len(self.expansion_.scale)
        names = [f"y{j + 1}" if count > 1 else "y" for j in range(count)]
        names = names if targets is None else [targets] if isinstance(targets, str) else [*targets]
        if len(names) != count:
            raise InputError(
                f"targets has {len(names)} names. Give one for each of {count} outputs."
            )
        return names, names[0] if count == 1 else "deviations from the mean"

    def _shaped(self, values: Array) -> Array:
        """Drop the last axis, of outputs, if y had none."""
        return values.reshape(values.shape[:-1] + self.output_shape_)[()]


def _held_out_error(fit: FittedTable) -> Array:
    """The weighted root mean square of each output's held-out errors, times the optimism.

    With both groups and times it is the larger of the two.
    """

    def root_mean_square(errors: Array, weights: Array) -> Array:
        shares = np.sqrt(weights / weights.sum())[:, None]
        # One row leaves nothing to hold out, and hypot cannot overflow.
        return np.hypot.reduce(shares * errors, initial=0 if len(shares) else np.inf)

    return fit.prior.optimism * np.max([root_mean_square(*held[1:]) for held in fit.held], axis=0)


def _column(y: Any, output: int) -> Any:
    if hasattr(y, "iloc"):
        return y.iloc[:, output]
    return (y if distributed.is_lazy(y) else np.asarray(y))[:, output]


def _as_columns(y: Any) -> Array:
    y = np.asarray(y)
    if y.dtype.kind in "mM":
        raise InputError("y holds dates or durations. Convert them to numbers, such as days.")
    return as_finite(y, "y").reshape(len(y), -1)
