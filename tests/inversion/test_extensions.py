"""A noise model and a factorization that riesz does not ship, on the line and the plane."""

from dataclasses import replace

import numpy as np
import pytest

import riesz
from riesz import kernels
from riesz.filters import Tikhonov
from riesz.gaussian.factorizations import choice
from riesz.inversion.data import prepare
from riesz.inversion.problem import Options
from riesz.inversion.result import Reconstruction
from riesz.inversion.routes import solve
from riesz.operators import Recovery
from riesz.operators.grid import all_pairs
from tests.gaussian.autoregressive import Autoregressive
from tests.gaussian.implicit_qr import ImplicitQR
from tests.inversion import test_invert as line
from tests.inversion import test_plane as plane
from tests.inversion.plane_problems import blobs

NODES, KERNEL = 12, kernels.Matern(0.5, 0.5)
# The operator, the true f and x. The plane's three are a table, a few rows and many.
CASES = {
    "line": (line.BLUR, line.hill, np.linspace(0, 1, 300)),
    "table": (plane.BLUR, blobs, all_pairs(*[np.linspace(-1, 1, 14)] * 2)),
    "few": (plane.BLUR, blobs, plane.PLACES["few"][:90]),
    "many": (plane.BLUR, blobs, plane.PLACES["many"][:1100]),
}


def correlated(size, sigma):
    """Return a noise model, and a draw from it."""
    rng = np.random.default_rng(0)
    noise = Autoregressive(np.arange(size), 0.8, rng.uniform(0.5, 2, size))
    return noise, sigma * np.linalg.solve(noise.whitener, rng.standard_normal(size))


def invert_under(noise, operator, x, y, kernel=None, regularization="auto", baseline=None):
    data = prepare(operator, x, y, noise="white", baseline=baseline)
    data = replace(data, problem=replace(data.problem, noise=noise))
    options = Options(kernel, Tikhonov(), regularization, False, False, NODES, 0.95, 0)
    return Reconstruction(data, options, solve(data, options))


@pytest.mark.parametrize("case", CASES)
def test_a_new_noise_model_gives_generalised_least_squares(case):
    (operator, f, x), level = CASES[case], 1e-6
    noise, errors = correlated(len(x), 1e-3)
    y = operator(f, x) + errors + 0.1
    s = invert_under(noise, operator, x, y, KERNEL, level, "constant")
    A, side = operator.matrix(x, s.grid) @ np.eye(s.grid.size), KERNEL(s.grid.axes[0].nodes)
    K, ones = np.kron(side, side) if operator.dim == 2 else side, np.ones((len(x), 1))
    system = A @ K @ A.T + level * noise.weights.sum() * noise.covariance
    solved = np.linalg.solve(np.block([[system, ones], [ones.T, 0]]), np.append(y, 0))
    np.testing.assert_allclose(s(s.grid.nodes), K @ A.T @ solved[:-1], atol=1e-4)
    assert s.baseline[0] == pytest.approx(solved[-1], abs=1e-5)


@pytest.mark.parametrize("case", CASES)
def test_a_new_noise_model_leaves_white_residuals_of_the_right_size(case):
    operator, f, x = CASES[case]
    noise, errors = correlated(len(x), 0.01)
    y = operator(f, x) + errors
    s = invert_under(noise, operator, x, y)
    assert s.noise == pytest.approx(0.01, rel=0.2)
    assert "correlated" not in s.message
    if case in ("line", "table"):  # Elsewhere neighbours in time are not neighbours in x.
        assert "correlated" in riesz.invert(operator, x, y, nodes=NODES, noise="white").message


def test_a_new_noise_model_goes_with_a_fitted_factor():
    (noise, errors), domain = correlated(len(line.TIMES), 0.003), (1, 100)
    y = Recovery(domain, 1.7)(line.spectrum, line.TIMES) + errors
    s = invert_under(noise, Recovery(domain), line.TIMES, y)
    assert s.operator.factor == pytest.approx(1.7, abs=0.02)
    assert s.noise == pytest.approx(0.003, rel=0.2)


@pytest.mark.parametrize("regularization", ["auto", "loo"])
@pytest.mark.parametrize("case", ["line", "table", "few"])
def test_a_new_factorization_gives_the_same_fit_and_band(case, regularization, monkeypatch):
    operator, f, x = CASES[case]
    y, used = line.noisy(operator(f, x), 1e-3), []

    class Counted(ImplicitQR):
        def __init__(self, model, request):
            used.append(model)
            super().__init__(model, request)

    def readings():
        s = riesz.invert(operator, x, y, regularization=regularization, nodes=NODES)
        return [s(x), *s.band(x)]

    expected = readings()
    monkeypatch.setattr(choice, "FACTORIZATIONS", [Counted])
    np.testing.assert_allclose(readings(), expected, atol=1e-3)
    assert used
