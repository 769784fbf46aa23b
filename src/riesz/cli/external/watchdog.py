"""Ending a run's processes, even after riesz itself was killed.

This file also runs as a small process of its own, and so imports nothing from riesz. It reads
"+PID" as a run starts and "-PID" as it ends. When that pipe closes, for whatever reason, it ends
the runs that are left and removes the folders that were its arguments.
"""

import os
import shutil
import signal
import sys
from contextlib import suppress


def end_run(leader: int) -> None:
    """Kill a process that is still running, and everything that it started."""
    import psutil

    family = []
    with suppress(psutil.Error):
        process = psutil.Process(leader)
        family = [process, *process.children(recursive=True)]
    for member in family:
        with suppress(psutil.Error):
            member.kill()
    end_session(leader)


def end_session(leader: int) -> None:
    """Kill what is left of the session that a process led."""
    if sys.platform == "win32":
        return
    import psutil

    with suppress(OSError):
        os.killpg(leader, signal.SIGKILL)
    # Launchers such as timeout and mpirun make process groups of their own.
    for pid in psutil.pids():
        with suppress(OSError):
            if os.getsid(pid) == leader:
                os.killpg(os.getpgid(pid), signal.SIGKILL)


def _watch(folders: list[str]) -> None:
    running: set[int] = set()
    for line in sys.stdin:
        (running.add if line.startswith("+") else running.discard)(abs(int(line)))
    for leader in running:
        end_run(leader)
    for folder in folders:
        shutil.rmtree(folder, ignore_errors=True)


if __name__ == "__main__":
    _watch(sys.argv[1:])
