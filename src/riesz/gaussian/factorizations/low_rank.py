"""The singular value decomposition of a model's features, on whichever side is smaller."""

from functools import cached_property
from typing import Any

from riesz.gaussian.factorizations.base import Factorization
from riesz.gaussian.gram import Features
from riesz.gaussian.model import LinearModel
from riesz.gaussian.reduction import BLOCK_ROWS, PANEL, reduced_by_moments
from riesz.gaussian.request import Request
from riesz.gaussian.spectrum import LARGEST_SVD, Spectrum, primal_spectrum

# A QR factorization keeps every digit. It is used while it needs at most this many operations,
# or on so few columns that reading them is the main cost.
QR_OPERATIONS = 2e9
# In a search there are dozens to do, so beyond this size the eigendecomposition replaces the SVD.
LARGEST_SVD_IN_SEARCH = 48


class LowRank(Factorization):
    name = "primal"

    @classmethod
    def applies(cls, model: LinearModel[Any], request: Request) -> bool:
        return isinstance(model.gram, Features)

    @classmethod
    def memory(cls, model: LinearModel[Any], request: Request) -> float:
        width = model.gram.width
        return 8 * width * (8 * width + 3 * min(len(model), BLOCK_ROWS))

    @cached_property
    def spectrum(self) -> Spectrum:
        model, width = self.model, self.model.gram.width
        if not model.reduction and width > PANEL and len(model) * width**2 > QR_OPERATIONS:
            model = reduced_by_moments(model, self.request.report)
        return primal_spectrum(
            model, LARGEST_SVD_IN_SEARCH if self.request.searching else LARGEST_SVD
        )
