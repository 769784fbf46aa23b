"""The light that a glossy surface reflects towards the eye: an integral over directions.

python examples/illumination.py
"""

import numpy as np

import riesz
from riesz import kernels, rules

SUN, MIRRORED_EYE = np.array([0.6, 0.0, 0.8]), np.array([0.48, 0.36, 0.8])
SHININESS = 8


def reflected(directions):
    """Red, green and blue radiance from each direction, times the sphere's area."""
    height = directions[:, 2:]
    sky = (1 + 2 * height) / 3 * [0.4, 0.6, 1.0]
    glow = np.exp(10 * (directions @ SUN - 1))[:, None] * [6.0, 5.0, 3.0]
    lobe = np.maximum(directions @ MIRRORED_EYE, 0)[:, None] ** SHININESS
    reflectance = 0.5 / np.pi + 0.3 * (SHININESS + 2) / (2 * np.pi) * lobe
    return 4 * np.pi * (sky + glow) * reflectance * np.maximum(height, 0)


def main():
    sphere = riesz.Sphere()
    result = riesz.integrate(reflected, sphere, rtol=1e-5, rng=0)
    print(f"RGB {result.estimate.round(5)} ± {result.error.max():.0e}, from {result.n_evals} rays")

    # A renderer uses one small set of directions for many pixels.
    kernel, n = kernels.Spherical(2), 256
    candidates = {
        "random": lambda rng: rules.monte_carlo(n, sphere, rng=rng),
        "net": lambda rng: rules.digital_net(n, 2, rng=rng).to(sphere),
        "herded, reweighted": lambda rng: rules.bayesian(
            rules.herding(n, kernel, sphere, rng=rng), kernel, sphere
        ),
    }
    for name, build in candidates.items():
        errors = [build(seed)(reflected) / result.estimate - 1 for seed in range(10)]
        print(f"{n} directions, {name}: RMS error {np.sqrt(np.mean(np.square(errors))):.2%}")


if __name__ == "__main__":
    main()
