"""Each kernel's product with a vector, and what else a kernel can do."""

import math
from functools import partial

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.gaussian_process.kernels import Matern, RationalQuadratic
from sklearn.metrics import pairwise

import riesz
from benchmarks.survey import CUBE, Job, rows
from riesz import kernels

GAUSSIAN, LINEAR = kernels.Gaussian(), kernels.Linear()
# With this many columns, the usual and the large product both run compiled.
COLUMNS, SIZES = 2000, (1, 2500, 25_000)
GAUSSIAN_PEER = "rbf_kernel", pairwise.rbf_kernel
# Each kernel, and a matrix to stand beside it: its own in a peer, or else scikit-learn's Gaussian.
KERNELS = {
    "Gaussian": (GAUSSIAN, *GAUSSIAN_PEER),
    "Matern 3/2": (kernels.Matern(1.5), "scikit-learn", Matern(nu=1.5)),
    "Matern 1.2": (kernels.Matern(1.2), *GAUSSIAN_PEER),
    "InverseQuadratic": (kernels.InverseQuadratic(), "scikit-learn", RationalQuadratic()),
    "MaternMixture": (kernels.MaternMixture((0.25,) * 4), *GAUSSIAN_PEER),
    "Linear": (LINEAR, "linear_kernel", pairwise.linear_kernel),
    "Polynomial": (kernels.Polynomial(3), "polynomial_kernel", pairwise.polynomial_kernel),
    "Spline": (kernels.Spline(3), "cdist", cdist),
    "Korobov": (kernels.Korobov(2), *GAUSSIAN_PEER),
    "Sobolev": (kernels.Sobolev(2), *GAUSSIAN_PEER),
    "Walsh": (kernels.Walsh(1), *GAUSSIAN_PEER),
    "Spherical": (kernels.Spherical(2), *GAUSSIAN_PEER),
    "Series": (kernels.Series(0.5 ** np.arange(8), CUBE), *GAUSSIAN_PEER),
    "Stein": (kernels.Stein(kernels.InverseQuadratic(), np.negative), *GAUSSIAN_PEER),
    "Warped": (kernels.Warped(GAUSSIAN, np.sqrt), *GAUSSIAN_PEER),
    "Sum, Scaled": (2 * GAUSSIAN + LINEAR, *GAUSSIAN_PEER),
    "Product": (GAUSSIAN * LINEAR, *GAUSSIAN_PEER),
}


def directions(count):
    X = rows(count)
    return X / np.linalg.norm(X, axis=1, keepdims=True)


def product(matvec, count, columns=COLUMNS):
    return partial(matvec, directions(count), directions(columns), np.ones(columns))


def by_matrix(matrix):
    def matvec(X, Y, v):
        return [matrix(part, Y) @ v for part in np.array_split(X, 1 + len(X) // 500)]

    return partial(product, matvec)


def in_python(x, y):
    return math.exp(-math.dist(x, y))


def on_pairs(method):
    return lambda n: partial(method, rows(n), rows(100))


def mean(kernel, over):
    return lambda n: partial(kernel.mean, rows(n), over)


NORMAL = riesz.Normal(np.zeros(4), 1)
JOBS = [
    *(
        Job(f"{name} matvec", "rows", SIZES, partial(product, k.matvec), peer, by_matrix(matrix))
        for name, (k, peer, matrix) in KERNELS.items()
    ),
    Job(
        "FromFunction matvec",
        "rows",
        (1, 100, 1000),
        partial(product, kernels.FromFunction(in_python).matvec, columns=100),
        "cdist",
        partial(product, lambda X, Y, v: cdist(X, Y, in_python) @ v, columns=100),
    ),
    Job(
        "Gaussian matrix",
        "dimensions",
        (1, 200, 2000),
        lambda d: partial(GAUSSIAN, rows(1000, d), rows(999, d)),
        "rbf_kernel",
        lambda d: partial(pairwise.rbf_kernel, rows(1000, d), rows(999, d)),
    ),
    Job("Gaussian gradient", "rows", (1, 2000, 20_000), on_pairs(GAUSSIAN.gradient)),
    Job("Gaussian mixed_laplacian", "rows", (1, 2000, 20_000), on_pairs(GAUSSIAN.mixed_laplacian)),
    Job("Gaussian mean, normal", "rows", (1, 20_000, 200_000), mean(GAUSSIAN, NORMAL)),
    Job("Matern mean, cube", "rows", (1, 1000, 10_000), mean(kernels.Matern(1.5), CUBE)),
    Job("Korobov mean, normal", "rows", (1, 30, 300), mean(kernels.Korobov(2), NORMAL)),
    Job(
        "check_kernel",
        "rows",
        (8, 100, 316),
        lambda n: partial(kernels.check_kernel, GAUSSIAN, rows(n)),
        power=2,
    ),
]
