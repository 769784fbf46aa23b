"""The contract: every factorization, under every noise, agrees with dense linear algebra."""

import weakref
from functools import cached_property

import numpy as np
import pytest
from scipy import linalg, stats

from riesz import kernels
from riesz.filters import Landweber, Steps
from riesz.gaussian.factorizations import sampled
from riesz.gaussian.factorizations.choice import FACTORIZATIONS, factorize
from riesz.gaussian.factorizations.cholesky import Cholesky
from riesz.gaussian.factorizations.krylov.factorization import Krylov
from riesz.gaussian.factorizations.krylov.quadrature import LanczosQuadrature
from riesz.gaussian.factorizations.low_rank import LowRank
from riesz.gaussian.factorizations.spectral import Spectral
from riesz.gaussian.gram import Dense, Features, Products
from riesz.gaussian.kernel_gram import KernelGram
from riesz.gaussian.kronecker_gram import KroneckerGram
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Independent
from riesz.gaussian.request import Request
from riesz.gaussian.sites import Sites
from riesz.gaussian.spectral_posterior import SpectralPosterior
from tests.gaussian.autoregressive import Autoregressive
from tests.gaussian.implicit_qr import ImplicitQR

SIZE, LEVEL, SIGMA = 48, 2e-3, np.array([0.3, 20.0])
KERNEL = kernels.Matern(1.5, 0.6)
RNG = np.random.default_rng(0)
X, NEW = RNG.random((SIZE, 2)), RNG.random((5, 2))
Y = np.sin(4 * X) * [1, 50] + SIGMA * RNG.normal(size=(SIZE, 2))
WEIGHTS = RNG.uniform(0.3, 3, SIZE)
NOISES = {
    "white": (Independent(np.ones(SIZE)), np.eye(SIZE)),
    "weighted": (Independent(WEIGHTS), np.diag(1 / WEIGHTS)),
    "correlated": (noise := Autoregressive(np.arange(SIZE), 0.6, WEIGHTS), noise.covariance),
}
# Features of the points and of the new ones, which reproduce the kernel on both.
ROOT = np.linalg.cholesky(KERNEL(np.vstack([X, NEW])))
# A table of 6 × 8 cells in random order. The new functionals are other combinations of its roots.
SIDES, CELLS = (RNG.normal(size=(6, 7)) / 4, RNG.normal(size=(8, 5)) / 4), RNG.permutation(SIZE)
TABLE, OTHERS = np.kron(*SIDES)[CELLS], RNG.normal(size=(len(NEW), 35)) / 10
GRAMS = {
    "dense": Dense(KERNEL(X)),
    "kernel": KernelGram(lambda rows: Sites.of(KERNEL, X[rows], True), SIZE),
    "features": Features.of(ROOT[:SIZE]),
    "products": Products(KERNEL(X).dot, SIZE),
    "table": KroneckerGram(*SIDES, CELLS),
}
REQUEST = Request(regularization=LEVEL, pooled=True, exact=True, searching=True)


def free_at(points, count):
    return np.column_stack([np.ones(len(points)), points])[:, :count]


class Case:
    """A fit, and the textbook's answers from the saddle-point system."""

    def __init__(self, kind, form, noise, free):
        self.kind, self.form, self.free = kind, form, free_at(X, free)
        self.new_free, (self.noise, self.covariance) = free_at(NEW, free), NOISES[noise]
        outputs = slice(1 if kind is LanczosQuadrature else None)
        self.y, self.sigma = Y[:, outputs], SIGMA[outputs]
        self.model = LinearModel(GRAMS[form], self.y, self.free, self.noise, self.sigma)
        self.ridge = LEVEL * self.noise.weights.sum()
        gram, self.cross = KERNEL(X), KERNEL(NEW, X)
        if form == "table":
            gram, self.cross = TABLE @ TABLE.T, OTHERS @ TABLE.T
        self.system = gram + self.ridge * self.covariance
        self.functionals = ROOT[SIZE:] if form == "features" else self.cross

    def __repr__(self):
        return f"{self.kind.__name__}-{self.form}-{type(self.noise).__name__}-{self.free.shape[1]}"

    @cached_property
    def posterior(self):
        found = self.kind(self.model, REQUEST).solve()
        return found.assuming(LEVEL) if isinstance(found, SpectralPosterior) else found

    @cached_property
    def inverse(self):
        corner = np.zeros((self.free.shape[1],) * 2)
        return np.linalg.inv(np.block([[self.system, self.free], [self.free.T, corner]]))


CASES = [
    case
    for kind in (*FACTORIZATIONS, ImplicitQR)
    for form in GRAMS
    for noise, free in (("white", 0), ("white", 1), ("weighted", 3), ("correlated", 1))
    if kind.applies((case := Case(kind, form, noise, free)).model, REQUEST)
]
# These estimate traces and leverages from random probes, and give no determinant.
ESTIMATING = (Krylov, LanczosQuadrature)
every_case = pytest.mark.parametrize("case", CASES, ids=repr)


def test_every_factorization_is_tried():
    assert {case.kind for case in CASES} >= set(FACTORIZATIONS)


@every_case
def test_mean(case):
    rows = np.hstack([case.cross, case.new_free])
    found = case.posterior.mean(case.functionals, case.new_free)
    np.testing.assert_allclose(found, rows @ case.inverse[:, :SIZE] @ case.y, rtol=1e-6)


@every_case
def test_variance(case):
    rows = np.hstack([case.cross, case.new_free])
    exact = (1 - (rows @ case.inverse * rows).sum(axis=1))[:, None] * case.sigma**2 / case.ridge
    found = case.posterior.variance(case.functionals, case.new_free, np.ones(len(NEW)))
    np.testing.assert_allclose(found, exact, rtol=1e-5)


@pytest.mark.parametrize("case", [case for case in CASES if case.kind not in ESTIMATING], ids=repr)
def test_evidence(case):
    contrasts = linalg.null_space(case.free.T) if case.free.size else np.eye(SIZE)
    shape = contrasts.T @ case.system @ contrasts / case.ridge
    laws = [stats.multivariate_normal(cov=sigma**2 * shape) for sigma in case.sigma]
    exact = [law.logpdf(contrasts.T @ y) for law, y in zip(laws, case.y.T, strict=True)]
    np.testing.assert_allclose(case.posterior.evidence.log_evidence, exact, rtol=1e-8)


@pytest.mark.parametrize("case", [case for case in CASES if case.form != "features"], ids=repr)
def test_influence(case):
    found = np.vstack(case.posterior.influence())
    np.testing.assert_allclose(found, case.inverse[:, :SIZE], atol=1e-6)


@every_case
def test_leave_one_out_and_effective_dimension(case):
    colour = np.linalg.cholesky(case.covariance)
    precision = colour.T @ case.inverse[:SIZE, :SIZE] @ colour
    exact = precision @ np.linalg.solve(colour, case.y) / precision.diagonal()[:, None]
    dimension = SIZE - case.ridge * precision.trace() - case.free.shape[1]
    tolerance = 0.25 if case.kind in ESTIMATING else 1e-6
    rows, found = case.posterior.left_out()
    assert np.linalg.norm(found - exact[rows]) < tolerance * np.linalg.norm(exact[rows])
    assert case.posterior.effective_dimension[0] == pytest.approx(dimension, rel=3 * tolerance)


@pytest.mark.parametrize(
    ("size", "asked", "kind"),
    [
        (100, Request(pooled=True), Spectral),
        (100, Request(regularization=1.0, searching=True), Cholesky),
        (3000, Request(pooled=True), Cholesky),
        (3000, Request(regularization="loo", pooled=True), Cholesky),
        (3000, Request(regularization="holdout", pooled=True), Spectral),
        (3000, Request(pooled=True, budget=5e7), Krylov),
        (30_000, Request(pooled=True), Krylov),
    ],
)
def test_the_choice_follows_size_request_and_budget(size, asked, kind):
    points = np.zeros((size, 1))
    gram = KernelGram(lambda rows: Sites.of(KERNEL, points[rows], False), size)
    assert type(factorize(LinearModel.of(gram, points), asked)) is kind
    assert type(factorize(LinearModel.of(Features.of(points), points), asked)) is LowRank


def test_cholesky_interpolates_with_a_spline():
    X = np.random.default_rng(0).random((80, 2))
    sites = Sites.of(kernels.Spline(2), X, intercept=True)
    y = 10 * X[:, :1] + np.sin(3 * X.prod(axis=1, keepdims=True))
    model = LinearModel.of(KernelGram(sites.__getitem__, len(X)), y, free=sites.free)
    fit = Cholesky(model, Request(regularization=0.0)).solve()
    np.testing.assert_allclose(fit.mean(sites.matrix(sites), sites.free), y, atol=1e-8)


def test_cholesky_frees_each_factor_before_it_makes_the_next(monkeypatch):
    X = np.random.default_rng(0).random((60, 1))
    y = np.sin(6 * X) + 0.1 * np.random.default_rng(1).normal(size=X.shape)
    fits, at = [], Cholesky.at

    def watched(self, request):
        assert not any(fit() for fit in fits)
        fits.append(weakref.ref(fit := at(self, request)))
        return fit

    monkeypatch.setattr(Cholesky, "at", watched)
    monkeypatch.setattr(sampled, "fixed_point_factor", lambda *_: 2.0)
    Cholesky(LinearModel.of(Dense(kernels.Matern(1.5)(X, X)), y), Request()).solve()
    assert len(fits) > 1


@pytest.mark.parametrize("asked", ["evidence", "loo"])
def test_cholesky_makes_the_matrix_once_whatever_request_it_was_built_with(monkeypatch, asked):
    made, matrix = [], Dense.matrix
    monkeypatch.setattr(sampled, "fixed_point_factor", lambda *_: 2.0)
    factorization = Cholesky(LinearModel.of(GRAMS["dense"], Y), REQUEST)
    assert factorization.spectrum
    monkeypatch.setattr(Dense, "matrix", lambda self: made.append(self) or matrix(self))
    factorization.solve(Request(regularization=asked))
    assert len(made) == 1


@pytest.mark.parametrize(
    ("count", "copies", "asked"),
    [
        (2, 1, Request(regularization=1e-3)),
        (3, 1, Request()),
        (3, 1, Request(Landweber(), Steps(3))),
        (2, 40, Request()),
        (3, 40, Request(regularization=1e-3)),
    ],
)
def test_iterating_on_points_that_a_splines_polynomials_can_fit(count, copies, asked):
    sites = Sites.of(kernels.Spline(2), np.tile(X[:count], (copies, 1)), intercept=True)
    y = np.random.default_rng(0).normal(size=(len(sites), 1))
    model = LinearModel.of(KernelGram(sites.__getitem__, len(y)), y, free=sites.free)
    found = (
        factorize(model, asked, [Krylov])
        .solve()
        .mean(sites[:count].matrix(sites), sites.free[:count])
    )
    np.testing.assert_allclose(found[:, 0], y.reshape(copies, count).mean(axis=0), atol=1e-6)
