"""Two-dimensional unknowns, on each route: a table, a dense Gram matrix and iterations."""

import numpy as np
import pytest
from scipy import sparse
from scipy.optimize import nnls
from scipy.sparse.linalg import aslinearoperator, lsqr
from threadpoolctl import threadpool_limits

import riesz
from riesz import kernels
from riesz import operators as op
from riesz.operators.grid import all_pairs
from tests.inversion.plane_problems import (
    EARLY,
    FULL,
    LATE,
    SHARP,
    TIMES,
    TWO,
    blobs,
    relaxation_table,
    star,
)
from tests.inversion.test_invert import FILTERS, RULES, holds, noisy, spectrum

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


@pytest.mark.parametrize("places", PLACES)
def test_every_filter_and_rule_comes_near_the_default(places):
    x, t = PLACES[places], PLACES["table"]
    y = noisy(BLUR(blobs, x), 3e-4)

    def error(**options):
        return np.linalg.norm(
            riesz.invert(BLUR, x, y, nodes=36 if places == "table" else 20, **options)(t) - blobs(t)
        )

    usual, rules = error(), ["loo", "gcv", "lepskii", "discrepancy", "holdout"]
    for filter, rule in [*zip(FILTERS, rules, strict=True), *(("tikhonov", r) for r in RULES)]:
        assert error(filter=filter, regularization=rule) < 3 * usual, (filter, rule)


def dense_model(x, kernel, nodes):
    """Return the operator's matrix, and the Gram matrix of the kernel's product on the grid."""
    grid = BLUR.grid(nodes, degree=1)
    A, side = BLUR.matrix(x, grid) @ np.eye(grid.size), kernel(grid.axes[0].nodes)
    return A, A @ np.kron(side, side) @ A.T


@pytest.mark.parametrize(("places", "accuracy"), [("table", 1e-6), ("few", 1e-6), ("many", 0.03)])
def test_leave_one_out_matches_the_hat_matrix(places, accuracy):
    x, kernel = PLACES[places], kernels.Matern(0.5, 0.5)
    y, nodes = noisy(BLUR(blobs, x), 3e-4), 36 if places == "table" else 20
    s = riesz.invert(BLUR, x, y, kernel=kernel, regularization="loo", nodes=nodes)
    values, vectors = np.linalg.eigh(dense_model(x, kernel, nodes)[1])
    near = abs(np.log(s.path.regularization / s.regularization)) < 2
    left = 1 / (1 + values[:, None] / (len(x) * s.path.regularization[near]))
    residuals = vectors @ (left * (vectors.T @ y)[:, None]) / (vectors**2 @ left)
    expected = np.log(np.mean(residuals**2, axis=0) / abs(y).max() ** 2)
    np.testing.assert_allclose(s.path.score[near, 0], expected, atol=accuracy)


def test_iterations_find_the_most_probable_regularization_and_noise():
    x, kernel = PLACES["many"][:700], kernels.Matern(1.5, 0.5)
    y, levels = noisy(BLUR(blobs, x), 1e-4), np.geomspace(1e-12, 1e-5, 500)
    s = riesz.invert(BLUR, x, y, kernel=kernel, nodes=32)
    values, vectors = np.linalg.eigh(dense_model(x, kernel, 32)[1])
    spread = 1 + values[:, None] / (len(x) * levels)
    variances = (vectors.T @ y) ** 2 @ (1 / spread) / len(x)
    best = np.argmin(len(x) * np.log(variances) + np.log(spread).sum(axis=0))
    assert s.regularization == pytest.approx(levels[best], rel=0.3)
    assert s.noise == pytest.approx(np.sqrt(variances[best]), rel=0.03)


@pytest.mark.parametrize("places", PLACES)
def test_a_spline_leaves_its_polynomials_unpenalised(places):
    x, t = PLACES[places], PLACES["few"]
    y = noisy(BLUR(blobs, x), 1e-4)

    def saddle(t):
        return 3 - 2 * t[:, 0] + 5 * t[:, 0] * t[:, 1]

    def fit(y, **options):
        return riesz.invert(BLUR, x, y, kernel=kernels.Spline(2), nodes=24, **options)

    plain, tilted = fit(y), fit(y + BLUR(saddle, x))
    assert np.std(plain(t) - blobs(t)) < 0.15 * np.std(blobs(t))
    np.testing.assert_allclose(tilted(t) - saddle(t), plain(t), atol=0.005)
    # With no freedom left to bend, the fit is the least-squares polynomial.
    terms = [lambda t, p=p: np.prod(t**p, axis=1) for p in np.ndindex(2, 2)]
    weights = np.linalg.lstsq(np.transpose([BLUR(term, x) for term in terms]), y)[0]
    expected = weights @ [term(t) for term in terms]
    np.testing.assert_allclose(fit(y, regularization=1e9)(t), expected, atol=1e-6)


def test_polynomials_that_the_data_cannot_fix_are_refused():
    with pytest.raises(riesz.InputError, match="lower order"):
        riesz.invert(BLUR, PLACES["few"][:8], np.ones(8), kernel=kernels.Spline(3), nodes=12)


def test_a_smooth_kernel_does_not_stall_a_nonnegative_fit():
    x, grid, kernel = PLACES["few"][:150], BLUR.grid(20, degree=1), kernels.Matern(3.5, 0.5)
    (A, _), side = dense_model(x, kernel, 20), np.linalg.cholesky(kernel(grid.axes[0].nodes))
    y, penalty = noisy(A @ blobs(grid.nodes), 1e-4), np.linalg.inv(np.kron(side, side))
    stacked = np.vstack([A, np.sqrt(len(x) * 1e-8) * penalty]), np.append(y, np.zeros(grid.size))
    expected = nnls(*stacked, maxiter=10**5)[0]
    s = riesz.invert(BLUR, x, y, kernel=kernel, regularization=1e-8, nonnegative=True, nodes=20)
    assert np.linalg.norm(s(grid.nodes) - expected) < 0.03 * np.linalg.norm(expected)


def test_a_sharp_peak_refines_the_grid_or_widens_the_intervals():
    echoes, operator = (
        np.linspace(1, 300, 110),
        op.Product(op.Recovery(TIMES, 1.8), op.Decay(TIMES)),
    )
    y, (area, _, log_mean) = relaxation_table(SHARP, FULL, echoes, 1.8)
    fine, coarse = (
        riesz.invert(operator, (FULL, echoes), noisy(y, 3e-4), nonnegative=True, nodes=nodes)
        for nodes in (None, 24)
    )
    assert fine.grid.shape[0] > 64
    assert fine.residuals.std() == pytest.approx(3e-4, rel=0.05)
    assert "grid's error" not in fine.message
    assert "grid's error" in coarse.message
    assert holds(coarse.integral(), area)
    assert holds(coarse.mean(lambda T: np.log(T[:, 1])), log_mean)


@pytest.mark.parametrize("waits", [LATE, EARLY], ids=["late", "early"])
def test_intervals_carry_a_factor_that_the_data_barely_fix(waits):
    echoes, operator = np.linspace(1, 300, 60), op.Product(op.Recovery(TIMES), op.Decay(TIMES))
    (y, (_, log_mean, _)), held = relaxation_table(TWO, waits, echoes, 1.9), 0
    for seed in range(8):
        s = riesz.invert(operator, (waits, echoes), noisy(y, 0.002, seed), nodes=24)
        assert 1.3 < s.operator.first.factor < 2.5
        held += holds(s.mean(lambda T: np.log(T[:, 0])), log_mean)
    assert held >= 6  # A true 95% interval fails this once in 170.


def test_ringing_in_a_squared_map_is_not_mass_at_the_edge_but_a_peak_is():
    operator, x = op.Product(op.Decay(TIMES), op.Decay(TIMES)), (np.geomspace(1, 1000, 14),) * 2

    def message(centre):
        sides = (op.Decay(TIMES)(lambda T, c=c: spectrum(10 * T / c), x[0]) for c in (centre, 40))
        y = np.outer(*sides) ** 2
        return riesz.invert(operator, x, noisy(y, 0.003 * y.max()), squared=True, nodes=24).message

    assert "edge" not in message(60)
    assert "upper edge" in message(900)


def test_the_band_covers_an_image_with_jumps_between_the_nodes():
    x, t = PLACES["table"], PLACES["many"]
    low, high = riesz.invert(BLUR, x, noisy(BLUR(star, x), 1e-4)).band(t)
    assert np.mean((low <= star(t)) & (star(t) <= high)) > 0.93


@pytest.mark.parametrize("places", ["table", "many"])
def test_neither_threads_nor_the_size_of_the_operator_matter(places):
    x, t = PLACES[places], PLACES["few"]
    y, huge = (
        noisy(BLUR(blobs, x), 1e-4),
        op.Convolution(lambda u, v: 2.0**400 * BLUR.psf(u, v), SQUARE),
    )
    with threadpool_limits(1):
        expected = riesz.invert(BLUR, x, y, nodes=20).band(t)
    with threadpool_limits(2):
        found = riesz.invert(huge, x, y, nodes=20).band(t)
    np.testing.assert_array_equal(np.multiply(found, 2.0**400), expected)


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
    low, high = s.mean(lambda t: t[:, 0]).interval
    assert -1 <= low < high <= 1
    with pytest.raises(riesz.InputError, match="two coordinates"):
        s.log_mean()


@pytest.mark.parametrize("shape", [(4, 4), (1300,)], ids=["table", "scattered"])
def test_x_in_the_wrong_units_is_refused(shape):
    operator, x = op.Product(op.Decay((1, 9)), op.Decay((1, 9))), 1e9 + PLACES["many"][:1300]
    x = tuple(x[:4].T) if len(shape) == 2 else x
    with pytest.raises(riesz.InputError, match="same units"):
        riesz.invert(operator, x, noisy(np.ones(shape), 0.1), nonnegative=True, nodes=8)


def test_correlation_that_is_not_learned_widens_the_intervals():
    x, operator = (np.geomspace(1, 300, 8), np.arange(1, 201.0)), op.Decay((3, 300))
    table = np.outer(*(operator(lambda T: spectrum(T / 3), side) for side in x))
    drift = np.convolve(noisy(np.zeros(table.size + 8), 1e-3), np.ones(9) / 3, "valid")
    shuffled = np.random.default_rng(0).permutation(drift)
    wide, narrow = (
        riesz.invert(op.Product(operator, operator), x, y, nodes=24, noise="white")
        for y in (table + noise.reshape(8, -1) for noise in (drift, shuffled))
    )
    assert "correlated" in wide.message
    assert np.ptp(wide.integral().interval) > 2 * np.ptp(narrow.integral().interval)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array, aslinearoperator])
def test_a_matrix_can_be_one_side_of_a_product(form):
    t, x = np.linspace(-1, 1, 30), SIDE[::2]
    blur = op.Convolution(lambda u: np.exp(-u * u / 0.02), (-1, 1))
    operator = op.Product(op.Matrix(form(blur.psf(x[:, None] - t) * (t[1] - t[0])), t), blur)
    y = noisy(BLUR(blobs, all_pairs(x, x)), 1e-4).reshape(20, 20)
    s, at = riesz.invert(operator, (np.arange(20), x), y, nodes=24), all_pairs(x, x)
    assert np.linalg.norm(s(at) - blobs(at)) < 0.1 * np.linalg.norm(blobs(at))


def test_both_inversion_factors_of_an_incomplete_table_are_fitted():
    first, second = (op.Recovery(TIMES, a)(lambda T: spectrum(T / 10), FULL) for a in (1.9, 1.6))
    x, y = all_pairs(FULL, FULL)[:-1], noisy(np.outer(first, second).ravel()[:-1], 0.002)
    s = riesz.invert(op.Product(*[op.Recovery(TIMES)] * 2), x, y, nonnegative=True, nodes=24)
    assert [side.factor for side in s.operator.factors()] == pytest.approx([1.9, 1.6], abs=0.03)
