import json
import shlex
import signal
from typing import NamedTuple

import pytest

from riesz.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def data(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out)


@pytest.fixture
def riesz(tmp_path, monkeypatch, capsys):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(signal, "signal", lambda *_: None)

    def run(line):
        with pytest.raises(SystemExit) as ended:
            main(shlex.split(line))
        return Outcome(ended.value.code or 0, *capsys.readouterr())

    return run
