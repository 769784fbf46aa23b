"""What the regressor and the classifier share: a table goes in, a kernel expansion comes out."""

import copy
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier, is_regressor
from sklearn.utils import Tags
from sklearn.utils.validation import check_is_fitted

from riesz.checks import Array, as_choice, as_rng, on_device
from riesz.engines import memory
from riesz.engines.devices import to_device, to_host
from riesz.errors import InputError
from riesz.files.atomic import PathLike
from riesz.filters import Filter, Steps, as_filter
from riesz.kernels import Kernel, Linear
from riesz.progress import Bar, track
from riesz.regression import distributed, storage
from riesz.regression.inputs import Inputs, as_weights
from riesz.regression.readout import Readout, fit_readout
from riesz.regression.repeats import merge_repeats
from riesz.solvers import fitting
from riesz.solvers.fitting.choice import require_room
from riesz.solvers.learning.search import learn_kernel
from riesz.solvers.selection import as_regularization


class SpectralEstimator(BaseEstimator):
    """The options, fitting and saving of `SpectralRegressor` and `SpectralClassifier`."""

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

    def _check_options(self) -> None:
        """Refuse a bad option now, not after the kernel has been learned."""
        if not isinstance(self.kernel, Kernel):
            name = "kernel, unless it is a kernel from riesz.kernels,"
            as_choice(self.kernel, name, ("auto", "precomputed"))
        if np.ndim(self.fit_intercept) or self.fit_intercept not in (True, False):
            raise InputError(f"fit_intercept must be True or False, not {self.fit_intercept!r}.")
        as_regularization(self.regularization, self.filter)
        as_choice(self.solver, "solver", fitting.SOLVERS)
        memory.as_budget(self.max_memory)
        to_device(np.empty(0), self.device)

    def _fit_targets(self, X: Any, y: Array, sample_weight: Any) -> tuple[Array, Array]:
        """Fit real targets (n, r). Returns the targets and the weights of the held-out rows."""
        self._check_options()
        rng, size = as_rng(self.random_state, "random_state"), len(y)
        inputs, X, rows, weights = self._distinct(X, y, sample_weight)
        y = y[rows]
        with track("Fitting", self.progress) as bar:
            hint = self._learn(X, y, weights, rng, bar, partial(self._require_room, X, y))
            self._solve(X, y, weights, hint, rng, bar)
            self._refine(X, y, weights, rng)
        self._describe(inputs, "cuda" if on_device(X) else "cpu", size)
        held = to_host(self.expansion_.held_out.rows)
        return y[held], weights[held]

    def _distinct(self, X: Any, y: Array, sample_weight: Any) -> tuple[Inputs, Any, Array, Array]:
        """The form of the table, and the points, numbers and weights of rows that are no copies."""
        weights = as_weights(sample_weight, len(y))
        inputs, X = Inputs.learn(X, y, weights, self.kernel)
        rows, weights = merge_repeats(to_host(X), y, weights, near=self._chooses)
        if len(rows) < len(y):
            inputs, X = inputs.keep(X, rows)
        if not sparse.issparse(X) and X.dtype != object and not on_device(X):
            X = to_device(X, self.device)
        return inputs, X, rows, weights

    @property
    def _chooses(self) -> bool:
        """Where nothing is chosen, near copies mislead nothing, and the fit is the textbook's."""
        request = as_regularization(self.regularization, self.filter)
        return self.kernel == "auto" or not isinstance(request, float | Steps)

    def _refines(self, y: Array) -> bool:
        """Whether this is a fit of one real target that is left wholly to choose."""
        automatic = self.kernel == as_regularization(self.regularization, self.filter) == "auto"
        return automatic and bool(self.fit_intercept) and y.shape[1] == 1 and is_regressor(self)

    def _learn(
        self,
        X: Any,
        y: Array,
        weights: Array,
        rng: np.random.Generator,
        bar: Bar,
        vet: Callable[[Kernel], None] = lambda kernel: None,
    ) -> float | None:
        """Settle the kernel and the target's warp. Returns the λ that was learned with them."""
        self.kernel_, self.optimism_, self.readout_ = self.kernel, 1.0, Readout()
        if self.kernel != "auto":
            return None
        show = partial(_show, bar, "learning the kernel")
        options = {"indicators": is_classifier(self), "intercept": bool(self.fit_intercept)}
        learned = learn_kernel(
            X, y, weights, rng, show, warped=self._refines(y), vet=vet, **options
        )
        self.kernel_, self.optimism_ = learned.kernel, learned.optimism
        self.readout_ = Readout(learned.warp)
        return learned.regularization

    def _require_room(self, X: Array, y: Array, kernel: Kernel) -> None:
        filter, budget = as_filter(self.filter), memory.as_budget(self.max_memory, beside=X)
        request = as_regularization(self.regularization, filter)
        require_room(
            kernel, X, like(X, y), self.solver, filter=filter, request=request, budget=budget
        )

    def _solve(
        self,
        X: Any,
        y: Array,
        weights: Array,
        hint: float | None,
        rng: np.random.Generator,
        bar: Bar,
    ) -> None:
        self.expansion_ = fitting.fit(
            self.kernel_,
            X,
            like(X, self.readout_.warp(y)),
            weights=like(X, weights),
            filter=self.filter,
            regularization=self._regularization_for(y),
            hint=hint,
            intercept=bool(self.fit_intercept),
            solver=self.solver,
            max_memory=self.max_memory,
            rng=rng,
            progress=partial(_show, bar, "solving"),
        )

    def _regularization_for(self, y: Array) -> Any:
        return self.regularization

    def _refine(self, X: Array, y: Array, weights: Array, rng: np.random.Generator) -> None:
        """Complete the readout from the held-out rows, whose residuals then become its own."""
        held, budget = self.expansion_.held_out, memory.as_budget(self.max_memory)
        if len(held.rows) and self._refines(y):
            table, warp = (X, y, weights), self.readout_.warp
            self.readout_, held = fit_readout(table, held, warp, self.optimism_, budget, rng)
            self.expansion_ = replace(self.expansion_, held_out=held)

    def _describe(self, inputs: Inputs, device: str, rows: int) -> None:
        self.inputs_, self.device_, self.rows_used_ = inputs, device, rows
        self.regularization_ = self.expansion_.regularization
        self.effective_dimension_ = self.expansion_.effective_dimension
        self.solver_ = self.expansion_.solver
        self.columns_ = inputs.describe()
        for name, value in (("n_features_in_", inputs.width), ("feature_names_in_", inputs.names)):
            self.__dict__.pop(name, None)
            if value is not None:
                setattr(self, name, value)

    @property
    def path_(self) -> Any:
        """The values of λ that were compared, with their scores."""
        check_is_fitted(self)
        return self.expansion_.path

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
        return self.readout_(points, to_host(self.expansion_.predict(points)))


def like(X: Any, result: Array) -> Array:
    """The result, on a GPU if X is on one."""
    return to_device(result, "cuda" if on_device(X) else "cpu")


def _show(bar: Bar, stage: str, done: int, total: int) -> None:
    bar.note, bar.done, bar.total = stage, done, total
