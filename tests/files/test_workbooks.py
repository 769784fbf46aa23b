"""A workbook's cells keep their types on the way in and on the way out."""

from datetime import UTC, date, datetime, time, timedelta

import numpy as np
import openpyxl
import pandas as pd
import pytest

from riesz import InputError
from riesz.files import read_table, write_table
from riesz.files.cells import Percent, Quantity
from riesz.files.sources import read_pages


def save(path, cells):
    """A column of values, each with its number format or None, beside a column of plain numbers."""
    book = openpyxl.Workbook()
    book.active.append(["x", "cell"])
    for row, (value, number_format) in enumerate(cells, 2):
        book.active.append([row, value])
        if number_format:
            book.active.cell(row, 2).number_format = number_format
    book.save(path)
    return path


@pytest.mark.parametrize(
    ("value", "number_format", "stored"),
    [
        (1.125, None, 1.125),
        ("008.45", None, "008.45"),
        ("two\nlines ", None, "two\nlines "),
        (True, None, True),
        (0.07, "0.0%", Percent(0.07, "0.0%")),
        *(
            (7, shown, Quantity(7, unit, shown))
            for shown, unit in [
                ('0"%"', "%"),
                (r"0\%", "%"),
                (r"0.0\ \k\g", "kg"),
                ('0 "lb";[Red]-0 "lb"', "lb"),
                (r"#,##0.00\ [$€-407]", "€"),
                ('_("$"* #,##0_);_("$"* (#,##0)', "$"),
            ]
        ),
        *((7, shown, 7) for shown in ('0.0,,"m"', '"No. "0', r"000\-0000", "[$-409]0.00")),
        (45322.5, "dd/mm/yyyy", datetime(2024, 1, 31, 12)),
        (45322.5, "h:mm", datetime(2024, 1, 31, 12)),
        (0.5, "h:mm", time(12)),
        (1.5, "[h]:mm", timedelta(hours=36)),
        (1.5, "h:mm", timedelta(hours=36)),
    ],
)
def test_a_cell_keeps_its_type(tmp_path, value, number_format, stored):
    (page,) = read_pages(save(tmp_path / "book.xlsx", [(value, number_format)]))
    assert (page.stored[1, 1], type(page.stored[1, 1])) == (stored, type(stored))
    assert page.text.count("\n") == 2


@pytest.mark.parametrize(
    ("number_format", "values", "read"),
    [
        ("0.0%", [0.07, 0.255, 1], [7, 25.5, 100]),
        ("[h]:mm:ss", [0.5, 1, 2.25, 100], [43_200, 86_400, 194_400, 8_640_000]),
        ("h:mm:ss", [0.5, 1, 2.25, 100], [43_200, 86_400, 194_400, 8_640_000]),
    ],
)
def test_percentages_and_durations_are_read_as_shown(tmp_path, number_format, values, read):
    path = save(tmp_path / "book.xlsx", [(value, number_format) for value in values])
    assert read_table(path, tell=len).numbers("cell").tolist() == read


def test_every_type_of_cell_comes_back(tmp_path):
    cells = [0.1 + 0.2, 7, True, "1.10", "=1", "a\r\nb\x07", "_x000D_", Percent(0.07, "0%"), None]
    cells += [datetime(2024, 1, 31, 9, 30), time(9, 30), timedelta(hours=26), "x" * 32_767]
    write_table({"cell": pd.Series(cells, dtype=object), "x": 1}, tmp_path / "out.xlsx")
    stored = read_pages(tmp_path / "out.xlsx")[0].stored[1:, 0]
    assert [(cell, type(cell)) for cell in stored] == [(cell, type(cell)) for cell in cells]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (1234567890123456789, "1234567890123456789"),
        (np.uint64(2**64 - 1), "18446744073709551615"),
        (-4111111111111111, "-4111111111111111"),
        (pd.Timestamp("2024-07-01 09:30", tz="Europe/Paris"), "2024-07-01 09:30:00+02:00"),
        (pd.Timestamp("2024-07-01 09:30:00.000000001"), "2024-07-01 09:30:00.000000001"),
        (time(9, 30, tzinfo=UTC), "09:30:00+00:00"),
        (date(1850, 3, 1), "1850-03-01"),
        (1 + 2j, "(1+2j)"),
    ],
)
def test_what_a_cell_would_round_is_written_as_text(tmp_path, value, text):
    write_table({"cell": [value]}, tmp_path / "out.xlsx")
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"].value == text


@pytest.mark.parametrize("text", ["x" * 32_768, "😀" * 20_000], ids=["letters", "pairs"])
def test_text_too_long_for_a_cell_is_refused(tmp_path, text):
    with pytest.raises(InputError, match="Row 3 of column 'note' has more than the 32,767"):
        write_table({"note": ["short", text]}, tmp_path / "out.xlsx")
    assert not list(tmp_path.iterdir())


def test_cells_of_mixed_types_are_spelt_in_a_text_table(tmp_path):
    cells = [1, True, 1.5, Percent(0.125), timedelta(hours=-26), "1.10", None]
    (tmp_path / "in.csv").write_text("a;b\n1,5;2\n")
    frame = {"cell": pd.Series(cells, dtype=object), "wait": pd.Timedelta(hours=25)}
    write_table(frame, tmp_path / "out.csv", like=read_table(tmp_path / "in.csv"))
    lines = (tmp_path / "out.csv").read_text().splitlines()[1:]
    spelt = ["1", "True", "1,5", "12,5%", "-26:00:00", "1.10", ""]
    assert lines == [f"{cell};25:00:00" for cell in spelt]
