"""Every run that a study holds, the failed ones too."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from riesz.checks import Array
from riesz.errors import InputError

# In place of a number in the design: the user brought the run, or a question chose it.
ADDED, CHOSEN = -1, -2


@dataclass(frozen=True, eq=False)
class RunTable:
    """Runs in the order in which they came. Its arrays cannot be written to.

    Attributes
    ----------
    points : (n, d) array
    values : (n, ...) array
        NaN where a run failed.
    reasons : (n,) array of str
        Why each run failed. It is empty for the others.
    places : (n,) array of int
        Each run's number in the study's design, or `ADDED`, or `CHOSEN`.
    """

    points: Array
    values: Array
    reasons: Array
    places: Array

    def __post_init__(self) -> None:
        for array in vars(self).values():
            array.flags.writeable = False

    @classmethod
    def empty(cls, dim: int) -> Self:
        return cls(np.empty((0, dim)), np.empty(0), np.empty(0, object), np.empty(0, int))

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: Array) -> "RunTable":
        return RunTable(*(array[rows] for array in vars(self).values()))

    @property
    def failed(self) -> Array:
        """Whether each run failed."""
        return self.reasons != ""

    def joined(self, other: "RunTable") -> "RunTable":
        """These runs and then the others. Runs that all failed take the shape of the rest."""
        shape = (other if self.failed.all() else self).values.shape[1:]
        if other.values.shape[1:] != shape and not other.failed.all():
            raise InputError(
                f"The new runs have values of shape {other.values.shape[1:]}, and the study's have "
                f"shape {shape}. Every run must give the same shape."
            )
        values = [
            np.full((len(table), *shape), np.nan) if table.failed.all() else table.values
            for table in (self, other)
        ]
        return RunTable(
            np.vstack([self.points, other.points]),
            np.concatenate(values),
            np.r_[self.reasons, other.reasons],
            np.r_[self.places, other.places],
        )
