"""An estimator's options, checked, as the steps of a fit read them."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from sklearn.base import is_classifier

from riesz.checks import Array, as_choice
from riesz.errors import InputError
from riesz.filters import Filter, Steps, as_filter
from riesz.gaussian.regularization.choice import Regularization, as_regularization
from riesz.kernels import Kernel
from riesz.regression.solving import SOLVERS
from riesz.runtime import memory
from riesz.runtime.devices import to_device

# Where most rows are alone in their class, nothing can be held out and every rule takes the labels
# for noise. This λ follows the rows instead.
INTERPOLATING = 1e-6


@dataclass(frozen=True)
class Options:
    """The options of `SpectralRegressor`. `indicators` says that the targets mark classes."""

    kernel: Kernel | str
    filter: Filter
    regularization: Regularization
    intercept: bool
    solver: str
    max_memory: int | str | None
    device: str
    executor: Any
    random_state: Any
    progress: bool | None
    indicators: bool

    @classmethod
    def of(cls, model: Any) -> Self:
        """Refuse a bad option now, not after the kernel has been learned."""
        if not isinstance(model.kernel, Kernel):
            name = "kernel, unless it is a kernel from riesz.kernels,"
            as_choice(model.kernel, name, ("auto", "precomputed"))
        if np.ndim(model.fit_intercept) or model.fit_intercept not in (True, False):
            raise InputError(f"fit_intercept must be True or False, not {model.fit_intercept!r}.")
        as_choice(model.solver, "solver", SOLVERS)
        memory.as_budget(model.max_memory)
        to_device(np.empty(0), model.device)
        return cls(
            kernel=model.kernel,
            filter=as_filter(model.filter),
            regularization=as_regularization(model.regularization, model.filter),
            intercept=bool(model.fit_intercept),
            solver=model.solver,
            max_memory=model.max_memory,
            device=model.device,
            executor=model.executor,
            random_state=model.random_state,
            progress=model.progress,
            indicators=is_classifier(model),
        )

    @property
    def chooses(self) -> bool:
        """Where nothing is chosen, near copies mislead nothing, and the fit is the textbook's."""
        return self.kernel == "auto" or not self.regularization_is_given

    @property
    def regularization_is_given(self) -> bool:
        return isinstance(self.regularization, float | Steps)

    @property
    def automatic(self) -> bool:
        """Whether this is a fit of real targets that is left wholly to choose."""
        return self.kernel == self.regularization == "auto" and not self.indicators

    def has_readout(self, y: Array) -> bool:
        """Whether it is also a fit of one target, with an intercept."""
        return self.automatic and self.intercept and y.shape[1] == 1

    def has_trees(self, y: Array) -> bool:
        """Whether trees may share the prediction, as they also may that of classes."""
        free = self.kernel == self.regularization_for(y) == "auto" and self.intercept
        return free and (self.indicators or y.shape[1] == 1)

    def regularization_for(self, y: Array) -> Regularization:
        """The option as the solver gets it for these targets."""
        if self.indicators and self.regularization == "auto" and mostly_alone(y):
            return INTERPOLATING
        return self.regularization


def mostly_alone(indicators: Array) -> bool:
    """Whether over half of these rows are the only ones of their classes."""
    counts = indicators.sum(axis=0)
    if len(counts) == 1:
        counts = np.r_[counts, len(indicators) - counts]
    return 2 * int(np.count_nonzero(counts == 1)) > len(indicators)
