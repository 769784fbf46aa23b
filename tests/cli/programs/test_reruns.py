"""A second command loses no run of the first, and reuses none that is out of date."""

import py_compile
import shutil
import sys
from pathlib import Path

import pandas as pd
import pytest

from riesz import read_checkpoint
from riesz.cli.external.mirror import shows_use

RESUME = "--checkpoint runs.ckpt"


@pytest.mark.parametrize("options", ["", RESUME])
def test_a_rerun_that_fails_early_replaces_no_table(study, model, options):
    model("echo $1")
    study("-o runs.csv")
    before = Path("runs.csv").read_text()
    model("case $1 in 0.[01]*) echo $1;; *) exit 1;; esac")
    status, _, err = study(f"-o runs.csv {options}")
    assert (status, "runs-2.csv" in err) == (2, True)
    assert Path("runs.csv").read_text() == before
    assert 0 < len(pd.read_csv("runs-2.csv")) < 16


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_runs_are_saved_elsewhere_if_their_table_cannot_be_written(study, model):
    model("echo $1")
    Path("full.csv").symlink_to("/dev/full")
    assert study("-o full.csv").status == 2
    assert len(pd.read_csv("riesz-runs.csv")) == 16


@pytest.mark.parametrize("edited", ["model", "../deck.txt", "included.txt"])
def test_a_checkpoint_is_refused_after_an_edit_unless_it_is_trusted(study, model, edited):
    if edited == "included.txt" and not shows_use(Path.cwd()):
        pytest.skip("this file system keeps no access times")
    model("cat included.txt; echo $1")
    for name in ("../deck.txt", "included.txt", "notes.txt"):
        Path(name).write_text("\n")
    command = "./model {x} --deck=../deck.txt"
    first = study(RESUME, command)
    assert "reusing" not in first.err

    Path("notes.txt").write_text("No run reads this.")
    Path(edited).touch()
    assert "reusing its 16 finished runs" in study(RESUME, command).err

    Path(edited).write_text(Path(edited).read_text() + "# edited\n")
    before = Path("runs.ckpt").read_bytes()
    status, out, err = study(RESUME, command)
    assert (status, out, edited in err, "--trust-checkpoint" in err) == (2, "", True, True)
    assert Path("runs.ckpt").read_bytes() == before
    for options in (f"{RESUME} --trust-checkpoint", RESUME):
        again = study(options, command)
        assert (again.data["interval"], "reusing" in again.err) == (first.data["interval"], True)


def test_an_edit_to_a_module_is_seen_behind_its_cache(study):
    if not shows_use(Path.cwd()):
        pytest.skip("this file system keeps no access times")
    Path("model.py").write_text("import sys, physics\nprint(physics.k * float(sys.argv[1]))")
    Path("physics.py").write_text("k = 1")
    py_compile.compile("physics.py")
    command = f"{sys.executable} -S model.py {{x}}"
    study(RESUME, command)
    Path("physics.py").write_text("k = 100")
    assert "a change to physics.py" in study(RESUME, command).err


def test_another_program_of_the_same_name_on_the_path_is_an_edit(study, model, monkeypatch):
    for version in ("1", "2"):
        model(f"echo {version}", f"../{version}/solve")
        monkeypatch.setenv("PATH", str(Path.cwd().parent / version), prepend=":")
        outcome = study(RESUME, "solve {x}")
    assert "a change to solve" in outcome.err


def test_an_edit_to_a_template_that_runs_fill_in_is_seen(study, model):
    model('sed "s/X/$1/" deck > new; mv new deck; cat deck')
    Path("deck").write_text("X\n")
    assert study(RESUME).status == study(RESUME).status == 0
    Path("deck").write_text("-X\n")
    assert "before a change to deck" in study(RESUME).err


def test_a_checkpoint_with_no_runs_survives_the_mending_of_the_program(study, model):
    model("exit 1")
    assert study(RESUME).status == 2
    model("echo $1")
    first = study(RESUME).data
    assert study(RESUME).data["interval"] == first["interval"]


def test_a_checkpoint_of_release_0_2_resumes_whole_and_then_sees_edits(study, model):
    shutil.copy(Path(__file__).with_name("format-1.checkpoint"), "runs.ckpt")
    points, values = read_checkpoint("runs.ckpt")
    assert (len(values), points[:, 0].tolist()) == (16, values.tolist())
    model("exit 1")
    outcome = study(RESUME)
    assert outcome.data["estimate"] == pytest.approx(values.mean())
    assert "does not record the program's files" in outcome.err
    model("exit 2")
    assert "a change to model" in study(RESUME).err


def test_reuse_is_reported_for_a_formula(riesz):
    line = f"integrate 'x^2' -i 'x=uniform(0,1)' {RESUME}"
    assert ["reusing" in riesz(line).err for _ in range(2)] == [False, True]
