"""Full disks, few open files, and being killed."""

import errno
import os
import subprocess
import sys
import tempfile
import time
from contextlib import suppress
from pathlib import Path

import pandas as pd
import psutil
import pytest

RIESZ = [sys.executable, "-m", "riesz", "integrate", "-i", "x=uniform(0,1)", "--method", "net"]
RUN = [*RIESZ, "--run", "./model {x}", "--rtol", "0"]


def limited(limit, *arguments):
    command = ["sh", "-c", f'ulimit {limit}; exec "$@"', "sh", *RUN, *arguments]
    return subprocess.run(command, capture_output=True, text=True, check=False)


def wait_until(condition):
    deadline = time.monotonic() + 60
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    with suppress(psutil.NoSuchProcess):
        return psutil.Process(int(pid)).status() != psutil.STATUS_ZOMBIE
    return False


def test_a_log_that_is_cut_short_gives_no_result(model):
    model("trap '' XFSZ; seq 100000; echo $1; exit 0")
    ended = limited("-f 128", "--max-evals", "16")
    assert (ended.returncode, ended.stdout) == (2, "")
    assert "could not keep its output" in ended.stderr


def test_a_run_that_ends_on_a_full_disk_has_failed(study, model, monkeypatch):
    def full(**_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    model("echo $1")
    monkeypatch.setattr(tempfile, "TemporaryFile", full)
    status, _, err = study()
    assert (status, "No space left" in err, "TMPDIR" in err) == (2, True, True)


def test_more_jobs_than_open_files_allow(model):
    model("sleep 0.2; echo $1")
    ended = limited("-n 80", "-j", "100", "--min-evals", "128", "--max-evals", "128", "-o", "r.csv")
    assert "allows 32 jobs" in ended.stderr
    assert len(pd.read_csv("r.csv")) == 128


def test_killing_riesz_ends_its_runs_and_clears_their_folders(model):
    model("sleep 100 & echo $$ $! >> pids; wait")
    (pids := Path("pids")).touch()
    with subprocess.Popen([*RUN, "-j", "2", "--share", "pids"]) as process:
        try:
            wait_until(lambda: len(pids.read_text().split()) == 4)
        finally:
            process.kill()
    wait_until(lambda: not any(map(is_running, pids.read_text().split())))
    wait_until(lambda: sorted(os.listdir()) == ["model", "pids"])


def test_what_a_run_leaves_running_is_ended(study, model):
    model("sleep 100 > /dev/null & echo $! >> pids; echo $1")
    assert study("--share pids").data["n_evals"] == 16
    wait_until(lambda: not any(map(is_running, Path("pids").read_text().split())))


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="there is no /dev/full")
def test_printing_to_a_full_disk_is_status_2():
    with open("/dev/full", "w") as full:
        ended = subprocess.run(
            [*RIESZ, "x"], stdout=full, stderr=subprocess.PIPE, text=True, check=False
        )
    assert ended.returncode == 2
    assert ended.stderr.startswith("error: Cannot write the output: No space left")
    assert len(ended.stderr.splitlines()) == 1
