"""The memory limits of Linux control groups, which containers, Slurm and systemd set.

A process is bound by its own group and by every group above it. The files are described in the
manual pages cgroups(7) and proc_pid_mountinfo(5).
"""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cache
from pathlib import Path


def memory_limits(process: str | None = None) -> Iterator[int]:
    """Yield each limit, in bytes, on the process with this folder in /proc: by default, ours."""
    for file in _limit_files(process or "/proc/self", os.getpid()):
        # A group with no limit has no such file, or the word "max" in it.
        with suppress(OSError, ValueError):
            yield int(file.read_bytes())


@cache
def _limit_files(process: str, pid: int) -> list[Path]:
    try:
        memberships, mounts = (
            os.fsdecode(Path(process, name).read_bytes()).splitlines()
            for name in ("cgroup", "mountinfo")
        )
    except OSError:
        return []
    groups = {
        controller: Path(group)
        for _, controllers, group in (line.split(":", 2) for line in memberships)
        for controller in controllers.split(",")
    }
    files = []
    for line in mounts:
        place, _, system = line.partition(" - ")
        match system.split(" "):
            case ["cgroup2", *_] if "" in groups:
                group, name = groups[""], "memory.max"
            case ["cgroup", _, options] if "memory" in options.split(",") and "memory" in groups:
                group, name = groups["memory"], "memory.limit_in_bytes"
            case _:
                continue
        # A container's mount shows only the groups below its root.
        root, mount = place.split(" ")[3:5]
        below = group.relative_to(root) if group.is_relative_to(root) else Path()
        files += [Path(mount, folder, name) for folder in (below, *below.parents)]
    return files
