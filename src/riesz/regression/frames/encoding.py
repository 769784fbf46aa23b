"""Decide what each column of a data frame is, and turn frames into arrays accordingly."""

import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, Self, TypeAlias

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.errors import InputError
from riesz.files.dates import order_of
from riesz.files.names import IDENTIFIER_NAME, match, unit_in
from riesz.regression.frames.categories import Categories, Grades
from riesz.regression.frames.cells import as_text, several_values
from riesz.regression.frames.dates import Dates, holds_dates, in_doubt
from riesz.regression.frames.numbers import Numbers, holds_numbers
from riesz.regression.frames.single import plain_features
from riesz.regression.frames.spellings import BLANK

# Text is an identifier when more than this share of the rows have a label of their own.
IDENTIFIER_SHARE = 0.9
# Text is taken as numbers or dates with marked blanks when its words are few and outnumbered.
MOST_MARKERS, NUMBERS_PER_MARKER = 5, 4


@dataclass(frozen=True)
class Unused:
    """A column that can say nothing about new rows."""

    reason: str

    def describe(self) -> str:
        """What is done, in plain words."""
        return f"left out: {self.reason}"


Feature: TypeAlias = Numbers | Dates | Categories | Grades
Column: TypeAlias = Feature | Unused


@dataclass(frozen=True)
class Encoding:
    """What is done to each column of a data frame, by name."""

    columns: dict[str, Column]

    @classmethod
    def learn(
        cls,
        frame: pd.DataFrame,
        y: Array,
        weights: Array,
        arrange: Callable[[dict[str, Column]], dict[str, Column]] = dict,
    ) -> tuple[Self, Array]:
        """The encoding of these training rows, as `arrange` leaves it, and their features."""
        frame = tidied(frame)
        # Copies of a row must count as one: they would hide an identifier, or leak across folds.
        keys = row_keys(frame, y)
        distinct = np.unique(keys, return_index=True)[1]
        columns = arrange({name: _recognise(frame[name], distinct, y, weights) for name in frame})
        features = [
            column.encode_training(frame[name], y, weights, keys)
            if isinstance(column, Categories)
            else column.encode(frame[name])
            for name, column in columns.items()
            if not isinstance(column, Unused)
        ]
        if not features:
            reasons = "; ".join(
                f"{name} is {text}" for name, text in cls(columns).describe().items()
            )
            raise InputError(
                f"X has no usable column ({reasons or 'it has none'}). Add numbers or categories."
            )
        return cls(columns), np.hstack(features, dtype=float)

    @property
    def used(self) -> dict[str, Feature]:
        """The columns that give features."""
        return {name: kind for name, kind in self.columns.items() if not isinstance(kind, Unused)}

    @property
    def with_blanks(self) -> list[str]:
        """The used columns in which some training row was blank."""
        return [name for name, kind in self.used.items() if _had_blanks(kind)]

    def places(self, kind: type) -> dict[str, slice]:
        """Where the features of each column of this kind are."""
        ends = np.cumsum([column.width for column in self.used.values()]).tolist()
        return {
            name: slice(end - column.width, end)
            for (name, column), end in zip(self.used.items(), ends, strict=True)
            if isinstance(column, kind)
        }

    def codes(self, frame: pd.DataFrame) -> dict[str, Array]:
        """For each column of labels, each row's place among them, or −1."""
        frame = tidied(frame)
        found, kinds = self.find(list(frame)), self.used.items()
        return {n: k.codes(frame[found[n]]) for n, k in kinds if isinstance(k, Categories)}

    def with_columns(self, columns: Mapping[str, Column]) -> Self:
        """The same encoding, but for these columns."""
        return type(self)({**self.columns, **columns})

    def find(self, names: list[str], source: str = "X") -> dict[str, str]:
        """Which of these names each used column goes by. They may be spelt loosely."""
        used, exact = self.used, set(names)
        # A column that the fit had under its own name is no other spelling of a missing one.
        others = [name for name in names if name not in self.columns]
        found = {n: n if n in exact else match(n, others, source) for n in used}
        if missing := [name for name in used if found[name] is None]:
            raise InputError(
                f"{source} lacks {', '.join(map(repr, missing))}, which the model was fitted on. "
                f"Its columns are {', '.join(map(repr, names))}. Add or rename them."
            )
        if len(set(found.values())) < len(found):
            raise InputError(f"One column of {source} matches two of {', '.join(used)}.")
        for name, kind in used.items():
            unit = unit_in(str(found[name])) if found[name] in others else ""
            if (
                isinstance(kind, Numbers)
                and kind.unit
                and unit not in ("", kind.unit, unit_in(name))
            ):
                raise InputError(
                    f"{source} has {found[name]!r}, but the model was fitted on {name!r} in "
                    f"{kind.unit!r}. Convert the column, or rename it."
                )
        return {name: str(other) for name, other in found.items()}

    def encode(self, frame: pd.DataFrame) -> Array:
        """The features of new rows. Columns are matched by name, and others are ignored."""
        if len(frame) == 1:
            names = map(str, frame.columns.tolist())
            row = dict(zip(names, frame.to_numpy(object)[0].tolist(), strict=True))
            if len(row) == frame.shape[1] and (points := self.encode_record(row)) is not None:
                return points
        return self._encode_columns(frame)

    def encode_record(self, row: Mapping[Any, Any]) -> Array | None:
        """The features (1, d) of one row, if it has every used column under its exact name."""
        if not row.keys() >= (used := self.used).keys():
            return None
        found = {name: plain_features(kind, row[name]) for name, kind in used.items()}
        if rest := [name for name, features in found.items() if features is None]:
            others = type(self)({name: used[name] for name in rest})
            features = others._encode_columns(pd.DataFrame([{name: row[name] for name in rest}]))
            found |= {n: features[0, place].tolist() for n, place in others.places(object).items()}
        return np.array([[value for each in found.values() for value in each or ()]], dtype=float)

    def _encode_columns(self, frame: pd.DataFrame) -> Array:
        frame, used = tidied(frame), self.used
        cells = {name: frame[found] for name, found in self.find(list(frame)).items()}
        used |= _in_order_shown({n: k for n, k in used.items() if isinstance(k, Dates)}, cells)
        return np.hstack([kind.encode(cells[name]) for name, kind in used.items()], dtype=float)

    def encode_in_order(self, table: Array) -> Array:
        """The features of new rows that come without names, in the training frame's order."""
        return self.encode(pd.DataFrame(table, columns=list(self.columns)))

    def describe(self) -> dict[str, str]:
        """What is done to each column, in plain words."""
        return {name: column.describe() for name, column in self.columns.items()}


def tidied(frame: pd.DataFrame) -> pd.DataFrame:
    """The frame with text for names, and with the types that its values have."""
    names = pd.Index(map(str, frame.columns))
    if names.has_duplicates:
        raise InputError(f"X has two columns named {names[names.duplicated()][0]!r}. Rename one.")
    return frame.set_axis(names, axis=1).infer_objects()


def row_keys(frame: pd.DataFrame, y: Array) -> Array:
    """A hash of each row and its targets."""
    try:
        keys = pd.util.hash_pandas_object(frame, index=False).to_numpy()
    except TypeError as error:
        raise several_values(error) from None
    return keys ^ pd.util.hash_pandas_object(pd.DataFrame(y), index=False).to_numpy()


def recognise_text(column: pd.Series) -> Numbers | Dates | None:
    """The numbers or the dates that the cells spell, but for a few words."""
    text = as_text(column)
    labels = text.dropna().drop_duplicates()
    most_words = min(MOST_MARKERS, len(labels) / (NUMBERS_PER_MARKER + 1))
    # A leading zero marks a code, such as a postcode. "True" and "inf" alone are labels.
    numeric = labels.str.contains(r"\d").any() and not labels.str.match(r"0\d+$").any()
    if numeric and (numbers := Numbers.learn_text(column, most_words)):
        return numbers
    return Dates.learn_text(text, most_words)


def _had_blanks(kind: Feature) -> bool:
    if isinstance(kind, Categories):
        return BLANK in kind.labels
    return bool(numbers_of(kind).blanks)


def numbers_of(kind: Numbers | Dates | Grades) -> Numbers:
    """What gives a column its first feature, and as the second any mark of its blanks."""
    return (
        kind.days if isinstance(kind, Dates) else kind.places if isinstance(kind, Grades) else kind
    )


def _in_order_shown(dates: dict[str, Dates], cells: dict[str, pd.Series]) -> dict[str, Dates]:
    """Dates are read as in training, unless the new table shows another order of day and month."""
    orders = {name: kind.other_order(cells[name]) for name, kind in dates.items()}
    shown = next(filter(None, orders.values()), None)
    for name, kind in dates.items():
        if shown and not orders[name] and in_doubt(cells[name]):
            orders[name] = shown
        if (own := order_of(kind.pattern)) and orders[name] not in (None, own):
            message = f"Read {name!r} {orders[name]}, as the new dates show. The fit had {own}."
            warnings.warn(message, stacklevel=2)
    return {name: kind.in_order(orders[name], cells[name]) for name, kind in dates.items()}


def _recognise(column: pd.Series, distinct: Array, y: Array, weights: Array) -> Column:
    if column.dtype.kind == "c":
        raise InputError(f"Column {column.name!r} is complex. Split it into its two parts.")
    if column.isna().all():
        return Unused("it is empty")
    if holds_dates(column):
        return Dates.learn(column)
    if holds_numbers(column):
        return _unless_identifier(Numbers.learn_typed(column), column, distinct)
    categorical = isinstance(column.dtype, pd.CategoricalDtype)
    if categorical and column.cat.ordered:
        return Grades.learn(column)
    text = as_text(column)
    if text.isna().all():
        return Unused("it is empty")
    if not categorical and (spelt := recognise_text(column)):
        return _unless_identifier(spelt, column, distinct) if isinstance(spelt, Numbers) else spelt
    if text.iloc[distinct].nunique() > IDENTIFIER_SHARE * len(distinct):
        return Unused("it looks like an identifier, as nearly every row has a label of its own")
    return Categories.learn(text, y, weights)


def _unless_identifier(numbers: Numbers, column: pd.Series, distinct: Array) -> Column:
    """Whole numbers are an identifier only when they all differ and the name says so."""
    if IDENTIFIER_NAME.fullmatch(str(column.name)):
        values = numbers.read(column)
        if np.array_equal(values, values.round()) and len(np.unique(values)) == len(distinct):
            return Unused("it looks like an identifier, as every row has a number of its own")
    return numbers
