"""What every factorization offers."""

from abc import ABC, abstractmethod
from typing import Any, ClassVar

from riesz.gaussian.model import LinearModel
from riesz.gaussian.posterior import Posterior
from riesz.gaussian.request import Request
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.gaussian.spectrum import Spectrum

# On the host, a spectrum or a Cholesky factor of this many rows takes as long as iterating does.
# A GPU moves that crossing by this factor.
MOST_DENSE, DEVICE_FACTOR = 5000, 3
# A spectrum of this many rows takes a tenth of a second, and gives the whole path exactly.
MOST_SPECTRAL = 1000


class Factorization(ABC):
    """A model, made ready to be solved under any filter and any rule for λ.

    A new one needs only `applies`, `memory` and `spectrum`. The contract test in
    `tests/gaussian/test_factorizations.py` then holds it to dense linear algebra.

    Parameters
    ----------
    request : Request
        What `solve` does by default.
    """

    name: ClassVar[str]  # as `solver_` gives it

    def __init__(self, model: LinearModel[Any], request: Request) -> None:
        self.model, self.request = model, request

    @classmethod
    @abstractmethod
    def applies(cls, model: LinearModel[Any], request: Request) -> bool:
        """Whether it can serve this request on a model of this form."""

    @classmethod
    def is_quick(cls, model: LinearModel[Any], request: Request) -> bool:
        """Whether at this size it beats those that come after it."""
        return True

    @classmethod
    @abstractmethod
    def memory(cls, model: LinearModel[Any], request: Request) -> float:
        """The bytes that it needs."""

    @property
    @abstractmethod
    def spectrum(self) -> Spectrum:
        """The model's spectrum or, if `solve` is overridden, an estimate by which to choose λ."""

    def solve(self, request: Request | None = None) -> Posterior:
        request = request or self.request
        level = request.regularization
        assumed = level if request.searching and isinstance(level, float) and level else None
        return SpectralPosterior(self.spectrum, request, assumed)


def most_dense(model: LinearModel[Any], on_host: int = MOST_DENSE) -> int:
    """Carry a limit on the rows of a dense matrix to the model's device."""
    return on_host * (1 if model.xp.__name__ == "numpy" else DEVICE_FACTOR)
