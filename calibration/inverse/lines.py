"""Problems on a line: a shape, an instrument and a noise, each drawn at random."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np

from calibration.inverse import noises
from calibration.inverse.instruments import WEIGHTS, U, length, places
from calibration.inverse.peaks import Profile
from calibration.inverse.problem import Inversion, Truth
from calibration.inverse.shapes import log_uniform

POINTS = 150


def plain(rng, x, image):
    return image, {}


def correlogram(rng, x, image):
    """The square of the image above a baseline, as light scattering measures it."""
    return image**2 + rng.uniform(0, 0.1) * image.max() ** 2, {
        "squared": True,
        "baseline": "constant",
    }


def resistor(rng, x, image):
    return image + rng.uniform(0.05, 0.5) * abs(image).max(), {"baseline": "constant"}


def lead(rng, x, image):
    """A resistor, and the inductance of a lead."""
    exact, _ = resistor(rng, x, image)
    reactance = x / x.max() * log_uniform(rng, 0.05, 0.5) * abs(image).max()
    return exact + 1j * reactance, {"baseline": "series"}


def diffusion(rng, x, image):
    """A resistor, and a Warburg element W/√(iω), whose density W√τ/π is a tail of f."""
    exact, _ = resistor(rng, x, image)
    size = log_uniform(rng, 0.1, 1) * abs(image).max() * np.sqrt(2 * np.pi * x.min())
    options = {"baseline": "series", "tail": lambda time: size * np.sqrt(time) / np.pi}
    return exact + size / np.sqrt(2j * np.pi * x), options


@dataclass(frozen=True)
class Line:
    """Draws one of the shapes and one of the instruments, with a count of points in this range.

    `circuit` turns Af into the exact data, and gives the options that describe them.
    """

    shapes: Sequence[Callable]
    instruments: Sequence[Callable]
    counts: tuple[int, int] = (40, 250)
    nonnegative: bool = False
    noise: Callable = noises.white
    circuit: Callable = plain

    def __call__(self, rng):
        shape, size = rng.choice(self.shapes)(rng), log_uniform(rng, 1e-2, 1e3)
        count = round(log_uniform(rng, *self.counts))
        operator, x, matrix = rng.choice(self.instruments)(rng, count)
        exact, described = self.circuit(rng, x, matrix @ (size * shape(U)))
        x, y, stated = self.noise(rng, x, exact)
        size *= stated.pop("gain", 1)
        if tail := described.pop("tail", None):
            shape = partial(_with_tail, shape, lambda u: tail(places(operator, u)) / size)
        options = {"nonnegative": self.nonnegative} | described | stated
        return Inversion(operator, x, y, options, _truth(rng, operator, shape, size), matrix)


def _with_tail(shape, tail, u):
    return shape(u) + tail(u)


def _truth(rng, operator, shape, size):
    u = (np.arange(POINTS) + rng.random()) / POINTS
    masses = size * shape(U) * WEIGHTS * length(operator)
    truth = Truth(places(operator, u), size * shape(u), masses.sum(), abs(masses).sum())
    if masses.min() < 0:
        return truth
    position = np.log if operator.log else np.asarray
    if getattr(shape, "peaked", False):
        even = np.linspace(0, 1, 10 * len(U))
        profile = Profile(position(places(operator, even)), size * shape(even), position)
        truth = truth._replace(profile=profile)
    return truth.with_mean(position, position(places(operator, U)), masses)
