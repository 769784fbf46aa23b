"""The words of --run, and the numbers on a run's last line."""

import subprocess

import numpy as np
import pytest

from riesz import InputError
from riesz.cli.external.command import split
from riesz.cli.external.results import read_result
from riesz.study.runs.failure import RunFailed


@pytest.mark.parametrize(
    ("line", "result"),
    [
        ("0.1234-100", 1.234e-101),
        (" -0.5000+101  0.25D-02", [-5e100, 0.0025]),
        ("1d3", 1000),
        ("1.5,2.5", [1.5, 2.5]),
        ("1, 234.5", [1, 234.5]),
        ("1;2\t3", [1, 2, 3]),
    ],
)
def test_a_last_line(line, result):
    assert read_result(["a log", line]) == result


@pytest.mark.parametrize(
    "line", ["1,234.5", "-12,345,678", "0,5", "1.234,5", "12,34,567.8", "1,5E-03", "7 1,234.5"]
)
def test_a_comma_that_may_be_inside_a_number_is_refused(line):
    with pytest.raises(RunFailed, match="ambiguous"):
        read_result([line])


@pytest.mark.parametrize("line", ["12-345", "1\u202f234.5", "********", "NaN", "0.1+999", "done"])
def test_what_is_no_finite_number_is_refused(line):
    with pytest.raises(RunFailed):
        read_result([line])


def test_printed_numbers_are_read_back_exactly():
    rng = np.random.default_rng(0)
    for numbers in (rng.normal(size=(200, 3)) * 10.0 ** rng.integers(-300, 300, (200, 3))).tolist():
        fortran = [f"{x:.17E}" for x in numbers]
        fortran = [text.replace("E", "" if text[-5] == "E" else "D") for text in fortran]
        for words in (fortran, list(map(repr, numbers))):
            assert read_result([rng.choice([" ", ",", ", ", ";"]).join(words)]) == numbers


def test_a_windows_command_loses_its_quotes_and_keeps_its_backslashes():
    words = [r"C:\Program Files\solve.exe", r"C:\Users\O'Neil\a.msh", "--title=a b", "", "{x}"]
    assert split(subprocess.list2cmdline(words), windows=True) == words
    assert split("solve 'a b' --c=\"d e\"", windows=True) == ["solve", "a b", "--c=d e"]
    with pytest.raises(InputError, match="no closing quotation"):
        split('solve "a b', windows=True)
