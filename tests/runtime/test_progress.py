import io
import sys
import time

import pytest

from riesz import InputError
from riesz.runtime import progress


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("wanted", "stream", "patience", "shown"),
    [
        (True, io.StringIO, 60, True),
        (False, Terminal, 0, False),
        (None, io.StringIO, 0, False),
        (None, Terminal, 60, False),
        (None, Terminal, 0, True),
    ],
)
def test_when_the_bar_shows(monkeypatch, wanted, stream, patience, shown):
    monkeypatch.setattr(sys, "stderr", stream())
    monkeypatch.setattr(progress, "PATIENCE", patience)
    with progress.track("Counting", wanted, total=5) as bar:
        bar.advance(3)
        time.sleep(0.05)
        while shown and not sys.stderr.getvalue():
            time.sleep(0.01)
    assert ("3/5" in sys.stderr.getvalue()) == shown


def test_another_value_is_refused():
    with pytest.raises(InputError, match="progress"), progress.track("Counting", "yes"):
        pass
