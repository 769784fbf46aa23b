"""Bayesian quadrature on a grid, built for Sobolev order 4, on rougher Sobolev spaces.

Theorems 2 and 3 of Kanagawa, Sriperumbudur and Fukumizu (2016) promise the best rate, n^(−s/d),
if the weights stay small or the points stay apart. A grid does both. The Sobolev space of order s
has the Matérn kernel with ν = s − d/2.

python examples/grid_rates.py [figure.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import riesz
from riesz import kernels, rules, theory

ASSUMED, SIZES, LENGTHSCALE = 4, [16, 32, 64, 128], 0.1


def sobolev_space(order):
    return kernels.Matern(order - 1 / 2, LENGTHSCALE)


def main(path="grid_rates.png"):
    over = riesz.Uniform(0, 1)
    built = [rules.bayesian(np.linspace(0, 1, n), sobolev_space(ASSUMED), over) for n in SIZES]
    figure, (left, right) = plt.subplots(1, 2, figsize=(10, 4.2), layout="constrained")

    weights = theory.fit_rate(SIZES, [rule.sum_of_squared_weights for rule in built])
    spacing = theory.fit_rate(SIZES, [rule.separation_radius for rule in built])
    weights.plot(left, label="Σw²")
    spacing.plot(left, label="separation radius")
    left.set(title="What the theorems assume", ylabel="")
    c = min(-weights.slope / 2, 0.5)
    print(f"Σw² has slope {weights.slope:.2f}, and the separation radius {spacing.slope:.2f}.")

    for true in range(1, ASSUMED + 1):
        errors = [rule.worst_case_error(sobolev_space(true)) for rule in built]
        study = theory.fit_rate(SIZES, errors)
        by_weights = -theory.sobolev_rate(ASSUMED, ASSUMED, true, c=c)
        by_spacing = -theory.separated_rate(ASSUMED, ASSUMED, true)
        study.plot(right, label=f"s = {true}", expected=by_spacing)
        print(f"s = {true}: slope {study.slope:.2f}, theorems {by_weights:.2f}, {by_spacing:.2f}")
    right.set(title="What they promise (dashed)", ylabel="worst-case error at order s")
    figure.savefig(path)
    print(f"Drew {path}")


if __name__ == "__main__":
    main(*sys.argv[1:])
