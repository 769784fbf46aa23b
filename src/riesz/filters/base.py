"""What every filter offers."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from dataclasses import dataclass

import numpy as np

from riesz.checks import Array, as_count
from riesz.errors import InputError

Product = Callable[[Array], Array]


@dataclass(frozen=True)
class Steps:
    """Regularize by stopping after so many iterations, or by keeping so many components.

    Examples
    --------
    >>> Steps(20)
    Steps(count=20)
    """

    count: int

    def __post_init__(self) -> None:
        object.__setattr__(self, "count", as_count(self.count, "The count of Steps"))


class Filter(ABC):
    """A function ζ(t) that is close to 1/t where t ≫ λ, and at most about 1/λ everywhere.

    A new filter needs only `gain`. Every rule for λ, every interval and the matrix-free
    solver then work with it.

    Examples
    --------
    >>> class Showalter(Filter):
    ...     def gain(self, t, regularization):
    ...         return -np.expm1(-t / regularization) / t
    >>> Showalter().gain(np.array([4.0, 1e-9]), 0.1).round(3)
    array([ 0.25, 10.  ])
    """

    # Whether the gain is the same whatever the data. Leave-one-out and GCV rely on that.
    linear = True
    # Whether λ moves in whole steps.
    discrete = False

    @property
    def qualification(self) -> float:
        """The highest smoothness r + s from which the filter still profits. All have 1."""
        return 1

    @abstractmethod
    def gain(self, t: Array, regularization: Array) -> Array:
        """Return ζ at the positive eigenvalues `t`. The two arguments broadcast."""

    def gains(self, t: Array, regularization: Array, projections: Array) -> Array:
        """Return ζ on a whole spectrum, with shape (levels, eigenvalues, 1 or outputs).

        `regularization` is (levels, 1 or outputs), and `projections` holds the data in the
        eigenvectors' coordinates.
        """
        shape = (len(regularization), len(t), regularization.shape[1])
        if not len(t):
            return np.zeros(shape)
        gains = np.broadcast_to(self.gain(t[:, None], regularization[:, None, :]), shape)
        if not np.isfinite(gains).all():
            raise InputError(
                f"The gain of {self!r} is NaN or infinite for some t between {t[-1]:.3g} and "
                f"{t[0]:.3g}. Make it finite for every positive t and λ."
            )
        return gains

    def levels(self, t: Array, grid: Array) -> Array:
        """Return the values of λ worth comparing, in descending order like `grid`."""
        return grid

    def regularization_after(self, steps: int, t: Array, projections: Array) -> Array:
        """Return the λ that means so many steps on this spectrum."""
        raise NotImplementedError

    def iterates(self, product: Product, b: Array, norm: float) -> Iterator[Array]:
        """Yield ζ(A) b after 1, 2, ... steps, from products with A, whose norm is given."""
        raise NotImplementedError

    def has(self, method: str) -> bool:
        """Whether this filter defines the optional `iterates` or `regularization_after`."""
        return getattr(type(self), method) is not getattr(Filter, method)
