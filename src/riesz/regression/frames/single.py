"""The features of one row, without the calls to pandas that would take longer than the model.

Only cells that need no reading are handled here: true numbers, known labels and naive timestamps.
"""

import math
from typing import Any

import numpy as np
import pandas as pd

from riesz.regression.frames.categories import Categories, Grades
from riesz.regression.frames.cells import as_word
from riesz.regression.frames.dates import Dates, days_since_1970
from riesz.regression.frames.numbers import Numbers
from riesz.regression.frames.spellings import BLANK


def plain_features(kind: Numbers | Dates | Categories | Grades, cell: Any) -> list[float] | None:
    """What `kind.encode` gives for this cell, or None if it must be asked."""
    if isinstance(kind, Numbers):
        plain = isinstance(cell, float | int) and kind.unit != "%" and not math.isinf(cell)
        return _completed(kind, cell) if plain else None
    if isinstance(kind, Dates):
        if not isinstance(cell, pd.Timestamp) or cell.tz or kind.zone:
            return None
        return kind.features(days_since_1970(np.array([cell.to_datetime64()])))[0].tolist()
    if not isinstance(cell, str | float | int):
        return None
    word = BLANK if isinstance(cell, float) and math.isnan(cell) else as_word(cell)
    if word not in kind.labels:
        return None
    code = kind.labels.index(word)
    if isinstance(kind, Grades):
        return _completed(kind.places, code)
    return [code == place for place in range(kind.marked)] + kind.means[code].tolist()


def _completed(kind: Numbers, value: float) -> list[float]:
    blank = math.isnan(value)
    filled = kind.fill if blank else value
    return [filled, blank] if kind.marked else [filled]
