"""Rows to fit, rows to predict, and the intervals that the regressor gives for those."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Self
from unittest.mock import patch

import numpy as np
import pandas as pd

from calibration.contract import Answer, Answers
from riesz import SpectralRegressor
from riesz.regression import training
from riesz.regression.calibration import optimism

Rows = np.ndarray | pd.DataFrame

# Generated tables end in this many rows to predict. A fifth of them still measures a coverage.
NEW_ROWS = 400
ALL_ROWS = "all rows"


@dataclass(frozen=True, eq=False)
class Table:
    """A problem of regression. The truth is the target of each new row, noise included.

    Attributes
    ----------
    subsets : mapping
        Masks of the new rows that are also judged on their own. None depends on a row's own
        draw of the noise, which no interval could allow for.
    options : mapping
        For the regressor. Only a kind about a path that the defaults never take has any.
    weights : array, optional
        Of the rows to fit.
    facts, new_noise
        What `fit` is told of groups, time or noise, and the known noise of the new rows.
    whole : str
        The name under which all the new rows are reported together.
    """

    X: Rows
    y: np.ndarray
    X_new: Rows
    y_new: np.ndarray
    subsets: Mapping[str, np.ndarray] = field(default_factory=dict)
    options: Mapping[str, Any] = field(default_factory=dict)
    weights: np.ndarray | None = None
    whole: str = ALL_ROWS
    facts: Mapping[str, Any] = field(default_factory=dict)
    new_noise: np.ndarray | None = None

    @classmethod
    def split(cls, X: Rows, y: np.ndarray, subsets: Mapping[str, np.ndarray] = {}) -> Self:
        """The last `NEW_ROWS` are the new ones."""
        return cls(X[:-NEW_ROWS], y[:-NEW_ROWS], X[-NEW_ROWS:], y[-NEW_ROWS:], subsets)

    def solve(self) -> Answers:
        return self._answers(self.fit())

    def rehearse(self) -> Callable[[], Answers]:
        """The factors also nudge the share of the trees, which stays here as it was fitted."""
        with patch.object(training, "optimism", wraps=optimism) as asked:
            model = self.fit()
        shares = {optimism(call.args[0]): call.args[0] for call in reversed(asked.call_args_list)}
        fits = [(own, shares.get(own.optimism_, 0.0)) for own in model.estimators_ or [model]]
        for own, _ in fits:
            _remember_rows(own, self.X_new)

        def again() -> Answers:
            for own, determined in fits:
                own.optimism_ = optimism(determined)
            return self._answers(model)

        return again

    def fit(self) -> SpectralRegressor:
        model = SpectralRegressor(progress=False, **self.options)
        return model.fit(self.X, self.y, self.weights, **self.facts)

    def _answers(self, model: SpectralRegressor) -> Answers:
        """In standard deviations of the new targets, so that several outputs count alike."""
        ends = model.predict_interval(self.X_new, noise=self.new_noise)
        found = (self.y_new, model.predict(self.X_new), *ends)
        columns = np.array(found) / self.y_new.std(axis=0)
        subsets = {self.whole: slice(None), **self.subsets}
        return {name: Answer(*columns[:, rows], scale=1.0) for name, rows in subsets.items()}


def _remember_rows(model: SpectralRegressor, X: Rows) -> None:
    """Make the model answer for these rows alone, without evaluating its kernel again."""
    law = model._predictive(X)
    vars(model).update(
        _points=lambda X: law.points,
        _outputs=lambda points: law.means,
        _predictive=lambda X: replace(law, optimism=model.optimism_),
    )


def by_noise(deviations: np.ndarray) -> dict[str, np.ndarray]:
    """The noisiest and the quietest fifth of the new rows, given the noise of every row."""
    ranks = deviations[-NEW_ROWS:].argsort(kind="stable").argsort()
    fifth = NEW_ROWS // 5
    return {"noisiest fifth": ranks >= NEW_ROWS - fifth, "quietest fifth": ranks < fifth}
