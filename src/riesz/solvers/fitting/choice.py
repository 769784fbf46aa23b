"""Which solver a problem gets."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np
from scipy import sparse

from riesz.checks import Array
from riesz.engines.devices import namespace
from riesz.errors import InputError
from riesz.filters import Steps
from riesz.gram.sites import Sites
from riesz.kernels.base import Kernel
from riesz.solvers.fitting import cholesky, local, single_factor
from riesz.solvers.fitting.direct import solve_low_rank, solve_spectral
from riesz.solvers.fitting.iterative import solve_iterative
from riesz.solvers.fitting.preconditioner import least_bytes_per_row
from riesz.solvers.fitting.problem import Fit, Problem
from riesz.solvers.selection import rule_of

SOLVERS = ("auto", "primal", "dense", "spectral", "iterative", "local")

# A spectrum of this many rows takes a tenth of a second. Beyond it Tikhonov's filter is left to
# Cholesky's factorisation, at once if λ is known and later if it must be sought.
SPECTRAL_IF_KNOWN, SPECTRAL_IF_SOUGHT = 1000, 2000
# The most rows at which a spectrum, or a factorisation, is quicker than iterating.
MOST_SPECTRAL, MOST_CHOLESKY = 5000, 5000
MOST_IF_ITERATING_IS_SLOW = 15_000
# A GPU multiplies the dense limits by this.
DEVICE_FACTOR = 3
# The fewest rows of a useful patch.
FEWEST_IN_PATCH = 1000


def choose(problem: Problem, name: str) -> tuple[str, Callable[[Problem], Fit]]:
    """Return the solver's name and its function, or refuse if it cannot fit in memory."""
    sample = problem.sample
    if name == "primal" and sample.terms:
        raise InputError(
            "solver='primal' needs kernels.Linear(), which has explicit features. "
            "Use solver='auto' with any other kernel."
        )
    if name == "local" and not sample.terms:
        raise InputError("solver='local' has no meaning for a linear kernel. Use solver='auto'.")
    candidates = _in_order_of_cost(problem) if name == "auto" else [name]
    for candidate in candidates:
        if _bytes_needed(problem, candidate) <= problem.budget:
            return candidate, _function(problem, candidate)
    needed = min(_bytes_needed(problem, candidate) for candidate in candidates)
    raise InputError(
        f"solver={name!r} needs {math.ceil(needed / 1e5) / 10:,} MB for {len(problem):,} rows, "
        f"and max_memory allows {problem.budget // 1e5 / 10:,} MB. Raise max_memory"
        + ("." if name == "auto" else ", or use solver='auto'.")
    )


def require_room(kernel: Kernel, X: Array, y: Array, solver: str, **choices: Any) -> None:
    """Refuse now what `choose` would refuse once a kernel of this form has been learned.

    The choices are the problem's `filter`, `request` and `budget`.
    """
    problem = Problem(
        embed=lambda rows: Sites.of(kernel, X[rows], intercept=True),
        y=y,
        weights=namespace(y).ones(len(y)),
        hint=1.0,
        exact=False,
        rng=np.random.default_rng(0),
        report=lambda done: None,
        **choices,
    )
    choose(problem, solver)


def _in_order_of_cost(problem: Problem) -> list[str]:
    sample, size, on_host = problem.sample, len(problem), problem.xp is np
    factor = 1 if on_host else DEVICE_FACTOR
    most_dense = MOST_SPECTRAL
    if _by_cholesky(problem):
        most_dense = MOST_CHOLESKY if _iterates_well(problem) else MOST_IF_ITERATING_IS_SLOW
    names = []
    if not sample.terms and sample.width <= min(size, MOST_SPECTRAL * factor):
        names.append("primal")
    if size <= most_dense * factor:
        names.append("dense")
    divisible = sample.spatial and not isinstance(problem.request, Steps)
    if size <= local.hand_over(problem) or not divisible:
        names.append("iterative")
    return [*names, "local"] if divisible else names


def _iterates_well(problem: Problem) -> bool:
    sample = problem.sample
    if sparse.issparse(sample.features):
        return True
    if problem.exact and isinstance(problem.request, float):
        return single_factor.is_safe(problem, len(problem) * problem.request)
    return sample.spatial


def _by_cholesky(problem: Problem) -> bool:
    known = problem.is_given or problem.trusts_hint
    large = len(problem) > (SPECTRAL_IF_KNOWN if known else SPECTRAL_IF_SOUGHT)
    return large and problem.is_ridge and rule_of(problem.request) in cholesky.RULES


def _bytes_needed(problem: Problem, name: str) -> float:
    size, width = len(problem), problem.sample.width
    if name == "primal":
        return 8 * width * (8 * width + 3 * min(size, 2048))
    if name == "dense" and _by_cholesky(problem):
        copies = 1 if problem.is_given else 2 if rule_of(problem.request) == "evidence" else 5
        return 8 * size * (copies * size + 4000)
    if name in ("dense", "spectral"):
        return 8 * 6 * size**2
    return least_bytes_per_row(problem) * (size if name == "iterative" else FEWEST_IN_PATCH)


def _function(problem: Problem, name: str) -> Callable[[Problem], Fit]:
    if name == "dense" and _by_cholesky(problem):
        return _factorise_or_decompose
    others = {"primal": solve_low_rank, "iterative": solve_iterative, "local": local.solve_local}
    return others.get(name, solve_spectral)


def _factorise_or_decompose(problem: Problem) -> Fit:
    try:
        return cholesky.solve_cholesky(problem)
    except np.linalg.LinAlgError:  # The spectrum copes with an indefinite matrix, and says so.
        return choose(problem, "spectral")[1](problem)
