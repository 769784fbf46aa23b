import numpy as np
import pytest
from scipy.linalg import expm, null_space

from riesz import kernels
from riesz.gaussian.factorizations.krylov.anchored import anchored
from riesz.gaussian.factorizations.krylov.vecchia import Vecchia
from riesz.gaussian.lanczos import Lanczos
from riesz.gaussian.neighbours import grouped_order
from riesz.gaussian.nystrom import Nystrom
from riesz.gaussian.sites import Sites

X = np.random.default_rng(0).random((300, 2))


def test_lanczos_applies_a_function_to_each_column():
    matrix, b = kernels.Matern(0.5)(X) / 50, np.column_stack([X[:, 0], np.zeros(300)])
    lanczos = Lanczos(lambda v: matrix @ v, b, 20)
    lanczos.advance(20)
    for column in (0, 1):
        values, projections, rotation = lanczos.ritz(column)
        found = lanczos.combine(column, rotation @ (np.exp(-values) * projections))
        np.testing.assert_allclose(found, expm(-matrix) @ b[:, column], atol=1e-12)


def test_groups_are_compact():
    order = grouped_order(X, 20)
    assert sorted(order) == list(range(300))
    assert X[order].reshape(-1, 20, 2).var(axis=1).mean() < X.var() / 8


def test_landmarks_know_what_they_miss():
    sites = Sites.of(kernels.Matern(0.5, 0.5), X, intercept=False)
    nystrom = Nystrom.through(sites[:256], enough=0.0)
    features = nystrom.features(sites[256:])
    assert nystrom.missed == pytest.approx(1 - (features**2).sum(axis=1).mean(), rel=0.25)


def test_vecchia_is_exact_when_every_earlier_row_is_a_neighbour():
    kernel, root = kernels.Matern(1.5), 1 + X[:, 0]
    sites = Sites.of(kernel, X, intercept=False)
    _, whitener = Vecchia.of(sites, root, np.eye(300), rank=0, noise=0.01, span=336)
    covariance = root[:, None] * kernel(X) * root + 0.01 * np.eye(300)
    np.testing.assert_allclose(whitener.T @ whitener @ covariance, np.eye(300), atol=1e-8)


def test_an_anchored_spline_is_positive_and_differs_only_in_its_null_space():
    sites = Sites.of(kernels.Spline(2), X, intercept=False)
    stand_in, contrasts = anchored(sites), null_space(sites.free.T)
    matrix = stand_in.matrix(stand_in)
    assert np.linalg.eigvalsh(matrix)[0] > -1e-12
    difference = contrasts.T @ (matrix - sites.matrix(sites)) @ contrasts
    np.testing.assert_allclose(difference, 0, atol=1e-12)
