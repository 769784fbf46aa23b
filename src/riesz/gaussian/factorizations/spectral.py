"""The eigendecomposition of the whole Gram matrix, which gives every filter at every λ."""

from functools import cached_property
from typing import Any

from riesz.gaussian.factorizations.base import Factorization, most_dense
from riesz.gaussian.gram import Gram
from riesz.gaussian.model import LinearModel
from riesz.gaussian.request import Request
from riesz.gaussian.spectrum import Spectrum, dual_spectrum


class Spectral(Factorization):
    name = "dense"

    @classmethod
    def applies(cls, model: LinearModel[Any], request: Request) -> bool:
        return isinstance(model.gram, Gram)

    @classmethod
    def is_quick(cls, model: LinearModel[Any], request: Request) -> bool:
        return len(model) <= most_dense(model)

    @classmethod
    def memory(cls, model: LinearModel[Any], request: Request) -> float:
        """The matrix, LAPACK's workspace of two more, the eigenvectors and two copies."""
        return 8 * 6 * len(model) ** 2

    @cached_property
    def spectrum(self) -> Spectrum:
        return dual_spectrum(self.model)
