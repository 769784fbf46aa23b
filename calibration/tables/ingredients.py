"""Random sizes, columns and functions, from which the kinds of table are put together.

Each function is returned as its values on the rows, with mean 0 and deviation 1.
"""

import numpy as np
from numpy.random import Generator
from scipy import stats

from calibration.tables.table import NEW_ROWS

WAVES = 64


def between(rng: Generator, low: float, high: float) -> float:
    """Uniform in the logarithm."""
    return float(stats.loguniform.rvs(low, high, random_state=rng))


def size(rng: Generator, fewest: int = 40, most: int = 200) -> int:
    """A number of rows to fit, plus the new ones."""
    return round(between(rng, fewest, most)) + NEW_ROWS


def standard(values: np.ndarray) -> np.ndarray:
    return (values - values.mean(axis=0)) / values.std(axis=0)


def columns(rng: Generator, rows: int, fewest: int = 1, most: int = 6) -> np.ndarray:
    """Standardised columns that are uniform, or normal and correlated."""
    count = rng.integers(fewest, most + 1)
    if rng.random() < 0.5:
        return standard(rng.random((rows, count)))
    mixing = np.eye(count) + rng.normal(0, 0.5 / count**0.5, (count, count))
    return standard(rng.standard_normal((rows, count)) @ mixing)


def in_any_units(rng: Generator, X: np.ndarray) -> np.ndarray:
    count = X.shape[1]
    return (X + rng.normal(0, 3, count)) * 10 ** rng.uniform(-2, 3, count)


def noise(rng: Generator, rows: int, least: float = 0.03, most: float = 0.5) -> np.ndarray:
    """Normal, with one random deviation for all rows."""
    return between(rng, least, most) * rng.standard_normal(rows)


def labels(codes: np.ndarray) -> np.ndarray:
    return np.char.add("label ", codes.astype(str))


def waves(rng: Generator, X: np.ndarray, order: float = np.inf) -> np.ndarray:
    """Nearly a draw from a Matérn process of this order, which is Gaussian's at infinity.

    Its spectrum is Student's law with twice the order as degrees of freedom, and a sum of cosines
    with frequencies from that law has its covariance (Rahimi and Recht, 2007).
    """
    count = X.shape[1]
    rates = rng.lognormal(0, 0.6, (count, 1)) * between(rng, 0.6, 1.8) / count**0.5
    frequencies = rates * rng.standard_normal((count, WAVES))
    if np.isfinite(order):
        frequencies /= np.sqrt(rng.chisquare(2 * order, WAVES) / (2 * order))
    phases = rng.uniform(0, 2 * np.pi, WAVES)
    return standard(np.cos(X @ frequencies + phases) @ rng.standard_normal(WAVES))


def main_effects(rng: Generator, X: np.ndarray) -> np.ndarray:
    """A line and a curve in each column."""
    curves = np.column_stack([waves(rng, column[:, None]) for column in X.T])
    return standard(np.hstack([X, curves]) @ rng.standard_normal(2 * X.shape[1]))


def smooth(rng: Generator, X: np.ndarray) -> np.ndarray:
    """A random mixture of main effects and interactions."""
    angle = rng.uniform(0, np.pi / 2)
    return standard(np.cos(angle) * main_effects(rng, X) + np.sin(angle) * waves(rng, X))


def network(rng: Generator, X: np.ndarray, units: int = 6) -> np.ndarray:
    """One hidden layer of sigmoids."""
    weights = rng.normal(0, 1.5 / X.shape[1] ** 0.5, (X.shape[1], units))
    return standard(np.tanh(X @ weights + rng.normal(0, 1, units)) @ rng.standard_normal(units))


def rules(rng: Generator, X: np.ndarray, count: int = 5) -> np.ndarray:
    """A sum of steps, each where two columns pass thresholds."""

    def passes() -> np.ndarray:
        column = X[:, rng.integers(X.shape[1])] * rng.choice([-1, 1])
        return column >= np.quantile(column, rng.uniform(0.15, 0.65))

    return standard(sum(rng.standard_normal() * (passes() & passes()) for _ in range(count)))
