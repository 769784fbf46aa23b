"""The metric surrogate, against quadrature and finite differences."""

import numpy as np
import pytest
from scipy import optimize, stats

import riesz
from riesz.kernels.polynomials import Polynomials
from riesz.measures import as_measure
from riesz.surrogates import metric
from riesz.surrogates.design import Design

LAWS = {
    "normal": [stats.norm(), stats.norm(1, 0.5)],
    "bounded": [stats.uniform(-1, 3), stats.beta(2, 5, scale=4)],
    "mixed": [stats.binom(4, 0.3), stats.gumbel_r(0, 0.5)],
}


def f(X):
    return np.array([np.tanh(0.6 * X[:, 0] - 0.5 * X[:, 1]), np.cos(0.4 * X.sum(1))])


def design_of(measure, X):
    polynomials = Polynomials(measure)
    return Design(polynomials, polynomials.coordinates(X))


@pytest.fixture(scope="module", params=LAWS)
def fitted(request):
    measure = as_measure(LAWS[request.param])
    X = measure.sample(80, np.random.default_rng(0))
    return measure, metric.fit(design_of(measure, X), f(X), None)


def test_its_integral_is_that_of_its_function_and_near_that_of_f(fitted):
    measure, surrogate = fitted
    (x, u), (y, v) = (part.quadrature(65) for part in measure.marginals)
    X, weights = np.reshape(np.meshgrid(x, y), (2, -1)).T, np.outer(v, u).ravel()
    assert surrogate.integral == pytest.approx(surrogate(design_of(measure, X)) @ weights, abs=1e-6)
    assert surrogate.integral == pytest.approx(f(X) @ weights, abs=1e-2)


def test_its_gradient_is_that_of_its_function(fitted):
    measure, surrogate = fitted
    design = design_of(measure, measure.sample(5, np.random.default_rng(1)))
    for axis, step in enumerate(1e-4 * np.eye(2)[..., None]):
        up, down = (Design(design.polynomials, design.coordinates + s) for s in (step, -step))
        slopes = (surrogate(up) - surrogate(down)) / 2e-4
        assert surrogate.function.gradient(design)[:, axis] == pytest.approx(slopes, abs=1e-4)


def test_its_variance_describes_its_errors(fitted):
    measure, surrogate = fitted
    X = measure.sample(400, np.random.default_rng(1))
    design = design_of(measure, X)
    scores = np.abs(surrogate(design) - f(X))[0] / np.sqrt(surrogate.function.variance(design))[0]
    assert 0.2 < np.quantile(scores, 0.9) < 5


def test_it_finds_two_directions_among_eight():
    rng, measure = np.random.default_rng(0), riesz.Normal(np.zeros(8), 1)
    plane = np.linalg.qr(rng.normal(size=(8, 2)))[0]
    X = measure.sample(200, rng)
    surrogate = metric.fit(design_of(measure, X), f(X @ plane).sum(0)[None], None)
    factor = surrogate.function.kernel.factor
    assert np.linalg.norm(plane.T @ factor) > 0.99 * np.linalg.norm(factor)


def test_the_evidence_has_the_right_gradient(monkeypatch):
    gaps = []

    def maximise(cost, prior, start, steps):
        point = np.random.default_rng(0).normal(0, 0.3, len(prior.units))
        point[-1] = 8
        gradient = prior.flatten(cost(prior.named(point))[1])
        differences = optimize.approx_fprime(point, lambda x: cost(prior.named(x))[0], 1e-6)
        gaps.append(np.abs(gradient - differences).max() / np.abs(gradient).max())
        return search(cost, prior, start, steps=1)

    search, measure = metric.maximise, as_measure(LAWS["mixed"])
    monkeypatch.setattr(metric, "maximise", maximise)
    X = measure.sample(30, np.random.default_rng(0))
    metric.fit(design_of(measure, X), f(X), None)
    assert gaps[0] < 1e-4


@pytest.mark.parametrize("frequency", [0.7, 6, 60])
def test_the_mean_of_a_wave_under_a_bounded_law(frequency):
    law = stats.beta(2, 5)
    found = Polynomials(as_measure(law)).characteristic(np.array([[frequency]]))[0]
    t = (np.arange(10**5) + 0.5) / 10**5
    exact = np.mean(law.pdf(t) * np.exp(1j * frequency * (t - law.mean()) / law.std()))
    assert found == pytest.approx(exact, abs=1e-8 if frequency < 10 else 0.03)
