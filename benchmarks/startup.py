"""Waiting times: the help, the import, a first job in a new process, and a large table."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.harness import run_parts, table, timed


def seconds(*arguments, repeats):
    """The least time of a new Python process, each with an empty compile cache."""

    def run():
        with tempfile.TemporaryDirectory() as folder:
            caches = {"NUMBA_CACHE_DIR": folder}
            subprocess.run(
                [sys.executable, *arguments],
                cwd=folder,
                env=os.environ | caches,
                check=True,
                capture_output=True,
            )

    return timed(run, repeats=repeats)[0]


def start():
    floor = seconds("-c", "import scipy.linalg", repeats=7)
    commands = {
        "riesz --help": ("-m", "riesz", "--help"),
        "riesz fit --help": ("-m", "riesz", "fit", "--help"),
        "import riesz": ("-c", "import riesz"),
    }
    times = {name: seconds(*arguments, repeats=7) for name, arguments in commands.items()}
    rows = [(name, ours, floor, ours / floor) for name, ours in times.items()]
    table("Starting", ("", "seconds", "import scipy.linalg", "ours / theirs"), rows)


def tables():
    """A million rows, beside pandas, which is told the layout and the dates."""
    import pandas as pd

    from riesz import files

    def ours(path):
        found = files.read_table(path)
        return found.frame({name: found.kind(name) for name in found.names})

    rng, count, rows = np.random.default_rng(0), 10**6, []
    numbers = pd.DataFrame(rng.normal(size=(count, 6)).round(6), columns=list("abcdef"))
    days = pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(0, 2000, count), "D")
    mixed = numbers.assign(town=rng.choice(["Ely", "Zürich", "Bath, UK"], count), day=days)
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame in (("6 numbers", numbers), ("6 numbers, a label, a date", mixed)):
            frame.to_csv(path, index=False)
            dates = ["day"] if "day" in frame else []
            mine, _ = timed(lambda: ours(path), repeats=2, warm=False)
            theirs, _ = timed(lambda d=dates: pd.read_csv(path, parse_dates=d), repeats=2)
            rows.append((name, mine, theirs, mine / theirs))
    table("Reading a million rows", ("columns", "seconds", "pandas", "ours / theirs"), rows)


def main(parts=()):
    run_parts({"start": start, "tables": tables}, parts)
