"""What the user knows of the rows: their groups, their times, and the size of their noise."""

from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import pandas as pd

from riesz.checks import Array, as_finite
from riesz.errors import InputError
from riesz.files.names import listing, match
from riesz.gaussian.tolerances import JITTER
from riesz.regression.frames.cells import as_text
from riesz.regression.frames.dates import Dates, holds_dates
from riesz.regression.frames.encoding import recognise_text, tidied
from riesz.regression.frames.numbers import as_floats, holds_numbers
from riesz.regression.inputs import as_frame, takes_objects
from riesz.runtime.devices import to_host

# A smaller deviation, as a share of the targets' range, would be lost in the rounding of a solve.
LEAST_DEVIATION = JITTER**0.5


@dataclass(frozen=True, eq=False)
class Structure:
    """For each row, the number of its group, its time and its standard deviation, where given.

    `group_column` names the column of X that holds the groups, if one does. `labels` numbers
    the label of each row in every column of labels.
    """

    groups: Array | None = None
    times: Array | None = None
    deviations: Array | None = None
    group_column: str | None = None
    labels: dict[str, Array] = field(default_factory=dict)

    @classmethod
    def read(
        cls, X: Any, y: Array, kernel: Any, groups: Any, time: Any, noise: Any = None
    ) -> tuple[Self, Any]:
        """Check the arguments of `fit`. In the X that is returned, a column of groups is labels."""
        count = len(y)
        frame = None if groups is None and time is None else as_frame(X)
        frame = None if frame is None else tidied(frame)
        if frame is not None and len(frame) != count:
            return cls(), X  # The check of X says so.
        times = None if time is None else as_times(_as_column(time, "time", frame, count))
        deviations = None
        if noise is not None:
            least = LEAST_DEVIATION * (np.ptp(y, axis=0).min() or 1)
            deviations = np.maximum(as_deviations(noise, count), least)
        if groups is None:
            return cls(None, times, deviations), X
        labels = as_text(_as_column(groups, "groups", frame, count))
        _require_filled(labels.isna().to_numpy(), "groups")
        codes, name = pd.factorize(labels)[0], None
        encoded = kernel != "precomputed" and not takes_objects(kernel)
        if encoded and frame is not None and (name := _column_of_labels(frame, labels, codes)):
            X = frame.assign(**{name: as_text(frame[name]).astype("category").array})
        return cls(codes, times, deviations, name), X

    @property
    def steers(self) -> bool:
        """Whether the rows to predict are of new groups or of later times."""
        return self.groups is not None or self.times is not None

    def __getitem__(self, rows: Array) -> Self:
        groups, times, deviations = (
            None if each is None else each[rows]
            for each in (self.groups, self.times, self.deviations)
        )
        labels = {name: codes[rows] for name, codes in self.labels.items()}
        return type(self)(groups, times, deviations, self.group_column, labels)

    def require_variety(self) -> None:
        """Refuse groups or times of which none could be held out."""
        for name, values in (("groups", self.groups), ("time", self.times)):
            if values is not None and not np.ptp(values):
                raise InputError(
                    f"{name} has one value for all rows, so none can be held out. Leave it out."
                )


def as_deviations(noise: Any, count: int) -> Array:
    """One known standard deviation for each row, on the host."""
    if isinstance(noise, str):
        raise InputError(
            f"noise is the text {noise!r}. Pass deviations, and leave their column out of X."
        )
    deviations = to_host(as_finite(noise, "noise"))
    if deviations.shape not in ((), (count,)):
        raise InputError(
            f"noise has shape {deviations.shape}. Pass one standard deviation, or one for each of "
            f"{count} rows."
        )
    if deviations.min() < 0:
        raise InputError(f"noise holds {deviations.min()}. A deviation must not be negative.")
    return np.broadcast_to(deviations, count).astype(float)


def _as_column(values: Any, name: str, frame: pd.DataFrame | None, count: int) -> pd.Series:
    if isinstance(values, str):
        if frame is None:
            raise InputError(
                f"{name}={values!r} names a column, but X is no data frame. Pass its values."
            )
        if (found := match(values, list(frame), "X")) is None:
            raise InputError(
                f"{name}={values!r} is not a column of X, which has {listing(list(frame))}."
            )
        return frame[found]
    values = to_host(values)
    if np.shape(values) != (count,):
        raise InputError(
            f"{name} has shape {np.shape(values)}. Pass one value for each of {count} rows, or the "
            "name of a column."
        )
    return pd.Series(values if isinstance(values, pd.Series | pd.Index) else np.asarray(values))


def as_times(column: pd.Series) -> Array:
    """Dates or numbers, also as text, as numbers."""
    if isinstance(column.dtype, pd.PeriodDtype):
        column = column.dt.to_timestamp()
    column = column.infer_objects().rename("time" if column.name is None else column.name)
    _require_filled(column.isna().to_numpy(), "time")
    if holds_numbers(column):
        times = as_floats(column)
    elif reader := Dates.learn(column) if holds_dates(column) else recognise_text(column):
        times = reader.read(column)
    else:
        raise InputError(f"time holds {column.iloc[0]!r}. Pass dates or numbers.")
    _require_filled(~np.isfinite(times), "time")
    return times


def _require_filled(blank: Array, name: str) -> None:
    if blank.any():
        raise InputError(
            f"{name} has no value at row {blank.argmax()} (counting from 0). Fill it in, or drop "
            "the row."
        )


def _column_of_labels(frame: pd.DataFrame, labels: pd.Series, codes: Array) -> str | None:
    """The column that holds these labels, or else text that parts the rows in the same way."""
    alike = [
        name
        for name, column in frame.items()
        if not holds_dates(column) and np.array_equal(pd.factorize(column)[0], codes)
    ]
    same = [name for name in alike if np.array_equal(as_text(frame[name]), labels)]
    spelt = [n for n in alike if not holds_numbers(frame[n]) and not recognise_text(frame[n])]
    return next(map(str, same + spelt), None)
