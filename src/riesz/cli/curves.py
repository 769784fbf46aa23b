"""Finding the measured curve in a table, for `riesz invert`."""

from typing import Any

import numpy as np

from riesz import files
from riesz.cli.app import say
from riesz.cli.reading import rows_with_values
from riesz.cli.report import count
from riesz.errors import InputError
from riesz.files.names import listing


def find_curve(
    table: "files.Table", x: str | None, y: str | None, imag: str | None
) -> tuple[Any, ...]:
    """The abscissae, the data, the mask of the table's rows that they come from, and in words."""
    x_name = table.find(x) if x else _default_x(table, y and table.find(y))
    imag_name = imag and table.find(imag)
    y_name = table.find(y) if y else _default_y(table, x_name, imag_name)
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
    measured = f"{y_name} {sign} i ({imag_name})" if imag_name else y_name
    source = f"{measured} against {x_name}, {count(rows.sum(), 'row')}"
    return where[rows], data[rows], rows, source


def _default_x(table: "files.Table", y_name: str | None) -> str:
    """The first column of numbers or, of just two, the only one that is in order."""

    def in_order(name: str) -> bool:
        steps = np.diff(table.numbers(name, blanks_ok=True))
        return bool((steps > 0).any() != (steps < 0).any())

    numeric = [name for name in table.variables if name != y_name and table.kind(name) == "numbers"]
    if len(numeric) == 2 and not y_name and not in_order(numeric[0]) and in_order(numeric[1]):
        say(f"note: Took {numeric[1]!r} as x, since it is in order. Choose with --x and --y.")
        return numeric[1]
    return [*numeric, *table.names][0]


def _default_y(table: "files.Table", x_name: str, imag_name: str | None) -> str:
    """The real part beside the imaginary one, or else the first column after x that varies."""
    place = table.names.index(x_name)
    others = table.names[place + 1 :] + table.names[:place]
    if imag_name in others:
        place = others.index(imag_name)
        others = others[:place][::-1] + others[place + 1 :]
    if not others:
        raise InputError(f"{table.source} has no column for the data, besides {x_name!r}.")
    if len(table.names) == 2 + bool(imag_name):
        return others[0]
    y_name = next((name for name in others if table.text(name).nunique() > 1), others[0])
    say(f"note: Took {x_name!r} as x and {y_name!r} as y. Choose with --x and --y.")
    return y_name
