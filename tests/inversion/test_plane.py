"""Two-dimensional unknowns, on each route: a table, a dense Gram matrix and Lanczos."""

import numpy as np
import pytest
from scipy.optimize import nnls
from scipy.sparse.linalg import lsqr

import riesz
from benchmarks.inversion_problems import blobs
from riesz import kernels
from riesz import operators as op
from riesz.operators.grid import all_pairs
from tests.inversion.test_invert import holds, noisy, spectrum

SQUARE = ((-1, 1), (-1, 1))
BLUR = op.Convolution(lambda u, v: np.exp(-(u * u + v * v) / 0.02), SQUARE)
SIDE = np.linspace(-1, 1, 40)
PLACES = {
    "table": all_pairs(SIDE, SIDE)[::-1],
    "few": np.random.default_rng(0).uniform(-1, 1, (300, 2)),
    "many": np.random.default_rng(0).uniform(-1, 1, (1500, 2)),
}


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize("places", PLACES)
def test_each_route_matches_dense_least_squares(places, nonnegative):
    x, grid, kernel = PLACES[places], BLUR.grid(24, degree=1), kernels.Matern(0.5, 0.5)
    A, side = BLUR.matrix(x, grid) @ np.eye(grid.size), kernel(grid.axes[0].nodes)
    y = noisy(A @ (blobs(grid.nodes) - 0.02), 1e-3)
    whitener = np.linalg.inv(np.linalg.cholesky(np.kron(side, side)))
    stacked = np.vstack([A, np.sqrt(len(x) * 1e-7) * whitener]), np.append(y, np.zeros(grid.size))
    expected = nnls(*stacked)[0] if nonnegative else np.linalg.lstsq(*stacked)[0]
    s = riesz.invert(
        BLUR, x, y, kernel=kernel, regularization=1e-7, nonnegative=nonnegative, nodes=24
    )
    assert np.linalg.norm(s(grid.nodes) - expected) < 0.02 * np.linalg.norm(expected)
    np.testing.assert_allclose(s.residuals, y - s.predict(x), atol=1e-12)


def test_tomography_beats_lsqr_at_its_best_and_its_band_covers():
    operator, rng = op.Radon(1.0), np.random.default_rng(0)
    x, grid = rng.uniform([0, -1], [np.pi, 1], (1500, 2)), operator.grid(32, degree=1)
    A, inside = operator.matrix(x, grid), operator.support(grid.nodes)
    y, truth = noisy(A @ blobs(grid.nodes), 0.01), blobs(grid.nodes) * inside
    s = riesz.invert(operator, x, y, nodes=32)
    best = min(np.linalg.norm(lsqr(A, y, iter_lim=k)[0] * inside - truth) for k in range(2, 25))
    low, high = s.band(grid.nodes)
    assert np.linalg.norm(s(grid.nodes) - truth) < 0.7 * best
    assert np.mean(((low <= truth) & (truth <= high))[inside]) > 0.9
    assert s.noise == pytest.approx(0.01, rel=0.1)
    assert s.peaks[0].position == pytest.approx((-0.3, 0.2), abs=0.06)


@pytest.mark.parametrize("options", [{}, {"baseline": "constant"}], ids=["table", "baseline"])
def test_a_relaxation_map_finds_its_peak_and_the_inversion_factor(options):
    waits, echoes = np.geomspace(1, 3000, 12), np.linspace(1, 300, 110)
    first = op.Recovery((3, 1e3), 1.8)(lambda T: spectrum(T / 10), waits)
    y = noisy(np.outer(first, op.Decay((3, 1e3))(lambda T: spectrum(T / 4), echoes)), 0.002)
    operator = op.Product(op.Recovery((3, 1e3)), op.Decay((3, 1e3)))
    s = riesz.invert(operator, (waits, echoes), y, nonnegative=True, nodes=32, **options)
    assert s.operator.first.factor == pytest.approx(1.8, abs=0.02)
    assert max(s.peaks, key=lambda peak: peak.area).position == pytest.approx((100, 40), rel=0.15)
    assert s.residuals.shape == y.shape
    assert holds(s.integral(), 1)
    assert s.plot().get_xscale() == "log"


@pytest.mark.parametrize(
    "options", [{"filter": "cutoff"}, {"regularization": "gcv"}, {"filter": "nu"}]
)
def test_other_filters_and_rules_work(options):
    x = PLACES["table"]
    s = riesz.invert(BLUR, x, noisy(BLUR(blobs, x), 1e-4), nodes=40, **options)
    assert np.linalg.norm(s(x) - blobs(x)) < 0.1 * np.linalg.norm(blobs(x))


def test_copied_rows_do_not_narrow_the_band_but_true_repeats_do():
    x = PLACES["few"][:100]
    image, thrice = BLUR(blobs, x), np.tile(x, (3, 1))
    once, copied, repeated = (
        riesz.invert(BLUR, places, y, nodes=16)
        for places, y in [
            (x, noisy(image, 1e-4)),
            (thrice, np.tile(noisy(image, 1e-4), 3)),
            (thrice, noisy(np.tile(image, 3), 1e-4)),
        ]
    )
    np.testing.assert_allclose(copied.band(x), once.band(x))
    assert "200 rows are copies" in copied.message
    assert "copies" not in repeated.message


def test_a_nonnegative_map_of_noise_has_no_negative_area():
    y = noisy(np.zeros((12, 12)), 1.0)
    s = riesz.invert(BLUR, (SIDE[::3][:12],) * 2, y, nonnegative=True, nodes=8)
    assert s.integral().interval[0] >= 0
    with pytest.raises(riesz.InputError, match="two coordinates"):
        s.log_mean()


@pytest.mark.parametrize("shape", [(4, 4), (1300,)], ids=["table", "scattered"])
def test_x_in_the_wrong_units_is_refused(shape):
    operator, x = op.Product(op.Decay((1, 9)), op.Decay((1, 9))), 1e9 + PLACES["many"][:1300]
    x = tuple(x[:4].T) if len(shape) == 2 else x
    with pytest.raises(riesz.InputError, match="same units"):
        riesz.invert(operator, x, noisy(np.ones(shape), 0.1), nonnegative=True, nodes=8)


def test_correlated_noise_widens_the_intervals():
    x, operator = (np.geomspace(1, 300, 8), np.arange(1, 201.0)), op.Decay((3, 300))
    table = np.outer(*(operator(lambda T: spectrum(T / 3), side) for side in x))
    drift = np.convolve(noisy(np.zeros(table.size + 8), 1e-3), np.ones(9) / 3, "valid")
    shuffled = np.random.default_rng(0).permutation(drift)
    wide, narrow = (
        riesz.invert(op.Product(operator, operator), x, table + noise.reshape(8, -1), nodes=24)
        for noise in (drift, shuffled)
    )
    assert "correlated" in wide.message
    assert np.ptp(wide.integral().interval) > 2 * np.ptp(narrow.integral().interval)
