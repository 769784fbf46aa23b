"""Outputs whose probability of passing any limit is known. Each function draws one at random."""

from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
from numpy.random import Generator
from scipy import optimize, special, stats

import riesz
from calibration.integrands.laws import NORMAL, STANDARD, dimension, log_uniform
from calibration.limits.sums import SCORES, Survival, survival


class Form(NamedTuple):
    """A model, its inputs, and t ↦ P(output > t)."""

    model: Callable[[np.ndarray], np.ndarray]
    inputs: Any
    beyond: Survival

    def limit(self, probability: float) -> float:
        """The output passes it with this probability."""
        return optimize.brentq(lambda t: self.beyond(t) - probability, -1e4, 1e4, xtol=1e-9)


def _turn(rng: Generator, dim: int) -> np.ndarray:
    return np.linalg.qr(rng.standard_normal((dim, dim)))[0]


def _slopes(rng: Generator, dim: int) -> np.ndarray:
    slopes = rng.choice([-1, 1], dim) * log_uniform(rng, 0.2, 1, dim)
    return slopes / np.linalg.norm(slopes)


def _values(law) -> np.ndarray:
    tails = special.ndtr(-np.abs(SCORES))
    return np.where(SCORES < 0, law.ppf(tails), law.isf(tails))


def _sum_of(terms: list[Callable], turn: np.ndarray) -> Form:
    """Σ hⱼ(zⱼ), where z are normal inputs in turned axes."""

    def model(X):
        return sum(term(z) for term, z in zip(terms, (X @ turn).T, strict=False))

    return Form(model, [NORMAL] * len(turn), survival([term(SCORES) for term in terms]))


def _weighted(laws: list, slopes: np.ndarray) -> Form:
    terms = [slope * _values(law) for slope, law in zip(slopes, laws, strict=True)]
    return Form(lambda X: X @ slopes, laws, survival(terms))


def _bent(rng: Generator, count: int, most: float = 0.08) -> list[Callable]:
    """The terms of a paraboloid."""
    bends = rng.uniform(-2 * most, most, count - 1)
    return [lambda z: z, *(lambda z, bend=bend: bend * z**2 for bend in bends)]


def plane(rng: Generator, probability: float) -> Form:
    """A plane, seen through an increasing function."""
    slopes, rate = _slopes(rng, dimension(rng, 2, 10)), rng.uniform(0.05, 1)
    return Form(
        lambda X: np.expm1(rate * X @ slopes) / rate,
        [NORMAL] * len(slopes),
        lambda t: special.ndtr(-np.log(max(1 + rate * t, 1e-300)) / rate),
    )


def curved(rng: Generator, probability: float) -> Form:
    dim = dimension(rng, 3, 10)
    return _sum_of(_bent(rng, dim), _turn(rng, dim))


def wavy(rng: Generator, probability: float) -> Form:
    """Ripples along the limit give it several most likely points."""
    dim, size, rate, phase = dimension(rng, 2, 8), rng.uniform(0.2, 0.8), *rng.uniform(1, 2.5, 2)
    terms = [lambda z: z, lambda z: size * np.sin(rate * z + phase), lambda z: np.tanh(z) / 2]
    return _sum_of(terms[:dim], _turn(rng, dim))


def skewed(rng: Generator, probability: float) -> Form:
    """A weighted sum of inputs with skewed and bounded laws."""
    dim = dimension(rng, 3, 10)
    return _weighted(
        [STANDARD[j] for j in rng.integers(len(STANDARD), size=dim)], _slopes(rng, dim)
    )


def series(rng: Generator, probability: float, steepest: float = 2, dims: tuple = (2, 10)) -> Form:
    """Two to four planes, square to one another or opposed, of which any may fail."""
    dim, count = dimension(rng, *dims), rng.integers(2, 5)
    turn = _turn(rng, dim) if rng.random() < 0.7 else np.eye(dim)
    sides = rng.choice(2 * dim, count, replace=False)
    normals = turn[:, sides // 2] * (-1) ** sides
    depths = -special.ndtri(probability * rng.dirichlet(np.full(count, 3)))
    gains = np.r_[1, log_uniform(rng, steepest / 2, steepest, count - 1)]

    def beyond(t):
        each = np.bincount(sides // 2, special.ndtr(-(depths + t / gains)))
        return 1 - np.prod(1 - each.clip(max=1))

    return Form(lambda X: (gains * (X @ normals - depths)).max(1), [NORMAL] * dim, beyond)


def hidden(rng: Generator, probability: float) -> Form:
    """All planes but one are so steep that nothing shows them until just before they fail."""
    return series(rng, probability, steepest=12)


def curved_series(rng: Generator, probability: float) -> Form:
    """Two or three paraboloids in inputs of their own, of which any may fail."""
    count, each = rng.integers(2, 4, 2)
    turn, gains = _turn(rng, count * each), log_uniform(rng, 1, 4, count)
    members = [_sum_of(_bent(rng, each), turn[:, each * k :]) for k in range(count)]
    shares = probability * rng.dirichlet(np.full(count, 3))
    parts = [(m, m.limit(share), g) for m, share, g in zip(members, shares, gains, strict=True)]
    return Form(
        lambda X: np.max([gain * (m.model(X) - limit) for m, limit, gain in parts], axis=0),
        [NORMAL] * len(turn),
        lambda t: 1 - np.prod([1 - m.beyond(limit + t / gain) for m, limit, gain in parts]),
    )


def parallel(rng: Generator, probability: float) -> Form:
    """Two or three planes, of which all must fail."""
    dim = dimension(rng, 2, 10)
    count = min(rng.integers(2, 4), dim)
    normals, gains = _turn(rng, dim)[:, :count], log_uniform(rng, 0.5, 2, count)
    depths = -special.ndtri(probability ** rng.dirichlet(np.full(count, 5)))
    return Form(
        lambda X: (gains * (X @ normals - depths)).min(1),
        [NORMAL] * dim,
        lambda t: special.ndtr(-(depths + t / gains)).prod(),
    )


def islands(rng: Generator, probability: float) -> Form:
    """Two or three balls that do not meet. The output falls with the distance to the nearest."""
    dim, count = dimension(rng, 2, 4), rng.integers(2, 4)
    angles = 2 * np.pi * np.arange(count) / count
    distance = 0.3 - special.ndtri(probability)
    centres = distance * np.c_[np.cos(angles), np.sin(angles)] @ _turn(rng, dim)[:2]
    return Form(
        lambda X: -np.linalg.norm(X[:, None] - centres, axis=2).min(1),
        [NORMAL] * dim,
        lambda t: count * stats.ncx2.cdf(min(t, 0) ** 2, dim, distance**2),
    )


def discrete(rng: Generator, probability: float) -> Form:
    """Counts and a rare switch among continuous inputs."""
    laws = [stats.poisson(3), stats.bernoulli(log_uniform(rng, 1e-3, 0.3)), stats.randint(0, 4)]
    laws += [NORMAL] * dimension(rng, 1, 5)
    sizes = np.r_[0.2, rng.uniform(0.5, 2), 0.2, _slopes(rng, len(laws) - 3)]
    return _weighted(laws, sizes)


def correlated(rng: Generator, probability: float) -> Form:
    """A product of powers of correlated lognormal inputs."""
    dim, rho = dimension(rng, 2, 10), rng.uniform(0.2, 0.7)
    spreads, powers = rng.uniform(0.05, 0.3, dim), rng.choice([-2, -1, 1, 1, 2], dim)
    slopes = spreads * powers
    deviation = np.sqrt((1 - rho) * slopes @ slopes + rho * slopes.sum() ** 2)
    return Form(
        lambda X: (X**powers).prod(1) - 1,
        riesz.Correlated([stats.lognorm(s) for s in spreads], rho, kind="normal"),
        lambda t: special.ndtr(-np.log(max(1 + t, 1e-300)) / deviation),
    )


def crashing(rng: Generator, probability: float) -> Form:
    """Runs fail at random, or in a region that may hold a tenth of the probability or all of it."""
    form, share = curved(rng, probability), probability * log_uniform(rng, 0.1, 10)
    direction, limit = _slopes(rng, len(form.inputs)), form.limit(probability / 3)
    way = rng.integers(3)

    def model(X):
        y = form.model(X)
        failed = (X[:, 0] * 1e6 % 1 < 0.04, X @ direction > -special.ndtri(share), y > limit)[way]
        return np.where(failed, np.nan, y)

    return form._replace(model=model)


def many_inputs(rng: Generator, probability: float) -> Form:
    """Fifty inputs with skewed laws."""
    laws = [STANDARD[j] for j in rng.choice([0, 1, 4, 5, 6], 50)]
    return _weighted(laws, _slopes(rng, 50))


def many_modes(rng: Generator, probability: float) -> Form:
    """A series system in many inputs."""
    return series(rng, probability, dims=(14, 50))


def jump(rng: Generator, probability: float) -> Form:
    """A step across the likely part of the limit."""
    dim, size, place = dimension(rng, 2, 8), rng.uniform(0.5, 2), rng.uniform(0, 2)
    return _sum_of([lambda z: z, lambda z: size * (z > place)], _turn(rng, dim))


def pass_or_fail(rng: Generator, probability: float) -> Form:
    """The output says only whether the limit was passed."""
    form = curved(rng, probability)
    limit = form.limit(probability)
    return Form(
        lambda X: 1.0 * (form.model(X) > limit),
        form.inputs,
        lambda t: probability * (1.5 - t),
    )


def noisy(rng: Generator, probability: float) -> Form:
    """The model adds noise of its own, which counts towards the probability."""
    dim, size = dimension(rng, 2, 8), log_uniform(rng, 0.03, 0.5)
    terms, noise = _bent(rng, dim), STANDARD[rng.choice([0, 1, 5])]
    smooth, draws = _sum_of(terms, _turn(rng, dim)).model, rng.spawn(1)[0]
    return Form(
        lambda X: smooth(X) + size * noise.rvs(len(X), random_state=draws),
        [NORMAL] * dim,
        survival([*(term(SCORES) for term in terms), size * _values(noise)]),
    )


def regimes(rng: Generator, probability: float) -> Form:
    """Past a threshold of one input, another formula holds."""
    dim, place, gain = dimension(rng, 3, 8), rng.uniform(0.5, 2), rng.uniform(1.1, 1.6)
    first, second, share = _slopes(rng, dim - 1), _slopes(rng, dim - 1), special.ndtr(-place)
    return Form(
        lambda X: np.where(X[:, 0] > place, gain * X[:, 1:] @ second, X[:, 1:] @ first),
        [NORMAL] * dim,
        lambda t: share * special.ndtr(-t / gain) + (1 - share) * special.ndtr(-t),
    )


def scattered(rng: Generator, probability: float) -> Form:
    """Noise with a long tail multiplies the output."""
    slopes, size = _slopes(rng, dimension(rng, 2, 8)), log_uniform(rng, 0.03, 0.3)
    noise, draws = stats.laplace(0, size), rng.spawn(1)[0]
    beyond = survival([SCORES, _values(noise)])
    return Form(
        lambda X: np.exp((X @ slopes + noise.rvs(len(X), random_state=draws)) / 3),
        [NORMAL] * len(slopes),
        lambda t: beyond(3 * np.log(max(t, 1e-99))),
    )


# The forms from here on are sealed.


def ratio(rng: Generator, probability: float) -> Form:
    """A stress over a strength: powers of positive inputs with several laws."""
    dim = dimension(rng, 3, 10)
    choices = stats.gumbel_r(1, 0.12), stats.weibull_min(12), stats.uniform(0.8, 0.4)
    laws = [(*choices, stats.gamma(40, scale=1 / 40))[j] for j in rng.integers(4, size=dim)]
    powers = rng.choice([-1, -0.5, 0.5, 1, 1], dim)
    beyond = survival([p * np.log(_values(law)) for p, law in zip(powers, laws, strict=True)])
    return Form(
        lambda X: (X**powers).prod(1) - 1, laws, lambda t: beyond(np.log(max(1 + t, 1e-99)))
    )


def ellipsoid(rng: Generator, probability: float) -> Form:
    """A distance from a point near the centre, which fails on all sides."""
    dim = dimension(rng, 2, 8)
    pairs = zip(log_uniform(rng, 0.1, 1, dim), rng.normal(0, 0.3, dim), strict=True)
    form = _sum_of([lambda z, a=a, c=c: a * (z - c) ** 2 for a, c in pairs], _turn(rng, dim))
    return Form(lambda X: np.sqrt(form.model(X)), form.inputs, lambda t: form.beyond(t * abs(t)))


def shared_load(rng: Generator, probability: float) -> Form:
    """Members with their own strengths and units under one load, of which any may fail."""
    count = dimension(rng, 2, 5)
    dim, load = rng.integers(count + 1, 11), rng.uniform(0.2, 0.7)
    turn, gains = _turn(rng, dim), log_uniform(rng, 1, 6, count)
    depths = -special.ndtri(probability * rng.dirichlet(np.full(count, 2)))
    nodes, weights = special.roots_hermitenorm(96)
    own = np.sqrt(1 - load**2)

    def model(X):
        Z = X @ turn
        return (gains * np.sinh((load * Z[:, :1] + own * Z[:, 1 : count + 1] - depths) / 3)).max(1)

    def beyond(t):
        safe = special.ndtr((depths + 3 * np.arcsinh(t / gains) - load * nodes[:, None]) / own)
        return weights @ (1 - safe.prod(1)) / weights.sum()

    return Form(model, [NORMAL] * dim, beyond)


def two_of_three(rng: Generator, probability: float) -> Form:
    """A system that fails when two of its three curved members do."""
    dim = rng.integers(6, 11)
    turn = _turn(rng, dim)
    members = [_sum_of(_bent(rng, 2), turn[:, 2 * k :]) for k in range(3)]

    def beyond(t):
        a, b, c = (member.beyond(t) for member in members)
        return a * b + b * c + a * c - 2 * a * b * c

    return Form(lambda X: np.median([m.model(X) for m in members], axis=0), [NORMAL] * dim, beyond)


def staircase(rng: Generator, probability: float) -> Form:
    """Two of the terms are rounded, as where a solver's mesh changes with its inputs."""
    dim, step = dimension(rng, 3, 8), rng.uniform(0.2, 0.8)
    terms = [lambda z: z, *[lambda z: step * np.round(z / step) / 2] * 2]
    return _sum_of(terms, _turn(rng, dim))


def glitches(rng: Generator, probability: float) -> Form:
    """One run in some tens is off by a fixed amount."""
    slopes, draws = _slopes(rng, dimension(rng, 2, 8)), rng.spawn(1)[0]
    size, share = rng.uniform(0.3, 1), rng.uniform(0.03, 0.2)
    return Form(
        lambda X: X @ slopes + size * (draws.random(len(X)) < share),
        [NORMAL] * len(slopes),
        lambda t: share * special.ndtr(size - t) + (1 - share) * special.ndtr(-t),
    )


def many_members(rng: Generator, probability: float) -> Form:
    """Fifty inputs in five members, of which any may fail."""
    members = [_weighted([NORMAL] * 10, _slopes(rng, 10)) for _ in range(5)]
    return Form(
        lambda X: np.max([m.model(x) for m, x in zip(members, np.hsplit(X, 5), strict=True)], 0),
        [NORMAL] * 50,
        lambda t: 1 - special.ndtr(t) ** 5,
    )
