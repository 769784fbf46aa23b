"""Integrands with closed forms that played no part in setting any constant of the library."""

import numpy as np
from scipy import special, stats

RATES = np.array([3.0, 1.0, 0.5, 2.0, 0.2, 1.5, 0.7])
STEPS = np.arange(1, 7)


def smoothed_indicator(z):
    return special.ndtr(0.4 + z[:, 0] - 0.5 * z[:, 1]) + 0.1 * z[:, 2] ** 2 * z[:, 0] ** 2


# The name, the function, its dimension, whether its inputs are normal or uniform, and its mean.
UNSEEN = [
    ("range of 4", lambda x: np.ptp(x, axis=1), 4, False, 3 / 5),
    ("total variation", lambda x: np.abs(np.diff(x)).sum(1), 7, False, 2.0),
    ("real roots", lambda x: 1.0 * (x[:, 1] ** 2 > 4 * x[:, 0] * x[:, 2]), 3, False,
     (5 + 6 * np.log(2)) / 36),
    ("tower", lambda x: x[:, 0] ** x[:, 1], 2, False, np.log(2)),
    ("two decays", lambda x: np.exp(-x @ RATES) + np.exp(-x[:, ::-1] @ RATES) / 2, 7, False,
     1.5 * np.prod(-np.expm1(-RATES) / RATES)),
    ("alternating", lambda x: np.cumprod(x, axis=1) @ (-1.0) ** STEPS, 6, False,
     ((-0.5) ** STEPS).sum()),
    ("probit", smoothed_indicator, 3, True, special.ndtr(0.4 / 1.5) + 0.1),
    ("exchange option", lambda z: np.maximum(np.exp(0.3 * z[:, 0]) - np.exp(0.3 * z[:, 1]), 0), 2,
     True, np.exp(0.045) * special.erf(0.15)),
    ("far shell", lambda z: 1.0 * ((z**2).sum(1) > 6), 4, True, stats.chi2(4).sf(6)),
    ("inverse distance", lambda x: 1 / np.hypot(*x.T), 2, False, 2 * np.arcsinh(1)),
    ("entropy", lambda x: special.entr(x).sum(1) * x[:, 0], 3, False, 1 / 9 + 1 / 4),
    ("log sine", lambda x: np.log(np.sin(np.pi * x[:, 0])), 1, False, -np.log(2)),
    ("near pole", lambda x: 1 / (1.05 - x.prod(1)), 2, False, special.spence(1 - 1 / 1.05)),
    ("square of a product", lambda z: (1 + z.prod(1)) ** 2, 2, True, 2.0),
    ("folded sum", lambda z: np.abs(z).sum(1) ** 2, 5, True, 5 + 40 / np.pi),
]  # fmt: skip
