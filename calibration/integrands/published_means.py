"""Compute the means of the published models: python -m calibration.integrands.published_means"""

import json
from math import prod

import numpy as np
from scipy import stats
from scipy.stats.distributions import rv_frozen

from calibration.integrands.integrand import Function
from calibration.integrands.laws import quantiles
from calibration.integrands.means import gauss, tensor_mean
from calibration.integrands.published import MEANS, OPEN, SEALED, model
from calibration.trials import progress

MOST_NODES = 2**23  # of a tensor grid
HIGHEST_ORDER = 64
LINES = 256  # along each axis, on which the rules' errors are measured
SCRAMBLES, POINTS = 16, 2**17
SAFETY = 4  # the uncertainty, in standard errors or in estimated errors of the grid


def main() -> None:
    means = {}
    for name in progress(sorted(OPEN + SEALED), "models"):
        found = by_grid(*model(name)), by_sampling(*model(name))
        mean, error = min(found, key=lambda pair: pair[1])
        means[name] = {"mean": mean, "uncertainty": float(f"{SAFETY * error:.1e}")}
    MEANS.write_text(json.dumps(means, indent=2) + "\n", encoding="utf-8")


def by_grid(f: Function, laws: list[rv_frozen]) -> tuple[float, float]:
    """A tensor Gauss rule, refined on the axis that errs most. Its error is about their sum."""
    anchors = quantiles(laws, stats.qmc.Sobol(len(laws), rng=0).random(LINES))
    errors = [_line_errors(f, anchors, axis, law) for axis, law in enumerate(laws)]
    rounding = 10 * np.finfo(float).eps * np.abs(f(anchors)).mean()
    orders = [1] * len(laws)
    while True:
        left = [error[order - 1] for error, order in zip(errors, orders, strict=True)]
        worst = np.argmax(left)
        # The highest rule is the yardstick, which can only judge rules well below it.
        spent = prod(orders) > MOST_NODES or orders[worst] >= 0.75 * HIGHEST_ORDER
        if spent or left[worst] < rounding:
            return tensor_mean(f, list(map(gauss, laws, orders))), sum(left)
        orders[worst] += 1


def by_sampling(f: Function, laws: list[rv_frozen]) -> tuple[float, float]:
    nets = (stats.qmc.Sobol(len(laws), bits=52, rng=seed) for seed in range(SCRAMBLES))
    means = [f(quantiles(laws, net.random(POINTS))).mean() for net in nets]
    return np.mean(means), stats.sem(means)


def _line_errors(f: Function, anchors: np.ndarray, axis: int, law: rv_frozen) -> np.ndarray:
    """For each order, the mean error on lines along this axis, or a higher order's if larger."""
    sums = []
    for order in range(1, HIGHEST_ORDER + 1):
        nodes, weights = gauss(law, order)
        X = np.repeat(anchors, order, axis=0)
        X[:, axis] = np.tile(nodes, len(anchors))
        sums.append(f(X).reshape(-1, order) @ weights)
    errors = np.abs(sums - sums[-1]).mean(1)
    return np.maximum.accumulate(errors[::-1])[::-1]


if __name__ == "__main__":
    main()
