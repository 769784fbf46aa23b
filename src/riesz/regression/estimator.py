"""What the regressor and the classifier share: their options, their files and their outputs."""

import copy
from typing import Any, Self

from sklearn.base import BaseEstimator
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from riesz.checks import Array
from riesz.files.atomic import PathLike
from riesz.filters import Filter
from riesz.kernels import Kernel, Linear, Warped
from riesz.regression import distributed, storage
from riesz.regression.layouts import with_layout
from riesz.regression.readout import Readout
from riesz.regression.training import FittedTable
from riesz.runtime.devices import to_device


class SpectralEstimator(BaseEstimator):
    """The base of `SpectralRegressor` and `SpectralClassifier`."""

    # Only an automatic fit of one real target has its own.
    readout_ = Readout()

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

    def _keep(self, fit: FittedTable) -> None:
        """Set the fitted attributes. Only a fit that has succeeded changes any."""
        inputs, expansion = fit.inputs, fit.expansion
        self.inputs_, self.expansion_, self.readout_ = inputs, expansion, fit.readout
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
