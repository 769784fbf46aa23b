import os
from pathlib import Path

import pytest


@pytest.fixture
def model(riesz, tmp_path, monkeypatch):
    """Write ./model, a shell script, in a working folder that has a parent of its own."""
    if os.name != "posix":
        pytest.skip("the model is a shell script")
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")

    def write(body, name="model"):
        Path(name).parent.mkdir(exist_ok=True)
        Path(name).write_text(f"#!/bin/sh\n{body}\n")
        Path(name).chmod(0o755)

    return write


@pytest.fixture
def study(riesz, model):
    """Make 16 runs of a program."""

    def run(options="", command="./model {x}"):
        budget = "--rtol 0 --max-evals 16 --method net"
        return riesz(f"integrate --run '{command}' -i 'x=uniform(0,1)' {budget} --json {options}")

    return run
