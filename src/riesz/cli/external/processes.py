"""Starting runs, recording what they print, and leaving none behind."""

import errno
import math
import os
import select
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path

from riesz.cli.external import watchdog
from riesz.study.runs.failure import RunFailed

STDOUT, STDERR = "stdout.txt", "stderr.txt"
# A run holds one open file. These are left for riesz itself, and for starting and clearing runs.
SPARE_FILES = 48
# Seconds between looks at a silent run, and seconds for which a helper such as tee may go on
# printing after the program has ended.
POLL, GRACE = 0.1, 1.0
# No pipe holds more bytes than this, unless its limit was raised.
PIPE_BYTES = 2**20


class Stopped(RunFailed):
    """riesz itself has ended the runs, so this one is not to blame."""

    everywhere = True

    def __str__(self) -> str:
        return "was stopped"


def possible_jobs(jobs: int) -> int:
    """Return how many of these jobs the limit on open files allows, once it has been raised."""
    if sys.platform == "win32":
        return jobs
    import resource

    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    wanted = jobs + SPARE_FILES
    if soft == resource.RLIM_INFINITY or soft >= wanted:
        return jobs
    limit = wanted if hard == resource.RLIM_INFINITY else min(wanted, hard)
    resource.setrlimit(resource.RLIMIT_NOFILE, (limit, hard))
    return max(limit - SPARE_FILES, 1)


class Processes:
    """The runs that are going on. Its methods may be called from several threads.

    If riesz is killed, a watchdog ends them and removes the `scratch` folders.
    """

    def __init__(self, timeout: float | None, scratch: Sequence[Path]) -> None:
        self.timeout, self.stopped = timeout, False
        self._running: set[int] = set()
        self._starting, self._writing = threading.Lock(), threading.Lock()
        self._watchdog = subprocess.Popen(
            [sys.executable, "-P", watchdog.__file__, *scratch],
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
            creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
        )

    def run(self, words: list[str], folder: Path, environment: dict[str, str], logs: Path) -> None:
        """Run a command to its end, with its output in the files STDOUT and STDERR of `logs`."""
        with self._start(words, folder, environment, logs) as process:
            deadline = time.monotonic() + (self.timeout or math.inf)
            try:
                if process.stdout:
                    self._relay(process, process.stdout.fileno(), logs / STDOUT, deadline)
                status = process.wait(self.timeout and deadline - time.monotonic())
            except subprocess.TimeoutExpired:
                raise RunFailed(f"passed its --timeout of {self.timeout:g} s") from None
            finally:
                # What it left running could write into the folder during the next run.
                (watchdog.end_run if process.poll() is None else watchdog.end_session)(process.pid)
                with self._starting:
                    self._running.remove(process.pid)
                    self._tell(f"-{process.pid}")
        if status < 0:
            raise RunFailed(f"was ended by signal {-status} ({signal.strsignal(-status)})")
        if status:
            raise RunFailed(f"ended with status {status}")

    def stop(self) -> None:
        """End every run, and start no more."""
        with self._starting:
            self.stopped = True
            for leader in self._running:
                watchdog.end_run(leader)

    def close(self) -> None:
        """Let the watchdog remove the scratch folders, and wait for it."""
        self._watchdog.communicate()

    def _start(
        self, words: list[str], folder: Path, environment: dict[str, str], logs: Path
    ) -> subprocess.Popen:
        with (
            self._starting,
            (logs / STDOUT).open("wb") as output,
            (logs / STDERR).open("wb") as errors,
        ):
            if self.stopped:
                raise Stopped
            try:
                process = subprocess.Popen(
                    words,
                    cwd=folder,
                    env=environment,
                    stdin=subprocess.DEVNULL,
                    # Windows cannot poll a pipe.
                    stdout=output if sys.platform == "win32" else subprocess.PIPE,
                    stderr=errors,
                    # In a session of its own, it can be ended along with whatever it starts.
                    start_new_session=True,
                )
            except OSError as error:
                crowded = error.errno in (errno.EAGAIN, errno.ENOMEM, errno.EMFILE, errno.ENFILE)
                remedy = ". The system is at a limit, so lower --jobs" if crowded else ""
                raise RunFailed(f"could not start ({error.strerror}){remedy}") from None
            self._tell(f"+{process.pid}")
            self._running.add(process.pid)
        return process

    def _relay(self, process: subprocess.Popen, pipe: int, log: Path, deadline: float) -> None:
        """Copy a run's output to its log, since few programs notice that a write was lost."""
        poller, exited = select.poll(), math.inf
        poller.register(pipe, select.POLLIN)
        while True:
            now = time.monotonic()
            if process.poll() is not None:
                exited = min(exited, now)
            elif now > deadline:
                raise subprocess.TimeoutExpired(process.args, self.timeout or 0)
            if poller.poll(1000 * (deadline - now if now < deadline < now + POLL else POLL)):
                if not (chunk := os.read(pipe, PIPE_BYTES)):
                    return
                with self._writing, log.open("ab") as file:
                    file.write(chunk)
            if now > exited + GRACE:
                return

    def _tell(self, line: str) -> None:
        assert self._watchdog.stdin is not None
        with suppress(OSError):  # The runs can do without a watchdog that somebody has killed.
            self._watchdog.stdin.write(f"{line}\n".encode())
