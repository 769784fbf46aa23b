"""Random operators on a line, each with a quadrature of its own that shares no code with riesz."""

from typing import NamedTuple

import numpy as np
from scipy.special import fresnel

from calibration.inverse.shapes import CELLS, gaussian, log_uniform, lorentzian
from riesz import operators

# Four Gauss points in each cell of the unit interval. Each lies in a stretch as long as its weight.
_points, _weights = np.polynomial.legendre.leggauss(4)
U = ((np.arange(CELLS)[:, None] + (_points + 1) / 2) / CELLS).ravel()
WEIGHTS = np.tile(_weights / 2 / CELLS, CELLS)
STRETCHES = np.append(0, np.cumsum(WEIGHTS))


class Instrument(NamedTuple):
    """The exact data at x are `matrix @ f(U)`, where U runs from 0 to 1 over the domain."""

    operator: operators.Operator
    x: np.ndarray
    matrix: np.ndarray


def places(operator, u):
    """The points of the operator's domain at these shares of it."""
    low, high = np.log(operator.domain) if operator.log else operator.domain
    points = low + (high - low) * u
    return np.exp(points) if operator.log else points


def length(operator):
    return np.ptp(np.log(operator.domain) if operator.log else operator.domain)


def _smooth(operator, x, kernel):
    matrix = kernel(x[:, None], places(operator, U)) * WEIGHTS * length(operator)
    return Instrument(operator, x, matrix)


def _singular(operator, x, primitive):
    """A kernel with a jump or a pole is integrated exactly over each point's stretch."""
    return Instrument(operator, x, np.diff(primitive(x[:, None], places(operator, STRETCHES))))


def _domain(rng):
    return 0.0, float(log_uniform(rng, 0.1, 100))


def _within(rng, count, low, high):
    return np.linspace(low, high, count) if rng.random() < 0.5 else rng.uniform(low, high, count)


def _convolution(rng, count, profile, widths, seen=1.0):
    domain = _domain(rng)
    width = domain[1] * log_uniform(rng, *widths)
    operator = operators.Convolution(lambda shift: profile(shift / width), domain)
    x = _within(rng, count, 0, seen * domain[1])
    return _smooth(operator, x, lambda x, t: profile((x - t) / width))


def blur(rng, count):
    return _convolution(rng, count, gaussian, (0.01, 0.06))


def partial_blur(rng, count):
    """The data end well before the domain does."""
    return _convolution(rng, count, gaussian, (0.01, 0.04), seen=rng.uniform(0.4, 0.7))


def lorentzian_blur(rng, count):
    return _convolution(rng, count, lorentzian, (0.01, 0.06))


def spectrometer(rng, count):
    """A narrow Gaussian response, read at even channels."""
    width = rng.uniform(0.01, 0.02)
    operator = operators.Convolution(lambda shift: gaussian(shift / width), (0, 1))
    return _smooth(operator, np.linspace(0, 1, count), lambda x, t: gaussian((x - t) / width))


def slit(rng, count):
    domain = _domain(rng)
    half = domain[1] * rng.uniform(0.02, 0.08)
    operator = operators.Convolution(lambda shift: 1.0 * (abs(shift) < half), domain)
    x = _within(rng, count, *domain)
    return _singular(operator, x, lambda x, t: np.clip(t - x, -half, half))


def gravity(rng, count):
    """The vertical pull of a mass at some depth."""
    depth = rng.uniform(0.05, 0.25)

    def pull(x, t):
        return depth / (depth**2 + (x - t) ** 2) ** 1.5

    return _smooth(operators.Fredholm(pull, (0, 1)), _within(rng, count, 0, 1), pull)


def string(rng, count):
    """The deflection of a string under the load f."""

    def green(x, t):
        return np.minimum(x, t) * (1 - np.maximum(x, t))

    return _smooth(operators.Fredholm(green, (0, 1)), _within(rng, count, 0.002, 0.998), green)


def memory(rng, count):
    """A sensor that forgets exponentially."""
    time = log_uniform(rng, 0.03, 1)
    operator = operators.Volterra(lambda x, t: np.exp((t - x) / time), (0, 1))
    x = _within(rng, count, 0.002, 1)
    return _singular(operator, x, lambda x, t: time * np.exp(np.minimum(t - x, 0) / time))


def integration(rng, count):
    operator = operators.Volterra(lambda x, t: 1.0, _domain(rng))
    return _singular(operator, _within(rng, count, *operator.domain), np.minimum)


def abel(rng, count):
    operator = operators.Abel(_domain(rng)[1])
    x = _within(rng, count, *operator.domain)
    return _singular(operator, x, lambda x, r: 2 * np.sqrt(np.maximum(r * r - x * x, 0)))


def heat(rng, count):
    time, x = log_uniform(rng, 1e-4, 5e-3), _within(rng, count, 0.002, 0.998)
    modes = np.pi * np.arange(1, 200)
    response = 2 * np.sin(np.outer(x, modes)) * np.exp(-time * modes**2)
    return Instrument(
        operators.Heat(time, (0, 1)), x, response @ np.sin(np.outer(modes, U)) * WEIGHTS
    )


def channels(rng, count):
    """A user's own matrix of overlapping channels. It sees f at its nodes, which are some of U."""
    chosen = np.linspace(0, len(U) - 1, rng.integers(60, 160)).round().astype(int)
    centres, widths = np.sort(rng.random((count, 1)), 0), log_uniform(rng, 0.02, 0.2, (count, 1))
    entries = gaussian((U[chosen] - centres) / widths) * rng.uniform(0.5, 1, (count, 1))
    matrix = np.zeros((count, len(U)))
    matrix[:, chosen] = entries
    nodes = np.concatenate([[0], U[chosen[1:-1]], [1]])
    return Instrument(operators.Matrix(entries, nodes), np.arange(count), matrix)


def _times(rng, count):
    return log_uniform(rng, 1e-3, 10) * np.geomspace(1, log_uniform(rng, 1e3, 1e5), count)


def decay(rng, count):
    x = _times(rng, count)
    return _smooth(operators.Decay.around(x), x, lambda x, time: np.exp(-x / time))


def echoes(rng, count):
    """A decay at even times."""
    x = log_uniform(rng, 1e-3, 10) * np.arange(1, count + 1)
    return _smooth(operators.Decay.around(x), x, lambda x, time: np.exp(-x / time))


def recovery(rng, count):
    """The inversion factor is left for riesz to fit."""
    x, factor = _times(rng, count), rng.uniform(1.5, 2)
    return _smooth(operators.Recovery.around(x), x, lambda x, time: 1 - factor * np.exp(-x / time))


def laplace(rng, count):
    x = _times(rng, count)
    return _smooth(operators.Laplace.around(x), x, lambda x, rate: np.exp(-x * rate))


def impedance(rng, count):
    x = log_uniform(rng, 1e-3, 0.1) * np.geomspace(1, log_uniform(rng, 1e7, 1e8), count)
    operator = operators.Impedance.around(x)
    return _smooth(operator, x, lambda x, time: 1 / (1 + 2j * np.pi * x * time))


def dipolar_kernel(time, distance):
    """The mean of cos((1 − 3z²)·ω·time) over z in (0, 1), for two electrons; in µs and nm."""
    phase = 2 * np.pi * 52.04 * abs(time) / distance**3 + 1e-12
    reach = np.sqrt(6 * phase / np.pi)
    sine, cosine = fresnel(reach)
    return (cosine * np.cos(phase) + sine * np.sin(phase)) / reach


def dipolar(rng, count):
    """A trace of double electron-electron resonance, with its background divided out."""
    x = np.linspace(0, rng.uniform(2.5, 6), count)
    return _smooth(operators.Fredholm(dipolar_kernel, (2.0, 6.0)), x, dipolar_kernel)
