"""Bringing a model of format 1 or 2 to the present form.

Most of that is done by the defaults of the fields that such a file lacks. What is left here has no
effect on a model that is in the present form already.
"""

from dataclasses import replace
from typing import Any

from riesz.files.dates import find_pattern
from riesz.regression.frames.categories import AT_FIRST, Categories
from riesz.regression.frames.dates import Dates
from riesz.regression.frames.encoding import Feature
from riesz.regression.frames.numbers import Numbers
from riesz.regression.layouts import with_layout


def migrate(model: Any) -> None:
    """Move what `riesz fit` kept in the notes into the columns, and give the kernel its layout."""
    inputs, notes = model.inputs_, model.notes_
    if inputs.encoding and {"kinds", "labels", "dates", "has_header"} <= set(notes):
        used = inputs.encoding.used
        model.inputs_ = inputs.with_columns({n: _as_noted(n, used[n], notes) for n in used})
    if model.kernel == "auto":
        model.kernel_ = with_layout(model.kernel_, inputs.encoding, inputs.width)


def _as_noted(name: str, column: Feature, notes: dict[str, Any]) -> Feature:
    """The command gave the model bare numbers and dates, and matched the labels itself."""
    match column, notes["kinds"].get(name):
        case Numbers(largest=None) as numbers, "numbers":
            return replace(numbers, unit=None)
        case Dates(days=Numbers(largest=None)) as dates, "dates":
            return replace(dates, pattern=find_pattern([], notes["dates"]))
        case Categories() as labels, _ if labels.overlooked == AT_FIRST:
            overlooked = ("spaces", "case") if name in notes["labels"] else ("spaces",)
            return replace(labels, overlooked=overlooked)
    return column
