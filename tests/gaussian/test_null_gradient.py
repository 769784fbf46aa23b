import numpy as np
import pytest

from riesz.gaussian.evidence import null_gradient
from riesz.gaussian.factorizations.cholesky import CholeskyPosterior
from riesz.gaussian.gram import Dense
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Independent


def test_null_gradients_have_the_fisher_information_as_their_variance():
    rng = np.random.default_rng(2)
    (factor, change), weights = rng.standard_normal((2, 200, 200)), rng.uniform(0.2, 5, 200)
    gram, change = factor @ factor.T, change + change.T
    covariance = gram + np.diag(50 / weights)
    y = 3 * np.linalg.cholesky(covariance) @ rng.standard_normal((200, 1))
    model = LinearModel.of(Dense(gram), y, free=np.ones((200, 1)), noise=Independent(weights))
    fit = CholeskyPosterior(model, 50 / model.count)

    def draw():
        first, second = (fit.resampled_coefficients(rng) for _ in range(2))
        return (null_gradient(first, second, fit.amplitudes) * change).sum()

    product = np.linalg.solve(covariance, change)
    # 400 draws give the variance to 7%, and one y adds about as much: 0.35 is over 3 sigma.
    found = np.var([draw() for _ in range(400)])
    assert found == pytest.approx(np.trace(product @ product) / 2, rel=0.35)
