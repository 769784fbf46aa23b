"""Learning rates: one λ serves both errors, Tikhonov's filter saturates, and Lepskii's rule adapts.

The features √μ_j · √2 cos(jπx) of uniform x have the spectrum μ_j ≍ j⁻². The truth has the
coefficients μ_j^r / √j, which is source smoothness r and no more.
Pass a file name to save the figure.
"""

import sys

import numpy as np

import riesz
from riesz import theory

DECAY, NOISE, SIZES = 2, 1.0, 4 ** np.arange(4, 8)
ORDERS = np.arange(1, 121)
# Counting j in quarters gives cut-off enough components to show its rate at these small sizes.
PLACES = (ORDERS + 3) / 4
SPECTRUM = PLACES**-DECAY


def errors(n, source, filter, regularization, repeats, rng):
    """The root mean square reconstruction and prediction errors, over draws of the noise."""
    features = np.sqrt(2 * SPECTRUM) * np.cos(np.pi * ORDERS * rng.random((n, 1)))
    truth = SPECTRUM**source / np.sqrt(PLACES)
    y = (features @ truth)[:, None] + NOISE * rng.standard_normal((n, repeats))
    model = riesz.SpectralRegressor(
        riesz.kernels.Linear(), filter=filter, regularization=regularization, fit_intercept=False
    )
    # A rule must not see the other draws, or it would choose better than it really can.
    batches = y.T[:, :, None] if isinstance(regularization, str) else [y]
    squares = (np.vstack([model.fit(features, each).coef_ for each in batches]) - truth) ** 2
    return np.sqrt([squares.sum(axis=1).mean(), (squares @ SPECTRUM).mean()])


def study(source, filter, *, rule=None, repeats=20, seed=0):
    """The observed rates of both errors, with a rule or else with the a-priori λ."""
    rng, rows = np.random.default_rng(seed), []
    usable = min(source, riesz.filters.as_filter(filter).qualification)
    for n in SIZES:
        level = rule or theory.a_priori_regularization(n, DECAY, usable, noise=NOISE)
        rows.append(errors(n, source, filter, level, repeats, rng))
    return [theory.fit_rate(SIZES, column) for column in np.transpose(rows)]


def main():
    import matplotlib.pyplot as plt

    figure, (both, saturation, adapting) = plt.subplots(1, 3, figsize=(14, 4), layout="constrained")

    def show(ax, label, observed, rate):
        print(f"{label:28} observed {-observed.slope:.2f}, theory {rate:.2f}")
        relative = theory.fit_rate(SIZES, observed.errors / observed.errors[0])
        relative.plot(ax, label=label, expected=-rate).set_ylabel(
            f"error / error at n = {SIZES[0]}"
        )

    reconstruction, prediction = study(0.5, "iterated_tikhonov")
    show(both, "reconstruction", reconstruction, theory.learning_rate(DECAY, 0.5))
    show(both, "prediction", prediction, theory.learning_rate(DECAY, 0.5, norm=0.5))
    for filter in ("tikhonov", "cutoff"):
        rate = theory.learning_rate(DECAY, 3, filter=filter)
        show(saturation, f"{filter}, r = 3", study(3, filter)[0], rate)
    for source in (0.5, 1.5):
        observed = study(source, "iterated_tikhonov", rule="lepskii", repeats=3)[0]
        show(adapting, f"Lepskii, r = {source}", observed, theory.learning_rate(DECAY, source))

    both.set_title("One λ, both errors")
    saturation.set_title("Tikhonov's filter saturates")
    adapting.set_title("Lepskii's rule is not told r")
    if len(sys.argv) > 1:
        figure.savefig(sys.argv[1])


if __name__ == "__main__":
    main()
