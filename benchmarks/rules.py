"""Lattices, nets, Bayesian quadrature, compression, features and control variates."""

import math
import warnings
from functools import partial

import numpy as np
from scipy import fft

import riesz
from benchmarks.harness import peer, run_parts, table, timed
from riesz import kernels, rules, theory

LATNET_BUILDER = 2.66627e-5  # its fast CBC at n = 2^16, d = 10, importance 0.1, order 1


def figure():
    rng, sizes, unit = np.random.default_rng(0), [16, 32, 64, 128, 256], riesz.Uniform(0, 1)
    builders = {
        "Bach": lambda n: rules.bach(n, kernels.Korobov(3), unit, rng=rng),
        "Bach, no bound": lambda n: rules.bach(
            n, kernels.Korobov(3), unit, constrained=False, rng=rng
        ),
        "lattice": lambda n: rules.lattice(n, 1, smoothness=3, rng=rng),
    }
    rows = []
    for name, build in builders.items():
        built = [[build(n) for _ in range(100)] for n in sizes]
        spaces = map(kernels.Korobov, (1, 2, 3))
        errors = [
            [np.mean([r.worst_case_error(k) for r in runs]) for runs in built] for k in spaces
        ]
        rows.append([name, *(theory.fit_rate(sizes, each).slope for each in errors)])
    table("Slopes of rules built for order 3", ["rule", "s = 1", "s = 2", "s = 3"], rows)


def cbc():
    square = rules.lattice(2**16, 10, importance=0.1).worst_case_error(kernels.Korobov(1, 0.1)) ** 2
    signal = np.random.default_rng(0).random(2**19)
    ours, _ = timed(lambda: rules.lattice(2**20, 100, importance=0.1))
    floor, _ = timed(lambda: [fft.rfft(signal).size for _ in range(200)])
    rows = [
        [
            "squared error, n = 2^16, d = 10",
            f"{square:.5e}",
            f"{LATNET_BUILDER:.5e}",
            square / LATNET_BUILDER,
        ],
        ["seconds, n = 2^20, d = 100", ours, floor, ours / floor],
    ]
    table(
        "CBC beside LatNet Builder and 2d FFTs", ["", "ours", "reference", "ours / reference"], rows
    )


def points():
    qmcpy, qmc = peer("qmcpy"), peer("scipy.stats.qmc")
    rows = []
    for m, dim in (14, 8), (20, 2), (20, 8), (18, 64), (14, 1000):
        n = 2**m
        lattice = rules.lattice(n, dim, importance=0.1).generator
        rng = np.random.default_rng(0)
        calls = [
            partial(lambda n, dim: rules.digital_net(n, dim, rng=0).points, n, dim),
            partial(lambda n, dim: qmc.Sobol(dim, seed=0).random(n), n, dim),
            partial(lambda n, dim: qmcpy.DigitalNetB2(dim, seed=0)(n), n, dim),
            partial(lambda n, lattice, rng: lattice.shifted(rng).points(0, n), n, lattice, rng),
            partial(lambda n, dim: qmcpy.Lattice(dim, seed=0)(n), n, dim),
        ]
        net, scipy, their_net, ours, their_lattice = (
            1e3 * timed(call, repeats=1 if call is calls[-1] else 15)[0] for call in calls
        )
        rows.append(
            [
                f"2^{m} × {dim}",
                net,
                scipy,
                their_net,
                min(scipy, their_net) / net,
                ours,
                their_lattice,
                min(scipy, their_lattice) / ours,
            ]
        )
    header = ["points", "net", "SciPy", "QMCPy", "speed-up", "lattice", "QMCPy", "speed-up"]
    table("Randomised points, in milliseconds; speed-ups are over the faster peer", header, rows)


def methods():
    def product(x):
        return x.prod(axis=1)

    rows = []
    for dim in 2, 8, 32:
        over = riesz.Uniform(np.zeros(dim), 2)
        run = partial(riesz.integrate, product, over, rtol=0, max_evals=2**20, rng=0)
        with warnings.catch_warnings(action="ignore"):
            net, lattice = (
                timed(partial(run, method=name), repeats=9)[0] for name in ("net", "lattice")
            )
        rows.append([dim, 1e3 * net, 1e3 * lattice, lattice / net])
    table("integrate with 2^20 points, in milliseconds", ["d", "net", "lattice", "ratio"], rows)


def bayesian():
    GPy, wrappers = peer("GPy"), peer("emukit.model_wrappers.gpy_quadrature_wrappers")
    solvers, measures = peer("emukit.quadrature.methods"), peer("emukit.quadrature.measures")

    def emukit(X, y, length):
        model = GPy.models.GPRegression(
            X, y[:, None], GPy.kern.RBF(X.shape[1], lengthscale=length), noise_var=1e-10
        )
        measure = measures.GaussianMeasure(np.zeros(X.shape[1]), 1.0)
        base = wrappers.create_emukit_model_from_gpy_model(model, measure=measure)
        return solvers.VanillaBayesianQuadrature(base, X, y[:, None]).integrate()

    def ours(X, y, length):
        rule = rules.bayesian(X, kernels.Gaussian(length), riesz.Normal(np.zeros(X.shape[1]), 1))
        return rule.weights @ y, rule.variance

    rows = []
    for dim, length in (2, 0.5), (5, 1.0), (10, 2.0):
        X = np.random.default_rng(0).normal(size=(2000, dim))
        y = np.cos(X.sum(axis=1) / math.sqrt(dim))
        truth = math.exp(-0.5)
        fast, (mean, variance) = timed(partial(ours, X, y, length))
        with warnings.catch_warnings(action="ignore"):
            slow, (their_mean, their_variance) = timed(
                partial(emukit, X, y, length), repeats=2, warm=False
            )
        rows.append(
            [
                dim,
                abs(mean - their_mean),
                abs(mean - truth),
                abs(their_mean - truth),
                variance,
                float(their_variance),
                fast,
                slow,
                slow / fast,
            ]
        )
    header = [
        "d",
        "means differ by",
        "error",
        "Emukit's",
        "variance",
        "Emukit's",
        "seconds",
        "Emukit's",
        "speed-up",
    ]
    table("Bayesian quadrature on 2,000 points", header, rows)


def compress():
    rows = [row for dim in (2, 4, 10) for row in compress_in(dim)]
    header = [
        "d",
        "Compress++ on",
        "error",
        "its error",
        "ratio",
        "seconds",
        "its seconds",
        "speed-up",
    ]
    table("100,000 normal rows to 128", header, rows)


def compress_in(dim):
    thinning, kt = peer("goodpoints.compress"), peer("goodpoints.kt")
    X, kernel = np.random.default_rng(1).normal(size=(100_000, dim)), kernels.Gaussian(dim**0.5)
    sample = riesz.Empirical(X)
    whole = kernel.double_mean(sample)

    def error(indices, weights):
        cross = weights @ kernel.mean(X[indices], sample)
        return math.sqrt(whole - 2 * cross + weights @ kernel(X[indices]) @ weights)

    # Compress++ returns √N rows: so either halve its 256, or give it only 128² rows.
    def root_thinned(rows):
        return thinning.compresspp_kt(X[:rows], b"gaussian", np.array([2.0 * dim]), g=4, seed=0)

    def halved():
        first = root_thinned(len(X))
        return first[kt.thin_K(kernel(X[first]), kernel(X[first]), 1, seed=0)]

    fast, _ = timed(partial(riesz.compress, X, 128, kernel=kernel))
    found = [riesz.compress(X, 128, kernel=kernel, rng=seed) for seed in range(5)]
    ours = np.mean([error(few.indices, few.weights) for few in found])
    for name, call in ("all rows", halved), ("16,384 rows", partial(root_thinned, 128**2)):
        slow, indices = timed(call, repeats=1, warm=False)
        theirs = error(indices, np.full(128, 1 / 128))
        yield [dim, name, ours, theirs, theirs / ours, fast, slow, slow / fast]


def features():
    from sklearn.kernel_approximation import RBFSampler

    rng, rows = np.random.default_rng(0), []
    laws = {"normal": rng.normal, "uniform": rng.uniform, "exponential": rng.exponential}
    for name, dim in [
        *(("normal", dim) for dim in (2, 5, 10, 30)),
        ("uniform", 10),
        ("exponential", 10),
    ]:
        known, new = laws[name](size=(2, 1000, dim))
        errors = []
        for seed in range(5):
            ours = riesz.QuadratureFeatures(random_state=seed).fit(known)
            theirs = RBFSampler(
                gamma=0.5 / ours.kernel_.lengthscale**2, n_components=1024, random_state=seed
            )
            both = ours.transform(new), theirs.fit(known).transform(new)
            errors.append([np.linalg.norm(Z @ Z.T - ours.kernel_(new)) / len(new) for Z in both])
        mine, other = np.mean(errors, axis=0)
        rows.append([name, dim, mine, other, other / mine])
    table(
        "RMS kernel error of 1,024 features, on new rows",
        ["rows", "d", "ours", "RBFSampler", "ratio"],
        rows,
    )


def chains(runs=100):
    from tests.study.markov import TARGETS, metropolis, outputs

    rows = []
    for name, dim, length, step in (
        ("normal", 2, 1000, 2.4),
        ("logistic", 3, 1000, 4),
        ("gumbel", 1, 500, 1),
        ("gumbel", 8, 3000, 2.5),
    ):
        target = TARGETS[name]
        draws = metropolis(target, dim, length, runs, step, np.random.default_rng(2))
        with warnings.catch_warnings(action="ignore"):
            results = [
                riesz.integrate_samples(X, outputs(X), riesz.Unnormalized(target.score))
                for X in draws
            ]
        errors = np.array([result.estimate for result in results]) - target.means
        plain = np.array([outputs(X).mean(axis=0) for X in draws]) - target.means
        covered = (np.abs(errors) <= [result.error for result in results]).sum(axis=0)
        gains = np.linalg.norm(plain, axis=0) / np.linalg.norm(errors, axis=0)
        cells = [
            f"{count}, {'exact' if gain > 1e8 else round(gain, 1)}"
            for count, gain in zip(covered, gains, strict=True)
        ]
        rows.append([name, dim, length, sum(not result.converged for result in results), *cells])
    header = ["law", "d", "draws", "flagged", "linear", "square", "cosine", "step"]
    table(
        f"Metropolis chains: intervals of {runs} that cover, and the plain mean's RMSE over ours",
        header,
        rows,
    )


def main(parts=()):
    everything = figure, cbc, points, methods, bayesian, compress, features, chains
    run_parts({part.__name__: part for part in everything}, parts)
