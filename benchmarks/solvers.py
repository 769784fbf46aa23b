"""The time to solve with a given kernel, beside scikit-learn, himalaya and Falkon."""

import importlib.util
import multiprocessing
import resource
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from scipy.spatial.distance import pdist
from sklearn.kernel_approximation import Nystroem
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import Ridge
from sklearn.metrics import euclidean_distances
from sklearn.model_selection import GridSearchCV

from benchmarks.harness import peer, run_parts, table, timed
from benchmarks.regression_tables import standard_split
from riesz import SpectralRegressor, kernels

CENTRES, FALKON_PENALTY = 2000, 1e-6


def friedman(size, noise=1.0, seed=0):
    """Friedman's first function of 5 of 10 inputs: X, the noisy y and the truth."""
    rng = np.random.default_rng(seed)
    X = rng.random((size, 10))
    truth = 10 * np.sin(np.pi * X[:, 0] * X[:, 1]) + 20 * (X[:, 2] - 0.5) ** 2 + X[:, 3:5] @ [10, 5]
    return X, truth - 14.4 + noise * rng.standard_normal(size), truth - 14.4


def ripples(size, noise=0.02, seed=0):
    """A function of 6 of 10 inputs with more detail than any low rank can hold."""
    rng = np.random.default_rng(seed)
    X, waves = rng.random((size, 10)), np.random.default_rng(99).normal(0, 5, (6, 30))
    truth = np.cos(X[:, :6] @ waves + np.arange(30)).sum(axis=1) / 15**0.5
    return X, truth + noise * rng.standard_normal(size), truth


def rms(values):
    return float(np.sqrt(np.mean(values**2)))


def kernel_ridge():
    (X, y, _), new, rows = friedman(10_000), friedman(1000, seed=1)[0], []
    SpectralRegressor(kernels.Gaussian(), regularization=1e-4).fit(X[:6000], y[:6000])
    for length, alpha in [(2.2, 1.0), (1.0, 1.0), (1.0, 1e-3), (0.4, 0.1)]:
        ours = SpectralRegressor(
            kernels.Gaussian(length), regularization=alpha / len(y), fit_intercept=False
        )
        theirs = KernelRidge(alpha=alpha, kernel="rbf", gamma=0.5 / length**2)
        mine, other = (
            timed(lambda m=m: m.fit(X, y), repeats=1, warm=False)[0] for m in (ours, theirs)
        )
        gap = float(abs(ours.predict(new) - theirs.predict(new)).max() / y.std())
        rows.append((length, alpha, ours.solver_, mine, other, other / mine, gap))
    header = (
        "length scale",
        "alpha",
        "solver",
        "riesz, s",
        "KernelRidge, s",
        "ratio",
        "difference",
    )
    table("The same Gaussian kernel and λ, n = 10,000", header, rows)


def path():
    (X, y, _), (new, _, truth) = friedman(3000), friedman(1000, seed=1)
    alphas = np.geomspace(1e-5, 1e2, 20)

    def run(name, model):
        seconds = timed(lambda: model.fit(X, y), repeats=1, warm=name.startswith("riesz"))[0]
        return name, seconds, rms(np.ravel(model.predict(new)) - truth)

    def ours(name, **options):
        return run(f"riesz, {name}", SpectralRegressor(kernels.Gaussian(), **options))

    himalaya = peer("himalaya.kernel_ridge").KernelRidgeCV
    rows = [
        ours("the 20 values", regularization=list(alphas / len(y))),
        ours("any λ, by leave-one-out", regularization="loo"),
        ours("the whole exact path", regularization="loo", solver="spectral"),
        run("himalaya", himalaya(alphas, kernel="rbf", kernel_params={"gamma": 0.5})),
        run("GridSearchCV", GridSearchCV(KernelRidge(kernel="rbf", gamma=0.5), {"alpha": alphas})),
    ]
    rows = [(*row, row[1] / rows[0][1]) for row in rows]
    table("Choosing among 20 values of λ, n = 3,000", ("", "seconds", "error", "ratio"), rows)


def split(name):
    """The standardised first split of a shared table."""
    X, y, X_test, y_test = standard_split(name)
    pairs = ((X, X), (y, y), (X_test, X), (y_test, y))
    return [(part - train.mean(axis=0)) / train.std(axis=0) for part, train in pairs]


def nystrom_ridge(X, y, length):
    """Fit Falkon's model with Falkon, or else directly. Returns a name and a predictor."""
    if importlib.util.find_spec("falkon"):
        falkon, torch = peer("falkon"), peer("torch")
        options = falkon.FalkonOptions(use_cpu=True, keops_active="no")
        kernel = falkon.kernels.LaplacianKernel(length, options)
        model = falkon.Falkon(kernel, FALKON_PENALTY, CENTRES, seed=0, options=options)
        model.fit(torch.tensor(X).float(), torch.tensor(y[:, None]).float())
        return "Falkon", lambda new: model.predict(torch.tensor(new).float()).numpy()[:, 0]

    centres = X[np.random.default_rng(0).choice(len(X), CENTRES, replace=False)]

    def columns(points):
        return np.exp(-euclidean_distances(points, centres) / length)

    whitener = Nystroem("precomputed", n_components=CENTRES).fit(columns(centres))
    whitener = whitener.normalization_.T
    model = Ridge(FALKON_PENALTY * len(y)).fit(columns(X) @ whitener, y)
    return "Nyström and Ridge", lambda new: model.predict(columns(new) @ whitener)


def falkon():
    rows = []
    for name in ("protein", "kin40k"):
        X, y, new, new_y = split(name)
        length = float(np.median(pdist(X[:2000])))
        nystrom_ridge(X[:2500], y[:2500], length)  # Neither side is timed while it loads.
        theirs, (peer_name, predict) = timed(
            lambda X=X, y=y, length=length: nystrom_ridge(X, y, length), repeats=1, warm=False
        )
        target, kernel = rms(predict(new) - new_y), kernels.Matern(0.5, length)
        rows.append((name, peer_name, len(y), theirs, target, ""))
        SpectralRegressor(kernel, regularization=1e-4).fit(X[:6000], y[:6000])
        # The same penalty nλ, on doubling numbers of rows until the peer's score is reached.
        order, size, score = np.random.default_rng(0).permutation(len(y)), 1250, np.inf
        while size < len(y):
            size = min(2 * size, len(y)) if score > target else len(y)
            model = SpectralRegressor(kernel, regularization=FALKON_PENALTY * len(y) / size)
            ours = timed(
                lambda m=model, X=X[order[:size]], y=y[order[:size]]: m.fit(X, y),
                repeats=1,
                warm=False,
            )[0]
            if (score := rms(model.predict(new) - new_y)) <= target or size == len(y):
                rows.append((name, "riesz", size, ours, score, theirs / ours))
    header = ("table", "", "rows", "seconds", "score", "ratio")
    table(f"A Laplacian kernel; the peer has {CENTRES:,} centres", header, rows)


def fit_alone(function, size):
    SpectralRegressor().fit(*function(6000)[:2])
    (X, y, _), (new, _, truth) = function(size), function(2000, seed=1)
    start = time.perf_counter()
    model = SpectralRegressor().fit(X, y)
    seconds = time.perf_counter() - start
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1e6
    return function.__name__, size, model.solver_, seconds, peak, rms(model.predict(new) - truth)


def growth(sizes=(20_000, 50_000, 51_000, 200_000)):
    context = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, context, max_tasks_per_child=1) as pool:
        cases = [(function, size) for function in (friedman, ripples) for size in sizes]
        rows = [pool.submit(fit_alone, *case).result() for case in cases]
    header = ("function", "rows", "solver", "seconds", "peak, GB", "error")
    table("SpectralRegressor() on 10 columns, each fit in a new process", header, rows)


def million():
    growth((100_000, 1_000_000))


def main(parts=()):
    usual = {"kernel_ridge": kernel_ridge, "path": path, "falkon": falkon, "growth": growth}
    run_parts(usual | {"million": million}, parts or list(usual))
