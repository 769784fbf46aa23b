"""What a user states of the noise, and the `Noise` that follows from it.

Whatever becomes `Problem.noise` acts on lines, stacks and planes alike, since they whiten only
through it. Curves that have the same `Noise` are fitted together.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy.linalg import block_diag

from riesz.checks import Array, as_choice, as_finite
from riesz.errors import InputError
from riesz.gaussian.noise import Given, Independent, Noise


@dataclass(frozen=True, eq=False)
class Stated:
    """`kind` is "learned", "white", "poisson", "deviations" or "covariance".

    The last two have `deviations`: one column, or one for each curve. The last has a
    `correlation` matrix too. `given` is what the user passed, where it is not one number.
    """

    kind: str
    deviations: Array | None = None
    correlation: Array | None = None
    given: Array | None = None

    @classmethod
    def of(cls, noise: Any, covariance: Any, y: Array, points: tuple[int, ...]) -> Self:
        """Check `noise` and `covariance` against y, and the shape of one of its curves."""
        if covariance is not None:
            if noise is not None:
                raise InputError("Give noise or covariance, not both.")
            deviations, correlation = _as_covariance(covariance, int(np.prod(points)))
            return cls("covariance", deviations[:, None], correlation, deviations.reshape(points))
        if noise is None:
            return cls("learned")
        if isinstance(noise, str):
            as_choice(noise, "noise, unless it is a standard deviation,", ("poisson", "white"))
            if noise == "poisson":
                _require_counts(y)
            return cls(noise)
        given = as_finite(noise, "noise")
        deviations = _as_deviations(given, points, y.shape)
        return cls("deviations", deviations, given=given if given.ndim else None)

    @classmethod
    def joined(cls, parts: Sequence["Stated"], units: Array) -> "Stated":
        """Return the noise of several sets of data, each of which is divided by its unit."""
        if len(kinds := {part.kind for part in parts}) > 1:
            raise InputError(
                f"The noise of the sets of data is stated in different ways: {sorted(kinds)}. "
                "State it in one way for all, or leave it out to have it learned."
            )
        pairs = zip(parts, units, strict=True)
        deviations = [part.deviations / unit for part, unit in pairs if part.deviations is not None]
        blocks = [part.correlation for part in parts if part.correlation is not None]
        return cls(
            parts[0].kind,
            np.vstack(deviations) if deviations else None,
            block_diag(*blocks) if blocks else None,
        )

    @property
    def may_repeat(self) -> bool:
        """Whether equal rows can be copies. Counts tie by chance, and a matrix says so itself."""
        return self.kind not in ("poisson", "covariance")

    @property
    def least(self) -> Array | float:
        return np.inf if self.deviations is None else self.deviations.min(axis=0)

    def of_rows(self, rows: Array) -> Self:
        return self if self.deviations is None else replace(self, deviations=self.deviations[rows])

    def models(self, size: int, parts: int) -> tuple[tuple[Noise, ...], Array | None]:
        """Return each curve's noise, or one for all, and any σ at which the mean weight is 1.

        Each of so many measurements has `parts` real rows.
        """
        if self.deviations is None:
            return (Independent(np.ones(size * parts)),), None
        sigma = self.least / np.sqrt(np.mean((self.least / self.deviations) ** 2, axis=0))
        roots = sigma / self.deviations
        if self.correlation is not None:
            return (Given(np.kron(self.correlation / roots / roots.T, np.eye(parts))),), sigma
        # Curves whose noise differs only by a factor can still share their factorisations.
        roots = roots[:, :1] if np.allclose(roots, roots[:, :1], 1e-12, 0) else roots
        return tuple(Independent(np.repeat(root**2, parts)) for root in roots.T), sigma


def _as_deviations(given: Array, points: tuple[int, ...], shape: tuple[int, ...]) -> Array:
    if given.shape not in [(), points, shape, shape[len(points) :]]:
        raise InputError(
            f"noise has shape {given.shape}, but y has shape {shape}. Give one standard "
            "deviation, or one for each point or curve. A matrix goes in covariance=."
        )
    if (given <= 0).any():
        raise InputError(
            f"noise holds {given.min():g}, but a standard deviation is positive. Leave noise "
            "out to have it estimated."
        )
    size = int(np.prod(points))
    return given.reshape(size, -1) if given.shape in [points, shape] else np.tile(given, (size, 1))


def _as_covariance(covariance: Any, size: int) -> tuple[Array, Array]:
    """Return the standard deviations and the correlations."""
    matrix = as_finite(covariance, "covariance")
    if matrix.shape != (size, size):
        raise InputError(
            f"covariance has shape {matrix.shape}, but there are {size} points. Give it a row and "
            "a column for each, or pass standard deviations as noise=."
        )
    if (matrix.diagonal() > 0).all():
        deviations = np.sqrt(matrix.diagonal())
        correlation = matrix / deviations / deviations[:, None]
        if not np.allclose(correlation, correlation.T, atol=1e-6):
            raise InputError("covariance is not symmetric. Pass the whole matrix, not its root.")
        with suppress(np.linalg.LinAlgError):
            return deviations, Given(correlation).covariance
    raise InputError(
        "covariance is not positive definite, so some combination of the points would have no "
        "noise. Remove repeated rows, or add a little to the diagonal."
    )


def _require_counts(y: Array) -> None:
    if np.iscomplexobj(y) or (y < 0).any():
        found = "is complex" if np.iscomplexobj(y) else f"holds {y.min():g}"
        raise InputError(
            f'noise="poisson" needs counts, but y {found}. Pass the counts as they were recorded, '
            "and fit any background as a baseline."
        )
