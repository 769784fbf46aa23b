"""Runs cannot touch one another, and nothing that they write is lost."""

import os
import sys
from pathlib import Path

import pandas as pd
import pytest

from riesz import read_checkpoint
from riesz.cli.external import guard, layout, mirror


def assert_each_result_is_its_input(outcome):
    assert outcome.status in (0, 1), outcome.err
    runs = pd.read_csv("runs.csv")
    assert len(runs) == 16
    assert runs["result"].equals(runs["x"])


@pytest.mark.parametrize("file", ["new.txt", "old.txt", "case/old.txt", "../up.txt", "$TMPDIR/t"])
def test_runs_at_the_same_time_read_back_their_own_file(study, model, file):
    model(f"echo $1 > {file}; sleep 0.02; cat {file}")
    Path("case").mkdir()
    originals = [Path("old.txt"), Path("case/old.txt")]
    for original in originals:
        original.write_text("7")
    assert_each_result_is_its_input(study("-j 8 -o runs.csv"))
    assert [original.read_text() for original in originals] == ["7", "7"]
    assert set(os.listdir()) <= {"model", "case", "old.txt", "runs.csv", "riesz-runs"}


@pytest.mark.parametrize(
    "damage",
    [
        "echo 9 > left",
        "echo 9 > $TMPDIR/left",
        "mkdir case/left",
        "echo 8 > case/mesh",
        "chmod 0 case/mesh",
        "rm case/mesh",
        "rm -r case",
        "mv case other; ln -s other case",
        "rm alias; ln -s model alias",
        "echo 8 > alias",
        "rm -r ./*",
    ],
)
def test_each_run_starts_from_the_same_folder(study, model, damage):
    model(
        "set -e; [ ! -e left -a ! -e case/left -a ! -e $TMPDIR/left -a ! -L case ]\n"
        f'[ "$(cat case/mesh alias)" = 77 -a -n "$(find case/mesh -perm -400)" ]; {damage}; echo $1'
    )
    Path("case").mkdir()
    Path("case/mesh").write_text("7")
    Path("alias").symlink_to("case/mesh")
    assert_each_result_is_its_input(study("-o runs.csv"))
    assert Path("case/mesh").read_text() == "7"


def test_relative_paths_reach_the_program_and_its_inputs(study, model):
    model('cat ../data/a "$2" "$(dirname $0)/c" | tr "\\n" " "; echo $1', "../bin/solve")
    Path("../data").mkdir()
    for name, text in {"../data/a": "1\n", "my b": "2\n", "../bin/c": "3\n"}.items():
        Path(name).write_text(text)
    estimate = study("-j 2 --checkpoint ../data/runs.ckpt", '../bin/solve {x} "my b"').data[
        "estimate"
    ]
    assert estimate == pytest.approx([1, 2, 3, 0.5], abs=0.05)


def test_a_module_that_each_run_writes_is_not_taken_from_a_cache(study, monkeypatch):
    monkeypatch.delenv("PYTHONDONTWRITEBYTECODE", raising=False)
    Path("model.py").write_text(
        "import sys\nwith open('deck.py', 'w') as file: file.write(f'x = {sys.argv[1]:30}')\n"
        "import deck\nprint(deck.x)"
    )
    assert_each_result_is_its_input(study("-o runs.csv", f"{sys.executable} -S model.py {{x}}"))


def test_a_failed_run_keeps_its_folder(study, model):
    model("echo $1 > input.txt; echo meshing; case $1 in 0.9*) exit 3;; esac; echo $1")
    status, _, err = study("-j 4")
    kept = Path(err.split("Folder:")[1].split()[0])
    assert (status, f"x = {(kept / 'input.txt').read_text()}" in err) == (2, True)
    assert (kept / "riesz-stdout.txt").read_text() == "meshing\n"
    assert (kept / "model").read_text() == Path("model").read_text()


def test_what_each_run_wrote_is_kept_beside_its_command(study, model):
    model("echo $1 >> log; head -c 1100000 /dev/zero > scratch; echo $1")
    assert "scratch again and again" in study("-j 2").err
    listed = [line.split() for line in Path("riesz-runs/commands.txt").read_text().splitlines()]
    assert len(listed) == 16
    assert all(Path("riesz-runs", run, "log").read_text() == f"{x}\n" for run, _, x in listed)
    assert len(list(Path("riesz-runs").glob("*/scratch"))) == 1


@pytest.mark.parametrize("shared", ["log", "."])
def test_runs_can_share_a_file_or_the_whole_folder(study, model, shared):
    model("echo $1 >> log; case $1 in 0.9*) exit 3;; esac; echo $1")
    assert study(f"-j 4 --share {shared}").status == 2
    assert len(Path("log").read_text().split()) == 16
    assert not Path("model").is_symlink()


@pytest.mark.parametrize("sees_use", [True, False])
@pytest.mark.parametrize("ending", ["", "; rm large"])
def test_writing_to_a_file_too_large_to_copy_is_refused(
    study, model, monkeypatch, sees_use, ending
):
    monkeypatch.setattr(layout, "BYTES_FOR_ONE", 200)
    monkeypatch.setattr(guard, "shows_use", lambda folder: sees_use and mirror.shows_use(folder))
    model(f"echo $1 > large; sleep 0.02; cat large{ending}")
    Path("large").write_text("7" * 300)
    status, out, err = study("-j 4")
    assert (status, out, "--copy large" in err) == (2, "", True)
    Path("large").write_text("7" * 300)
    assert_each_result_is_its_input(study("-j 4 --copy large -o runs.csv"))


def test_a_late_write_outside_the_folder_is_found_though_searches_are_slow(
    study, model, monkeypatch
):
    if not mirror.shows_use(Path.cwd()):
        pytest.skip("this file system keeps no access times")
    monkeypatch.setattr(guard, "QUICK_SEARCH", 0)
    monkeypatch.setattr(guard, "PAUSE_FACTOR", 1e9)
    model(f"[ -e {Path.cwd()}/begun ] && echo $1 > ../case/state; : > {Path.cwd()}/begun; echo $1")
    Path("../case").mkdir()
    status, out, err = study()
    assert (status, out, "../case/state has changed" in err) == (2, "", True)


@pytest.mark.parametrize("ending", ["", "[ $n = 9 ] && exit 3;"])
@pytest.mark.parametrize("options", ["", "--checkpoint runs.ckpt"])
def test_runs_that_a_late_write_may_have_spoilt_are_not_kept(
    study, model, monkeypatch, options, ending
):
    if not mirror.shows_use(Path.cwd()):
        pytest.skip("this file system keeps no access times")
    monkeypatch.setattr(guard, "QUICK_SEARCH", -1)
    monkeypatch.setattr(guard, "PAUSE_FACTOR", 1e12)
    counter = Path("../count").resolve()
    Path("../case").mkdir()
    # From the fourth run on, each prints what the one before it left.
    model(
        f"echo >> {counter}; n=$(wc -l < {counter}); {ending} cat ../case/state || echo $1\n"
        "[ $n -lt 3 ] || echo $1 > ../case/state"
    )
    status, _, err = study(options)
    assert (status, "../case/state has changed" in err, "Discarded" in err) == (2, True, True)
    saved = read_checkpoint("runs.ckpt") if options else pd.read_csv("riesz-runs.csv").T.values
    assert saved[0].ravel().tolist() == saved[1].tolist() != []
    if options:
        Path("../case/state").unlink()
        assert_each_result_is_its_input(study(f"{options} --copy ../case -o runs.csv"))
        assert len(read_checkpoint("runs.ckpt")[1]) == 16


@pytest.mark.parametrize("linked", [False, True])
@pytest.mark.parametrize("command", ["HOME/model {x}", "./model {x} --in=HOME"])
def test_an_absolute_path_in_the_command_leads_to_the_run_s_own_folder(
    study, model, monkeypatch, command, linked
):
    model('cd "$(dirname "$0")"; [ $2 ] && cd "${2#*=}"; echo $1 > in.txt; sleep 0.02; cat in.txt')
    home = Path.cwd().with_name("link") if linked else Path.cwd()
    if linked:
        home.symlink_to("work")
    monkeypatch.setenv("PWD", str(home))
    assert_each_result_is_its_input(study("-j 4 -o runs.csv", command.replace("HOME", str(home))))
    assert not Path("in.txt").exists()


def test_a_folder_of_many_files_has_its_newest_copied(study, model, monkeypatch):
    for module in (layout, mirror):
        monkeypatch.setattr(module, "MOST_COPIES", 4)
    for number in range(20):
        Path(f"data{number}").write_text("")
        os.utime(f"data{number}", (1, 1))
    Path("input.txt").write_text("7")
    model(
        "set -e; cat data3; echo $1 > input.txt; sleep 0.02; echo 1 > t; mv t data3; cat input.txt"
    )
    assert_each_result_is_its_input(study("-j 4 -o runs.csv"))
    assert Path("data3").read_text() == ""
