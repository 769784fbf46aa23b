"""Kernel matrices times a vector, beside scikit-learn and PyKeOps."""

import tracemalloc
from functools import partial

import numpy as np
from sklearn.gaussian_process.kernels import Matern as PeerMatern
from sklearn.metrics.pairwise import rbf_kernel

from benchmarks.harness import geometric_mean, peer, run_parts, table, timed
from riesz import kernels

DIMENSIONS = (2, 4, 8, 16, 32, 64)
# Each kernel of length scale ℓ: ours, scikit-learn's matrix, and PyKeOps's function of r²/ℓ².
CASES = {
    "Gaussian": (
        kernels.Gaussian,
        lambda X, Y, length: rbf_kernel(X, Y, gamma=0.5 / length**2),
        lambda r2: (-0.5 * r2).exp(),
    ),
    "Matérn 3/2": (
        lambda length: kernels.Matern(1.5, length),
        lambda X, Y, length: PeerMatern(length, nu=1.5)(X, Y),
        lambda r2: (1 + (z := (3 * r2).sqrt())) * (-z).exp(),
    ),
}


def problem(rows, columns, dim):
    rng = np.random.default_rng(dim)
    return rng.normal(size=(rows, dim)), rng.normal(size=(columns, dim)), rng.normal(size=columns)


def compare(title, peer_product):
    def row(name, dim):
        (X, Y, v), length = problem(6000, 5000, dim), dim**0.5
        ours, found = timed(lambda: CASES[name][0](length).matvec(X, Y, v))
        theirs, expected = timed(lambda: peer_product(name, X, Y, v, length), repeats=2)
        gap = float(abs(found - expected).max() / abs(expected).max())
        return name, dim, 1e3 * ours, 1e3 * theirs, theirs / ours, gap

    rows = [row(name, dim) for name in CASES for dim in DIMENSIONS]
    header = ("kernel", "d", "riesz, ms", "peer, ms", "ratio", "difference")
    table(f"6,000 × 5,000 in float64, beside {title}", header, rows)
    print(f"\nGeometric mean of the ratios: {geometric_mean(row[4] for row in rows):.1f}")


def scikit_learn():
    compare("scikit-learn", lambda name, X, Y, v, length: CASES[name][1](X, Y, length) @ v)


def keops_product(lazy, name, X, Y, v, length):
    r2 = lazy(X[:, None] / length).sqdist(lazy(Y[None] / length))
    return (CASES[name][2](r2) @ v[:, None]).ravel()


def keops():
    compare("PyKeOps on the CPU", partial(keops_product, peer("pykeops.numpy").LazyTensor))


def memory():
    def row(size):
        X, Y, v = problem(size, size, 8)
        tracemalloc.start()
        kernels.Gaussian(3.0).matvec(X, Y, v)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return f"{size:,}", peak / 1e6, f"{8 * size**2 / 1e6:,.0f}"

    row(3000)  # Loads the compiler, which is no part of the product.
    rows = [row(size) for size in (5000, 50_000)]
    table("Peak memory of a product, d = 8", ("n = m", "riesz, MB", "the matrix, MB"), rows)


def main(parts=()):
    run_parts({"scikit-learn": scikit_learn, "keops": keops, "memory": memory}, parts)
