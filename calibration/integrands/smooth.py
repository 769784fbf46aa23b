"""Analytic functions that are neither products along the axes nor a single ridge."""

from functools import reduce

import numpy as np
from numpy.random import Generator
from scipy import special, stats

from calibration.integrands.geometry import direction, directions, frame, quadratic, twist
from calibration.integrands.integrand import Form
from calibration.integrands.laws import NORMAL, UNIFORM, dimension, log_uniform, standard_laws
from calibration.integrands.means import characteristic, expectation, gauss_mean, inverse_moment


def cosines(rng: Generator, laws: list, frequency: float = 0.5, count: int = 8) -> Form:
    """Σ aₖ cos(wₖ·x + bₖ). With the defaults, it is the gentle background of many other kinds."""
    frequencies = frequency * directions(rng, len(laws), count)
    amplitudes = rng.normal(size=count) * np.sqrt(2 / count)
    phases = rng.uniform(0, 2 * np.pi, count)
    mean = (np.exp(1j * phases) * characteristic(laws, frequencies)).real @ amplitudes
    return Form(lambda X: np.cos(X @ frequencies.T + phases) @ amplitudes, laws, mean)


def random_field(rng: Generator) -> Form:
    """Nearly a draw from a Gaussian process with a squared exponential covariance."""
    return cosines(rng, standard_laws(rng, dimension(rng)), log_uniform(rng, 0.4, 1.5), count=48)


def bumps(rng: Generator) -> Form:
    """Broad Gaussian hills and hollows, each with its own axes."""
    dim = dimension(rng)
    shapes = [quadratic(rng, dim, log_uniform(rng, 0.15, 1)) for _ in range(rng.integers(2, 7))]
    heights = rng.normal(size=len(shapes))
    mean = heights @ np.exp([q.log_laplace(1) for q in shapes])
    return Form(lambda Z: heights @ np.exp([-q(Z) for q in shapes]), [NORMAL] * dim, mean)


def rational(rng: Generator) -> Form:
    """(1 + q)⁻ᵖ for a quadratic form q."""
    dim = dimension(rng)
    q, power = quadratic(rng, dim, log_uniform(rng, 0.1, 1)), rng.uniform(0.5, 2)
    mean = inverse_moment(lambda t: q.log_laplace(t) - t, power)
    return Form(lambda Z: (1 + q(Z)) ** -power, [NORMAL] * dim, mean)


def network(rng: Generator) -> Form:
    """One hidden layer of tanh units."""
    dim, units = dimension(rng), rng.integers(4, 17)
    weights = log_uniform(rng, 0.3, 1) * directions(rng, dim, units)
    biases, outputs = rng.normal(size=(2, units))
    lengths = np.linalg.norm(weights, axis=1)
    mean = outputs @ expectation(lambda z: np.tanh(np.outer(lengths, z) + biases[:, None]), NORMAL)
    return Form(lambda Z: np.tanh(Z @ weights.T + biases) @ outputs, [NORMAL] * dim, mean)


def swirl(rng: Generator) -> Form:
    """A gentle field seen through a twist."""
    dim = dimension(rng)
    field, twisted = cosines(rng, [NORMAL] * dim), twist(rng, dim, rng.uniform(0.1, 0.4))
    return field._replace(f=lambda Z: field.f(twisted(Z)))


def cubic(rng: Generator) -> Form:
    """The product of three affine forms."""
    laws = standard_laws(rng, dimension(rng))
    slopes, shifts = directions(rng, len(laws), 3), rng.normal(0, 2, 3)
    covariances = (slopes @ slopes.T)[[1, 0, 0], [2, 2, 1]]
    skews = [expectation(lambda x: x**3, law) for law in laws]
    mean = shifts.prod() + shifts @ covariances + slopes.prod(0) @ skews
    return Form(lambda X: (X @ slopes.T + shifts).prod(1), laws, mean)


def soft_maximum(rng: Generator) -> Form:
    """log Σ exp of affine forms that span two or three directions among many inputs."""
    dim = dimension(rng, 3, 24)
    rank, terms = rng.integers(2, 4), rng.integers(3, 7)
    axes, shifts = frame(rng, dim, rank), rng.normal(0, 0.5, terms)
    slopes = rng.uniform(0.4, 0.9) * np.array([direction(rng, rank) for _ in range(terms)])

    def profile(Y):
        return np.logaddexp.reduce(Y @ slopes.T + shifts, axis=1)

    reference = gauss_mean(profile, [NORMAL] * rank, order=64 // (rank - 1))
    return Form(lambda Z: profile(Z @ axes), [NORMAL] * dim, *reference)


def chirp(rng: Generator) -> Form:
    """The cosine of a saddle or a bowl, over about one period."""
    dim = dimension(rng)
    q, phase = quadratic(rng, dim, log_uniform(rng, 0.15, 0.6)), rng.uniform(0, 2 * np.pi)
    q = q._replace(curvatures=q.curvatures * rng.choice([-1, 1], dim))
    mean = np.exp(1j * phase + q.log_laplace(-1j)).real
    return Form(lambda Z: np.cos(q(Z) + phase), [NORMAL] * dim, mean)


def nested_waves(rng: Generator) -> Form:
    """exp Σ aₖ cos(wₖ·x + bₖ) for three waves, with the mean from exp(a cos t) = Σ Iₙ(a) eⁱⁿᵗ."""
    dim = dimension(rng)
    uniform = rng.random(dim) < rng.choice([0.5, 1])
    frequencies = log_uniform(rng, 0.4, 1) * directions(rng, dim, 3)
    amplitudes, phases = rng.uniform(0.3, 0.9, 3), rng.uniform(0, 2 * np.pi, 3)

    orders = np.arange(-13, 14)  # I₁₄(0.9) is 2e-16
    series = special.iv(orders, amplitudes[:, None]) * np.exp(1j * np.outer(phases, orders))
    sums = np.stack(np.meshgrid(orders, orders, orders, indexing="ij"), axis=-1) @ frequencies
    transforms = np.where(uniform, np.sinc(np.sqrt(3) * sums / np.pi), np.exp(-(sums**2) / 2))
    mean = (reduce(np.multiply.outer, series) * transforms.prod(-1)).sum().real
    laws = [UNIFORM if flat else NORMAL for flat in uniform]
    return Form(lambda X: np.exp(np.cos(X @ frequencies.T + phases) @ amplitudes), laws, mean)


def gated_growth(rng: Generator) -> Form:
    """Terms exp(a·z) Φ(b·z + c), of mean exp(|a|² / 2) Φ((a·b + c) / √(1 + |b|²))."""
    dim, terms = dimension(rng), rng.integers(2, 5)
    rates, gates = np.split(directions(rng, dim, 2 * terms), 2)
    rates, gates = rates * rng.uniform(0.15, 0.4), gates * rng.uniform(0.4, 1)
    shifts, heights = rng.normal(size=(2, terms))
    opened = special.ndtr(((rates * gates).sum(1) + shifts) / np.sqrt(1 + (gates**2).sum(1)))
    mean = np.exp((rates**2).sum(1) / 2) * opened @ heights

    def f(Z):
        return np.exp(Z @ rates.T) * special.ndtr(Z @ gates.T + shifts) @ heights

    return Form(f, [NORMAL] * dim, mean)


def ratios(rng: Generator) -> Form:
    """Saturating yields Σ (aₖ·x) / (cₖ + bₖ·x)ᵖ of gamma inputs.

    Weighted by exp(−t b·x), input j is again gamma, with its scale divided by 1 + t bⱼ.
    """
    dim, terms, power = dimension(rng), rng.integers(2, 5), rng.uniform(0.5, 2)
    shapes, floors = log_uniform(rng, 3, 30, dim), rng.uniform(0.1, 1, terms)
    above, below = rng.dirichlet(np.full(dim, 0.7), (2, terms)) / shapes

    def term(a, b, floor):
        def log_laplace(t):
            tilts = 1 + np.outer(t, b)
            return np.log((shapes / tilts) @ a) - np.log(tilts) @ shapes - t * floor

        return inverse_moment(log_laplace, power)

    def f(X):
        return (X @ above.T / (floors + X @ below.T) ** power).sum(1)

    return Form(f, [stats.gamma(k) for k in shapes], sum(map(term, above, below, floors)))


def few_inputs(rng: Generator) -> Form:
    """Waves in one or two normal inputs, where a model errs only beyond the outermost points."""
    count = int(rng.integers(1, 4))
    return cosines(
        rng, [NORMAL] * dimension(rng, 1, 2), frequency=rng.uniform(0.5, 1.5), count=count
    )
