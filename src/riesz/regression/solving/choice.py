"""Which solver a table gets: a factorization of the whole, or patches."""

import math
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError
from riesz.filters import Steps
from riesz.gaussian.factorizations.base import Factorization, most_dense
from riesz.gaussian.factorizations.choice import Kinds, candidates
from riesz.gaussian.factorizations.cholesky import Cholesky
from riesz.gaussian.factorizations.krylov.factorization import Krylov
from riesz.gaussian.factorizations.low_rank import LowRank
from riesz.gaussian.factorizations.spectral import Spectral
from riesz.gaussian.kernel_gram import KernelGram
from riesz.gaussian.noise import Independent
from riesz.gaussian.request import Request
from riesz.gaussian.sites import Sites
from riesz.kernels.base import Kernel
from riesz.regression.solving import local
from riesz.regression.solving.kernel_fit import KernelFit, TableModel, table_model
from riesz.regression.solving.whole import dual_fit, solve_low_rank, with_features
from riesz.runtime.devices import namespace

SOLVERS = ("auto", "primal", "dense", "spectral", "iterative", "local")
NAMED: dict[str, Kinds] = {
    "dense": (Cholesky, Spectral),
    "spectral": (Spectral,),
    "iterative": (Krylov,),
}
# The fewest rows of a useful patch.
FEWEST_IN_PATCH = 1000


class Solver(NamedTuple):
    name: str
    memory: float
    solve: Callable[[TableModel, Request], KernelFit]


def choose(model: TableModel, request: Request, name: str) -> Solver:
    """Return the cheapest solver of this name, or refuse if none fits in memory."""
    if name == "primal" and model.gram.sample.terms:
        raise InputError(
            "solver='primal' needs kernels.Linear(), which has explicit features. "
            "Use solver='auto' with any other kernel."
        )
    if name == "local" and not model.gram.sample.terms:
        raise InputError("solver='local' has no meaning for a linear kernel. Use solver='auto'.")
    if name in ("iterative", "local") and not Krylov.applies(model, request):
        raise InputError(f"solver={name!r} needs independent noise. Use solver='auto'.")
    solvers = _in_order_of_cost(model, request, name)
    for solver in solvers:
        if solver.memory <= request.budget:
            return solver if name == "auto" else solver._replace(name=name)
    needed = min(solver.memory for solver in solvers)
    raise InputError(
        f"solver={name!r} needs {math.ceil(needed / 1e5) / 10:,} MB for {len(model):,} rows, "
        f"and max_memory allows {request.budget // 1e5 / 10:,} MB. Raise max_memory"
        + ("." if name == "auto" else ", or use solver='auto'.")
    )


def require_room(kernel: Kernel, X: Array, y: Array, request: Request, solver: str) -> None:
    """Refuse now what `choose` would refuse once a kernel of this form has been learned."""
    white = Independent(namespace(y).ones(len(y)))
    choose(table_model(lambda rows: Sites.of(kernel, X[rows], True), y, white), request, solver)


def _in_order_of_cost(model: TableModel, request: Request, name: str) -> list[Solver]:
    sample, size, auto, solvers = model.gram.sample, len(model), name == "auto", []
    narrow = not sample.terms and sample.width <= min(size, most_dense(model))
    if name == "primal" or (auto and narrow):
        memory = LowRank.memory(with_features(model), request)
        solvers.append(Solver("primal", memory, solve_low_rank))
    counts_steps = isinstance(request.regularization, Steps)
    divisible = sample.spatial and not counts_steps and Krylov.applies(model, request)
    if name in NAMED or (auto and (size <= local.hand_over(model) or not divisible)):
        solvers += [
            Solver(kind.name, kind.memory(model, request), partial(_solve_whole, kind))
            for kind in candidates(model, request, NAMED.get(name))
        ]
    if name == "local" or (auto and divisible):
        memory = Krylov.memory(model, request) / size * FEWEST_IN_PATCH
        solvers.append(Solver("local", memory, local.solve_local))
    return solvers


class _ConditionalGram(KernelGram):
    """A matrix such as −|x − y|, which nothing marks as definite only beside the intercept."""

    @property
    def definite(self) -> bool:
        return False


def _solve_whole(kind: type[Factorization], model: TableModel, request: Request) -> KernelFit:
    try:
        return dual_fit(model, kind(model, request).solve())
    except np.linalg.LinAlgError:
        if kind is not Cholesky:
            raise
    if model.gram.definite and model.free.size:
        conditional = _ConditionalGram(model.gram.embed, len(model))
        return _solve_whole(kind, replace(model, gram=conditional), request)
    # The spectrum copes with an indefinite matrix, and says so.
    return choose(model, request, "spectral").solve(model, request)
