"""Which factorization a model gets."""

from collections.abc import Sequence
from typing import Any

from scipy import sparse

from riesz.gaussian.factorizations.base import Factorization, most_dense
from riesz.gaussian.factorizations.cholesky import Cholesky
from riesz.gaussian.factorizations.kronecker import Kronecker
from riesz.gaussian.factorizations.krylov import single_precision
from riesz.gaussian.factorizations.krylov.factorization import Krylov
from riesz.gaussian.factorizations.krylov.quadrature import LanczosQuadrature
from riesz.gaussian.factorizations.low_rank import LowRank
from riesz.gaussian.factorizations.spectral import Spectral
from riesz.gaussian.kernel_gram import KernelGram
from riesz.gaussian.model import LinearModel
from riesz.gaussian.posterior import Posterior
from riesz.gaussian.request import Request

Kinds = Sequence[type[Factorization]]

# Those for special forms of G, and then from the cheapest at small sizes to that at large ones.
FACTORIZATIONS: Kinds = [LowRank, Kronecker, LanczosQuadrature, Cholesky, Spectral, Krylov]


def candidates(model: LinearModel[Any], request: Request, among: Kinds | None = None) -> Kinds:
    """Return those that apply, the cheapest first, without any that is slow at this size."""
    if isinstance(model.gram, KernelGram) and not model.gram.definite and not model.freedom:
        return [Spectral]  # The null space fits every row, and leaves only rounding to iterate on.
    able = [kind for kind in among or FACTORIZATIONS if kind.applies(model, request)]
    quick = [kind for kind in able if kind.is_quick(model, request)]
    if Cholesky in quick and len(model) > most_dense(model) and _iterates_well(model, request):
        quick.remove(Cholesky)
    return quick or able


def factorize(
    model: LinearModel[Any], request: Request, among: Kinds | None = None
) -> Factorization:
    """Return the cheapest factorization within the budget, or else the one that needs least."""
    kinds = candidates(model, request, among)
    kind = min(kinds, key=lambda kind: max(kind.memory(model, request), request.budget))
    return kind(model, request)


def fit(model: LinearModel[Any], request: Request, among: Kinds | None = None) -> Posterior:
    """Factorize and solve.

    Examples
    --------
    >>> import numpy as np
    >>> from riesz.gaussian.gram import Dense
    >>> model = LinearModel.of(Dense(3 * np.eye(2)), np.array([[4.0], [8.0]]))
    >>> fit(model, Request(regularization=0.5)).coefficients
    array([[1.],
           [2.]])
    """
    return factorize(model, request, among).solve()


def _iterates_well(model: LinearModel[Any], request: Request) -> bool:
    """Whether `Krylov` has cheap products, or a preconditioner that suits the request."""
    if not isinstance(model.gram, KernelGram):
        return False
    if sparse.issparse(model.gram.sample.features):
        return True
    if request.exact and isinstance(level := request.regularization, float):
        return single_precision.is_safe(model, model.count * level, request.budget)
    return model.gram.sample.spatial
