"""SpectralRegressor and SpectralClassifier beside their peers, all with their defaults."""

import multiprocessing
import resource
import time
from collections import defaultdict
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import NamedTuple

import numpy as np
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.utils.estimator_checks import check_estimator
from threadpoolctl import threadpool_limits

import riesz
from benchmarks.harness import geometric_mean, run_parts, table
from benchmarks.regression_peers import are_classes, catboost, gaussian_process, xrfm
from benchmarks.regression_tables import (
    SMALL_ROWS,
    few_points_split,
    real_splits,
    standard_split,
)
from calibration.tables import real

PEERS = {"CatBoost": catboost, "xRFM": xrfm}
PROCESS = "Gaussian process"
# A ratio counts as at most this in a geometric mean, so that one easy win cannot carry it.
LARGEST_RATIO = 3
FEW_POINTS_PROBLEMS = 60


class Result(NamedTuple):
    error: float
    seconds: float


def ours(X, y, X_test):
    if are_classes(y):
        return riesz.SpectralClassifier(progress=False).fit(X, y).predict_proba(X_test)
    return riesz.SpectralRegressor(progress=False).fit(X, y).predict(X_test)


@threadpool_limits.wrap(1)  # Idle threads spin, which would count as processor time.
def measure(method, splits):
    """The log loss or the relative RMSE over all test rows, and processor seconds for a split."""
    start = time.process_time()
    found = np.concatenate([method(*split[:3]) for split in splits])
    seconds = (time.process_time() - start) / len(splits)
    y = np.concatenate([split[3] for split in splits])
    if are_classes(y):
        return Result(log_loss(y, found, labels=range(found.shape[1])), seconds)
    return Result(root_mean_squared_error(y, found) / y.std(), seconds)


def compare(entries, *, classes):
    methods = {"riesz": ours} | PEERS | ({} if classes else {PROCESS: gaussian_process})
    results, rows = defaultdict(dict), []
    for entry in entries:
        name, splits = entry.split()[1], list(real_splits(entry, classes=classes))
        small = len(real.read(entry)[1]) <= SMALL_ROWS
        for label, method in methods.items():
            if label == PROCESS and not small:
                continue
            if not results[label]:
                measure(method, splits[:1])  # Nobody is timed while loading or compiling.
            results[label][name] = measure(method, splits)
        errors = [results[label][name].error if name in results[label] else "" for label in methods]
        shape = "{:,} × {:,}".format(*splits[0][0].shape)
        rows.append((name, shape, results["riesz"][name].seconds, *errors))
    title = "Log loss" if classes else "RMSE over the deviation of the test targets"
    table(title, ("table", "training size", "riesz, seconds", *methods), rows)
    summarise(results.pop("riesz"), results)


def summarise(own, peers):
    """From our results by problem, and each peer's on some of those problems."""
    rows = []
    for label, results in peers.items():
        names = list(results)
        errors, seconds = np.transpose([np.divide(results[name], own[name]) for name in names])
        rows.append(
            (
                *(
                    label,
                    len(names),
                    np.median(errors),
                    geometric_mean(errors.clip(0, LARGEST_RATIO)),
                ),
                *(f"{errors.min():.3g}, {names[errors.argmin()]}", np.count_nonzero(errors < 1)),
                *(np.median(seconds), f"{seconds.min():.2g}, {names[seconds.argmin()]}"),
            )
        )
    header = ("peer", "problems", "error: median", "geometric mean", "worst", "losses")
    table("The peer's over ours. Below 1 it wins", (*header, "time: median", "worst"), rows)


def regressor(entries=real.SEALED):
    compare(entries, classes=False)


def classifier(entries=real.SEALED_CLASSES):
    compare(entries, classes=True)


def few_points():
    """The process gets the better of a Matérn and a Gaussian kernel, judged against the truth."""
    own, peers = {}, defaultdict(dict)
    measure(ours, [few_points_split(0)])
    for seed in range(FEW_POINTS_PROBLEMS):
        X, *_ = split = few_points_split(seed)
        name = "{} × {} (seed {})".format(*X.shape, seed)
        own[name] = measure(ours, [split])
        both = [measure(partial(gaussian_process, order=nu), [split]) for nu in (2.5, np.inf)]
        peers[f"{PROCESS}, {'noisy' if seed % 2 else 'clean'} points"][name] = min(both)
    summarise(own, peers)


def fit_alone(name):
    X, y, X_test, y_test = standard_split(name)
    riesz.SpectralRegressor().fit(X[:6000], y[:6000])  # Compiling is left out of the time.
    start = time.process_time()
    model = riesz.SpectralRegressor().fit(X, y)
    seconds = time.process_time() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss >> 10
    error = root_mean_squared_error(y_test, model.predict(X_test)) / y.std()
    low, high = model.predict_interval(X_test)
    covered = np.mean((low <= y_test) & (y_test <= high))
    return name, "{:,} × {:,}".format(*X.shape), error, f"{covered:.1%}", seconds, peak


def large():
    with ProcessPoolExecutor(
        1, multiprocessing.get_context("spawn"), max_tasks_per_child=1
    ) as pool:
        rows = list(pool.map(fit_alone, ("kin40k", "protein")))
    header = ("table", "training size", "relative RMSE", "covered", "processor seconds", "peak, MB")
    table("Large tables, on which the defaults were developed", header, rows)


def checks():
    rows = []
    for model in (riesz.SpectralRegressor(), riesz.SpectralClassifier()):
        found = [result["status"] for result in check_estimator(model, on_fail=None, on_skip=None)]
        rows.append((type(model).__name__, *map(found.count, ("passed", "failed", "skipped"))))
    table("scikit-learn's checks", ("estimator", "passed", "failed", "skipped"), rows)


def main(parts=()):
    functions = (regressor, classifier, few_points, large, checks)
    run_parts({function.__name__: function for function in functions}, parts)
