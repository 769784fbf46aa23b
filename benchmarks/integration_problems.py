"""Engineering test models from the literature on uncertainty quantification, with their inputs.

Only the product model's bar on unbounded inputs was tuned on one of them, the river. Their means
come from long runs of SciPy's Sobol' sequence, which `reference` repeats.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import differentiate, optimize, stats


class Model(NamedTuple):
    name: str
    function: Callable
    inputs: list

    def points(self, U):
        return np.column_stack([law.ppf(u) for law, u in zip(self.inputs, U.T, strict=True)])

    def on_cube(self, U):
        return self.function(self.points(U))


def uniform(*ranges):
    return [stats.uniform(low, high - low) for low, high in ranges]


def lognormal(mean, deviation):
    variance = np.log1p((deviation / mean) ** 2)
    return stats.lognorm(np.sqrt(variance), scale=mean * np.exp(-variance / 2))


def gumbel(mean, deviation):
    scale = deviation * np.sqrt(6) / np.pi
    return stats.gumbel_r(mean - np.euler_gamma * scale, scale)


def borehole(X):
    radius, influence, upper, upper_head, lower, lower_head, length, conductivity = X.T
    spread = np.log(influence / radius)
    losses = 1 + 2 * length * upper / (spread * radius**2 * conductivity) + upper / lower
    return 2 * np.pi * upper * (upper_head - lower_head) / (spread * losses)


def piston(X):
    mass, area, volume, spring, pressure, ambient, gas = X.T
    force = pressure * area + 19.62 * mass - spring * volume / area
    work = pressure * volume * ambient / gas
    swept = area / (2 * spring) * (np.sqrt(force**2 + 4 * spring * work) - force)
    return 2 * np.pi * np.sqrt(mass / (spring + area**2 * work / swept**2))


def push_pull_circuit(X):
    base1, base2, feedback, collector1, collector2, gain = X.T
    load = gain * (collector2 + 9)
    drive = (12 * base2 / (base1 + base2) + 0.74) * load
    return (drive + 11.35 * feedback + 0.74 * feedback * load / collector1) / (load + feedback)


def wing_weight(X):
    area, fuel, aspect, sweep, pressure, taper, thickness, load, gross, paint = X.T
    cosine = np.cos(np.radians(sweep))
    shape = (aspect / cosine**2) ** 0.6 * taper**0.04 * (100 * thickness / cosine) ** -0.3
    duty = fuel**0.0035 * pressure**0.006 * (load * gross) ** 0.49
    return 0.036 * area**0.758 * shape * duty + area * paint


def cantilever_deflection(X):
    modulus, sideways, downward = X.T
    return 4 * 100**3 / (modulus * 4 * 2) * np.hypot(downward / 2**2, sideways / 4**2)


def short_column(X):
    strength, moment, force = X.T
    return 1 - 4 * moment / (5 * 15**2 * strength) - (force / (5 * 15 * strength)) ** 2


def river_height(X):
    flow, friction, downstream, upstream, length, width = X.T
    return (flow / (width * friction * np.sqrt((upstream - downstream) / length))) ** 0.6


def oscillator_margin(X):
    mass, spring1, spring2, limit, force, duration = X.T
    stiffness = spring1 + spring2
    return 3 * limit - np.abs(
        2 * force / stiffness * np.sin(np.sqrt(stiffness / mass) * duration / 2)
    )


def spill_concentration(X):
    mass, diffusion, place, time = X.T
    first = np.exp(-(1.5**2) / (4 * diffusion * 40)) / np.sqrt(diffusion * 40)
    second = np.exp(-((1.5 - place) ** 2) / (4 * diffusion * (40 - time)))
    return mass * (first + second / np.sqrt(diffusion * (40 - time)))


def bridge_network(X):
    a, b, c, d, e = X.T
    return np.min([a + d, a + c + e, b + c + d, b + e], axis=0)


def truss_deflection(X):
    chord_stiffness, web_stiffness = X[:, 0] * X[:, 2], X[:, 1] * X[:, 3]
    chord = X[:, 4:] @ [36, 100, 140, 140, 100, 36]
    web = np.sqrt(2) * X[:, 4:] @ [2, 6, 10, 10, 6, 2]
    return chord / chord_stiffness + web / web_stiffness


BOREHOLE = Model(
    "borehole",
    borehole,
    [stats.norm(0.1, 0.0161812), stats.lognorm(1.0056, scale=np.exp(7.71)),
     *uniform((63070, 115600), (990, 1110), (63.1, 116), (700, 820), (1120, 1680), (9855, 12045))],
)  # fmt: skip

HELD_OUT = [
    Model("piston", piston, uniform((30, 60), (0.005, 0.02), (0.002, 0.01), (1000, 5000),
                                    (9e4, 1.1e5), (290, 296), (340, 360))),
    Model("circuit", push_pull_circuit, uniform((50, 150), (25, 70), (0.5, 3), (1.2, 2.5),
                                                (0.25, 1.2), (50, 300))),
    Model("wing", wing_weight, uniform((150, 200), (220, 300), (6, 10), (-10, 10), (16, 45),
                                       (0.5, 1), (0.08, 0.18), (2.5, 6), (1700, 2500),
                                       (0.025, 0.08))),
    Model("cantilever", cantilever_deflection,
          [stats.norm(2.9e7, 1.45e6), stats.norm(500, 100), stats.norm(1000, 100)]),
    Model("column", short_column,
          [lognormal(5, 0.5), stats.norm(2000, 400), stats.norm(500, 100)]),
    Model("river", river_height,
          [gumbel(1335, 200), stats.truncnorm(-1.875, np.inf, 30, 8), stats.triang(0.5, 49, 2),
           stats.triang(0.5, 54, 2), stats.triang(0.5, 4990, 20), stats.triang(0.5, 295, 10)]),
    Model("oscillator", oscillator_margin,
          [stats.norm(mean, deviation) for mean, deviation in
           [(1, 0.05), (1, 0.1), (0.1, 0.01), (0.5, 0.05), (1, 0.2), (1, 0.2)]]),
    Model("spill", spill_concentration, uniform((7, 13), (0.02, 0.12), (0.01, 3), (30.01, 30.295))),
    Model("bridge", bridge_network, uniform((0, 1), (0, 2), (0, 3), (0, 1), (0, 2))),
    Model("truss", truss_deflection,
          [*[lognormal(2.1e11, 2.1e10)] * 2, lognormal(2e-3, 2e-4), lognormal(1e-3, 1e-4),
           *[gumbel(5e4, 7.5e3)] * 6]),
]  # fmt: skip

# The means and their standard errors, from `reference`.
MEANS = {
    "borehole": (73.7389372042827, 1.4e-06),
    "piston": (0.46249623676630186, 4.6e-10),
    "circuit": (5.4340540961759425, 1.4e-11),
    "wing": (268.0752368339676, 1.7e-09),
    "cantilever": (4.356501716255652, 1.4e-08),
    "column": (-2.3413565849647098, 6.1e-08),
    "river": (2.5758075681429644, 2.9e-08),
    "oscillator": (0.5908594310739477, 1.5e-08),
    "spill": (14.506109392509611, 9.0e-10),
    "bridge": (0.9298603077467904, 4.0e-07),
    "truss": (0.07940062306357379, 1.5e-09),
}


def reference(model, log_size=21, scrambles=8):
    """The mean of a model and its standard error, from independent scrambles."""
    means = []
    for seed in range(scrambles):
        points = stats.qmc.Sobol(len(model.inputs), bits=52, rng=seed)
        parts = [model.on_cube(points.random(2**16)).mean() for _ in range(2**log_size >> 16)]
        means.append(np.mean(parts))
    return np.mean(means), np.std(means, ddof=1) / np.sqrt(scrambles)


def logistic_regression(size):
    """The log-likelihood of an intercept and size − 1 slopes, on the breast cancer data."""
    from sklearn.datasets import load_breast_cancer

    X, y = load_breast_cancer(return_X_y=True)
    columns = np.column_stack([np.ones(len(y)), stats.zscore(X[:, : size - 1])])
    signed = columns.T * (2 * y - 1)
    return lambda B: -np.logaddexp(0, -B @ signed).sum(1)


def logistic_evidence(size, count):
    """The log evidence under N(0, 25 I) and its standard error, by plain importance sampling.

    The proposal is Student's t about the posterior's mode, with its curvature.
    """
    log_likelihood = logistic_regression(size)
    prior = stats.multivariate_normal(np.zeros(size), 25)

    def cost(b):
        return (
            -log_likelihood(np.moveaxis(b, 0, -1).reshape(-1, size)).reshape(b.shape[1:])
            + (b**2).sum(0) / 50
        )

    mode = optimize.minimize(cost, np.zeros(size)).x
    curvature = differentiate.hessian(cost, mode, initial_step=0.01, maxiter=1).ddf
    proposal = stats.multivariate_t(
        mode, np.linalg.inv((curvature + curvature.T) / 2), df=12, seed=0
    )
    draws = (proposal.rvs(2**12) for _ in range(count >> 12))
    logs = np.concatenate([log_likelihood(B) + prior.logpdf(B) - proposal.logpdf(B) for B in draws])
    weights = np.exp(logs - logs.max())
    return logs.max() + np.log(weights.mean()), stats.sem(weights) / weights.mean()
