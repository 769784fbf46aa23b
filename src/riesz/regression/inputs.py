"""Checking the rows, targets and weights that an estimator is given."""

from collections.abc import Iterator, Mapping, Set
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.utils.validation import check_array

from riesz.checks import Array, as_finite, as_points, on_device, require_finite
from riesz.errors import InputError
from riesz.gaussian.sites import dense
from riesz.kernels import Kernel, Linear
from riesz.regression.frames.categories import Categories
from riesz.regression.frames.dates import Dates
from riesz.regression.frames.encoding import Column, Encoding
from riesz.regression.frames.numbers import Numbers
from riesz.regression.layouts import arrange_for, require_width
from riesz.regression.learning.periods import Cycles
from riesz.runtime.devices import to_host


@dataclass(frozen=True, eq=False)
class Inputs:
    """The form in which the training rows came, which new rows must follow.

    Attributes
    ----------
    kernel : the estimator's `kernel` option.
    width : the number of columns, or None for inputs that are not vectors.
    encoding : what is done to the columns, if they came in a data frame.
    kept : with a precomputed kernel, the training rows in use, unless all are.
    cycles : the periods that were found in numeric columns, whose features come last.
    """

    kernel: Kernel | str
    width: int | None
    encoding: Encoding | None = None
    kept: Array | None = None
    cycles: Cycles | None = None

    @classmethod
    def learn(cls, X: Any, y: Array, weights: Array, kernel: Kernel | str) -> tuple[Self, Any]:
        """The form of these rows, and the rows as a solver takes them."""
        frame = as_frame(X)
        if frame is not None and kernel != "precomputed" and not takes_objects(kernel):
            _require_one_target_each(len(frame), y)
            encoding, points = Encoding.learn(frame, y, weights, partial(arrange_for, kernel))
            return cls(kernel, frame.shape[1], encoding), points
        points = _as_points_of(kernel, X)
        _require_one_target_each(points.shape[0], y)
        require_width(kernel, points)
        if kernel == "precomputed" and points.shape[0] != points.shape[1]:
            raise InputError(
                f"X has shape {points.shape}, but kernel='precomputed' takes the square matrix of "
                "the kernel between the training rows."
            )
        return cls(kernel, points.shape[1] if points.ndim > 1 else None), points

    def keep(self, points: Any, rows: Array) -> tuple[Self, Any]:
        """Narrow the training points to these rows."""
        if self.kernel == "precomputed":
            return replace(self, kept=rows), points[rows][:, rows]
        return self, points[rows]

    def convert(self, X: Any, owner: str) -> Any:
        """New rows as a solver takes them."""
        points = self._encoded(X, owner)
        return self.cycles(points) if self.cycles else points

    def _encoded(self, X: Any, owner: str) -> Any:
        if self.encoding is not None:
            alone = holds_records(X) and len(X) == 1
            if alone and (points := self.encoding.encode_record(X[0])) is not None:
                return points
            if (frame := self._frame(X)) is not None:
                return self.encoding.encode(frame)
        if holds_records(X) and not takes_objects(self.kernel):
            raise InputError(
                f"X holds records, but {owner} was fitted on columns without names. Pass an array."
            )
        labelled = self.encoding is not None and _holds_labels(X)
        points = np.array(X, dtype=object, ndmin=2) if labelled else _as_points_of(self.kernel, X)
        if self.width is not None and points.shape[1:2] != (self.width,):
            raise InputError(
                f"X has {points.shape[-1]} features, but {owner} is expecting {self.width} "
                "features as input. Pass the columns that it was fitted on."
            )
        if self.encoding is not None:
            return self.encoding.encode_in_order(dense(to_host(points)))
        return points if self.kept is None else points[:, self.kept]

    def _frame(self, X: Any) -> Any:
        """A key that some records lacked in the fit may be lacking in all of the new ones."""
        frame = as_frame(X)
        if self.encoding is None or not holds_records(X):
            return frame
        # An unknown key may be a misspelling of the missing one.
        if not (given := set(map(str, frame))) <= set(self.encoding.columns):
            return frame
        absent = [name for name in self.encoding.with_blanks if name not in given]
        return frame.reindex(columns=[*frame, *absent]) if absent else frame

    @property
    def has_columns(self) -> bool:
        """Whether points are dense rows of numbers. A linear model may be given sparse ones."""
        vectors = self.kernel != "precomputed" and not takes_objects(self.kernel)
        return vectors and (self.encoding is not None or not isinstance(self.kernel, Linear))

    @property
    def number_features(self) -> Array:
        """The features that are the values of numeric columns."""
        if self.encoding is None:
            return np.arange(self.width or 0)
        return np.array([place.start for place in self.encoding.places(Numbers).values()], int)

    @property
    def date_features(self) -> list[int]:
        """The features that are the elapsed time of dates."""
        places = self.encoding.places(Dates) if self.encoding else {}
        return [place.start for place in places.values()]

    def features_by_column(self) -> list[Array]:
        """The numbers of the features that each column gives, those of its periods included."""
        if self.encoding is None:
            spans = [range(column, column + 1) for column in range(self.width or 0)]
        else:
            places = self.encoding.places(object)
            slots = (places.get(name, slice(0, 0)) for name in self.encoding.columns)
            spans = [range(slot.start, slot.stop) for slot in slots]
        sources = np.repeat(np.arange(len(spans)), list(map(len, spans)))
        if self.cycles:
            sources = np.r_[sources, np.tile(sources[self.cycles.columns], 2)]
        return [np.flatnonzero(sources == column) for column in range(len(spans))]

    def labels_of(self, X: Any) -> dict[str, Array]:
        """Each row's place among the labels, or −1, in each column of labels."""
        if self.encoding is None or not self.encoding.places(Categories):
            return {}
        if (frame := self._frame(X)) is None:
            table = np.array(X, dtype=object, ndmin=2) if _holds_labels(X) else dense(to_host(X))
            frame = pd.DataFrame(table, columns=list(self.encoding.columns))
        return self.encoding.codes(frame)

    def without_label(self, points: Array, name: str) -> Array:
        """These points, had they an unknown label in this column."""
        assert self.encoding is not None
        column, points = self.encoding.columns[name], points.copy()
        assert isinstance(column, Categories)
        points[:, self.encoding.places(Categories)[name]] = column.features(np.array([-1]))
        return points

    def with_columns(self, columns: Mapping[str, Column]) -> Self:
        """The same form, with these columns read in another way."""
        return replace(self, encoding=self.encoding and self.encoding.with_columns(columns))

    @property
    def names(self) -> Array | None:
        """The names of the columns, if they had any."""
        return np.array(list(self.encoding.columns), dtype=object) if self.encoding else None

    def describe(self) -> dict[str, str]:
        """What is done to each column of a data frame, in plain words."""
        if self.encoding is None:
            return {}
        done = self.encoding.describe()
        names = {place.start: name for name, place in self.encoding.places(Numbers).items()}
        if self.cycles:
            for feature, period in zip(self.cycles.columns, self.cycles.periods, strict=True):
                done[names[feature]] += f"; a period of {period:.4g}"
        return done


def takes_objects(kernel: Kernel | str) -> bool:
    """Whether the kernel compares inputs that need not be numbers."""
    try:
        return isinstance(kernel, Kernel) and kernel.checked([object()], "X") is not None
    except InputError:
        return False


def _holds_labels(X: Any) -> bool:
    with as_input_errors():
        table = np.asarray(to_host(X))
    return table.ndim > 0 and table.dtype.kind in "OUS"


def _as_points_of(kernel: Kernel | str, X: Any) -> Any:
    if isinstance(kernel, Kernel) and takes_objects(kernel):
        return kernel.checked(X, "X")
    if sparse.issparse(X) and not isinstance(kernel, Linear):
        raise InputError("X is sparse, which needs kernel=Linear(). Use that, or pass X.toarray().")
    return as_table(X)


def _require_one_target_each(count: int, y: Array) -> None:
    if count != len(y):
        raise InputError(
            f"X has {count:,} rows and y has {len(y):,}. Pass one target for each row."
        )


@contextmanager
def as_input_errors() -> Iterator[None]:
    """Raise scikit-learn's complaints, whose wording its users know, as `InputError`."""
    try:
        yield
    except InputError:
        raise
    except ValueError as error:
        raise InputError(str(error)) from None


def holds_records(X: Any) -> bool:
    """Whether X is a list of rows that map the names of columns to their cells."""
    return isinstance(X, list | tuple) and bool(X) and isinstance(X[0], Mapping)


def as_frame(X: Any) -> Any:
    """X as a pandas data frame if it is records or a frame of any library, and otherwise None."""
    if holds_records(X):
        for row, record in enumerate(X):
            if not isinstance(record, Mapping):
                raise InputError(
                    f"X holds a {type(record).__name__} at row {row} (counting from 0), among "
                    "records. Make every row a dict."
                )
        return pd.DataFrame(list(map(dict, X)))
    if isinstance(X, pd.DataFrame):
        return X
    if hasattr(X, "to_pandas") and hasattr(X, "columns"):
        try:
            return X.to_pandas()
        except ImportError as error:
            raise InputError(
                f"X is a data frame that needs pyarrow to become one of pandas ({error}). "
                "Install it: pip install pyarrow."
            ) from None
    return None


def as_table(X: Any) -> Array:
    """Finite float64 rows, which stay sparse or on a GPU if they were."""
    if on_device(X):
        if X.ndim != 2 or not X.size:
            raise InputError(f"X has shape {X.shape}. Pass one or more rows, shape (n, d).")
        return as_points(X)
    if type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size:
        return require_finite(X, "X")  # scikit-learn's checks take as long as predicting a row.
    if X is None or (isinstance(X, Mapping | Set | Iterator) and not sparse.issparse(X)):
        raise InputError(
            f"X is a {type(X).__name__}. Pass rows as an array, a data frame or a list of dicts."
        )
    if np.ma.is_masked(X):
        X = X.astype(float).filled(np.nan)
    with as_input_errors():
        table = check_array(X, accept_sparse="csr", dtype=np.float64, ensure_all_finite=False)
    if not sparse.issparse(table):
        return require_finite(table, "X")
    if (wrong := np.flatnonzero(~np.isfinite(table.data))).size:
        row, column = np.searchsorted(table.indptr, wrong[0], "right") - 1, table.indices[wrong[0]]
        raise InputError(
            f"X holds NaN or inf at row {row}, column {column} (counting from 0). Replace it."
        )
    return table


def as_targets(y: Any, estimator: object) -> Array:
    """Targets of any type as an array on the host, with one or two axes."""
    if y is None:
        raise InputError(
            f"{type(estimator).__name__} requires y to be passed, but the target y is None."
        )
    if np.ma.is_masked(y):
        y = y.astype(float).filled(np.nan)
    if sparse.issparse(y):
        raise InputError("y is sparse. Pass y.toarray().")
    if isinstance(y, pd.Series) and not y.hasnans:
        y = y.to_numpy()  # scikit-learn would turn nullable and categorical labels into floats
    with as_input_errors():
        y = to_host(y) if on_device(y) else y
        if np.isscalar(y):
            raise ValueError(f"y is the single value {y!r}. Pass one target for each row.")
        return check_array(y, ensure_2d=False, dtype=None, ensure_all_finite=False, input_name="y")


def as_weights(sample_weight: Any, count: int) -> Array:
    """One weight for each row, on the host."""
    if sample_weight is None:
        return np.ones(count)
    weights = to_host(as_finite(sample_weight, "sample_weight"))
    if weights.shape not in ((), (count,)):
        raise InputError(
            f"sample_weight has shape {weights.shape}. Pass one weight for each of {count} rows."
        )
    if weights.min() < 0:
        raise InputError(f"sample_weight holds {weights.min()}. Weights must not be negative.")
    if not weights.any():
        raise InputError("Every sample weight is zero. Give some row a weight above zero.")
    return np.broadcast_to(weights, count).copy()
