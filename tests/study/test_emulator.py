"""The numerical parts of a study, each against something independent."""

from dataclasses import replace

import numpy as np
import pytest
from scipy import optimize, stats

import riesz
from calibration.integrands.integrand import Integrand
from calibration.studies import reference
from riesz.measures.scores import normal_quantile
from riesz.study.emulator import lines, nets, warp
from riesz.study.emulator.space import Space
from riesz.study.emulator.stack import least_error
from riesz.study.emulator.weights import balancing
from riesz.surrogates import kernel, selection


@pytest.mark.parametrize("seed", range(3))
def test_the_blend_has_the_least_error(seed):
    errors = np.random.default_rng(seed).normal(size=(4, 6)) * [[1], [1.5], [2], [10]]
    best = optimize.minimize(
        lambda shares: np.sum((shares @ errors) ** 2),
        np.full(4, 0.25),
        bounds=[(0, 1)] * 4,
        constraints={"type": "eq", "fun": lambda shares: shares.sum() - 1},
        tol=1e-14,
    )
    np.testing.assert_allclose(least_error(errors), best.x, atol=1e-5)


def test_every_warp_is_undone():
    y = -np.random.default_rng(0).lognormal(size=(1, 30))
    tried = warp.candidates(y, 0.0)
    assert {each.power for each in tried} == {-1, 0, 0.5, 2}
    for each in tried:
        np.testing.assert_allclose(each.inverse(each(y)), y, rtol=1e-9)


def test_balancing_finds_the_ratio_of_two_normal_laws():
    X = np.random.default_rng(0).normal(0.5, 2, (4000, 1))
    ratio = stats.norm.pdf(X[:, 0]) / stats.norm.pdf(X[:, 0], 0.5, 2)
    weights = balancing(X, Space(riesz.Normal(0, 1), X))
    assert np.abs(weights - ratio / ratio.sum()).sum() < 0.05


@pytest.mark.parametrize("sides", [1, 2])
def test_lines_find_a_probability_even_if_they_cross_twice(sides):
    def function(U):
        along = normal_quantile(U).sum(1) / 2
        return np.sinh(along if sides == 1 else np.abs(along))

    rng, level = np.random.default_rng(0), np.sinh(2.0)
    U = nets.scrambles(4, 2**13, rng)
    masses = lines.refined(
        function, nets.Net(U, np.full(len(U), 1 / len(U))), function(U), level, 1e-6, rng
    )
    error = abs(masses.mean() - sides * stats.norm.sf(2))
    assert error <= max(2 * nets.half_width(masses), 1e-8) < (1e-5 if sides == 1 else 1e-3)


def test_the_reference_values_of_a_function_with_kinks(tmp_path, monkeypatch):
    # Sobol's g function. No polynomial follows it, so the remainder's integration counts.
    slack = np.array([0.0, 1.0, 4.0])
    own = 1 / (3 * (1 + slack) ** 2)
    variance = np.prod(1 + own) - 1

    def g(X):
        return ((np.abs(4 * X - 2) + slack) / (1 + slack)).prod(1)

    monkeypatch.setattr(reference, "KEPT", tmp_path)
    known = reference.reference(Integrand(g, [stats.uniform()] * 3, 1.0, 1.0, True, 0.0, "kinks"))
    total = own / (1 + own) * (variance + 1) / variance
    for name, truth in (("deviation", variance**0.5), ("first", own / variance), ("total", total)):
        assert np.all(np.abs(known[name].value - truth) <= 2 * known[name].doubt)
        assert np.max(known[name].doubt) < 1e-4
    plain = np.quantile(g(np.random.default_rng(0).random((10**6, 3))), reference.LEVEL)
    assert known["quantile"].value == pytest.approx(plain, abs=0.01)


def test_a_fit_that_explodes_is_left_out_of_the_blend(monkeypatch):
    def exploding(design, rows, previous):
        found = kernel.fit(design, rows, None)
        return replace(found, left_out_residuals=found.left_out_residuals + 1e200)

    family = replace(kernel.FAMILY, name="exploding", fit=exploding)
    monkeypatch.setattr(selection, "FAMILIES", [*selection.FAMILIES, family])
    study = riesz.Study(lambda x: x.sum(1), riesz.Normal([0, 0], 1), rng=0).run(32)
    assert study.std().estimate == pytest.approx(np.sqrt(2))
