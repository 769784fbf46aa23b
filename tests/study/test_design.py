"""The stretched net, the points taken out of turn, and runs from other designs."""

import numpy as np
import pytest
from scipy import stats

import riesz
from riesz.kernels.polynomials import Polynomials
from riesz.measures import as_measure
from riesz.study import tails
from riesz.study.designs import stretch
from riesz.study.designs.focus import Focus
from riesz.study.designs.stretch import Stretch, StretchedNet
from riesz.study.estimator import Estimator
from riesz.study.moments.running import RunningMoments
from tests.coverage import assert_covers

PLANE = riesz.Normal([0, 0], 1)
HINGE_MEAN = stats.norm.pdf(1) - stats.norm.sf(1) + np.exp(-0.5)


def hinge(z):
    return np.maximum(z @ [0.6, 0.8] - 1, 0) + np.cos(z[:, 0])


def budget(f, over, count, **options):
    return riesz.integrate(f, over, rtol=0, max_evals=count, **options)


def test_the_weights_undo_the_stretch():
    laws = [stats.norm(), stats.beta(2, 5), stats.bernoulli(0.01)]
    X, _, log_weights = StretchedNet(as_measure(laws), 0).points(0, 2**14)
    means = np.exp(log_weights) @ np.column_stack([X, X**2]) / len(X)
    exact = [law.moment(order) for order in (1, 2) for law in laws]
    assert means == pytest.approx(exact, abs=1e-3)


@pytest.mark.parametrize("dim", [1, 3, 12])
def test_the_points_reach_about_four_deviations(dim):
    net = StretchedNet(riesz.Normal(np.zeros(dim), 1), 0)
    X, U, _ = net.points(0, 1024)
    assert 3.5 < np.abs(X).max() < 4.5
    assert (X[100:200] == net.points(100, 200).X).all()
    assert net.stretch.origins(U) == pytest.approx(net.sequence.points(0, 1024), abs=1e-6)


def test_a_sphere_has_no_tails():
    assert not Stretch(riesz.Sphere(3))


def test_points_taken_out_of_turn_still_stand_for_the_measure():
    x = StretchedNet(riesz.Uniform(0, 1), 0).sequence.points(0, 4096)[:, 0]
    focus = Focus(64)
    for centre in (0.3, 0.8):
        focus.aim(np.exp(-100 * (x - centre) ** 2))
        focus.take(200)
    taken = x[focus.taken]
    assert len(set(focus.taken)) == 464
    assert np.mean(np.abs(taken - 0.8) < 0.1) > 0.3
    assert np.vander(taken, 3).T @ (1 / focus.depths) == pytest.approx([1 / 3, 1 / 2, 1], abs=0.02)


def test_a_kink_gets_more_points_and_far_less_error_than_a_net_has():
    ours = [budget(hinge, PLANE, 512, rng=seed) for seed in range(3)]
    nets = [budget(hinge, PLANE, 512, rng=seed, method="net") for seed in range(10)]
    errors = [np.mean([abs(r.estimate - HINGE_MEAN) for r in runs]) for runs in (ours, nets)]
    assert errors[0] < errors[1] / 3
    near = np.abs(ours[0].points @ [0.6, 0.8] - 1) < 0.3
    assert near[256:].mean() > 1.5 * near[:128].mean()


def test_no_point_is_run_twice_or_lost():
    result = budget(hinge, PLANE, 300, rng=0)
    assert len(np.unique(result.points, axis=0)) == result.n_evals == 300


@pytest.mark.parametrize("count", [40, 300])
def test_the_runs_of_integrate_are_recognised_as_samples(count):
    first = budget(hinge, PLANE, count, rng=0)
    again = riesz.integrate_samples(first.points.round(7), first.values, PLANE)
    assert (again.converged, again.n_evals) == (True, count)
    assert abs(again.estimate - HINGE_MEAN) <= again.error < 3 * first.error


def test_runs_from_another_design_help_the_surrogates():
    def error(lent):
        estimator = Estimator(RunningMoments(), Polynomials(PLANE))
        X, U, log_weights = StretchedNet(PLANE, 0).points(0, 32)
        estimator.add(np.cos(X.prod(1) / 2), X, U, log_weights)
        others = np.random.default_rng(0).uniform(-3, 4, (lent, 2))
        estimator.lend(np.cos(others.prod(1) / 2), others)
        return abs(estimator.interim(0.95, last=True).estimate - 1.25**-0.5)

    assert error(200) < error(0) / 10


def test_a_checkpoint_of_the_plain_net_is_resumed_whole(tmp_path, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(stretch, "STRENGTH", 0)
        old = budget(hinge, PLANE, 200, rng=0, checkpoint=tmp_path / "runs")
    new = budget(hinge, PLANE, 256, rng=0, checkpoint=tmp_path / "runs")
    assert "200 of the 256" in new.message
    assert (new.points[:200] == old.points).all()


@pytest.mark.filterwarnings("ignore:invalid value")
def test_a_model_may_fail_where_only_the_stretch_goes():
    def run(seed):
        return budget(lambda x: np.sqrt(x[:, 0]) ** 4, stats.norm(3.2, 1), 64, rng=seed)

    finished = 0
    for seed in range(6):
        plain = StretchedNet(riesz.Normal(0, 1), np.random.default_rng(seed)).sequence
        if stats.norm.ppf(plain.points(0, 64)).min() > -3.2:
            finished += run(seed).estimate == pytest.approx(1 + 3.2**2, abs=1e-3)
    assert finished >= 5


@pytest.mark.parametrize("index", [0.3, 1.0])
def test_the_tail_index_of_weighted_values(index):
    X, _, log_weights = StretchedNet(riesz.Uniform(0, 1), 0).points(0, 512)
    found = tails.weighted_index(X.T**-index, np.exp(log_weights))
    assert index <= found + 0.05 < index + 0.15


def test_a_skewed_product_of_lognormals():
    spread = np.sqrt(np.log1p((270 / 500) ** 2))
    laws = [stats.lognorm(spread, scale=500 * np.exp(-(spread**2) / 2))] * 5
    exact = (500.0**2 + 270.0**2) ** 5
    assert_covers(lambda s: riesz.integrate(lambda x: x.prod(1) ** 2, laws, rng=s), exact)


def test_a_wave_too_fast_for_any_surrogate():
    def run(seed, others=3):
        over = riesz.Box([-np.pi] + [0] * others, [np.pi] + [1] * others)
        return riesz.integrate(lambda x: np.sin(1000 * x[:, 0]) ** 2, over, rng=seed)

    # Alone, the input is left to subdivision.
    alone = run(0, others=0)
    assert abs(alone.estimate - np.pi) <= alone.error
    assert_covers(run, np.pi)
