"""Finding the measured curve in a table, for `riesz invert`."""

import re
from typing import NamedTuple

import numpy as np

from riesz import files
from riesz.checks import Array
from riesz.cli.app import say
from riesz.cli.reading import rows_with_values, say_left_out
from riesz.errors import InputError
from riesz.files.names import listing
from riesz.files.numbers import find_clock
from riesz.phrases import count

_FREQUENCY = re.compile(r"^freq|\b[kM]?Hz\b", re.IGNORECASE)


class Curve(NamedTuple):
    """A curve's values, with any standard deviations, and where in which table they stand."""

    x: Array
    y: Array
    noise: Array | None
    table: "files.Table"
    lines: Array
    x_name: str
    y_name: str
    description: str


def all_curves(table: "files.Table", x: str | None) -> tuple[str, list[str]]:
    """The column of x, and every other column of numbers but a counter before it."""
    x_name = table.find(x) if x else _default_x(table, None, set(), impedance=False)
    names = [n for n in table.variables if n != x_name and table.kind(n) == "numbers"]
    before = set(names) & set(table.names[: table.names.index(x_name)])
    counters = {name for name in before if _counts_rows(table.numbers(name, blanks_ok=True))}
    return x_name, [name for name in names if name not in counters]


def find_curve(
    table: "files.Table",
    x: str | None,
    y: str | None,
    imag: str | None,
    noise: str | None,
    impedance: bool,
) -> Curve:
    """The curve in the named columns, or in the likeliest."""
    y_name, imag_name, noise_name = (name and table.find(name) for name in (y, imag, noise))
    x_name = table.find(x) if x else _default_x(table, y_name, {imag_name, noise_name}, impedance)
    y_name = y_name or _default_y(table, x_name, imag_name, noise_name)
    if len({x_name, y_name, imag_name}) < 3:
        raise InputError("--x, --y and --imag must name different columns.")
    data = table.numbers(y_name, blanks_ok=True)
    if imag_name:
        # Impedance analysers write -Im(Z), so that the arcs of a capacitor point upwards.
        sign = "-" if imag_name.startswith(("-", "−")) else "+"
        data = data + complex(f"{sign}1j") * table.numbers(imag_name, blanks_ok=True)
    where = table.numbers(x_name, blanks_ok=True)
    rows = rows_with_values(table, ~np.isnan(data + where), f"{x_name!r} or {y_name!r}")
    if not data[rows].real.any():
        raise InputError(
            f"{table.source}, column {y_name!r}, holds only zeros. Name the data with --y: the "
            f"columns are {listing(table.names)}."
        )
    if impedance:
        # A potentiostat logs its rests and its unmeasured frequencies as zeros in the same table.
        idle = rows & ((where == 0) | (data == 0))
        rows = rows & ~idle
        if not rows.any():
            raise InputError(
                f"{table.source}, column {x_name!r}, has no frequency with an impedance. Name the "
                f"frequencies with --x: the columns are {listing(table.names)}."
            )
        say_left_out(table.lines[idle], "at 0 Hz or 0 Ω, where no impedance was measured")
    measured = f"{y_name} {sign} i ({imag_name})" if imag_name else y_name
    source = f"{measured} against {x_name}, {count(rows.sum(), 'row')}"
    deviations = table.numbers(noise_name, blanks_ok=True)[rows] if noise_name else None
    return Curve(
        where[rows], data[rows], deviations, table, table.lines[rows], x_name, y_name, source
    )


def _default_x(
    table: "files.Table", y_name: str | None, taken: set[str | None], impedance: bool
) -> str:
    """The first column of numbers, unless a name or the order of the values points to another."""

    def values(name: str) -> Array:
        column = table.numbers(name, blanks_ok=True)
        return column[~np.isnan(column)]

    def took(name: str, reason: str) -> str:
        say(f"note: Took {name!r} as x, since {reason}. Choose with --x and --y.")
        return name

    numeric = [
        name for name in table.variables if name not in taken and table.kind(name) == "numbers"
    ]
    free = [name for name in numeric if name != y_name]
    if impedance and (named := list(filter(_FREQUENCY.search, free))):
        return named[0]
    if len(numeric) > 2 and y_name not in numeric[:2] and _counts_rows(values(numeric[0])):
        following = values(numeric[1])
        if _in_order(following) if impedance else _is_axis(following):
            return took(numeric[1], f"{numeric[0]!r} only counts the rows")
    if len(numeric) > 1 and numeric[0] != y_name and _in_order(values(numeric[0])):
        return numeric[0]
    for name in table.variables:
        if name not in {*numeric, *taken, y_name} and find_clock(table.text(name).tolist()):
            return took(name, "it holds times")
    if len(free) == 2 and not y_name and _in_order(values(free[1])):
        return took(free[1], "it is in order")
    return [*free, *table.names][0]


def _in_order(values: Array) -> bool:
    steps = np.diff(values)
    return bool((steps > 0).any() != (steps < 0).any())


def _counts_rows(values: Array) -> bool:
    """Whether these are whole numbers that go up by one, but for rows that were removed."""
    return len(values) > 2 and not any(values % 1) and bool(np.median(np.diff(values)) == 1)


def _is_axis(values: Array) -> bool:
    """Whether values rise evenly or ever faster, as times do. A recovery levels off instead."""
    steps = np.diff(values)
    if len(steps) < 2 or steps.min() < 0 or not steps.any():
        return False
    half = len(steps) // 2
    return bool(steps[-half:].sum() >= steps[:half].sum() - np.median(steps))


def _default_y(
    table: "files.Table", x_name: str, imag_name: str | None, noise_name: str | None
) -> str:
    """The real part beside the imaginary one, or else the first column after x that varies."""
    place = table.names.index(x_name)
    others = [name for name in table.names[place + 1 :] + table.names[:place] if name != noise_name]
    if imag_name in others:
        place = others.index(imag_name)
        others = others[:place][::-1] + others[place + 1 :]
    if not others:
        raise InputError(f"{table.source} has no column for the data, besides {x_name!r}.")
    if len(others) == 1:
        return others[0]
    y_name = next((name for name in others if table.text(name).nunique() > 1), others[0])
    say(f"note: Took {x_name!r} as x and {y_name!r} as y. Choose with --x and --y.")
    return y_name
