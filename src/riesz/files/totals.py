"""Rows at the foot of a table that sum it up, known by their label and their values."""

import functools
import math
import re
from decimal import Decimal
from itertools import takewhile, zip_longest

import numpy as np

from riesz.checks import Array
from riesz.files.numbers import parse_number
from riesz.files.records import EMPTY, VALUE, WORD, Records
from riesz.files.runs import clashes

_TOTAL, _MEAN, _STATISTIC = (
    re.compile(rf"\W*({labels})\W*(?:[\t,;|]| +[-\d]|$)", re.IGNORECASE)
    for labels in (
        "(?:grand )?totals?|sum|summe|gesamt|totale",
        "mean|average|avg|mittelwert",
        r"sd|std|st[a-z]*[. _]*dev[a-z]*|sem|median|min(?:imum)?|max(?:imum)?|count|n",
    )
)
# A rounded mean is told from an ordinary value only within this many standard deviations.
CLOSE = 0.1
# A sheet adds its cells before it rounds them for the file.
_near = functools.partial(math.isclose, rel_tol=1e-3)


def summary_label(text: str) -> str:
    """The word, such as "total" or "max", with which a record starts, or else nothing."""
    found = _TOTAL.match(text) or _MEAN.match(text) or _STATISTIC.match(text)
    return found[1].lower() if found else ""


def possible_summaries(records: Records, rows: Array) -> list[int]:
    """The places of the last rows that are labelled as a total or a mean, where no other is so."""
    texts = records.texts[rows]
    foot = len(texts) - _labelled(texts)
    if not 0 < foot < len(texts):
        return []
    categories = set(map(summary_label, texts[:foot]))
    return [
        place
        for place, text in enumerate(texts[foot:], foot)
        if (_TOTAL.match(text) or _MEAN.match(text)) and summary_label(text) not in categories
    ]


def summary_rows(records: Records, rows: Array, usual: str) -> int:
    """How many of the last rows are a total or a mean, and the statistics that go with those."""
    start = len(rows) - _labelled(records.texts[rows])
    for place in possible_summaries(records, rows):
        pattern = records.patterns[rows[place]]
        if clashes(pattern, usual) or len(pattern) != len(usual):
            return len(rows) - start
        # In a column of text, "Average" may be a grade and "Max" a name. The numbers decide.
        for first in range(start, place + 1):
            if _sums_up(records, rows[place], rows[:first]):
                return len(rows) - first
        start = place + 1
    return 0


def ends_in_its_sum(values: Array) -> bool:
    """Whether the last value is the sum of the others."""
    terms = values[:-1]
    terms = terms if np.isfinite(terms).all() else terms[np.isfinite(terms)]
    # Terms of both signs come near any value by chance, so their sum must match in full.
    matches = _near if terms.min(initial=0) >= 0 else math.isclose
    if not matches(terms.sum(), values[-1]):
        return False
    if np.count_nonzero(terms) < 3 or values[-1] == 0:  # A match would too likely be chance.
        return False
    # A term that dwarfs the rest is nearly their sum, and so is the next of a run of doublings.
    return not any(_near(factor * np.abs(terms).max(), abs(values[-1])) for factor in (1, 2))


def _labelled(texts: Array) -> int:
    return len(list(takewhile(summary_label, reversed(texts))))


def _sums_up(records: Records, row: int, above: Array) -> bool:
    """Whether a row has the total of some column, or the means of most and no other text."""
    pattern, total = records.patterns[row], bool(_TOTAL.match(records.texts[row]))
    if VALUE not in pattern:  # As when a workbook has not stored the values of its formulas.
        return total and len(pattern.strip(EMPTY)) == 1 < len(pattern)
    columns = list(zip_longest(*map(records.cells, [*above, row]), fillvalue=""))
    totals, means = [], []
    for cells in (column for column, kind in zip(columns, pattern, strict=False) if kind == VALUE):
        readings = (
            np.array([(parse_number(c, mark) or [np.nan])[0] for c in cells]) for mark in ".,"
        )
        values = max(readings, key=lambda values: np.isfinite(values).sum())
        terms, last = values[:-1][np.isfinite(values[:-1])], values[-1]
        if len(terms) and np.isfinite(last):
            # A total may also count rows that are not shown.
            beyond = 0 <= terms.min() < terms.max() < terms.sum() < last
            totals.append(last != 0 and (beyond or _rounds_to(terms.sum(), last)))
            if (terms != last).any():  # A constant column shows nothing.
                mean = terms.mean()
                means.append(_rounds_to(mean, last) and abs(last - mean) <= CLOSE * terms.std())
    if total and (any(totals) or not totals):
        return True
    return pattern.count(WORD) == 1 and 2 * sum(means) > len(means)


def _rounds_to(exact: float, shown: float) -> bool:
    decimals = max(0, -int(Decimal(str(shown)).normalize().as_tuple().exponent))
    return _near(exact, shown, abs_tol=0.5 * 10.0**-decimals)
