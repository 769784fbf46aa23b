"""integrate, design and mean, as a user types them."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

INPUTS = "-i 'x=uniform(1,3)' -i 'y=normal(0,2)'"
TRUTH = 2 * 4  # the mean of x·y²
posix = pytest.mark.skipif(os.name != "posix", reason="the model is a shell script")


def script(body):
    Path("model").write_text(f"#!/bin/sh\n{body}\n")
    Path("model").chmod(0o755)


def test_a_formula(riesz):
    result = riesz(f"integrate '-x*y^2' {INPUTS} --json --plot figure.svg").data
    assert abs(result["estimate"] + TRUTH) <= result["error"] <= 1e-3 * TRUTH
    assert Path("figure.svg").exists()


def test_no_convergence_is_status_1_with_the_option_to_use(riesz):
    status, out, err = riesz(f"integrate 'abs(x+y)' {INPUTS} --rtol 1e-9 --max-evals 64")
    assert (status, "not converged" in out, "--max-evals" in err) == (1, True, True)


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (f"integrate 'log(y)' {INPUTS}", "The formula is NaN at x = "),
        (f"integrate 'x*z' {INPUTS}", "'z' is not known"),
        ("integrate x", "no inputs"),
        (f"integrate {INPUTS}", "either a formula"),
        (f"integrate x {INPUTS} --plot figure.doc", ".png"),
        (f"integrate --run 'echo {{x}}' {INPUTS}", "does not use the input 'y'"),
        (f"integrate --run 'echo {{x}} {{y}} | tail' {INPUTS}", "no shell"),
        (f"integrate --run './absent {{x}} {{y}}' {INPUTS}", "no program"),
        (f"mean absent.csv {INPUTS}", "Cannot read absent.csv"),
        (f"design {INPUTS} -n 1e12 -o runs.csv", "above the limit"),
    ],
)
def test_bad_input_is_status_2_with_one_message(riesz, line, message):
    status, out, err = riesz(line)
    assert (status, out, err.count("error:")) == (2, "", 1)
    assert message in err


@posix
def test_a_program_resumes_from_its_checkpoint(riesz):
    script('echo run >> calls; echo starting; awk "BEGIN {print $1 * ($2)^2}"')
    line = f"integrate --run './model {{x}} {{y}}' {INPUTS} -j 2 --checkpoint runs.ckpt --json"
    line += " --share calls"
    first = riesz(line + " --seed 5").data
    assert first["estimate"] == pytest.approx(TRUTH, rel=1e-3)
    assert riesz(line).data | {"message": first["message"]} == first
    assert len(Path("calls").read_text().split()) == first["n_evals"]
    assert "another model" in riesz(line.replace("{x} {y}", "{y} {x}")).err


@posix
def test_a_failed_run_is_shown_and_the_others_are_saved(riesz):
    script("case $1 in 2.9*) echo 'mesh folded' >&2; exit 3;; esac; echo $1")
    status, _, err = riesz("integrate --run './model {x}' -i 'x=uniform(1,3)' -o done.csv")
    assert status == 2
    assert all(part in err for part in ("status 3", "x = 2.9", "mesh folded", "done.csv"))
    result = riesz("mean done.csv -i 'x=uniform(1,3)' --json").data
    assert abs(result["estimate"] - 2) <= result["error"] < 0.3


@posix
def test_the_time_limit(riesz):
    script("sleep 30")
    status, _, err = riesz("integrate --run './model {x}' -i 'x=uniform(0,1)' --timeout 0.05 -j 8")
    assert (status, "--timeout of 0.05 s" in err) == (2, True)


@posix
def test_an_interrupt_ends_the_program_and_saves_the_runs(riesz):
    script("echo $$ >> started; [ $(wc -l < started) -gt 3 ] && exec sleep 60; echo $1")
    arguments = ["integrate", "--run", "./model {x}", "-i", "x=uniform(0,1)", "--share", "started"]
    with subprocess.Popen([sys.executable, "-m", "riesz", *arguments]) as process:
        while not Path("started").exists() or len(Path("started").read_text().split()) < 4:
            assert process.poll() is None
            time.sleep(0.05)
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 130
    assert len(pd.read_csv("riesz-runs.csv")) == 3
    with pytest.raises(ProcessLookupError):
        os.kill(int(Path("started").read_text().split()[-1]), 0)


def test_design_then_mean_then_more(riesz):
    riesz(f"design {INPUTS} -n 32 -o runs.csv")
    runs = pd.read_csv("runs.csv").eval("flow = x * y**2")
    # A spreadsheet has sorted and rounded the rows, and saved them in its own way.
    runs.sort_values("x").round(5).to_csv("runs.csv", sep=";", decimal=",", index=False)
    result = riesz(f"mean runs.csv {INPUTS} --json").data
    assert abs(result["estimate"] - TRUTH) <= result["error"] < 0.1

    assert riesz(f"design {INPUTS} -n 48 -o runs.csv --json").data["added"] == 16
    riesz(f"design {INPUTS} -n 48 -o fresh.csv")
    extended = pd.read_csv("runs.csv", sep=";", decimal=",")
    np.testing.assert_allclose(extended[32:][["x", "y"]], pd.read_csv("fresh.csv")[32:])
    assert extended["flow"].count() == 32
    assert "Left out 16 rows" in riesz(f"mean runs.csv -t FLOW {INPUTS}").err


def test_failed_and_pending_runs_in_a_table_are_told_apart(riesz):
    x = np.random.default_rng(0).uniform(1, 3, 200)
    marks = np.resize(["", "NaN", "Failed"], 200)
    runs = pd.DataFrame({"x": x, "over": np.where(x > 2.9, marks, (x > 2.92) * 1)})
    runs.loc[195:, "over"] = ""
    runs.to_csv("runs.csv", index=False)
    outcome = riesz("mean runs.csv -i 'x=uniform(1,3)' --json")
    assert outcome.data["interval"][1] > 0.04
    assert f"{(x[:195] > 2.9).sum()} of 195 runs failed" in outcome.err
    assert "where x ≥ 2.9" in outcome.err
    assert "5 rows at the end as pending" in outcome.err


@pytest.mark.parametrize("change", ["--seed 1", "title"])
def test_a_design_never_loses_what_a_file_holds(riesz, change):
    riesz(f"design {INPUTS} -n 8 -o runs.csv")
    if change == "title":
        Path("runs.csv").write_text("# by Ada\n" + Path("runs.csv").read_text())
    before = Path("runs.csv").read_text()
    assert riesz(f"design {INPUTS} -n 16 -o runs.csv {change.replace('title', '')}").status == 2
    assert Path("runs.csv").read_text() == before


@posix
def test_an_argument_may_be_longer_than_any_file_name(riesz):
    script("echo 3")
    run = f"./model {{x}} {'é' * 200}"
    result = riesz(f"integrate --run '{run}' -i 'x=uniform(0,1)' --max-evals 16 --json")
    assert result.data["estimate"] == pytest.approx(3)
