"""The text files in which lattices and digital nets are exchanged.

A lattice is its dimension, its size and its generating vector, one number to a line. A net is a
header and one generating matrix to a line. QMCPy's header is base, dimension, size and digits;
LatNet Builder's is dimension, the size's exponent and digits. Text after # is a comment. Shifts
are kept in comments, so other programs read the unshifted points. A generating vector may also
stand alone, or beside the numbers 1, 2, ... as in Kuo's files. LatNet Builder's other kinds of
file are read in `latnet`.
"""

import re
from fractions import Fraction

import numpy as np

from riesz.errors import InputError
from riesz.points import latnet, nets
from riesz.points.base2 import BITS, DigitalSequence
from riesz.points.lattice import MAX_SIZE, Lattice

_TENT = "# tent transform"
# Whole numbers may be written as floats, as `numpy.savetxt` does.
_NUMBER = re.compile(r"\d{1,40}(\.\d{0,40})?([eE]\+?\d\d?)?")


def render(points: Lattice | DigitalSequence) -> str:
    """Return the text of a file that QMCPy and `parse` read.

    Examples
    --------
    >>> print(render(Lattice(np.array([1, 3]), 8)))
    # lattice
    2 # dimensions
    8 # points
    1
    3
    <BLANKLINE>
    """
    shift = [] if points.shift is None else points.shift.tolist()
    notes = [f"# shift: {' '.join(map(repr, shift))}"] if any(shift) else []
    if isinstance(points, Lattice):
        if points.tent:
            notes.append(_TENT)
        lines = ["# lattice", *notes, f"{points.dim} # dimensions"]
        lines += [f"{points.size} # points", *map(str, points.vector)]
    else:
        lines = ["# dnet", *notes, "2 # base", f"{points.dim} # dimensions"]
        lines += [f"{1 << len(points.columns)} # points", f"{BITS} # digits"]
        lines += [" ".join(map(str, matrix)) for matrix in points.columns.T]
    return "\n".join(lines) + "\n"


def parse(text: str, name: str, size: int | None = None) -> Lattice | DigitalSequence:
    """Return the lattice or net that a file's text holds. Messages call the file `name`.

    `size` is the number of points, for a file that does not give it.
    """
    latnet.refuse_screen_output(text, name)
    lines = _lines(text, name)
    if latnet.recognises(text):
        return _from_latnet(text, lines, name, size)
    rows = [line.numbers for line in lines]
    latnet.refuse_bare_direction_numbers(rows, name)
    numbers = [number for row in rows for number in row]
    note = re.search(r"^# shift:(.*)$", text, re.MULTILINE)
    shift = note[1].split() if note else None
    tent = _TENT in text.splitlines()
    vector = _bare_vector(rows, numbers)
    if vector and size is None:
        raise InputError(f"{name} holds a generating vector, but not its size. Pass n.")
    try:
        if vector and size:
            return _lattice(vector, size, shift, tent)
        match numbers:
            case [dim, length, *components] if len(components) == dim > 0:
                return _lattice(components, length, shift, tent)
        match rows:
            case [[2], [dim], [length], [digits], *matrices] if len(matrices) == dim > 0:
                return _net(matrices, length, digits, shift)
            case [[dim], [length], [digits], *matrices] if len(matrices) == dim > 0:
                return _net(matrices, length, digits, shift)
        raise ValueError(f"its {len(rows)} lines of numbers do not match its header")
    except (ValueError, OverflowError) as error:
        raise InputError(
            f"{name} is not a lattice or a net in base 2: {error}. Check that it is complete, "
            "with any comments that LatNet Builder wrote."
        ) from None


def _from_latnet(
    text: str, lines: list[latnet.Line], name: str, size: int | None
) -> DigitalSequence:
    try:
        columns, m, digits, order = latnet.matrices(text, lines, size)
        return nets.interlaced(_net(columns, m, digits, None), order)
    except ValueError as error:
        raise InputError(
            f"{name} is marked as a file of LatNet Builder, but {error}. Check that it is complete."
        ) from None


def _bare_vector(rows: list[list[int]], numbers: list[int]) -> list[int] | None:
    """Return a generating vector that has no header, which is known by its first component, 1."""
    if rows and all(row[:-1] == [j] for j, row in enumerate(rows, 1)):
        return numbers[1::2]
    # The header of a lattice or a net in one dimension starts with 1 too.
    headed = numbers[2:] == [1] or (len(rows) == 4 and len(rows[3]) == rows[1][0])
    return numbers if numbers[:1] == [1] and not headed else None


def _lines(text: str, name: str) -> list[latnet.Line]:
    """Return the lines that hold numbers."""
    lines = []
    for number, line in enumerate(text.splitlines(), 1):
        content, _, comment = line.partition("#")
        values = [_whole(word) for word in re.findall(r"[^\s,;]+", content)]
        if min(values, default=0) < 0:
            raise InputError(
                f"Line {number} of {name} is {line[:60]!r}. A lattice or a net holds only whole "
                "numbers, and comments after #. A table of points needs a column named weight."
            )
        if values:
            lines.append(latnet.Line(values, comment))
    return lines


def _whole(word: str) -> int:
    """Return the whole number that a word spells, or −1."""
    if not _NUMBER.fullmatch(word):
        return -1
    value = int(word) if word.isdecimal() else Fraction(word)
    return -1 if value % 1 else int(value)


def _lattice(vector: list[int], size: int, shift: list[str] | None, tent: bool) -> Lattice:
    if not 1 <= size <= MAX_SIZE:
        raise ValueError(f"its size is {size}, not from 1 to {MAX_SIZE}")
    moved = None if shift is None else np.array(shift, float)
    if moved is not None and (len(moved) != len(vector) or not ((moved >= 0) & (moved < 1)).all()):
        raise ValueError("its shift is not a point of the unit cube")
    return Lattice(np.array([z % size for z in vector]), size, moved, tent)


def _net(
    matrices: list[list[int]], size: int, digits: int, shift: list[str] | None
) -> DigitalSequence:
    m = len(matrices[0])
    if any(len(matrix) != m for matrix in matrices) or size not in (m, 1 << m):
        raise ValueError(f"its header gives the size {size}, which not every matrix has")
    if not 0 < digits <= 128 or max(map(max, matrices)) >> digits:
        raise ValueError(f"its columns do not have the {digits} digits that its header gives")
    columns = [[column << BITS >> digits for column in matrix] for matrix in matrices]
    moved = np.array(shift or ["0"] * len(matrices), np.uint64)
    if len(moved) != len(matrices) or (moved >> BITS).any():
        raise ValueError(f"its shift is not one number of {BITS} digits for each coordinate")
    return DigitalSequence(np.array(columns, np.uint64).T.copy(), moved)
