"""Each job on a tiny, a usual and a ten times larger input, with its peak memory."""

import time
import tracemalloc
import warnings
from functools import partial

import numpy as np

import riesz
from benchmarks.harness import run_parts, table
from riesz import kernels, operators, rules

CUBE = riesz.Uniform(np.zeros(4), 1)


def rows(count, dim=4):
    return np.random.default_rng(count).random((count, dim))


def wave(X):
    return np.sin(3 * X[:, 0] * X[:, 1]) + np.sqrt(X.sum(axis=1))


def outputs(count):
    rates = np.linspace(0.5, 2, count)
    return partial(riesz.integrate, lambda X: np.exp(wave(X)[:, None] * rates), CUBE, rng=0)


def dimensions(dim):
    def f(X):
        return np.exp(X @ (0.5 / np.arange(1, dim + 1) ** 2))

    return partial(riesz.integrate, f, riesz.Normal(np.zeros(dim), 1), rng=0)


def decay(echoes, curves=1):
    x, rng = np.linspace(0.5, 300, echoes), np.random.default_rng(0)
    y = (np.exp(-x / 3) + np.exp(-x / 60))[:, None] + rng.normal(0, 0.01, (echoes, curves))
    return partial(riesz.invert, operators.Decay((0.1, 1e3)), x, y.squeeze(), nonnegative=True)


def fitted():
    return riesz.SpectralRegressor().fit(rows(500), wave(rows(500)))


# Each job: what its size counts, the three sizes, and what makes the call to time from a size.
JOBS = {
    "integrate": ("outputs", (1, 50, 500), outputs),
    "integrate, normal": ("dimensions", (1, 100, 1000), dimensions),
    "integrate_samples": (
        "rows",
        (10, 5000, 50_000),
        lambda n: partial(riesz.integrate_samples, rows(n), wave(rows(n)), CUBE),
    ),
    "rules.digital_net": (
        "points",
        (8, 2**17, 2**20),
        lambda n: lambda: rules.digital_net(n, 8, rng=0).points,
    ),
    "compress": ("rows", (200, 30_000, 300_000), lambda n: partial(riesz.compress, rows(n), 64)),
    "QuadratureFeatures": (
        "rows",
        (10, 2000, 20_000),
        lambda n: partial(riesz.QuadratureFeatures().fit_transform, rows(n)),
    ),
    "fit, linear": (
        "rows",
        (10, 30_000, 300_000),
        lambda n: partial(riesz.SpectralRegressor(kernels.Linear()).fit, rows(n), wave(rows(n))),
    ),
    "fit, 300 rows": (
        "outputs",
        (1, 30, 300),
        lambda n: partial(riesz.SpectralRegressor().fit, rows(300), np.sin(rows(300) @ rows(4, n))),
    ),
    "predict": ("rows", (1, 10_000, 100_000), lambda n: partial(fitted().predict, rows(n))),
    "predict_interval": (
        "rows",
        (1, 5000, 50_000),
        lambda n: partial(fitted().predict_interval, rows(n)),
    ),
    "invert": ("echoes", (20, 20_000, 200_000), decay),
    "invert, 200 echoes": ("curves", (1, 30, 300), partial(decay, 200)),
}


def measure(call):
    """Processor seconds, and the megabytes allocated at the peak of an earlier call."""
    tracemalloc.start()
    call()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    start = time.process_time()
    call()
    return time.process_time() - start, peak / 1e6


def sizes():
    warnings.simplefilter("ignore", riesz.ConvergenceWarning)
    found = []
    for name, (unit, counts, make) in JOBS.items():
        make(counts[0])()  # Imports are no part of the job.
        seconds, peaks = zip(*(measure(make(count)) for count in counts), strict=True)
        size = f"{'; '.join(f'{count:,}' for count in counts)} {unit}"
        found.append((name, size, *seconds, seconds[2] / seconds[1], round(peaks[2])))
    header = ("job", "sizes", "tiny", "usual", "large", "large / usual", "peak, MB")
    table("Processor seconds", header, found)


def main(parts=()):
    run_parts({"sizes": sizes}, parts)
