"""What a fit returns, whichever factorization made it."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.cross_validation import LeftOut
from riesz.gaussian.evidence import Evidence
from riesz.gaussian.path import Path
from riesz.runtime.threads import serial_blas


class Posterior(ABC):
    """A filtered fit and its uncertainty. Arrays have the outputs on their last axis.

    A linear functional ℓ is given by a row of `functionals` and one of `free`. The first is
    ℓ(feature) for each feature or, where the Gram matrix has none, the prior covariance of ℓ(f)
    with each measurement. The second is ℓ of each free function.

    Attributes
    ----------
    coefficients, free_coefficients : array
    regularization, effective_dimension : (outputs,) array
    evidence : Evidence
        At the λ that describes the noise, which need not be that of the fit.
    path : Path
        The values of λ that were compared.
    unsolved : float
        What an iteration has left of the error, over its tolerance.
    """

    unsolved: float = 0.0

    # Declared so, each may be a cached property of a subclass or be assigned by it.
    if TYPE_CHECKING:

        @cached_property
        def coefficients(self) -> Array: ...

        @cached_property
        def free_coefficients(self) -> Array: ...

        @cached_property
        def regularization(self) -> Array: ...

        @cached_property
        def effective_dimension(self) -> Array: ...

        @cached_property
        def evidence(self) -> Evidence: ...

        @cached_property
        def path(self) -> Path: ...

    @serial_blas()
    def mean(self, functionals: Array, free: Array | None = None) -> Array:
        """Return the fitted value of each functional."""
        values = linalg.matmul(functionals, self.coefficients)
        return values if free is None else values + free @ self.free_coefficients

    @abstractmethod
    def variance(
        self, functionals: Array, free: Array | None = None, prior: Array | None = None
    ) -> Array:
        """Return the expected squared error of `mean`.

        Where the Gram matrix has no features, `prior` is each functional's own prior variance.
        """

    @abstractmethod
    def left_out(self) -> LeftOut:
        """Return the leave-one-out residuals of some rows. All outputs must share their λ."""

    @abstractmethod
    def influence(self) -> tuple[Array, Array]:
        """Return the matrices P and B for which Tikhonov's fit is α = Py and β = By.

        P is the precision: the inverse of G + nλR, with the free columns integrated out. All
        outputs must share their λ, and the Gram matrix have no features.
        """
