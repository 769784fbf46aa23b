"""A law known only by the gradient of its log density."""

from collections.abc import Callable
from typing import Any

from riesz.checks import Array, as_finite
from riesz.errors import InputError
from riesz.measures.base import Measure


class Unnormalized(Measure):
    """A law known by its score, for `integrate_samples` and `rules.control_functional`.

    Parameters
    ----------
    score : callable
        Maps points of shape (n, d) to the gradient of the log density there, of shape (n, d).

    Examples
    --------
    >>> import numpy as np
    >>> Unnormalized(lambda x: -x).scores(np.array([[1.0, -2.0]]))
    array([[-1.,  2.]])
    """

    # The samples decide the dimension.
    dim = 0

    def __init__(self, score: Callable[[Array], Array]) -> None:
        if not callable(score):
            raise InputError(
                f"score must be a function that gives the gradient of the log density at points "
                f"of shape (n, d), not a {type(score).__name__}."
            )
        self.score = score

    def parameters(self) -> dict[str, Any]:
        return {"score": getattr(self.score, "__name__", type(self.score).__name__)}

    def scores(self, X: Array) -> Array:
        """Return the score at each point, checked."""
        gradients = as_finite(self.score(X.copy()), "score(X)")
        if gradients.shape != X.shape and (*gradients.shape, 1) != X.shape:
            raise InputError(
                f"score returned shape {gradients.shape} for points of shape {X.shape}. It must "
                "return one gradient for each row."
            )
        return gradients.reshape(X.shape)

    @property
    def unit_dim(self) -> int:
        raise _cannot_sample()

    def from_unit(self, U: Array) -> Array:
        raise _cannot_sample()


def _cannot_sample() -> InputError:
    return InputError(
        "No points can be drawn from an Unnormalized law. Draw them with a sampler of your own, "
        "and pass them to integrate_samples."
    )
