"""Formulas that between them use every operation, each with its value written out in NumPy."""

import numpy as np

from riesz import kernels
from riesz.engines.formula import FOLDED, SQUARED_DIFFERENCE, Formula, P, X, Y
from riesz.engines.tables import Table
from riesz.engines.trace import parameter, where_positive


def _r2(x, y):
    return ((x - y) ** 2).sum(-1)


def _everything_else(x, y, p):
    gap = abs(x - y)
    return np.cos(x - y) + np.sin(gap) / (2 + np.floor(3 * gap)) - np.minimum(x, y) * p


def _finish(s, scale):
    return scale * np.log(1 + s * s) + where_positive(s, np.maximum(s, 0.5) ** 0.3, -s)


CASES = {
    "gaussian": (lambda d: kernels.Gaussian().formula(d), lambda x, y: np.exp(-_r2(x, y) / 2)),
    "rough": (lambda d: kernels.Matern(0.5).formula(d), lambda x, y: np.exp(-(_r2(x, y) ** 0.5))),
    "polynomial": (
        lambda d: kernels.Polynomial(3, 0.5).formula(d),
        lambda x, y: (0.5 + (x * y).sum(-1)) ** 3,
    ),
    "table": (
        lambda d: Formula(SQUARED_DIFFERENCE, Table(np.arctan, 0, 64, pieces=1024)(FOLDED)),
        lambda x, y: np.arctan(_r2(x, y)),
    ),
    "product": (
        lambda d: Formula(1 + P * X * Y, fold="multiply", coordinate_parameter=np.arange(d) / d),
        lambda x, y: (1 + np.arange(x.shape[-1]) / x.shape[-1] * x * y).prod(-1),
    ),
    "assorted": (
        lambda d: Formula(_everything_else(X, Y, P), _finish(FOLDED, parameter(0.7)), "add", 3.0),
        lambda x, y: _finish(_everything_else(x, y, 3.0).sum(-1), 0.7),
    ),
}
