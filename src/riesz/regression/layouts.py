"""Keeping a learned kernel with the features that it was learned on.

The kernel reads features by their place. In another frame the same place may hold something else:
a blank adds a mark, labels are sorted by their counts, and later dates add a cycle. So the kernel
carries the layout of its frame, and a new fit arranges its features in that way or is refused.
"""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any, NoReturn

import numpy as np

from riesz.errors import InputError
from riesz.kernels import Warped
from riesz.kernels.base import Sum
from riesz.kernels.warps import Embedding
from riesz.regression.frames.categories import Categories, Grades
from riesz.regression.frames.dates import Dates
from riesz.regression.frames.encoding import Column, Encoding, Feature, Unused
from riesz.regression.frames.numbers import Numbers


def with_layout(kernel: Any, encoding: Encoding | None, width: int) -> Any:
    """The learned kernel, holding the layout of this encoding, or else of an array so wide."""
    if isinstance(kernel, Sum):
        left, right = (with_layout(part, encoding, width) for part in (kernel.left, kernel.right))
        return Sum(left, right)
    if not (isinstance(kernel, Warped) and isinstance(kernel.transform, Embedding)):
        return kernel
    layout = (
        [_entry(*column) for column in encoding.used.items()] if encoding else [{"width": width}]
    )
    return replace(kernel, transform=replace(kernel.transform, layout=tuple(layout)))


def require_width(kernel: Any, points: Any) -> None:
    """Refuse an array that has not as many columns as a learned kernel has features."""
    for layout in _layouts(kernel):
        _require_features(layout, points.shape[1])


def arrange_for(kernel: Any, columns: dict[str, Column]) -> dict[str, Column]:
    """The columns, giving the features that the kernel was learned on, if it was learned."""
    for layout in _layouts(kernel):
        used = Encoding(columns).used
        if "name" not in layout[0]:
            _require_features(layout, sum(_entry(*column)["width"] for column in used.items()))
            continue
        entries = {entry["name"]: entry for entry in layout}
        if (names := [name for name in used if name in entries]) != list(entries):
            _refuse(f"the columns {list(entries)} in that order, of which X gives {names}")
        columns = columns | dict.fromkeys(used, Unused("the kernel was learned without it"))
        columns |= {name: _arranged(used[name], entry) for name, entry in entries.items()}
    return columns


def _layouts(kernel: Any) -> Iterator[tuple[dict, ...]]:
    if isinstance(transform := getattr(kernel, "transform", None), Embedding) and transform.layout:
        yield transform.layout
    for part in ("kernel", "left", "right"):
        if hasattr(kernel, part):
            yield from _layouts(getattr(kernel, part))


def _entry(name: str, column: Feature) -> dict[str, Any]:
    """All that decides the number and the meaning of a column's features."""
    entry: dict[str, Any]
    match column:
        case Numbers():
            entry = {"kind": "numbers", "blanks": column.marked, "unit": column.unit or ""}
        case Dates():
            entry = {"kind": "dates", "blanks": column.days.marked, "cycles": column.cycles}
        case Grades():
            entry = {"kind": "grades", "blanks": column.places.marked, "labels": column.labels}
        case Categories():
            means = column.means.shape[1]
            labels = column.labels[: column.marked] if means else column.labels
            entry = {"kind": "labels", "labels": labels, "marked": column.marked, "means": means}
    return {"name": name, "width": column.width, **entry}


def _arranged(column: Feature, entry: dict[str, Any]) -> Feature:
    name, now = repr(entry["name"]), _entry(entry["name"], column)
    if now["kind"] != entry["kind"]:
        _refuse(f"{entry['kind']} in {name}, where X has {now['kind']}")
    if now.get("blanks") and not entry["blanks"]:
        _refuse(f"rows without blanks in {name}, where X has some")
    match column:
        case Numbers():
            if entry["unit"] and now["unit"] not in ("", entry["unit"]):
                _refuse(f"{name} in {entry['unit']!r}, where X has {now['unit']!r}")
            return replace(column, always_marked=entry["blanks"])
        case Dates():
            days = replace(column.days, always_marked=entry["blanks"])
            return replace(column, days=days, cycles=entry["cycles"])
        case Grades():
            if column.labels != entry["labels"]:
                _refuse(f"the grades {entry['labels']} in {name}, where X has {column.labels}")
            return replace(column, places=replace(column.places, always_marked=entry["blanks"]))
    labels = tuple(dict.fromkeys(entry["labels"] + column.labels))
    if not entry["means"] and (new := labels[len(entry["labels"]) :]):
        _refuse(f"rows without the label {new[0]!r} in {name}, which X has")
    if now["means"] != entry["means"]:
        _refuse(f"{entry['means']} mean targets for each label of {name}, not {now['means']}")
    # A label that these rows lack takes the last row of the means, as an unseen one does.
    places = {label: place for place, label in enumerate(column.labels)}
    means = column.means[np.array([*(places.get(label, -1) for label in labels), -1])]
    return replace(column, labels=labels, marked=entry["marked"], means=means)


def _require_features(layout: tuple[dict, ...], count: int) -> None:
    if count != (width := sum(entry["width"] for entry in layout)):
        _refuse(f"{width} features, where X gives {count} (blanks, labels and dates add some)")


def _refuse(difference: str) -> NoReturn:
    raise InputError(f"This kernel was learned on {difference}. Fit with kernel='auto'.")
