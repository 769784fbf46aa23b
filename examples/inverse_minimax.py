"""One λ gives the minimax rate for both the reconstruction and the prediction error.

The operator integrates f from 0 to a random x, and the kernel is 1 − max(s, t). With
ω_j = (j − ½)π, the functions √2·cos(ω_j t)/ω_j are orthonormal in the kernel's space, whose norm
is ‖f′‖, and the measurements' covariance has the eigenvalues ω_j⁻⁴. The truth has source
smoothness ½ and no more. Pass a file name to save the figure.
"""

import sys

import numpy as np

import riesz
from riesz import theory

DECAY, SOURCE, NOISE = 4, 0.5, 1e-5
SIZES = 100 * 4 ** np.arange(4)
FREQUENCIES = np.pi * (np.arange(400) + 0.5)
COEFFICIENTS = FREQUENCIES ** (-DECAY * SOURCE) / np.sqrt(np.arange(1, 401))
GRID = np.linspace(0, 1, 513)


class Brownian(riesz.kernels.Kernel):
    def block(self, X, Y):
        return 1 - np.maximum(X, Y.T)


def truth(t):
    return np.sqrt(2) * np.cos(np.outer(t, FREQUENCIES)) @ (COEFFICIENTS / FREQUENCIES)


def image(x):
    return np.sqrt(2) * np.sin(np.outer(x, FREQUENCIES)) @ (COEFFICIENTS / FREQUENCIES**2)


def errors(n, rng, repeats=40):
    """The root mean square of both errors, over draws of the noise at n random points."""
    x = rng.random(n)
    s = riesz.invert(
        riesz.operators.Volterra(lambda x, t: 1.0, (0, 1)),
        x,
        image(x)[:, None] + NOISE * rng.standard_normal((n, repeats)),
        kernel=Brownian(),
        regularization=theory.a_priori_regularization(n, DECAY, SOURCE, noise=NOISE),
        nodes=129,
    )
    slopes = np.diff(s(GRID) - truth(GRID)[:, None], axis=0) / GRID[1]
    return np.sqrt([np.mean(slopes**2), np.mean((s.predict(GRID) - image(GRID)[:, None]) ** 2)])


def study(seed=0):
    """{name: (the observed decay of the error, the minimax exponent)}."""
    rng = np.random.default_rng(seed)
    columns = np.transpose([errors(n, rng) for n in SIZES])
    return {
        name: (theory.fit_rate(SIZES, column), theory.learning_rate(DECAY, SOURCE, norm=norm))
        for name, norm, column in zip(
            ["reconstruction", "prediction"], [0, 0.5], columns, strict=True
        )
    }


def main(figure=None):
    ax = None
    for name, (observed, rate) in study().items():
        print(f"{name:15} observed n^{observed.slope:.3f}, minimax n^{-rate:.3f}")
        if figure:
            ax = observed.plot(ax, label=name, expected=-rate)
    if figure:
        ax.figure.savefig(figure)


if __name__ == "__main__":
    main(*sys.argv[1:])
