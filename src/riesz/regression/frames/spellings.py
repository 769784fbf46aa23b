"""Matching a label with a known one that is spelt a little differently."""

import re
import unicodedata
from collections.abc import Callable, Hashable
from decimal import Decimal

import numpy as np
import pandas as pd

from riesz.checks import Array
from riesz.files.guarding import unguard
from riesz.regression.frames.cells import as_text

# A blank is a label like any other.
BLANK = ""
# The text that `pandas.read_csv` turns into a missing value, less the spellings of old C libraries.
MISSING = frozenset(
    {"#N/A", "#NA", "-NaN", "-nan", "<NA>", "N/A", "NA", "NULL", "NaN", "None"}
    | {"n/a", "nan", "null"}
)
_NUMERAL = re.compile(r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d{1,3})?", re.ASCII)

# The differences that may be overlooked, each with what is left of a label without it. The last
# two are what pandas does to a file: it makes 007 the number 7, and NA a blank.
DIFFERENCES: dict[str, Callable[[str], Hashable]] = {
    "spaces": lambda label: _tidy(label),
    "case": lambda label: fold_case(_tidy(label)),
    "numerals": lambda label: Decimal(label) if _NUMERAL.fullmatch(label) else label,
    "blanks": lambda label: BLANK if label in MISSING else label,
}


def fold_case(label: str) -> str:
    """What is left of a label without its letter case, wide letters and a full stop at its end."""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def places_among(labels: tuple[str, ...], column: pd.Series, overlooked: tuple[str, ...]) -> Array:
    """Each row's place among the labels, or −1. A label that is like two of them is neither."""
    codes, words = pd.factorize(as_text(column).fillna(BLANK))
    places = pd.Index(labels, dtype=object).get_indexer(words)
    for difference in overlooked:
        if not (unknown := np.flatnonzero(places < 0)).size:
            break
        key = DIFFERENCES[difference]
        known: dict[Hashable, int] = {}
        for place, rest in enumerate(map(key, labels)):
            known[rest] = -1 if rest in known else place
        places[unknown] = [known.get(key(word), -1) for word in words[unknown]]
    return places[codes]


def _tidy(label: str) -> str:
    return unguard(unicodedata.normalize("NFC", " ".join(label.split())))
