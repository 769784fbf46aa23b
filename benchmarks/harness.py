"""What the benchmarks share: timing, tables, and finding peers and data."""

import importlib
import importlib.util
import math
import statistics
import sys
import time
from pathlib import Path

SHARED = Path(__file__).resolve().parents[2] / "shared"


class Unavailable(Exception):
    """A part cannot run on this machine. The message says what it lacks."""


def shared(path):
    """A file under ../shared, which the project does not ship."""
    if not (SHARED / path).exists():
        raise Unavailable(f"../shared/{path} is absent")
    return SHARED / path


def peer(name):
    """Another package, imported."""
    if importlib.util.find_spec(name.partition(".")[0]) is None:
        raise Unavailable(f"{name} is not installed; the [bench] extra has most peers")
    return importlib.import_module(name)


def timed(function, *, repeats=3, warm=True):
    """The least seconds that a call takes, and what it returns."""
    time.sleep(0.15)  # Lets the last caller's idle BLAS or OpenMP threads stop spinning.
    if warm:
        function()
    best = math.inf
    for _ in range(repeats):
        start = time.perf_counter()
        result = function()
        best = min(best, time.perf_counter() - start)
    return best, result


def geometric_mean(values):
    return statistics.geometric_mean(map(float, values))


def table(title, header, rows):
    """Print a Markdown table."""
    cells = [
        [f"{c:.3g}" if isinstance(c, float) else str(c) for c in row] for row in (header, *rows)
    ]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    print(f"\n{title}\n")
    for row in cells:
        print(
            "|", " | ".join(c.ljust(w) for c, w in zip(row, widths, strict=True)), "|", flush=True
        )


def run_parts(parts, chosen=()):
    """Run the chosen parts of a {name: function} mapping, or all of them."""
    if unknown := set(chosen) - set(parts):
        sys.exit(f"No part is called {', '.join(unknown)}. The parts are {', '.join(parts)}.")
    for name in chosen or parts:
        try:
            parts[name]()
        except Unavailable as reason:
            print(f"\nSkipped {name}: {reason}.")
