"""Executors and checkpoints: throughput, overhead, and what survives being killed."""

import os
import signal
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from pathlib import Path

import numpy as np

import riesz
from benchmarks.harness import peer, run_parts, table, timed

SQUARE = riesz.Box([0, 0], 1)


def work(seconds):
    """Keep a core busy for this much of its own time."""
    end = time.thread_time() + seconds
    while time.thread_time() < end:
        pass


def even(x):
    work(0.01)
    return abs(x[0] - x[1])


def uneven(x):
    """Run times from 0.3 to 60 ms, with a mean of 10 ms."""
    work(0.0003 + 0.058 * x[0] ** 5)
    return abs(x[0] - x[1])


def rows_at_once(X):
    return [even(x) for x in X]


@contextmanager
def local_client(workers=2, **options):
    distributed = peer("distributed")
    address = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 60}
    with (
        distributed.LocalCluster(
            n_workers=workers, threads_per_worker=1, **address, **options
        ) as cluster,
        distributed.Client(cluster) as client,
    ):
        yield client


def seconds(f, count=512, **options):
    options |= {"rtol": 0, "vectorized": f is rows_at_once, "rng": 0}

    def run(budget):
        riesz.integrate(f, SQUARE, max_evals=budget, **options)

    if "executor" in options:
        run(32)
    return timed(lambda: run(count), repeats=1, warm=False)[0]


def throughput():
    cases = [
        ("even, process pool", even, ProcessPoolExecutor),
        ("uneven, process pool", uneven, ProcessPoolExecutor),
        ("vectorised, process pool", rows_at_once, ProcessPoolExecutor),
        ("even, Dask", even, local_client),
    ]
    rows = []
    for name, f, make in cases:
        rates = []
        for workers in (1, 2):
            with make(workers) as executor:
                rates.append(512 / seconds(f, executor=executor))
        rows.append([name, *rates, rates[1] / rates[0]])
    header = ["Run times and executor", "One worker", "Two workers", "Ratio"]
    table("Evaluations a second, at 10 ms of computing each", header, rows)


def checkpoint():
    seconds(even, 64)
    with tempfile.TemporaryDirectory() as folder:
        times = seconds(even), seconds(even, checkpoint=Path(folder, "runs"))
    row = [*times, f"{times[1] / times[0] - 1:.1%}"]
    table("512 evaluations of 10 ms", ["Without (s)", "With a checkpoint (s)", "Cost"], [row])


VICTIM = """
import os, sys, time, riesz
log = os.open(sys.argv[1] + "/log", os.O_WRONLY | os.O_APPEND | os.O_CREAT)

def f(x):
    time.sleep(0.01)
    os.write(log, x.tobytes())
    return abs(x[0] - x[1])

result = riesz.integrate(f, riesz.Box([0, 0], 1), rtol=0, max_evals=600, vectorized=False,
                         rng=0, checkpoint=sys.argv[1] + "/runs")
print(result.estimate.hex(), result.error.hex())
"""


def kills(count=20):
    rng = np.random.default_rng(0)
    with tempfile.TemporaryDirectory() as folder:
        log, command = Path(folder, "log"), [sys.executable, "-c", VICTIM, folder]
        log.touch()
        killed = 0
        for _ in range(count):
            before = log.stat().st_size
            with subprocess.Popen(command, stdout=subprocess.DEVNULL) as victim:
                while log.stat().st_size == before and victim.poll() is None:
                    time.sleep(0.001)
                time.sleep(rng.uniform(0, 0.3))
                victim.kill()
            killed += victim.returncode == -signal.SIGKILL
        printed = subprocess.run(command, capture_output=True, text=True, check=True).stdout
        finished = os.path.getsize(log) // 16
    options = {"rtol": 0, "max_evals": 600, "vectorized": False, "rng": 0}
    whole = riesz.integrate(lambda x: abs(x[0] - x[1]), SQUARE, **options)
    same = printed.split() == [whole.estimate.hex(), whole.error.hex()]
    header = ["Kills", "Finished evaluations that were repeated", "The same result"]
    table("600 evaluations, killed at random moments", header, [[killed, finished - 600, same]])


def longest_deafness(call, seconds=8):
    """The longest wait for Python to notice a signal, and then the wait for the call to end."""
    heard = [time.perf_counter()]

    def listen(*_):
        heard.append(time.perf_counter())
        if heard[-1] - heard[0] > seconds:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    signal.signal(signal.SIGALRM, listen)
    signal.setitimer(signal.ITIMER_REAL, 0.02, 0.02)
    with suppress(KeyboardInterrupt):
        call()
    signal.setitimer(signal.ITIMER_REAL, 0)
    return float(np.diff([*heard, time.perf_counter()]).max())


def interrupts():
    rng = np.random.default_rng(0)
    X = rng.random((300_000, 8))
    y = np.sin(9 * X[:, 0] * X[:, 1]) + np.abs(X[:, 2] - X[:, 3])
    x = np.linspace(0.001, 5, 20_000)
    curves = np.exp(-x[:, None] / rng.uniform(0.1, 2, 200)) + rng.normal(0, 0.01, (len(x), 200))
    decay, cube = riesz.operators.Decay((0.001, 100)), riesz.Box(np.zeros(20), 1)
    matern, regressor = riesz.kernels.Matern(1.5), riesz.SpectralRegressor
    cutoff = regressor(matern, filter="cutoff")

    def kink(x):
        return np.abs(x.sum(axis=1) - 10)

    calls = {
        "integrate": lambda: riesz.integrate(kink, cube, rtol=1e-12, max_evals=2**30),
        "integrate_samples": lambda: riesz.integrate_samples(X, y, riesz.Box(np.zeros(8), 1)),
        "fit, 300,000 rows": lambda: regressor(matern).fit(X, y),
        "fit, learning the kernel": lambda: regressor().fit(X[:30_000], y[:30_000]),
        "fit, cut-off, 4,000 rows": lambda: cutoff.fit(X[:4000], y[:4000]),
        "invert, 200 curves": lambda: riesz.invert(decay, x, curves, nonnegative=True),
        "matvec": lambda: matern.matvec(X, X, y),
        "compress": lambda: riesz.compress(X, 1000),
    }
    rows = [[name, longest_deafness(call)] for name, call in calls.items()]
    table("Ctrl-C during the first 8 s of a call", ["Call", "Longest wait (s)"], rows)


def program_seconds(folder, body, runs):
    """The processor time of `riesz integrate --run`, with that of its children."""
    (folder / "model").write_text(f"#!/bin/sh\n{body}\n")
    (folder / "model").chmod(0o755)
    command = [sys.executable, "-m", "riesz", "integrate", "--run", "./model {x}", "--rtol", "0"]
    command += ["-i", "x=uniform(0,1)", "--method", "net", "--max-evals", str(runs)]
    before = sum(os.times()[2:4])
    subprocess.run(command, cwd=folder, capture_output=True, check=True)
    return sum(os.times()[2:4]) - before


def programs(few=16, many=512):
    folders = {
        "empty": ([], 0),
        "100 files": ([f"{n}.dat" for n in range(100)], 1000),
        "20,000 files": ([f"{n}.dat" for n in range(20_000)], 1000),
        "20,000 files in data/": ([f"data/{n}.dat" for n in range(20_000)], 1000),
        "10 files of 1 GB": ([f"{n}.dat" for n in range(10)], 2**30),
    }
    rows = []
    for title, (names, size) in folders.items():
        with tempfile.TemporaryDirectory() as place:
            (folder := Path(place)).joinpath("data").mkdir()
            for name in names:
                with (folder / name).open("wb") as file:
                    file.truncate(size)  # Sparse, so it takes no room.
            rows.append([title])
            for body in ("echo $1", "echo $1 > input.txt; echo $1"):
                short, long = (program_seconds(folder, body, runs) for runs in (few, many))
                rows[-1].append(1000 * (long - short) / (many - few))
            rows[-1].append(short)
    header = ["Working folder", "A run (ms)", "A run that writes (ms)", f"{few} runs in all (s)"]
    table("Processor time of a trivial program", header, rows)


def main(parts=()):
    every = (throughput, checkpoint, kills, interrupts, programs)
    run_parts({part.__name__: part for part in every}, parts)
