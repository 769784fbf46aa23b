"""The names of columns, and finding a column by a name that is spelt a little differently."""

import difflib
import re
import unicodedata
from collections.abc import Container, Sequence

from riesz.errors import InputError
from riesz.files.guarding import unguard
from riesz.files.headers import UNIT
from riesz.files.records import is_filled

# A message lists at most this many names.
MOST_LISTED = 30
# A name that says that its column only tells rows apart: "id", "row_id", "userID".
IDENTIFIER_NAME = re.compile(r"(?i:(.*[\W_])?id|unnamed: 0)|.*[a-z]I[Dd]")


def name_columns(header: list[str], patterns: set[str], width: int) -> dict[str, int]:
    """Return a distinct name for the position of each column that has a name or any content."""
    positions: dict[str, int] = {}
    for position in range(width):
        written = header[position] if position < len(header) else ""
        name = unguard(unicodedata.normalize("NFC", " ".join(written.split())))
        if name or is_filled(position, patterns):
            name = name or f"column {len(positions) + 1}"
            positions[f"{name} #{len(positions) + 1}" if name in positions else name] = position
    return positions


def match(wanted: str, names: list[str], source: str) -> str | None:
    """Return the name that is meant: as typed, or but for case and spaces, or but for its unit."""
    for spelling, target in ((str, wanted), (_fold, _fold(wanted)), (_bare, _fold(wanted))):
        if matches := [name for name in names if spelling(name) == target]:
            matches += [name for name in names if name.startswith(f"{matches[0]} #")]
            if len(matches) > 1:
                raise InputError(
                    f"{source} has several columns like {wanted!r}: {listing(matches)}. "
                    "Rename them, or give a number."
                )
            return matches[0]
    return None


def fold_label(label: str) -> str:
    """What is left of a label without its letter case, wide letters and a full stop at its end."""
    return unicodedata.normalize("NFKC", label).casefold().removesuffix(".")


def suggest(wanted: str, names: list[str]) -> str:
    """Return a sentence that helps to find a column."""
    close = difflib.get_close_matches(wanted, names, 1, 0.75)
    return f"Did you mean {close[0]!r}?" if close else f"Its columns are {listing(names)}."


def listing(items: Sequence[object], most: int = MOST_LISTED, between: str = ", ") -> str:
    """Return the first items, with commas."""
    shown = between.join(map(str, items[:most]))
    return f"{shown}{between}…" if len(items) > most else shown


def unused(name: str, taken: Container[str]) -> str:
    """Return a name for a new column."""
    return unused(f"{name}_new", taken) if name in taken else name


def _fold(name: str) -> str:
    return re.sub(r"[\s_\u200b]+|^[#%](?=.)", "", unicodedata.normalize("NFKC", name).casefold())


def _bare(name: str) -> str:
    """The name without a unit, as in "t (s)", "t/s", "t, s" and "t in s"."""
    parts = re.fullmatch(r"(.+?)(?:/|, | in )(.+)", name)
    if parts and UNIT.fullmatch(parts[2].strip()):
        return _fold(parts[1])
    return _fold(re.sub(r"[(\[].*[)\]]$", "", name))
