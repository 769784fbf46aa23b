"""Classification by regression on the indicators of the classes."""

from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import column_or_1d

from riesz.checks import Array, require_finite
from riesz.errors import InputError
from riesz.regression import distributed
from riesz.regression.calibration import Probabilities
from riesz.regression.estimator import SpectralEstimator
from riesz.regression.inputs import as_input_errors, as_targets
from riesz.regression.options import INTERPOLATING, Options, mostly_alone
from riesz.regression.structure import Structure
from riesz.regression.training import Held, fit_table, like
from riesz.runtime.devices import to_host

# Each class is an output, which costs memory and time in proportion.
MOST_CLASSES = 2000


class SpectralClassifier(ClassifierMixin, SpectralEstimator):
    """A kernel classifier with nothing to tune, and probabilities calibrated on held-out rows.

    It takes the options of `SpectralRegressor`, and has its `kernel_`, `regularization_`,
    `effective_dimension_`, `path_`, `solver_`, `columns_` and `feature_importances_`.

    Attributes
    ----------
    classes_ : array
        The labels, in the order of the columns of `predict_proba`.
    held_out_error_ : float
        The share of held-out rows that were classed wrongly. With `groups` or `time`, those are
        rows of new groups or of later times, and the probabilities are calibrated on them.
    readout_ : Readout
        With `kernel` and `regularization` both "auto", the `share` that trees have in the outputs.

    Examples
    --------
    >>> X = np.linspace(-1, 1, 40)[:, None]
    >>> model = SpectralClassifier().fit(X, np.where(abs(X[:, 0]) < 0.5, "inner", "outer"))
    >>> model.predict([[0.1], [-0.9]]).tolist()
    ['inner', 'outer']
    """

    # With metadata routing on, these reach `fit` without being asked for.
    __metadata_request__fit: ClassVar = {"groups": True, "time": True}

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *, groups: Any = None, time: Any = None
    ) -> Self:
        """Fit the model to one label for each row. The rest is as for `SpectralRegressor.fit`."""
        options = Options.of(self)
        if self._in_parts(X, y, sample_weight, {"groups": groups, "time": time}):
            found = distributed.of_each_part(_classes_in, y, self.executor)
            classes = _classes_in(np.concatenate([each for each in found if len(each)] or found))
            encode = partial(_indicators, classes)
            fit = distributed.fit_in_parts(options, X, y, sample_weight, encode)
        else:
            y = as_targets(y, self)
            classes = _classes_in(y)
            targets = _indicators(classes, y)
            structure, X = Structure.read(X, targets, options.kernel, groups, time)
            fit = fit_table(options, X, targets, sample_weight, structure)
        self._keep(fit)
        self.classes_ = classes
        held, errors, weights = map(np.concatenate, zip(*fit.held, strict=True))
        labels = self._for_each_class(held).argmax(axis=1)
        outputs = self._for_each_class(held - errors)
        telling = slice(0 if self.regularization_ == INTERPOLATING and mostly_alone(held) else None)
        self.probabilities_ = Probabilities.fit(outputs[telling], labels[telling], weights[telling])
        self.held_out_error_ = max(map(self._share_wrong, fit.held)) if len(held) else np.nan
        return self

    def predict(self, X: Any) -> Array:
        """The most probable class of each row."""
        if self._is_lazy(X):
            return distributed.lazily(self, X, type(self).predict, (), self.classes_.dtype)[0]
        best = to_host(self.predict_log_proba(X)).argmax(axis=1)
        labels = self.classes_[best]
        return like(X, labels) if labels.dtype.kind in "biuf" else labels

    def predict_proba(self, X: Any) -> Array:
        """The probability of each class, of shape (n, classes)."""
        return np.exp(self.predict_log_proba(X))

    def predict_log_proba(self, X: Any) -> Array:
        """The logarithm of `predict_proba`."""
        if self._is_lazy(X):
            logarithms = type(self).predict_log_proba
            return distributed.lazily(self, X, logarithms, self.classes_.shape)[0]
        outputs = self._for_each_class(self._outputs(self._points(X)))
        return like(X, self.probabilities_.logarithms(outputs))

    def _share_wrong(self, held: Held) -> float:
        logarithms = self.probabilities_.logarithms(self._for_each_class(held.y - held.errors))
        wrong = logarithms.argmax(axis=1) != self._for_each_class(held.y).argmax(axis=1)
        return float(np.average(wrong, weights=held.weights))

    def _responses(self, points: Any) -> Array:
        outputs = self._for_each_class(self._outputs(points))
        return np.exp(self.probabilities_.logarithms(outputs))[:, len(self.classes_) == 2 :]

    def _total_effects(self) -> Array:
        """Probabilities are on one scale, so a class counts by how much its own varies."""
        effects = self._effects()
        return effects.totals() @ np.ptp(effects.predict(effects.points), axis=0) ** 2

    def _captions(self, targets: Sequence[str] | None) -> tuple[list[str], str]:
        names = list(map(str, self.classes_[len(self.classes_) == 2 :]))
        return names, f"probability of {names[0]}" if len(names) == 1 else "probability"

    def _for_each_class(self, outputs: Array) -> Array:
        return np.hstack([1 - outputs, outputs]) if len(self.classes_) == 2 else outputs


def _indicators(classes: Array, y: Any) -> Array:
    indicators = (np.reshape(np.asarray(y), (-1, 1)) == classes).astype(float)
    # With two classes, one indicator says it all.
    return indicators[:, 1:] if len(classes) == 2 else indicators


def _classes_in(y: Any) -> Array:
    if not len(y):
        return np.empty(0)
    with as_input_errors():
        y = column_or_1d(as_targets(y, None), warn=True)
        if y.dtype.kind == "f":
            require_finite(y, "y")
        if (
            y.dtype == object
            and not all(text := [isinstance(label, str) for label in y])
            and any(text)
        ):
            row = text.index(False)
            raise InputError(f"y holds {y[row]} at row {row}, among text. Give that row a label.")
        check_classification_targets(y)
    classes = np.unique(y)
    if len(classes) > MOST_CLASSES:
        raise InputError(
            f"y has {len(classes):,} classes, above the limit of {MOST_CLASSES:,}. "
            "Merge the rare ones, or use SpectralRegressor if y is a quantity."
        )
    return classes
