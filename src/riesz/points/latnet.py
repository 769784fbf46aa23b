"""LatNet Builder's files of Sobol' points, polynomial lattices, and interlaced or scrambled nets.

Their numbers alone could be those of a lattice, so they are known by their comments: a title, and
a label after each number of the header. Each becomes generating matrices, as in a plain net's file.
"""

import re
from typing import NamedTuple

import numpy as np

from riesz.errors import InputError
from riesz.points import sobol
from riesz.points.base2 import BITS

_SOBOL = re.compile(r"^# (Parameters|Initial direction numbers)\b.* for Sobol points", re.MULTILINE)
_POLYNOMIAL = "# Parameters for a polynomial lattice rule"
_SCRAMBLED = "# Columns of original gen. matrices"
_INTERLACED = "# Interlacing factor"
_LABELS = ("dimensions", "Interlacing factor", "components", "points", "modulus", "digits")


class Line(NamedTuple):
    """The numbers on a line, and the comment after them."""

    numbers: list[int]
    comment: str


class Matrices(NamedTuple):
    """A net of 2^m points: the m columns of each matrix, and how many matrices are interlaced."""

    columns: list[list[int]]
    m: int
    digits: int
    order: int


def recognises(text: str) -> bool:
    """Whether a file is of a kind that `matrices` reads."""
    marks = (_POLYNOMIAL, _SCRAMBLED, _INTERLACED)
    return bool(_SOBOL.search(text)) or any(mark in text for mark in marks)


def refuse_screen_output(text: str, name: str) -> None:
    """Name the layout that LatNet Builder prints for people to read."""
    if "// Number of columns" in text:
        raise InputError(
            f"{name} holds what LatNet Builder prints on the screen. Run it with --output-folder "
            "and --output-style net, and read the output.txt that it writes."
        )


def refuse_bare_direction_numbers(rows: list[list[int]], name: str) -> None:
    """Name Sobol' direction numbers that have lost their comments, and could pass for a lattice.

    After a header of at most two numbers, their rows are as long as the polynomials' degrees.
    """
    for start in range(3):
        header, body = rows[:start], rows[start:]
        if len(body) < 2 or any(len(row) > 1 for row in header) or body[0] != [1]:
            continue
        degrees = [int(p).bit_length() - 1 for p in sobol.primitive_polynomials(len(body) + 1)[1:]]
        if list(map(len, body)) == degrees and all(map(_are_direction_numbers, body)):
            raise InputError(
                f"{name} looks like LatNet Builder's Sobol' direction numbers without their "
                "comments. Restore those or, if it is a lattice, put one number on each line."
            )


def _are_direction_numbers(row: list[int]) -> bool:
    return all(number % 2 and number < 2**k for k, number in enumerate(row, 1))


def matrices(text: str, lines: list[Line], size: int | None) -> Matrices:
    """Return the net in a file, or raise ValueError. `size` stands in for a missing header."""
    header, rows = {}, []
    for numbers, comment in lines:
        if label := next((label for label in _LABELS if label in comment), None):
            header[label] = numbers[0]
        else:
            rows.append(numbers)
    order, is_sobol = header.get("Interlacing factor", 1), _SOBOL.search(text)
    # Early versions give no size for Sobol' points, and their dimension only in a comment.
    if is_sobol and size:
        header.setdefault("points", max(1, (size - 1).bit_length()))
    if is_sobol and (stated := re.search(r"^# (\d{1,9}) dimensions", text, re.MULTILINE)):
        header.setdefault("dimensions", int(stated[1]))

    def given(label: str) -> int:
        if not header.get(label):
            remedy = " (pass their number as n)" if is_sobol and label == "points" else ""
            raise ValueError(f"its header does not give the {label}{remedy}")
        return header[label]

    count, m = given("dimensions") * order, given("points")
    # Sobol' points leave out their first coordinate. A scrambled net lists the original
    # matrices, then the scrambles, then their products.
    expected = count - 1 if is_sobol else 3 * count if _SCRAMBLED in text else count
    if len(rows) != expected or not count:
        raise ValueError(f"it has {len(rows)} lines after its header, not {expected}")
    if is_sobol:
        return Matrices(_sobol(rows, m, "JK format" in text), m, BITS, order)
    if _POLYNOMIAL in text:
        return Matrices([_polynomial(row, given("modulus"), m) for row in rows], m, m, order)
    return Matrices(rows[-count:], m, given("digits"), order)


def _sobol(rows: list[list[int]], m: int, with_polynomials: bool) -> list[list[int]]:
    """The matrices from initial direction numbers, with Joe and Kuo's polynomials by default.

    A row that has its polynomial starts with the coordinate, the degree and the inner coefficients.
    """
    if m > sobol.LOG_LENGTH or len(rows) >= sobol.MAX_DIM:
        raise ValueError(f"it exceeds 2^{sobol.LOG_LENGTH} points or {sobol.MAX_DIM:,} coordinates")
    polynomials = sobol.primitive_polynomials(len(rows) + 1).copy()
    initial = np.zeros((len(polynomials), sobol.LOG_LENGTH), np.int64)
    for j, row in enumerate(rows, 1):
        if with_polynomials:
            match row:
                case [_, degree, inner, *row] if inner.bit_length() < degree <= sobol.LOG_LENGTH:
                    polynomials[j] = 1 << degree | inner << 1 | 1
                case _:
                    raise ValueError(f"coordinate {j + 1} has no valid polynomial")
        degree = int(polynomials[j]).bit_length() - 1
        if len(row) != degree or not _are_direction_numbers(row):
            raise ValueError(
                f"coordinate {j + 1} needs {degree} odd direction numbers, the k-th below 2^k"
            )
        initial[j, :degree] = row
    return sobol.direction_numbers(polynomials, initial)[:m].T.tolist()


def _polynomial(row: list[int], modulus: int, m: int) -> list[int]:
    """The matrix of one coordinate of a polynomial lattice, whose polynomials are bit patterns.

    Column c holds the digits u_{c+1}, ..., u_{c+m} of q(z)/p(z) = Σ u_l z^−l, for the component q
    and the modulus p (Dick and Pillichshammer, Digital Nets and Sequences, chapter 10).
    """
    if modulus.bit_length() != m + 1 or len(row) != 1 or row[0] >> m:
        raise ValueError(f"its modulus must have degree {m}, and each component a lower one")
    remainder, digits = row[0], 0
    for _ in range(2 * m - 1):
        remainder <<= 1
        digit = remainder >> m
        remainder ^= digit * modulus
        digits = digits << 1 | digit
    return [digits >> (m - 1 - c) & (1 << m) - 1 for c in range(m)]
