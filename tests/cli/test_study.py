"""riesz study: a formula, a table, a program with its files, and a TOML file."""

import shlex
import shutil
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import riesz as library
from riesz.cli.external.results import read_results
from riesz.cli.external.templates import Template
from riesz.errors import InputError
from riesz.study.runs.failure import RunFailed

XY = '-i "x=normal(1,2)" -i "y=uniform(0,3)"'
PYTHON = f"{shlex.quote(sys.executable)} -S"
EXAMPLE = Path(__file__).parents[2] / "examples" / "shock_mount"


def holds(answer, truth):
    low, high = np.array(answer["interval"], float)
    return bool(((low - 1e-9 <= truth) & (truth <= high + 1e-9)).all())


def program(body):
    Path("deck.in").write_text("{x} {y}\n")
    Path("model.py").write_text(f"x, y = map(float, open('deck').read().split())\n{body}\n")
    return f'study --run "{PYTHON} model.py" --template deck.in {XY} -j 2'


def test_a_formula_gives_every_answer(riesz):
    laws = '-i "x=normal(0,1)" -i "y=normal(0,1)"'
    found = riesz(f'study "-x + 2*y" {laws} --quantile 0.99 --above 8 --rtol 0.1 --json').data
    law = stats.norm(0, 5**0.5)
    assert holds(found["mean"], 0)
    assert holds(found["std"], law.std())
    assert holds(found["quantile"], law.ppf(0.99))
    assert holds(found["sobol"]["total"], [0.2, 0.8])
    assert holds(found["probability"], law.sf(8))
    assert found["probability"]["error"] <= 0.1 * found["probability"]["estimate"]


def test_correlated_inputs_get_shapley_effects(riesz):
    laws = '-i "x=normal(0,1)" -i "y=normal(0,1)" --correlation x,y=0.5'
    found = riesz(f'study "x + y" {laws} -n 32 --json').data
    assert holds(found["std"], 3**0.5)
    assert holds(found["shapley"], [0.5, 0.5])
    assert found["sobol"] is None


def test_a_table_goes_back_and_forth_and_keeps_its_rows(riesz):
    assert riesz(f"study {XY} --suggest 32 -o runs.csv").status == 0
    first = pd.read_csv("runs.csv").eval("result = x * y").astype(object)
    first.loc[3, "result"] = "failed"
    first.to_csv("runs.csv", index=False)
    riesz(f"study runs.csv {XY} --suggest 8")
    found = riesz(f"study runs.csv {XY} --suggest 8 --json")
    table = pd.read_csv("runs.csv")
    assert (found.data["n_evals"], found.data["failed"]) == (32, 1)
    assert "8 rows at the end as pending" in found.err
    assert holds(found.data["mean"], 1.5)
    assert len(table) == len(table.drop_duplicates(["x", "y"])) == 48
    assert table["result"][3] == "failed"


def test_failed_runs_are_kept_and_repeated_only_on_request(riesz):
    line = program("assert y < 2.7\nprint('sum =', x + y, 'mm')\nprint('done')")
    line += " -t sum -n 32 --checkpoint c -o runs.csv --json"
    first = riesz(line)
    table = pd.read_csv("runs.csv")
    assert ((table["sum"] == "failed") == (table["y"] >= 2.7)).all()
    assert first.data["failed"] == (table["y"] >= 2.7).sum() > 0
    assert "AssertionError" in first.err
    assert holds(first.data["mean"], 2.5)

    program("print('sum =', x + y)")
    assert riesz(f"{line} --trust-checkpoint").data["failed"] == first.data["failed"]
    assert riesz(f"{line} --retry-failed").data["failed"] == 0


def test_a_program_that_always_fails_stops_with_its_own_message(riesz):
    found = riesz(program("raise SystemExit('no licence')") + " -n 256")
    assert found.status == 2
    assert "no licence" in found.err
    assert len(list(Path("riesz-runs").glob("failed-*"))) < 32


def test_old_files_of_the_same_names_are_neither_used_nor_changed(riesz):
    line = program("if y < 2.5: open('out', 'w').write(str(x))")
    for name in ("deck", "out"):
        Path(name).write_text("1000 1")
    found = riesz(f"{line} --result out -n 16 --save s.riesz --json").data
    study = library.load("s.riesz")
    assert found["failed"] == (study.points[:, 1] >= 2.5).sum() > 0
    assert (study.values == study.points[:, 0])[~study.failed].all()
    assert Path("deck").read_text() == Path("out").read_text() == "1000 1"


def test_a_template_is_never_written_where_runs_share_it(riesz):
    found = riesz(program("print(x)") + " --share . -n 16")
    assert found.status == 2
    assert "needs its own deck" in found.err
    assert not Path("deck").exists()


def test_an_edited_template_spoils_the_checkpoint(riesz):
    line = program("print(x + y)") + " -n 8 --checkpoint c"
    riesz(line)
    Path("deck.in").write_text("{y} {x}\n")
    found = riesz(line)
    assert found.status == 2
    assert "deck.in" in found.err


def test_the_example_runs_from_another_folder(riesz):
    shutil.copytree(EXAMPLE, "case")
    settings = Path("case/mount.toml")
    settings.write_text(settings.read_text().replace('"python ', f'"{PYTHON} '))
    found = riesz("study case/mount.toml -n 32 --report mount.html")
    assert found.status == 0, found.err
    assert "The input that matters most is pulse" in found.out
    assert "Probability above 25" in Path("mount.html").read_text()
    assert list(pd.read_csv("riesz-runs.csv").columns[-2:]) == ["travel", "shock"]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"study {XY}", "Give a formula"),
        (f"study missing.csv {XY}", "missing.csv"),
        (f"study x {XY} --quantile 99", "between 0 and 1"),
        (f"study x {XY} --correlation x,z=0.5", "must name two of the inputs"),
        (f"study x {XY} --template a.in", "Name it with --run"),
        ("study late.toml", "move it above"),
        ("study bare.toml", "Put text in quotes"),
    ],
)
def test_mistakes_are_named(riesz, line, message):
    Path("late.toml").write_text('formula = "x"\n[inputs]\nx = "normal(0,1)"\nn = 64\n')
    Path("bare.toml").write_text("[inputs]\nx = normal(0,1)\n")
    found = riesz(line)
    assert (found.status, message in found.err) == (2, True), found.err


def test_a_template_keeps_every_other_byte(tmp_path):
    source = tmp_path / "a.inp.in"
    source.write_bytes(b"\xb5m {x}\r\nblock { k ${y}; }\r\n{x:10.3E}|${HOME}")
    Template(str(source), ["x", "y"]).write(tmp_path / "a", np.array([0.1, 3.0]))
    assert (tmp_path / "a").read_bytes() == b"\xb5m 0.1\r\nblock { k 3; }\r\n 1.000E-01|${HOME}"
    source.write_text("{load} {laod}")
    with pytest.raises(InputError, match=r"Did you mean \{load}"):
        Template(str(source), ["load"])


@pytest.mark.parametrize(
    ("text", "names", "results"),
    [
        ("sag = 9\nmax stress [MPa]: 1.5D+01\nsag = 2 mm\n", ["sag", "max stress"], [2, 15]),
        ('{\n "a": 1.5,\n "b": -2e-3\n}\n', ["b", "a"], [-2e-3, 1.5]),
        ("a,b,c\n1,2,3\n", ["c", "a"], [3, 1]),
        ("time,u\n0,5\n1,6\n2,8\n", ["u"], [5, 6, 8]),
        ("5\n6\n8\n", [], [5, 6, 8]),
        ("1 2\n", ["a", "b"], [1, 2]),
        ("a = 1,5\n", ["a"], "ambiguous"),
        ("a = NaN\n", ["a"], "not finite"),
        ("time,u\n0,5\n1,6\n", [], "one column"),
        ("1 2 3\n", ["a", "b"], "3 numbers for 2"),
    ],
)
def test_results_are_found_in_a_file(tmp_path, text, names, results):
    (path := tmp_path / "out.txt").write_text(text)
    if isinstance(results, str):
        with pytest.raises(RunFailed, match=results):
            read_results(path, names, is_log=False)
    else:
        assert read_results(path, names, is_log=False) == results
