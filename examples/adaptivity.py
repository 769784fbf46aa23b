"""Rules built for smoothness 3 converge like n^−s on integrands of any smoothness s ≤ 3.

This redraws Figure 1 of Kanagawa, Sriperumbudur and Fukumizu (2016), for Bach's rule and for
shifted lattices. Dashed lines have the slopes of their Theorem 1.

python examples/adaptivity.py [figure.png]
"""

import sys

import matplotlib.pyplot as plt
import numpy as np

import riesz
from riesz import kernels, rules, theory

ASSUMED, SIZES, RUNS = 3, [16, 32, 64, 128, 256], 100
SPACE = kernels.Korobov(ASSUMED)
BUILDERS = {
    "Bach's rule": lambda n, rng: rules.bach(n, SPACE, riesz.Uniform(0, 1), rng=rng),
    "Shifted lattice": lambda n, rng: rules.lattice(n, 1, smoothness=ASSUMED, rng=rng),
}


def main(path="adaptivity.png"):
    rng = np.random.default_rng(0)
    figure, axes = plt.subplots(1, 2, figsize=(10, 4.2), sharey=True, layout="constrained")
    for ax, (name, build) in zip(axes, BUILDERS.items(), strict=True):
        built = [[build(n, rng) for _ in range(RUNS)] for n in SIZES]
        for true in 1, 2, 3:
            space = SPACE.power(true / ASSUMED)
            errors = [np.mean([rule.worst_case_error(space) for rule in runs]) for runs in built]
            study = theory.fit_rate(SIZES, errors)
            promised = -theory.power_space_rate(ASSUMED, true / ASSUMED)
            study.plot(ax, label=f"s = {true}", expected=promised)
            print(f"{name}, s = {true}: slope {study.slope:.2f}, theory {promised:.0f}")
        ax.set(title=f"{name}, built for order {ASSUMED}", ylabel="worst-case error at order s")
    figure.savefig(path)
    print(f"Drew {path}")


if __name__ == "__main__":
    main(*sys.argv[1:])
