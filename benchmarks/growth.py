"""Every public function and command on a tiny, a usual and a ten times larger input.

Times are processor seconds on one thread. The growth is that of the time from the usual to the
large input, over that of the work; a job passes up to 1.5. The last two columns are our time over
the peer's. Peak memory is what the large call allocates, or all that a command holds.
"""

import contextlib
import importlib
import os
import re
import subprocess
import sys
import tempfile
import time
import tracemalloc
import warnings
from functools import partial

import matplotlib
import psutil
from threadpoolctl import threadpool_limits

from benchmarks.harness import run_parts, table

AREAS = ("kernels", "rules", "integrals", "regression", "inversion", "files", "commands")
HEADER = ("job", "sizes", "tiny", "usual", "large", "growth", "MB", "beside", "tiny", "large")
# A call is repeated until it has run this often, or for this many seconds.
REPEATS, ENOUGH = 5, 0.1


def jobs_of(area):
    return importlib.import_module(f"benchmarks.survey.{area}").JOBS


def in_new_process(arguments):
    """Its processor seconds, and the most megabytes that it was seen to hold."""
    before, peak = os.times(), 0
    with psutil.Popen(
        [sys.executable, *arguments],
        env=os.environ | {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"},
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
    ) as process:
        while process.poll() is None:
            with contextlib.suppress(psutil.NoSuchProcess):
                peak = max(peak, process.memory_info().rss)
            time.sleep(0.01)
        if process.returncode:
            sys.exit(f"{arguments} failed: {process.stderr.read().decode()}")
    return sum(os.times()[2:4]) - sum(before[2:4]), peak / 1e6


def seconds(call):
    """The least processor time of a call, or that of a new process with these arguments."""
    if not callable(call):
        return in_new_process(call)[0]
    times = []
    while len(times) < REPEATS and sum(times) < ENOUGH:
        start = time.process_time()
        call()
        times.append(time.process_time() - start)
    return min(times)


def seconds_and_peak(call):
    if not callable(call):
        return in_new_process(call)
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return seconds(call), peak / 1e6


def row(job):
    small, middle, big = job.sizes
    if callable(first := job.make(small)):
        first()  # Imports happen here, and compiling in the untimed large call.
    large, peak = seconds_and_peak(job.make(big))
    tiny, usual = (seconds(job.make(size)) if size < big else large for size in (small, middle))
    growth = large / usual / (big / middle) ** job.power
    beside = ["", "", ""]
    if job.peer:
        theirs = [seconds(job.peer(size)) for size in (big, small)]
        beside = [job.beside, tiny / theirs[1], large / theirs[0]]
    sizes = f"{'; '.join(f'{size:,}' for size in job.sizes)} {job.unit}"
    return job.name, sizes, tiny, usual, large, f"{growth:.2f}", round(peak), *beside


def survey(area):
    matplotlib.use("agg")
    jobs = jobs_of(area)
    with (
        tempfile.TemporaryDirectory() as folder,
        contextlib.chdir(folder),
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore"),
    ):
        table(area.capitalize(), HEADER, list(map(row, jobs)))


def untimed():
    """The public names that no job names. Only types and modules should be among them."""
    from riesz.cli.app import COMMANDS

    timed = {
        word for area in AREAS for job in jobs_of(area) for word in re.findall(r"\w+", job.name)
    }
    packages = ("", ".kernels", ".rules", ".filters", ".operators", ".theory", ".files", ".plots")
    names = {name for part in packages for name in importlib.import_module(f"riesz{part}").__all__}
    print(f"\nNamed by no job: {', '.join(sorted({*names, *COMMANDS} - timed))}.")


def main(parts=()):
    run_parts({area: partial(survey, area) for area in AREAS} | {"untimed": untimed}, parts)
