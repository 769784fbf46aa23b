"""Dask tables on a local cluster: size, accuracy, and the bytes and rounds that are sent."""

import os
import pickle
import time
from functools import partial
from itertools import product
from resource import RUSAGE_SELF, getrusage
from unittest import mock

import numpy as np
from sklearn.metrics import root_mean_squared_error

import riesz
from benchmarks.harness import peer, run_parts, table
from benchmarks.regression_tables import standard_split
from benchmarks.running import local_client
from riesz.regression.distributed.fit import SAMPLE_ROWS
from riesz.regression.distributed.table import Table
from riesz.runtime.executors import Workers


def friedman(X):
    return 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + X[:, 3:5] @ [10, 5]


def ripples(X):
    """Waves in 6 of the columns, with more detail than any low rank can hold."""
    waves = np.random.default_rng(99).normal(0, 5, (6, 30))
    return np.cos(X[:, :6] @ waves + np.arange(30)).sum(axis=1) / 15**0.5


NOISE = {friedman: 1.0, ripples: 0.02}


def lazy_table(truth, rows, columns, part=50_000):
    """A function with noise, made by the workers as they need it."""
    random = peer("dask.array").random.default_rng(0)
    X = random.random((rows, columns), chunks=(part, columns))
    exact = X.map_blocks(truth, drop_axis=1, dtype=float)
    return X, exact + NOISE[truth] * random.standard_normal(rows, chunks=part)


def large(truth, kernel="auto", rows=1_000_000, columns=100, limit=700_000_000):
    X, y = lazy_table(truth, rows, columns, part=20_000)
    with local_client(memory_limit=limit) as client:
        before, start = client.run(os.getpid), time.perf_counter()
        model = riesz.SpectralRegressor(kernel, executor=client).fit(X, y)
        seconds, restarted = time.perf_counter() - start, client.run(os.getpid) != before
    peak, size = getrusage(RUSAGE_SELF).ru_maxrss // 1000, len(pickle.dumps(model)) / 1e6
    new = np.random.default_rng(1).random((10_000, columns))
    error = float(np.std(model.predict(new) - truth(new)))
    header = ["Function", "Seconds", "Restarts", "Client's peak (MB)", "Model (MB)", "Error in f"]
    title = f"{(X.nbytes + y.nbytes) // 10**6} MB on workers of {limit // 10**6} MB, with {kernel}"
    table(title, header, [[truth.__name__, seconds, restarted, peak, size, error]])


def generated_split(truth, rows):
    """Training rows, and test rows whose targets have no noise."""
    X, y = (each.compute() for each in lazy_table(truth, rows + 10_000, 10))
    return X[:rows], y[:rows], X[rows:], truth(X[rows:])


def spying(owner, method):
    return mock.patch.object(owner, method, autospec=True, side_effect=getattr(owner, method))


def accuracy():
    arrays, rows = peer("dask.array"), []
    cases = [(name, partial(standard_split, name)) for name in ("kin40k", "protein")]
    for truth, size in product(NOISE, (40_000, 200_000)):
        cases.append((truth.__name__, partial(generated_split, truth, size)))
    with local_client() as client:
        for name, load in cases:
            train, targets, test, truth = load()
            alone = riesz.SpectralRegressor().fit(train, targets)
            shared = riesz.SpectralRegressor(executor=client)
            with spying(Table, "regroup") as spy:
                shared.fit(arrays.from_array(train, (10_000, -1)), targets)
            patches = spy.call_args.args[2][0] if spy.called else 0
            errors = [root_mean_squared_error(truth, m.predict(test)) for m in (alone, shared)]
            rows.append([name, len(train), patches, *errors, f"{errors[1] / errors[0]:.3f}"])
    header = ["Table", "Rows", "Patches", "RMSE alone", "RMSE on Dask", "Ratio"]
    table("Tables that fit on one machine", header, rows)


def loopback():
    """Bytes so far over 127.0.0.1, which on a quiet machine are the cluster's."""
    counters = peer("psutil").net_io_counters(pernic=True)
    return next(count.bytes_sent for name, count in counters.items() if name.startswith("lo"))


def integral_traffic(client, workers, method, n, dim=64):
    with spying(Workers, "completed") as spy:
        options = {"rtol": 0, "max_evals": n, "method": method, "rng": 0, "executor": client}
        riesz.integrate(lambda x: x.sum(axis=1) ** 2, riesz.Box(np.zeros(dim), 1), **options)
    if method == "auto":
        return spy.call_count, 2 * (8 * n * (dim + 2) + 32 * spy.call_count * 2000)
    pieces = n // min(2**17, 2**22 // dim) + 8
    return spy.call_count, 2 * (8 * 256 * dim + (32 + pieces) * 2000 + pieces * (350 * dim + 5000))


def fit_traffic(client, workers, method, n, dim=10):
    with mock.patch.object(client, "get", wraps=client.get) as spy:
        model = riesz.SpectralRegressor(riesz.kernels.Gaussian(1.5), executor=client)
        model.fit(*lazy_table(friedman, n, dim))
    matrix, parts = 8 * len(model.expansion_.mean.centres) ** 2, n // 50_000
    between = parts if workers > 1 else 0
    return spy.call_count, sample_traffic(dim) + matrix * (3 + workers + between)


def patch_traffic(client, workers, method, n, dim=10):
    with mock.patch.object(client, "get", wraps=client.get) as spy:
        model = riesz.SpectralRegressor(riesz.kernels.Matern(0.5), executor=client)
        model.set_params(regularization=1e-7).fit(*lazy_table(ripples, n, dim, part=10_000))
    shuffled, held = 2 * 8 * (dim + 4) * (workers > 1), 2 * 8 * (dim + 2)
    rows = sum(len(patch.centres) for patch in model.expansion_.mean.patches)
    return spy.call_count, sample_traffic(dim) + rows * (shuffled + held)


def sample_traffic(dim):
    return 2 * 8 * SAMPLE_ROWS * (dim + 4)


def traffic():
    jobs = [
        (integral_traffic, "auto", (2**12, 2**15)),
        (integral_traffic, "net", (2**20, 2**23)),
        (fit_traffic, "fit", (100_000, 400_000)),
        (patch_traffic, "patches", (60_000, 150_000)),
    ]
    rows = []
    for workers in (1, 2):
        with local_client(workers) as client:
            for job, name, sizes in jobs:
                for n in sizes:
                    before = loopback()
                    rounds, expected = job(client, workers, name, n)
                    rows.append(
                        [name, n, workers, rounds, expected / 1e6, (loopback() - before) / 1e6]
                    )
    header = ["Job", "n", "Workers", "Rounds", "Formula (MB)", "Measured (MB)"]
    table("Traffic on a local cluster", header, rows)


def main(parts=()):
    sizes = {f"large_{truth.__name__}": partial(large, truth) for truth in NOISE}
    run_parts(sizes | {"accuracy": accuracy, "traffic": traffic}, parts)
