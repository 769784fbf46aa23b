import importlib

import numpy as np
import pytest
from scipy import stats

from riesz import InputError, Uniform, kernels, rules, theory

UNIT = Uniform(0, 1)


def test_the_three_theorems():
    assert theory.power_space_rate(2, 1, c=0.1) == 2
    assert theory.power_space_rate(2, 0.5, c=0) == 0.75
    assert theory.sobolev_rate(1.5, 3, 2) == theory.separated_rate(1.5, 3, 2) == 1
    assert theory.sobolev_rate(1.5, 3, 7) == 1.5


def test_a_fitted_rate_matches_a_regression():
    sizes, errors = [8, 16, 32, 64, 128], [1.1, 0.24, 0.07, 0.014, 0.004]
    study, line = theory.fit_rate(sizes, errors), stats.linregress(np.log(sizes), np.log(errors))
    half = stats.t(3).ppf(0.975) * line.stderr
    assert study.interval == pytest.approx((line.slope - half, line.slope + half))
    assert study.constant == pytest.approx(np.exp(line.intercept))
    assert study.plot().get_xscale() == "log"


@pytest.mark.parametrize(
    "build",
    [
        lambda n, rng: rules.bach(n, kernels.Korobov(3), UNIT, rng=rng),
        lambda n, rng: rules.lattice(n, 1, smoothness=3, rng=rng),
    ],
    ids=["bach", "lattice"],
)
def test_figure_one(build):
    rng, sizes = np.random.default_rng(0), [16, 32, 64, 128, 256]
    built = [[build(n, rng) for _ in range(12)] for n in sizes]
    for order in 1, 2, 3:
        space = kernels.Korobov(3).power(order / 3)
        errors = [np.mean([rule.worst_case_error(space) for rule in runs]) for runs in built]
        promised = theory.power_space_rate(3, order / 3)
        assert theory.fit_rate(sizes, errors).slope == pytest.approx(-promised, rel=0.2)


@pytest.mark.parametrize("order", [1, 2, 3])
def test_a_grid_built_for_order_three_adapts(order):
    def error(n, _):
        rule = rules.bayesian(np.linspace(0, 1, n), kernels.Matern(2.5, 0.3), UNIT)
        return rule.worst_case_error(kernels.Matern(order - 0.5, 0.3))

    study = theory.convergence_study(error, [17, 33, 65, 129])
    assert study.slope == pytest.approx(-theory.separated_rate(3, 3, order), rel=0.1)


@pytest.mark.parametrize(
    "call",
    [
        lambda: theory.power_space_rate(1, 1.5),
        lambda: theory.sobolev_rate(1, 2, 1, c=0.7),
        lambda: theory.fit_rate([4, 4], [1, 2]),
        lambda: theory.fit_rate([4, 8], [1, 0]),
    ],
)
def test_bad_input_is_refused(call):
    with pytest.raises(InputError):
        call()


@pytest.mark.parametrize("name", ["adaptivity", "grid_rates"])
def test_the_examples_draw_their_figures(name, tmp_path, monkeypatch):
    example = importlib.import_module(f"examples.{name}")
    monkeypatch.setattr(example, "RUNS", 1, raising=False)
    example.main(tmp_path / "figure.png")
    assert (tmp_path / "figure.png").stat().st_size > 10_000
