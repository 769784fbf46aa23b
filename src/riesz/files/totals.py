"""Rows that sum up a table or a part of it, known by their label and their values."""

import functools
import math
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from decimal import Decimal
from itertools import takewhile, zip_longest

import numpy as np

from riesz.checks import Array
from riesz.files.dates import is_date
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
SUBTOTAL = re.compile(r"\W*(?:sub[- ]?total|zwischensumme)\b", re.IGNORECASE)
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


def without_subtotals(records: Records) -> Records:
    """Empty the pattern of each subtotal, which adds up the rows above it or below it.

    In a column of text the word may be a label, as "Subtotal resection" is. One row can have a sum
    by chance, so the same column must hold one in most of the rows that start so.
    """
    texts, patterns = records.texts, records.patterns
    worded = {pattern for pattern in set(patterns) if WORD in pattern and VALUE in pattern}
    labelled = {i for i, text in enumerate(texts) if patterns[i] in worded and SUBTOTAL.match(text)}

    def group(indices: Iterable[int]) -> list[int]:
        content = (i for i in indices if patterns[i])
        return list(takewhile(lambda i: VALUE in patterns[i] and i not in labelled, content))

    subtotals, sums = [], {}
    for row in labelled:
        sides = list(filter(None, map(group, (range(row - 1, -1, -1), range(row + 1, len(texts))))))
        alike = (
            patterns[side[0]] for side in sides if len(patterns[side[0]]) == len(patterns[row])
        )
        if sides and all(clashes(patterns[row], pattern) for pattern in alike):
            subtotals.append(row)
        else:
            sums[row] = {
                (place, side[0] < row)
                for side in sides
                for place, terms, last in _columns(records, row, side)
                if _is_total(terms, last)
            }
    votes = Counter(column for columns in sums.values() for column in columns)
    if 2 * max(votes.values(), default=0) > len(sums):
        subtotals += [row for row, columns in sums.items() if columns]
    patterns = patterns.copy()
    patterns[subtotals] = ""
    return replace(records, patterns=patterns)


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
    totals, means = [], []
    for _, terms, last in _columns(records, row, above):
        totals.append(_is_total(terms, last))
        if (terms != last).any():  # A constant column shows nothing.
            mean = terms.mean()
            means.append(_rounds_to(mean, last) and abs(last - mean) <= CLOSE * terms.std())
    # Durations may add up, but dates do not.
    if total and (any(totals) or not (totals or any(map(is_date, records.cells(row))))):
        return True
    return pattern.count(WORD) == 1 and 2 * sum(means) > len(means)


def _columns(
    records: Records, row: int, others: Sequence[int] | Array
) -> Iterator[tuple[int, Array, float]]:
    """Yield each place where a row and some others have numbers: theirs, and then its own."""
    columns = zip_longest(*map(records.cells, [*others, row]), fillvalue="")
    for place, (cells, kind) in enumerate(zip(columns, records.patterns[row], strict=False)):
        if kind != VALUE:
            continue
        readings = (
            np.array([(parse_number(c, mark) or [np.nan])[0] for c in cells]) for mark in ".,"
        )
        values = max(readings, key=lambda values: np.isfinite(values).sum())
        terms, last = values[:-1][np.isfinite(values[:-1])], values[-1]
        if len(terms) and np.isfinite(last):
            yield place, terms, last


def _is_total(terms: Array, last: float) -> bool:
    # A total may also count rows that are not shown.
    beyond = 0 <= terms.min() < terms.max() < terms.sum() < last
    return bool(last != 0 and (beyond or _rounds_to(terms.sum(), last)))


def _rounds_to(exact: float, shown: float) -> bool:
    decimals = max(0, -int(Decimal(str(shown)).normalize().as_tuple().exponent))
    return _near(exact, shown, abs_tol=0.5 * 10.0**-decimals)
