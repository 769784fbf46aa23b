"""Files are written whole, and read back as they were."""

import numpy as np
import openpyxl
import pandas as pd
import pytest

from riesz import InputError
from riesz.files import Hints, read_table, write_table
from riesz.files.atomic import replacing

LABELS = ["=1+1", "@home", "-x", "'=quoted", "Zürich, ZH", "+41 44"]


@pytest.mark.parametrize("name", ["out.csv", "out.tsv", "out.csv.gz", "out.xlsx"])
def test_round_trip(tmp_path, name):
    values = np.random.default_rng(0).normal(size=len(LABELS))
    write_table({"=label": LABELS, "x": values}, tmp_path / name)
    table = read_table(tmp_path / name)
    np.testing.assert_array_equal(table.numbers("x"), values)
    assert table.text("=label").tolist()[:3] == LABELS[:3]


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx"])
def test_infinities_and_names_that_repeat_or_are_numbers(tmp_path, name):
    frame = pd.DataFrame([["=a", "b", -np.inf], ["c", None, 0.5]], columns=["n", "n", 7])
    write_table(frame, tmp_path / name)
    table = read_table(tmp_path / name, Hints(header=1))
    cells = {column: table.text(column).tolist() for column in table.names}
    assert cells == {"n": ["=a", "c"], "n #2": ["b", ""], "7": ["-inf", "0.5"]}


def test_text_is_not_a_formula(tmp_path):
    for name in ("out.csv", "out.xlsx"):
        write_table({"label": LABELS, "x": -1.0}, tmp_path / name)
    lines = (tmp_path / "out.csv").read_text("utf-8-sig").splitlines()
    assert lines[1:4] == ["'=1+1,-1.0", "'@home,-1.0", "'-x,-1.0"]
    cell = openpyxl.load_workbook(tmp_path / "out.xlsx").active["A2"]
    assert (cell.value, cell.data_type) == ("=1+1", "s")


def test_a_table_is_copied_in_its_own_dialect(tmp_path):
    content = "code;long;size;n\n007;12345678901234567891;1,5;3\n012;12345678901234567892;;4\n"
    (tmp_path / "in.csv").write_text(content)
    table = read_table(tmp_path / "in.csv")
    write_table(table.verbatim(), tmp_path / "out.csv", like=table)
    assert (tmp_path / "out.csv").read_text() == content


def test_a_failed_write_leaves_the_old_file(tmp_path):
    path = tmp_path / "kept.txt"
    path.write_text("old")

    def fail():
        with replacing(path) as draft:
            draft.write_text("half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fail()
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]


def test_a_link_stays_a_link(tmp_path):
    (tmp_path / "link.csv").symlink_to(tmp_path / "real.csv")
    write_table({"x": [1]}, tmp_path / "link.csv")
    assert (tmp_path / "real.csv").read_text() == "x\n1\n"


def test_a_missing_folder_is_named(tmp_path):
    with pytest.raises(InputError, match="there is no folder"):
        write_table({"x": [1]}, tmp_path / "absent" / "out.csv")
