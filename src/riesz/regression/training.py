"""The steps of a fit. Each reads an estimator's options, and sets some of its attributes."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.base import is_classifier, is_regressor

from riesz.checks import Array, as_choice, as_rng, on_device
from riesz.errors import InputError
from riesz.filters import Steps, as_filter
from riesz.gaussian.regularization.choice import as_regularization
from riesz.gaussian.request import Request
from riesz.kernels import Kernel
from riesz.regression import solving
from riesz.regression.calibration import optimism
from riesz.regression.inputs import Inputs, as_weights
from riesz.regression.layouts import with_layout
from riesz.regression.learning.search import learn_kernel
from riesz.regression.readout import Readout, fit_readout
from riesz.regression.repeats import merge_repeats
from riesz.regression.solving.choice import require_room
from riesz.runtime import memory
from riesz.runtime.devices import to_device, to_host
from riesz.runtime.progress import Bar, track


def check_options(model: Any) -> None:
    """Refuse a bad option now, not after the kernel has been learned."""
    if not isinstance(model.kernel, Kernel):
        name = "kernel, unless it is a kernel from riesz.kernels,"
        as_choice(model.kernel, name, ("auto", "precomputed"))
    if np.ndim(model.fit_intercept) or model.fit_intercept not in (True, False):
        raise InputError(f"fit_intercept must be True or False, not {model.fit_intercept!r}.")
    as_regularization(model.regularization, model.filter)
    as_choice(model.solver, "solver", solving.SOLVERS)
    memory.as_budget(model.max_memory)
    to_device(np.empty(0), model.device)


def fit_targets(model: Any, X: Any, y: Array, sample_weight: Any) -> tuple[Array, Array]:
    """Fit real targets (n, r). Returns the targets and the weights of the held-out rows."""
    check_options(model)
    rng, size = as_rng(model.random_state, "random_state"), len(y)
    inputs, X, rows, weights = without_copies(model, X, y, sample_weight)
    y = y[rows]
    with track("Fitting", model.progress) as bar:
        hint = learn(model, X, y, weights, rng, bar, partial(_require_room, model, X, y))
        solve(model, X, y, weights, hint, rng, bar)
        refine(model, X, y, weights, rng)
    describe(model, inputs, "cuda" if on_device(X) else "cpu", size)
    held = to_host(model.expansion_.held_out.rows)
    return y[held], weights[held]


def without_copies(
    model: Any, X: Any, y: Array, sample_weight: Any
) -> tuple[Inputs, Any, Array, Array]:
    """The form of the table, and the points, numbers and weights of rows that are no copies."""
    weights = as_weights(sample_weight, len(y))
    inputs, X = Inputs.learn(X, y, weights, model.kernel)
    rows, weights = merge_repeats(to_host(X), y, weights, near=chooses(model))
    if len(rows) < len(y):
        inputs, X = inputs.keep(X, rows)
    if not sparse.issparse(X) and X.dtype != object and not on_device(X):
        X = to_device(X, model.device)
    return inputs, X, rows, weights


def chooses(model: Any) -> bool:
    """Where nothing is chosen, near copies mislead nothing, and the fit is the textbook's."""
    request = as_regularization(model.regularization, model.filter)
    return model.kernel == "auto" or not isinstance(request, float | Steps)


def _refines(model: Any, y: Array) -> bool:
    """Whether this is a fit of one real target that is left wholly to choose."""
    automatic = model.kernel == as_regularization(model.regularization, model.filter) == "auto"
    return automatic and bool(model.fit_intercept) and y.shape[1] == 1 and is_regressor(model)


def learn(
    model: Any,
    X: Any,
    y: Array,
    weights: Array,
    rng: np.random.Generator,
    bar: Bar,
    vet: Callable[[Kernel], None] = lambda kernel: None,
) -> float | None:
    """Settle the kernel and the target's warp. Returns the λ that was learned with them."""
    model.kernel_, model.optimism_, model.readout_ = model.kernel, 1.0, Readout()
    if model.kernel != "auto":
        return None
    show = partial(_show, bar, "learning the kernel")
    options = {"indicators": is_classifier(model), "intercept": bool(model.fit_intercept)}
    learned = learn_kernel(X, y, weights, rng, show, warped=_refines(model, y), vet=vet, **options)
    model.kernel_, model.optimism_ = learned.kernel, optimism(learned.determined)
    model.readout_ = Readout(learned.warp)
    return learned.regularization


def _require_room(model: Any, X: Array, y: Array, kernel: Kernel) -> None:
    filter, budget = as_filter(model.filter), memory.as_budget(model.max_memory, beside=X)
    regularization = as_regularization(model.regularization, filter)
    request = Request(filter, regularization, pooled=True, hint=1.0, budget=budget)
    require_room(kernel, X, like(X, y), request, model.solver)


def solve(
    model: Any,
    X: Any,
    y: Array,
    weights: Array,
    hint: float | None,
    rng: np.random.Generator,
    bar: Bar,
) -> None:
    """Fit the kernel that `learn` settled, with its λ as a hint."""
    model.expansion_ = solving.fit(
        model.kernel_,
        X,
        like(X, model.readout_.warp(y)),
        weights=like(X, weights),
        filter=model.filter,
        regularization=model._regularization_for(y),
        hint=hint,
        intercept=bool(model.fit_intercept),
        solver=model.solver,
        max_memory=model.max_memory,
        rng=rng,
        progress=partial(_show, bar, "solving"),
    )


def refine(model: Any, X: Array, y: Array, weights: Array, rng: np.random.Generator) -> None:
    """Complete the readout from the held-out rows, whose residuals then become its own."""
    held, budget = model.expansion_.held_out, memory.as_budget(model.max_memory)
    if len(held.rows) and _refines(model, y):
        table, warp = (X, y, weights), model.readout_.warp
        model.readout_, held = fit_readout(table, held, warp, model.optimism_, budget, rng)
        model.expansion_ = replace(model.expansion_, held_out=held)


def describe(model: Any, inputs: Inputs, device: str, rows: int) -> None:
    """Set the attributes that users read."""
    model.inputs_, model.device_, model.rows_used_ = inputs, device, rows
    model.regularization_ = model.expansion_.regularization
    model.effective_dimension_ = model.expansion_.effective_dimension
    model.solver_ = model.expansion_.solver
    model.columns_ = inputs.describe()
    if model.kernel == "auto" and inputs.width:
        model.kernel_ = with_layout(model.kernel_, inputs.encoding, inputs.width)
    for name, value in (("n_features_in_", inputs.width), ("feature_names_in_", inputs.names)):
        vars(model).pop(name, None)
        if value is not None:
            setattr(model, name, value)


def like(X: Any, result: Array) -> Array:
    """The result, on a GPU if X is on one."""
    return to_device(result, "cuda" if on_device(X) else "cpu")


def _show(bar: Bar, stage: str, done: int, total: int) -> None:
    bar.note, bar.done, bar.total = stage, done, total
