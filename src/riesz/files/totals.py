"""Rows at the foot of a table that sum it up, known by their label or by their values."""

import functools
import math
import re
from itertools import takewhile

import numpy as np

from riesz.checks import Array

# The last rows, among which a label such as "mean" that recurs is a category and not a total.
LAST_ROWS = 20
_TOTAL, _STATISTIC = (
    re.compile(rf"\W*(?:{labels})\W*(?:[\t,;|]| +[-\d]|$)", re.IGNORECASE)
    for labels in (
        "(?:grand )?totals?|sum|summe|gesamt|totale|mean|average|avg|mittelwert",
        r"sd|std|st[a-z]*[. _]*dev[a-z]*|sem|median|min(?:imum)?|max(?:imum)?|count|n",
    )
)
# A sheet adds its cells before it rounds them for the file.
_near = functools.partial(math.isclose, rel_tol=1e-3)


def summary_rows(texts: Array) -> int:
    """How many of the last rows are a total or a mean, and the statistics that go with those."""
    labelled = [_TOTAL.match(text) or _STATISTIC.match(text) for text in texts]
    count = len(list(takewhile(bool, reversed(labelled))))
    totals = [bool(_TOTAL.match(text)) for text in texts]
    at_the_foot = 0 < count < len(texts) and any(totals) and not any(totals[:-count])
    return count if at_the_foot else 0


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
