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
        ("study list.toml", "takes one value"),
    ],
)
def test_mistakes_are_named(riesz, line, message):
    Path("late.toml").write_text('formula = "x"\n[inputs]\nx = "normal(0,1)"\nn = 64\n')
    Path("list.toml").write_text('formula = "x"\nn = [8, 16]\n')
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
        ("stress = 12\nyield stress = 250\n", ["stress"], 12),
        ("INFO stress = 1\nINFO stress = 2\n", ["stress"], 2),
        ("T = 300\nt = 2\n", ["T", "t"], [300, 2]),
        ('\ufeff{"u": [1,\n 2,3]}', ["u"], [1, 2, 3]),
        ("\ufeff1.5", [], 1.5),
        ("max stress = 12\nmin stress = 2\n", ["stress"], "Name one in full"),
        ("", [], "empty"),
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
            read_results(path, names, set(), is_log=False)
    else:
        assert read_results(path, names, set(), is_log=False) == results


def test_a_last_line_of_residuals_is_not_taken_for_a_missing_result(tmp_path):
    def read(text, ways):
        (path := tmp_path / "log").write_text(text)
        return read_results(path, ["stress"], ways, is_log=True)

    good, diverged = "1e-9\nstress = 12", "0.7"
    ways = set()
    assert read(good, ways) == 12
    with pytest.raises(RunFailed, match="gave no stress"):
        read(diverged, ways)
    read(diverged, ways := set())
    with pytest.raises(RunFailed, match="others gave only numbers") as raised:
        read(good, ways)
    assert raised.value.everywhere


def test_options_after_a_toml_file_replace_its_lists_and_laws(riesz):
    Path("s.toml").write_text(
        'Formula = "x + 0*y"\nn = 32\nquantiles = [0.1, 0.9]\nbelow = 0.1\n'
        '[inputs]\nx = "normal(0,1)"\ny = "normal(0,1)"\n'
    )
    line = 'study s.toml -i "x=uniform(0,4)" --quantile 0.25 --above 1 --above=3 --json'
    found = riesz(line).data
    assert found["inputs"] == ["x", "y"]
    assert found["quantile"]["estimate"] == pytest.approx(1, abs=0.01)
    assert found["probability"]["estimate"] == pytest.approx([0.75, 0.25], abs=0.01)


def test_a_rerun_with_failures_replaces_no_finished_run(riesz):
    riesz(program("print(x)") + " -n 8 -o runs.csv")
    before = Path("runs.csv").read_text()
    found = riesz(program("assert y < 2.2\nprint(x)") + " -n 8 -o runs.csv")
    assert Path("runs.csv").read_text() == before
    assert "runs-2.csv" in found.out


def test_runs_are_kept_if_the_study_cannot_be_saved(riesz, monkeypatch):
    def save(*_):
        raise OSError("The disk has gone.")

    monkeypatch.setattr(library.Study, "save", save)
    assert riesz(program("print(x)") + " -n 8 --save s.riesz").status == 2
    assert len(pd.read_csv("riesz-runs.csv")) == 8


def test_a_named_series_goes_on_from_its_table_and_survives_an_interruption(riesz, monkeypatch):
    line = program("print('u =', [x * k + y for k in range(8)])") + " -t u"
    riesz(f"{line} -n 8 -o old.csv")

    def interrupt(*_, **__):
        raise KeyboardInterrupt

    monkeypatch.setattr(library.Study, "mean", interrupt)
    assert riesz(f"{line} --runs old.csv -n 12").status == 130
    table = pd.read_csv("riesz-runs.csv").drop_duplicates()
    assert len(table) == 12
    np.testing.assert_allclose(table["u_8"], 7 * table["x"] + table["y"])


def test_a_table_can_grow_before_it_has_results_and_knows_words_for_failure(riesz):
    riesz(f"study {XY} --suggest 8 -o runs.csv")
    assert riesz(f"study runs.csv {XY} --suggest 8").status == 0
    table = pd.read_csv("runs.csv").drop_duplicates().eval("result = x").astype(object)
    table.loc[[2, 15], "result"] = "Error", "timed out"
    table.to_csv("runs.csv", index=False)
    found = riesz(f"study runs.csv {XY} --json").data
    assert (found["n_evals"], found["failed"]) == (16, 2)
    table.replace("Error", "oops").to_csv("runs.csv", index=False)
    assert "or write failed" in riesz(f"study runs.csv {XY}").err
