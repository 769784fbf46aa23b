"""What the regressor and the classifier share: their options, their files and their outputs."""

import copy
from collections.abc import Mapping, Sequence
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.atomic import PathLike
from riesz.filters import Filter
from riesz.kernels import Kernel, Linear, Warped
from riesz.regression import distributed, storage
from riesz.regression.effects import Effect, Effects, as_shares
from riesz.regression.frames.encoding import Feature
from riesz.regression.layouts import with_layout
from riesz.regression.options import Options
from riesz.regression.readout import Readout
from riesz.regression.training import FittedTable
from riesz.runtime.devices import to_device

NO_IMPORTANCES = (
    "Importances need a fit to an array or a data frame, with a kernel that is not precomputed. "
    "A model from release 0.2.0 must be fitted again."
)


class SpectralEstimator(BaseEstimator):
    """The base of `SpectralRegressor` and `SpectralClassifier`."""

    # Only an automatic fit of one real target, or of classes, has its own.
    readout_ = Readout()
    # A model of release 0.2.0 has none.
    typical_points_: Array | None = None
    # Only an automatic fit of several real targets has any.
    estimators_: tuple[Any, ...] = ()

    def __init__(
        self,
        kernel: Kernel | str = "auto",
        *,
        filter: Filter | str = "tikhonov",
        regularization: Any = "auto",
        fit_intercept: bool = True,
        solver: str = "auto",
        max_memory: int | str | None = None,
        device: str = "cpu",
        executor: Any = None,
        random_state: Any = 0,
        progress: bool | None = None,
    ) -> None:
        self.kernel = kernel
        self.filter = filter
        self.regularization = regularization
        self.fit_intercept = fit_intercept
        self.solver = solver
        self.max_memory = max_memory
        self.device = device
        self.executor = executor
        self.random_state = random_state
        self.progress = progress

    def save(self, path: PathLike, *, notes: dict[str, Any] | None = None) -> None:
        """Write the fitted model to a file that `riesz.load` reads, whole or not at all.

        Parameters
        ----------
        path : str or path
        notes : dict, optional
            Numbers, text, lists and arrays of your own. They come back as `notes_`.
        """
        check_is_fitted(self)
        storage.save(self, path, notes)

    def __sklearn_clone__(self) -> Self:
        twin = BaseEstimator.__sklearn_clone__(copy.copy(self))
        twin.executor = self.executor
        return twin

    def plot(self, ax: Any = None) -> Any:
        """Draw the score of each λ that was compared, and return the Matplotlib axes."""
        check_is_fitted(self)
        return self.path_.plot(self.regularization_, ax)

    def plot_effects(self, targets: Sequence[str] | None = None) -> Any:
        """Draw the importances, the main effects of the leading columns, and `plot`.

        `targets` names the outputs. Returns the Matplotlib axes of the importances.
        """
        from riesz.plots import effects

        check_is_fitted(self)
        if self.typical_points_ is None:
            raise InputError(NO_IMPORTANCES)
        shares = self.feature_importances_
        names = list(self.columns_) or [f"column {j}" for j in range(len(shares))]
        ranked = np.argsort(-shares, kind="stable").tolist()
        above, below, rest = effects.parts()
        effects.importances(above, {names[j]: shares[j] for j in ranked})
        self.plot(below)
        if leading := [j for j in ranked[: effects.MOST_EFFECTS] if shares[j]]:
            found = {names[j]: self._main_effects(j) for j in leading}
            effects.main_effects(rest, found, *self._captions(targets))
        return above

    @property
    def feature_importances_(self) -> Array:
        """The share of each column, as it was given, in how the predictions vary.

        It is computed on first use.
        """
        check_is_fitted(self)
        if self.typical_points_ is None:
            raise AttributeError(NO_IMPORTANCES)
        if "_importances" not in vars(self):
            self._importances = as_shares(self._total_effects())
        return self._importances.copy()

    def __getstate__(self) -> dict[str, Any]:
        """A state that opens without a GPU, and without live workers, which cannot be copied."""
        state = super().__getstate__() | {"executor": None}
        if state.get("device_") != "cuda":
            return state
        return state | {"expansion_": storage.on_host(self.expansion_), "device_": "cpu"}

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = isinstance(self.kernel, Linear)
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    def _in_parts(self, X: Any, y: Any, sample_weight: Any, facts: dict[str, Any]) -> bool:
        """Whether workers share the fit, which they cannot with groups, time or noise."""
        options, given = Options.of(self), [name for name in facts if facts[name] is not None]
        if given and any(map(distributed.is_lazy, (X, y, sample_weight, *facts.values()))):
            raise InputError(
                f"A Dask table cannot be fitted with {given[0]}=. Call .compute() first."
            )
        return y is not None and not given and distributed.is_shared(options, X, y, sample_weight)

    def _read_columns_as(self, columns: Mapping[str, Feature]) -> None:
        """Change how the cells of these columns of numbers or dates are read."""
        for model in (self, *self.estimators_):
            own = {name: columns[name] for name in model.used_columns_ if name in columns}
            model.inputs_ = model.inputs_.with_columns(own)
            model.columns_ = model.inputs_.describe()

    def _keep(self, fit: FittedTable) -> None:
        """Set the fitted attributes. Only a fit that has succeeded changes any."""
        inputs, expansion = fit.inputs, fit.expansion
        self.inputs_, self.expansion_, self.readout_ = inputs, expansion, fit.readout
        self.typical_points_ = fit.typical
        self.__dict__.pop("_importances", None)
        self.kernel_, self.optimism_ = fit.prior.kernel, fit.prior.optimism
        if self.kernel == "auto" and inputs.width:
            self.kernel_ = with_layout(self.kernel_, inputs.encoding, inputs.width)
        if inputs.cycles and isinstance(self.kernel_, Kernel):
            self.kernel_ = Warped(self.kernel_, inputs.cycles)
        self.regularization_, self.solver_ = expansion.regularization, expansion.solver
        self.effective_dimension_ = expansion.effective_dimension
        self.columns_, self.device_, self.rows_used_ = inputs.describe(), fit.device, fit.size
        for name, value in (("n_features_in_", inputs.width), ("feature_names_in_", inputs.names)):
            self.__dict__.pop(name, None)
            if value is not None:
                setattr(self, name, value)

    @property
    def path_(self) -> Any:
        """The values of λ that were compared, with their scores."""
        check_is_fitted(self)
        return self.expansion_.path

    @property
    def used_columns_(self) -> list[str]:
        """The columns of the training frame that the model reads."""
        check_is_fitted(self)
        return list(self.inputs_.encoding.used) if self.inputs_.encoding else []

    def _is_lazy(self, X: Any) -> bool:
        """Whether X is a Dask collection, whose predictions are made where its rows are."""
        if lazy := distributed.is_lazy(X):
            check_is_fitted(self)
        return lazy

    def _points(self, X: Any) -> Any:
        """New rows as the expansion takes them."""
        check_is_fitted(self)
        points = self.inputs_.convert(X, type(self).__name__)
        return to_device(points, self.device_)

    def _outputs(self, points: Any) -> Array:
        """The fitted functions at new points, on the host."""
        return self.readout_(self.expansion_, points)

    def _effects(self) -> Effects:
        assert self.typical_points_ is not None
        return Effects(
            lambda points: self._responses(to_device(points, self.device_)),
            self.typical_points_,
            self.inputs_,
        )

    def _responses(self, points: Any) -> Array:
        """The predictions whose changes are the effects of the columns."""
        return self._outputs(points)

    def _total_effects(self) -> Array:
        """One for each column."""
        raise NotImplementedError

    def _main_effects(self, column: int) -> list[Effect]:
        """One for each curve to draw."""
        values, means = self._effects().main(column)
        return [Effect(values, each) for each in means.T]

    def _captions(self, targets: Sequence[str] | None) -> tuple[list[str], str]:
        """The names of those curves, and of what they show."""
        raise NotImplementedError
