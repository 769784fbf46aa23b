"""A factorization that riesz does not ship. This file is all that it takes."""

from functools import cached_property, partial

import scipy.linalg

from riesz.gaussian.factorizations.base import Factorization
from riesz.gaussian.gram import Features
from riesz.gaussian.spectrum import dual_spectrum, primal_spectrum

implicit_qr = partial(scipy.linalg.eigh, driver="ev")


class ImplicitQR(Factorization):
    """Eigenvalues by the implicit QR algorithm, which needs the least workspace."""

    name = "implicit_qr"

    @classmethod
    def applies(cls, model, request):
        return True

    @classmethod
    def memory(cls, model, request):
        return 8 * 3 * len(model) ** 2

    @cached_property
    def spectrum(self):
        if isinstance(self.model.gram, Features):
            return primal_spectrum(self.model, largest_svd=0, eigh=implicit_qr)
        return dual_spectrum(self.model, eigh=implicit_qr)
