"""The prior of peaks and edges: its derivatives and evidence, and what it recovers."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import expit, logsumexp

import riesz
from riesz import operators as op
from riesz.inversion.line.atoms.atoms import NO_ATOMS
from riesz.inversion.line.atoms.curve import Curve, Level
from riesz.inversion.line.atoms.dictionary import Dictionary
from riesz.inversion.line.atoms.fit import fitted
from riesz.inversion.line.atoms.levels import scan
from riesz.inversion.line.atoms.shapes import Shapes
from riesz.operators import Axis
from tests.inversion.test_invert import noisy

X = np.linspace(0, 1, 90)
T = (np.arange(4000) + 0.5) / 4000
BLUR = op.Convolution(lambda u: np.exp(-((u / 0.03) ** 2) / 2), (0, 1))
MATRIX = BLUR.psf(X[:, None] - T) / len(T)


def curve_of(y, sigma, nodes=65):
    grid = BLUR.grid(nodes, degree=1)
    dictionary = Dictionary(Shapes(grid.axes[0], True), BLUR.matrix(X, grid), 30)
    return Curve(
        dictionary, dictionary.stationary, y, 0, len(y), sigma, True, np.ones(nodes), 9, True
    )


def error(s, f):
    return np.linalg.norm(s(T) - f(T)) / np.linalg.norm(f(T))


def covered(s, f):
    low, high = s.band(T)
    return np.mean((low <= f(T)) & (f(T) <= high))


@pytest.mark.parametrize("seed", range(4))
def test_derivatives_match_differences(seed):
    rng, curve = np.random.default_rng(seed), curve_of(X, 1)
    atoms = NO_ATOMS.with_peak(1, np.zeros(5)).with_peak(-1, np.zeros(5))
    atoms = atoms.with_edge(0.3, 1).with_edge(0.7, 1).with_blur(1, 0.03)
    atoms = atoms._replace(parameters=atoms.prior.mean + 0.3 * rng.standard_normal(25))
    atoms.pieces[1:, 0] = rng.uniform([0.2, 0.6], [0.4, 0.8])

    def values(change):
        return curve.linearised(atoms._replace(parameters=atoms.parameters + change))[0]

    differences = [(values(step) - values(-step)) / 2e-6 for step in 1e-6 * np.eye(25)]
    np.testing.assert_allclose(curve.linearised(atoms)[1], differences, atol=1e-5, rtol=1e-5)


@pytest.mark.parametrize(("tail", "law"), [(-12, stats.norm), (np.log(5), stats.cauchy)])
def test_the_profile_runs_from_gauss_to_lorentz(tail, law):
    shapes, half_width = Shapes(Axis.even((0, 1), 2001, 1), True), 0.05
    peak = shapes.peaks(np.array([[np.log(3), 0.4, np.log(half_width), tail, 0]]))[0, 0]
    own = law(0.4, half_width / (np.sqrt(2 * np.log(2)) if law is stats.norm else 1))
    expected = 3 * own.pdf(shapes.places) / (own.cdf(1) - own.cdf(0))
    np.testing.assert_allclose(peak, expected, atol=1e-4 * expected.max())


@pytest.mark.parametrize("degree", [1, 3])
def test_a_step_between_nodes_has_the_data_of_the_true_step(degree):
    grid, place = BLUR.grid(129, degree), 0.43217
    (step,), _ = Shapes(grid.axes[0], True).steps(np.array([place]))
    exact = 0.03 * np.sqrt(2 * np.pi) * np.subtract(*stats.norm.cdf([X - place, X - 1], scale=0.03))
    np.testing.assert_allclose(BLUR.matrix(X, grid) @ step, exact, atol=3e-4 * exact.max())


def test_the_cost_is_the_evidence_summed_over_the_parameters():
    sigma, atoms = 2e-3, NO_ATOMS.with_edge(0.4, 1)
    curve = curve_of(noisy(MATRIX @ (0.5 + (T > 0.4)), sigma), sigma)
    level, matrix = (
        Level(curve.grounds[1], curve.amplitudes(curve.grounds[1])[7], sigma),
        curve.dictionary.matrix,
    )
    fit = fitted(curve, atoms, level)

    # Given the place of the edge the model is Gaussian, so one quadrature gives the evidence.
    ground, (places, step) = (
        level.amplitude * matrix @ level.ground.root,
        np.linspace(0.39, 0.41, 81, retstep=True),
    )
    logs = stats.norm(0.5, 0.4).logpdf(places) + np.log(step)
    for at, right in enumerate(curve.dictionary.shapes.steps(places)[0]):
        columns = np.c_[ground, matrix @ (1 - right), matrix @ right]
        covariance = columns @ columns.T + sigma**2 * np.eye(len(X))
        logs[at] += stats.multivariate_normal.logpdf(curve.y, cov=covariance)
    expected = -2 * logsumexp(logs) - len(X) * np.log(2 * np.pi)
    expected += curve.prior_cost(atoms, level.ground, level.amplitude)
    assert fit.cost == pytest.approx(expected, abs=0.2)
    found = scan(curve, fit, sigma)
    same = (found.amplitudes[0] == level.amplitude) & [
        each is level.ground for each in found.grounds
    ]
    assert found.costs[0, same] == pytest.approx(fit.cost, abs=1e-3)


def layers(t):
    return np.select([t < 0.213, t < 0.468, t < 0.741], [0, 2 - 2 * t, 0.4], 0)


def lines(t):
    return (
        0.3
        + 0.2 * np.sin(4 * t)
        + sum(h / np.cosh((t - at) / 0.012) for at, h in [(0.3, 2), (0.62, 3)])
    )


@pytest.mark.parametrize("nonnegative", [False, True])
def test_each_curve_of_a_stack_gets_the_prior_that_suits_it(nonnegative):
    shapes = [layers, lines, lambda t: 2 + np.sin(5 * t)]
    y = noisy(MATRIX @ np.column_stack([f(T) for f in shapes]), 1e-4)
    s = riesz.invert(BLUR, X, y, nonnegative=nonnegative)
    rough = riesz.invert(BLUR, X, y, kernel=riesz.kernels.Matern(0.5, 0.3), nonnegative=nonnegative)
    truth, (low, high) = np.column_stack([f(T) for f in shapes]), s.band(T)
    ours, theirs = (np.linalg.norm(each(T) - truth, axis=0) for each in (s, rough))
    assert (ours < theirs / 2.5).all()
    assert (np.mean((low <= truth) & (truth <= high), axis=0) > 0.85).all()
    assert not nonnegative or min(s(T).min(), low.min()) >= 0
    assert s.integral().estimate == pytest.approx(s(T).mean(axis=0), rel=1e-3)
    assert s.converged


@pytest.mark.parametrize("nonnegative", [False, True])
@pytest.mark.parametrize(("apart", "half_width", "blur"), [(11, 2, 4), (15, 3, 5)])
def test_a_counted_doublet_is_two_peaks_and_no_staircase(apart, half_width, blur, nonnegative):
    def f(t):
        return sum(
            h / (1 + ((t - at) / half_width) ** 2) for at, h in [(120, 3e3), (120 + apart, 2e3)]
        )

    x, marks = np.arange(70.0, 180), 120 + np.array([0, 0.5, 1]) * apart
    operator = op.Convolution(stats.norm(0, blur).pdf, (70, 180))
    exact = operator(f, x)
    counts = np.random.default_rng(0).poisson(exact)
    s = riesz.invert(operator, x, counts, noise=np.sqrt(exact), nonnegative=nonnegative)
    low, high = s.band(marks)
    assert [peak.position for peak in s.peaks] == pytest.approx(marks[::2], abs=0.5)
    assert ((low < f(marks)) & (f(marks) < high)).all()
    assert np.linalg.norm(s(x) - f(x)) < 0.1 * np.linalg.norm(f(x))


@pytest.mark.parametrize(
    "f",
    [
        lambda t: expit((t - 0.3) / 0.02) * expit((0.7 - t) / 0.012),
        lambda t: np.maximum(1 - abs(t - 0.45) / 0.2, 0),
        lambda t: stats.gumbel_r(0.35, 0.05).pdf(t),
    ],
    ids=["soft edges", "triangle", "Gumbel"],
)
def test_a_continuous_shape_that_no_atom_has_gets_no_jump(f):
    s = riesz.invert(BLUR, X, noisy(MATRIX @ f(T), 2e-4 * f(T).max()), nonnegative=True)
    assert abs(np.diff(s(T))).max() < 3 * abs(np.diff(f(T))).max()
    assert error(s, f) < 0.04
    assert covered(s, f) > 0.85


def test_a_matrix_has_its_edges_between_its_own_nodes():
    nodes = np.sort(np.random.default_rng(0).random(70))
    A = BLUR.psf(X[:, None] - nodes)
    s = riesz.invert(op.Matrix(A, nodes), range(len(X)), noisy(A @ layers(nodes), 2e-3))
    np.testing.assert_allclose(s(nodes), layers(nodes), atol=0.05)
