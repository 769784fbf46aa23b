import numpy as np
import pytest
from sklearn.kernel_approximation import RBFSampler
from sklearn.utils.estimator_checks import check_estimator

from riesz import InputError, QuadratureFeatures, kernels


def kernel_error(transformer, kernel, X):
    features = transformer.transform(X)
    return np.linalg.norm(features @ features.T - kernel(X)) / len(X)


@pytest.mark.parametrize("dim", [2, 10])
def test_a_quarter_of_the_error_of_random_features_on_new_rows(dim):
    known, new = np.random.default_rng(0).normal(size=(2, 400, dim))
    ours = QuadratureFeatures().fit(known)
    gamma = 0.5 / ours.kernel_.lengthscale**2
    samplers = [RBFSampler(gamma=gamma, n_components=1024, random_state=i) for i in range(5)]
    theirs = np.mean([kernel_error(each.fit(known), ours.kernel_, new) for each in samplers])
    assert kernel_error(ours, ours.kernel_, new) < theirs / 4


@pytest.mark.parametrize("kernel", [kernels.Matern(1.5, [1, 3]), 2 * kernels.InverseQuadratic(2.0)])
@pytest.mark.parametrize("count", [255, 1200])
def test_other_kernels_and_sizes_far_from_the_origin(kernel, count):
    X = 1e9 + np.random.default_rng(0).normal(size=(200, 2))
    features = QuadratureFeatures(kernel, n_components=count).fit(X)
    assert len(features.get_feature_names_out()) == count
    assert kernel_error(features, kernel, X) < 0.2 * kernel(X[:1]).item() / np.sqrt(count)


def test_scikit_learns_conventions():
    check_estimator(QuadratureFeatures(n_components=8))


def test_a_kernel_without_a_spectral_law_is_refused():
    with pytest.raises(InputError, match=r"Fourier transform.* Use Gaussian, Matern"):
        QuadratureFeatures(kernels.Linear()).fit(np.eye(3))


@pytest.mark.parametrize("unit", [1e-200, 1e200])
def test_the_default_kernel_follows_the_units(unit):
    X = np.random.default_rng(0).normal(size=(30, 2))
    features = QuadratureFeatures(n_components=16)
    np.testing.assert_allclose(features.fit_transform(unit * X), features.fit_transform(X))
