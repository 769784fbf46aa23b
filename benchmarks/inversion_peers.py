"""Other ways to invert. Each takes a generated problem, and returns f at the truth's points.

A peer is told what riesz is told, f ≥ 0 included. One that is "best" also sees the truth.
"""

import numpy as np
from scipy.optimize import nnls
from scipy.sparse.linalg import lsqr

from benchmarks.harness import peer
from calibration.inverse.instruments import U, places

# A peer that needs a matrix gets that of a piecewise linear f on these shares of the domain.
NODES = np.linspace(0, 1, 200)


def error(problem, found):
    return np.linalg.norm(found - problem.truth.values) / np.linalg.norm(problem.truth.values)


def _best(problem, fits):
    return min(fits, key=lambda found: error(problem, found))


def _best_weight(problem, fit, powers):
    """The fit nearest to the truth, among weights 10^power and then between the best of them."""
    fits = {power: fit(10.0**power) for power in powers}
    for step in np.diff(powers)[0] / np.array([2, 4]):
        centre = min(fits, key=lambda power: error(problem, fits[power]))
        fits |= {power: fit(10.0**power) for power in (centre - step, centre + step)}
    return _best(problem, fits.values())


def _matrix(problem):
    hats = np.maximum(1 - abs(U[:, None] - NODES) / NODES[1], 0)
    return problem.matrix @ hats


def _read(problem, values, nodes=None):
    scale = np.log if problem.operator.log else np.asarray
    nodes = places(problem.operator, NODES) if nodes is None else nodes
    return np.interp(scale(problem.truth.points), scale(nodes), values)


class _Tikhonov:
    """The least ‖Af − y‖² + λ‖Lf‖², for differences L, by the generalised SVD of the pair."""

    def __init__(self, problem, order):
        self.problem, self.A = problem, _matrix(problem)
        L = np.diff(np.eye(len(NODES)), order, axis=0)
        self.L = L * np.linalg.norm(self.A, 2) / np.linalg.norm(L, 2)
        Q, R = np.linalg.qr(np.vstack([self.A, self.L]))
        self.left, self.cosines, right = np.linalg.svd(Q[: len(self.A)], full_matrices=False)
        self.right = np.linalg.solve(R, right.T)

    def gains(self, weight):
        return self.cosines / (self.cosines**2 + weight * (1 - self.cosines**2).clip(0))

    def gcv(self, weight):
        shares, y = self.cosines * self.gains(weight), self.problem.y
        residuals = y - self.left @ (shares * (y @ self.left))
        return residuals @ residuals / (len(y) - shares.sum()) ** 2

    def fit(self, weight):
        y = self.problem.y
        if self.problem.nonnegative:
            stacked = np.vstack([self.A, np.sqrt(weight) * self.L])
            values, _ = nnls(stacked, np.pad(y, (0, len(self.L))), maxiter=50 * len(NODES))
        else:
            values = self.right @ (self.gains(weight) * (y @ self.left))
        return _read(self.problem, values)


def tikhonov_gcv(problem, order):
    """λ comes from the signed problem, since GCV needs a linear fit."""
    family = _Tikhonov(problem, order)
    return family.fit(min(np.geomspace(1e-10, 1e6, 161), key=family.gcv))


def best_tikhonov(problem):
    return _best_weight(problem, _Tikhonov(problem, 2).fit, np.arange(-8.0, 7))


def best_total_variation(problem):
    """The least ‖Af − y‖²/2 + λ·Σs with |Δf| ≤ s, as a quadratic program in (f, s)."""
    cvxopt, A, size = peer("cvxopt"), _matrix(problem), len(NODES)
    gain, peak = np.linalg.norm(A, 2), abs(problem.y).max()
    A, y = A / gain, problem.y / peak
    steps, slacks = np.diff(np.eye(size), axis=0), np.eye(size - 1)
    limits = np.block([[steps, -slacks], [-steps, -slacks]])
    if problem.nonnegative:
        limits = np.vstack([limits, -np.eye(size, 2 * size - 1)])
    P, G = (cvxopt.sparse(cvxopt.matrix(M)) for M in (np.pad(A.T @ A, (0, size - 1)), limits))
    options = {"show_progress": False, "abstol": 1e-10, "reltol": 1e-10}

    def fit(weight):
        q, h = np.append(-A.T @ y, np.full(size - 1, weight)), np.zeros(len(limits))
        found = cvxopt.solvers.qp(P, cvxopt.matrix(q), G, cvxopt.matrix(h), options=options)
        return _read(problem, np.ravel(found["x"])[:size] * peak / gain)

    return _best_weight(problem, fit, np.arange(-7.0, 0))


def _richardson_lucy(problem, steps):
    A, values = _matrix(problem), np.ones(len(NODES))
    for _ in range(steps):
        values = values * (problem.y / (A @ values) @ A) / A.sum(axis=0)
        yield _read(problem, values)


def richardson_lucy(problem):
    return list(_richardson_lucy(problem, 50))[-1]


def best_richardson_lucy(problem):
    return _best(problem, _richardson_lucy(problem, 2000))


def best_pyabel(problem):
    """The best of `basex`, and of `daun` with each of its penalties. x must be even, from 0."""
    package, y = peer("abel"), problem.y
    options = {"dr": problem.x[1], "basis_dir": None, "verbose": False}
    weights = np.geomspace(1e-2, 1e6, 25)
    fits = [package.basex.basex_transform(y, reg=weight, **options) for weight in weights]
    for penalty in ("diff", "L2", "L2c"):
        fits += [package.daun.daun_transform(y, reg=(penalty, w), **options) for w in weights]
    return _best(problem, (_read(problem, values, problem.x) for values in fits))


def best_lsqr(problem):
    """The best of three grids and of up to 64 iterations. The matrices are riesz's."""
    fits = []
    for nodes in (24, 48, 96):
        grid = problem.operator.grid(nodes, degree=1)
        A, reading = problem.operator.matrix(problem.x, grid), grid.basis(problem.truth.points)
        steps = np.unique(np.geomspace(2, 64, 16).round().astype(int))
        fits += [reading @ lsqr(A, problem.y, iter_lim=step)[0] for step in steps]
    return _best(problem, fits)
