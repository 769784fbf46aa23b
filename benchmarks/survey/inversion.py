"""Inversion with each operator, and what its result can be asked."""

from functools import cache, partial

import numpy as np
from scipy.optimize import nnls

import riesz
from benchmarks.survey import Job, decay
from riesz import operators

TIMES, UNIT = (0.1, 1e3), (0, 1)
DECAY = operators.Decay(TIMES)


def blur(shift):
    return np.exp(-((shift / 0.05) ** 2))


# Each operator on a line, and the range of x.
LINES = {
    "Fredholm": (operators.Fredholm(np.minimum, UNIT), UNIT),
    "Volterra": (operators.Volterra(lambda x, t: np.exp(t - x), UNIT), UNIT),
    "Convolution": (operators.Convolution(blur, UNIT), UNIT),
    "Laplace": (operators.Laplace((0.1, 10)), (0.01, 20)),
    "Recovery": (operators.Recovery((0.1, 10)), (0.01, 20)),
    "Impedance": (operators.Impedance((0.1, 10)), (0.001, 5)),
    "Abel": (operators.Abel(1), UNIT),
    "Heat": (operators.Heat(0.001, UNIT), UNIT),
}


def noisy(y):
    return y + np.random.default_rng(0).normal(0, 0.01 * np.abs(y).max(), np.shape(y))


def on_line(operator, ends, n):
    # The time does not depend on how exact the data are, so they are interpolated.
    x, few = np.linspace(*ends, n), np.linspace(*ends, 400)
    y = np.interp(x, few, operator(lambda t: np.exp(-8 * (t - 0.5) ** 2), few))
    return partial(riesz.invert, operator, x, noisy(y))


def spectrum(echoes, curves=1):
    return partial(riesz.invert, DECAY, *decay(echoes, curves), nonnegative=True)


def one_nnls(echoes):
    x, y = decay(echoes)
    return lambda: nnls(np.exp(-x[:, None] / np.geomspace(*TIMES, 100)), y)


def matrix(n):
    grid = np.linspace(0, 1, 100)
    A = blur(np.linspace(0, 1, n)[:, None] - grid)
    return partial(riesz.invert, operators.Matrix(A, grid), np.arange(n), noisy(A @ np.sin(grid)))


def relaxation_map(echoes):
    x = np.geomspace(1, 3000, 16), np.linspace(1, 300, echoes)
    y = noisy(np.outer(np.exp(-x[0] / 100), np.exp(-x[1] / 30)))
    return partial(riesz.invert, operators.Product(DECAY, DECAY), x, y)


def scan(angles):
    x = np.linspace(0, np.pi, angles, endpoint=False), np.linspace(-1, 1, 32)
    y = noisy(np.exp(-20 * (x[1] - 0.3 * np.cos(x[0])[:, None]) ** 2))
    return partial(riesz.invert, operators.Radon(1), x, y, nodes=32)


@cache
def solved():
    return spectrum(400)()


def read(n):
    s, t = solved(), np.geomspace(*TIMES, n)
    return lambda: (s(t), s.band(t), s.predict(t), s.integral(), s.log_mean())


JOBS = [
    Job("invert, Decay, f ≥ 0", "echoes", (20, 10_000, 100_000), spectrum, "nnls", one_nnls),
    Job("invert, 200 echoes", "curves", (1, 10, 100), partial(spectrum, 200)),
    *(
        Job(f"invert, {name}", "rows", (20, 500, 5000), partial(on_line, *line))
        for name, line in LINES.items()
    ),
    Job("invert, Matrix", "rows", (20, 2000, 20_000), matrix),
    Job("invert, Product", "echoes", (20, 400, 4000), relaxation_map),
    Job("invert, Radon", "angles", (2, 6, 60), scan),
    Job("Reconstruction: values, band, integrals", "points", (1, 2000, 20_000), read),
    Job("Decay call", "points", (1, 2000, 20_000), lambda n: partial(DECAY, np.sqrt, decay(n)[0])),
    Job(
        "check_operator",
        "points",
        (4, 500, 5000),
        lambda n: partial(operators.check_operator, DECAY, decay(n)[0]),
    ),
]
