"""An external program as an integrand. No shell ever sees its arguments."""

import contextlib
import math
import os
import re
import shlex
import shutil
import signal
import subprocess
import tempfile
import threading
from collections.abc import Sequence
from typing import IO

from riesz.checks import Array
from riesz.errors import InputError

# Only the end of a program's output is read, in bytes, and only its last lines are shown.
TAIL_BYTES, TAIL_LINES = 2**20, 12
SHELL_SYNTAX = {"|", "||", "&&", ";", "<", ">", ">>", "2>", "2>&1", "&"}


class RunFailed(Exception):
    """One run gave no result. The message shows its inputs and its standard error."""


class Program:
    """Runs a command with a point's coordinates in place of {name}, and reads its last line.

    It may be called from several threads. `stop` ends the runs that are still going.
    """

    def __init__(self, command: str, names: Sequence[str], timeout: float | None) -> None:
        try:
            self.words = shlex.split(command, posix=os.name == "posix")
        except ValueError as error:
            raise InputError(f"Cannot read --run {command!r}: {str(error).lower()}.") from None
        _check(self.words, names)
        self.names, self.timeout = list(names), timeout
        #: What tells this model from another in a checkpoint.
        self.checkpoint_label = f"{shlex.join(self.words)} with inputs {', '.join(names)}"
        self.finished: list[tuple[Array, float | list[float]]] = []
        self.failures: list[tuple[Array, str]] = []
        self._running: set[subprocess.Popen] = set()
        self._stopped, self._lock = False, threading.Lock()

    def __call__(self, point: Array) -> float | list[float]:
        # Every digit is passed on, and a count such as 3 is not written 3.0.
        values = {
            f"{{{name}}}": repr(float(value)).removesuffix(".0")
            for name, value in zip(self.names, point, strict=True)
        }
        slot = re.compile("|".join(map(re.escape, values)))
        words = [slot.sub(lambda match: values[match[0]], word) for word in self.words]
        with tempfile.TemporaryFile() as output, tempfile.TemporaryFile() as errors:
            try:
                self._run(words, output, errors)
                result = _result(_last_lines(output))
            except RunFailed as failure:
                inputs = ", ".join(f"{name[1:-1]} = {value}" for name, value in values.items())
                said = "".join(f"\n    {line[:300]}" for line in _last_lines(errors)[-TAIL_LINES:])
                account = (
                    f"A run {failure}.\n  Inputs:  {inputs}\n  Command: {shlex.join(words)}\n"
                    f"  Standard error:{said or ' (empty)'}"
                )
                self.failures.append((point.copy(), account))
                raise
        self.finished.append((point.copy(), result))
        return result

    def stop(self) -> None:
        """End every run, and start no more."""
        with self._lock:
            self._stopped = True
            for process in self._running:
                _kill(process)

    def _run(self, words: list[str], output: IO[bytes], errors: IO[bytes]) -> None:
        with self._lock:
            if self._stopped:
                raise RunFailed("was not started")
            try:
                # In a session of its own, it can be ended along with whatever it starts.
                process = subprocess.Popen(
                    words,
                    stdin=subprocess.DEVNULL,
                    stdout=output,
                    stderr=errors,
                    start_new_session=True,
                )
            except OSError as error:
                raise RunFailed(f"could not start ({error.strerror})") from None
            self._running.add(process)
        try:
            status = process.wait(self.timeout)
        except subprocess.TimeoutExpired:
            _kill(process)
            process.wait()
            raise RunFailed(f"passed its --timeout of {self.timeout:g} s") from None
        finally:
            with self._lock:
                self._running.discard(process)
        if status < 0:
            raise RunFailed(f"was ended by signal {-status} ({signal.strsignal(-status)})")
        if status:
            raise RunFailed(f"ended with status {status}")


def _check(words: list[str], names: Sequence[str]) -> None:
    if syntax := SHELL_SYNTAX.intersection(words):
        raise InputError(
            f"--run uses no shell, so {min(syntax)} has no effect. Put it in a script."
        )
    if not words or not shutil.which(words[0]):
        name = words[0] if words else ""
        if not os.path.isfile(name):
            raise InputError(f"--run: there is no program {name!r}. Check its name and folder.")
        remedy = f"Write ./{name}" if os.access(name, os.X_OK) else f"Try chmod +x {name}"
        raise InputError(f"--run: {name} cannot be run. {remedy}, or name its interpreter first.")
    for word in words:
        slot = re.fullmatch(r"(?:[-\w]+=)?\{(\w+)\}", word)
        if slot and slot[1] not in names:
            raise InputError(f'--run has {word}. Declare it, as in -i "{slot[1]}=uniform(0,1)".')
    for name in names:
        if not any(f"{{{name}}}" in word for word in words):
            raise InputError(f"--run does not use the input {name!r}. Put {{{name}}} in it.")


def _kill(process: subprocess.Popen) -> None:
    with contextlib.suppress(ProcessLookupError):
        if os.name == "posix":
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()


def _last_lines(file: IO[bytes]) -> list[str]:
    file.seek(max(0, file.seek(0, os.SEEK_END) - TAIL_BYTES))
    return file.read().decode(errors="replace").strip().splitlines()


def _result(lines: list[str]) -> float | list[float]:
    """The numbers on the last line. A lone comma between digits might be a decimal mark."""
    if not lines:
        raise RunFailed("printed nothing, where its last line must be its result")
    last = lines[-1].strip()
    parts = re.split(r"[\s,;]+" if "." in last else r",?\s+|;", last)
    try:
        numbers = [float(re.sub(r"(?<=[\d.])[dD]", "e", part)) for part in parts]
    except ValueError:
        raise RunFailed(f"printed {last[:80]!r} last, where it must print only numbers") from None
    if not all(map(math.isfinite, numbers)):
        raise RunFailed(f"printed {last[:80]!r}, which is not finite")
    return numbers[0] if len(numbers) == 1 else numbers
