"""A table's columns for a model. The model holds how each is read; a file adds only its dialect."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from riesz import files
from riesz.checks import Array
from riesz.cli.app import say
from riesz.errors import InputError
from riesz.files.dates import order_of
from riesz.files.numbers import CLOCKS, texts
from riesz.phrases import count
from riesz.regression.frames.categories import Categories, Grades
from riesz.regression.frames.dates import Dates, in_doubt
from riesz.regression.frames.encoding import Feature, recognise_text
from riesz.regression.frames.numbers import Numbers

# One currency goes by its code and by its sign.
CODES = {"USD": "$", "EUR": "€", "GBP": "£"}


def for_fit(
    table: "files.Table", names: list[str], labelled: list[str]
) -> tuple[pd.DataFrame, dict[str, dict[str, Any]]]:
    """These columns as numbers, dates and labels, and how those of the first two were written."""
    columns, written = {}, {}
    for name in names:
        kind, markers = ("text", ()) if name in labelled else _kind(table, name)
        if kind == "numbers":
            columns[name], form = table.numbers_and_format(name, markers)
            # Under a stated %, bare numbers are the rule, and leave no doubt.
            unit = form.unit or table.stated_unit(name).removeprefix("%")
            written[name] = {**form._asdict(), "markers": markers, "unit": unit}
        elif kind == "dates":
            columns[name], pattern = table.dates_and_pattern(name, markers)
            written[name] = {"markers": markers, "pattern": pattern}
        else:
            labels = table.labels(name)
            columns[name] = labels.astype("category") if name in labelled else labels
    return pd.DataFrame(columns, copy=False), written


def remember(model: Any, written: dict[str, dict[str, Any]]) -> None:
    """Let a model that was fitted on the values of cells read such cells itself."""
    columns: dict[str, Feature] = {}
    for name, column in model.inputs_.encoding.used.items():
        if name in written and isinstance(column, Dates):
            days = replace(column.days, markers=written[name]["markers"])
            columns[name] = replace(column, days=days, pattern=written[name]["pattern"])
        elif name in written:
            columns[name] = replace(column, **written[name])
    model._read_columns_as(columns)


def for_predict(model: Any, table: "files.Table") -> pd.DataFrame | Array:
    """The cells of the model's columns. The model is told the decimal mark and the given order."""
    if (encoding := model.inputs_.encoding) is None:  # It was fitted on a plain array.
        return np.column_stack([_as_stored(table, name) for name in table.variables])
    notes = model.notes_
    if notes.get("has_header", True):
        for name in sorted(set(encoding.used) - set(table.names)):
            table.find(name, by_number=False)  # It suggests a name for one that is missing.
        found = encoding.find(table.names, table.source)
    else:
        found = _by_position(notes["names"], notes["targets"], table)
    columns: dict[str, Feature] = {}
    cells = {}
    for name, column in encoding.used.items():
        if isinstance(column, Numbers):
            columns[name], cells[name] = _numbers(name, column, table, found[name], notes)
        elif isinstance(column, Dates):
            columns[name], cells[name] = _dates(column, table, found[name])
        else:
            cells[name] = table.text(found[name])
            _mention_new_labels(name, column, cells[name])
        if (cells[name].isna() | (cells[name] == "")).all():
            say(f"note: {name!r} is blank in every row.")
    model._read_columns_as(columns)
    return pd.DataFrame(cells, copy=False)


def _kind(table: "files.Table", name: str) -> tuple[str, tuple[str, ...]]:
    """What a column holds, and the words that stand for its blanks."""
    if (kind := table.kind(name)) == "text":
        with warnings.catch_warnings(action="ignore"):  # The table settles the order of dates.
            spelt = recognise_text(table.cells(name))
        if isinstance(spelt, Numbers):
            return "numbers", spelt.markers
        if isinstance(spelt, Dates):
            return "dates", spelt.days.markers
    return kind, ()


def _as_stored(table: "files.Table", name: str) -> Array:
    """The numbers that pandas would give, in which a workbook's percentages are fractions."""
    values, written = table.numbers_and_format(name)
    if np.isnan(values).any():
        table.numbers(name)  # It names the line of the blank.
    return values / 100 if written.fractions else values


def _numbers(
    name: str, column: Numbers, table: "files.Table", found: str, notes: dict[str, Any]
) -> tuple[Numbers, pd.Series]:
    stated, unit = table.stated_unit(found), column.unit
    # A unit in the cells themselves outranks the stated one.
    if (
        unit
        and CODES.get(stated, stated) not in ("", CODES.get(unit, unit))
        and not table.text(found).str.contains(unit, regex=False).any()
    ):
        raise InputError(
            f"{table.source} gives {found!r} in {stated!r}, but the model was fitted on it in "
            f"{unit!r}. Convert the column."
        )
    before = {}
    if column.largest is not None and column.notation not in CLOCKS:
        # A mark that parted thousands may be the decimal mark of a file in another dialect.
        alike = notes.get("separator", table.separator) == table.separator
        before = {
            mark: column.notation for mark in column.marks if alike or mark == column.notation
        }
    elif column.largest is None:  # Format 1 or 2.
        if notes.get("kinds", {}).get(name) == "text":
            return column, table.cells(found)
        column = replace(column, unit=column.unit or None)
    plain = table.plain(found)
    if plain is not None and before.get(table.decimal, table.decimal) == table.decimal:
        return column, pd.Series(plain)
    cells = table.cells(found)
    if column.notation not in CLOCKS:
        mark = table.conventions.decimal_mark(found, texts(cells.unique()), before)
        column = replace(column, notation=mark, marks=".,")
    return column, cells


def _dates(column: Dates, table: "files.Table", found: str) -> tuple[Dates, pd.Series]:
    cells = table.text(found)
    if (given := table.conventions.given_order) and table.kind(found) != "numbers":
        table.dates_and_pattern(found, column.days.markers)  # It refuses a date of the other order.
        return column.in_order(given, cells), cells
    if (order := order_of(column.pattern)) and in_doubt(cells):
        say(f"note: {found!r} shows no order of day and month. The fit had {order}. See --dates.")
    return column, cells


def _mention_new_labels(name: str, column: Categories | Grades, labels: pd.Series) -> None:
    if len(new := labels[(column.codes(labels) < 0) & (labels != "")]):
        say(f"note: {name!r} is new to the model in {count(len(new), 'row')}: {new.iloc[0]!r}.")


def _by_position(names: list[str], targets: list[str], table: "files.Table") -> dict[str, str]:
    """Match the columns of a fit without a header, whether or not the targets are there."""
    features = [name for name in names if name not in targets]
    for layout in (names, features):
        if len(layout) == len(table.names):
            return dict(zip(layout, table.names, strict=True))
    raise InputError(
        f"{table.source} has {count(len(table.names), 'column')}. The model was fitted without a "
        f"header, so it needs the same {len(features)} in order, or {len(names)} with the target."
    )
