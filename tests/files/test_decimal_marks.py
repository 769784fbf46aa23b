"""A mark in one column does not change the numbers in another without good reason."""

import pytest

from riesz import InputError
from riesz.files import Hints, read_table, write_table


def numbers(path, content):
    path.write_text(content)
    return read_table(path, tell=len).numbers("x").tolist()


@pytest.mark.parametrize(
    ("content", "values"),
    [
        ('x,rooms\n1.125,"1,2"\n2.375,attic\n', [1.125, 2.375]),
        ('x,rooms\n1.125,"1,2"\n2.375,"3,4"\n', [1.125, 2.375]),
        ("x\trooms\n1.125\t1,2\n2.375\t1,2,3\n", [1.125, 2.375]),
        ("x\ty\n1,125\t1,2\n2,375\t3,4\n", [1.125, 2.375]),
        ("x;y\n1.125;1,2\n950;3,4\n", [1125, 950]),
        ('x,y\n"1,125",1.2\n950,3.4\n', [1125, 950]),
    ],
)
def test_only_columns_of_numbers_show_the_mark(tmp_path, content, values):
    assert numbers(tmp_path / "t.csv", content) == values


@pytest.mark.parametrize(
    "content",
    [
        "x;rooms\n1.125;1,2\n2.375;attic\n",
        "x;version\n1,125;1.2\n2,375;1.3\n",
        "x\trooms\n1.125\t1,2\n2.375\t3,4\n",
        'x,y\n1.125,"1,2"\n950,"3,4"\n',
    ],
)
def test_a_doubt_is_named(tmp_path, content):
    with pytest.raises(InputError, match="--decimal"):
        numbers(tmp_path / "t.csv", content)


@pytest.mark.parametrize("content", ["x;y\n1.125;1,2\n950;3,4\n", "x\ty\n1,125\t1.2\n950\t3.4\n"])
def test_a_thousands_mark_that_rests_on_other_columns_is_named(tmp_path, content):
    (tmp_path / "t.csv").write_text(content)
    with pytest.warns(UserWarning, match="with a thousands mark"):
        assert read_table(tmp_path / "t.csv").numbers("x").tolist() == [1125, 950]


@pytest.mark.parametrize("decimal", [None, ",", "."])
def test_a_true_number_is_never_reinterpreted(tmp_path, decimal):
    write_table({"x": [1.125, 2.375], "rooms": ["1,2", "3,4"]}, tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx", Hints(decimal=decimal)).numbers("x").tolist() == [
        1.125,
        2.375,
    ]


def test_a_true_number_among_text_keeps_its_value(tmp_path):
    write_table({"x": [1.125, "1,2", "1.125"], "n": 1}, tmp_path / "t.xlsx")
    assert read_table(tmp_path / "t.xlsx").numbers("x").tolist() == [1.125, 1.2, 1125]
