"""Problems on a line with unknown parameters, or with several sets of data."""

from dataclasses import replace

import numpy as np
from scipy.special import log_ndtr

from calibration.inverse import instruments as by
from calibration.inverse import noises
from calibration.inverse.instruments import WEIGHTS, U, length, places
from calibration.inverse.lines import Line
from calibration.inverse.shapes import hills, log_uniform, peaks, rough
from riesz import operators


def shifted_response(rng):
    """Lifetimes after a Gaussian flash, whose time is known only to a channel either way."""
    width, shift = rng.uniform(1, 3), rng.uniform(-0.8, 0.8)

    def flash(shift):
        def response(x, time):
            late, rate = (x - 15 - shift) / width, width / time
            return np.exp(rate**2 / 2 - late * rate + log_ndtr(late - rate))

        return response

    def operator(shift):
        return operators.Fredholm(flash(shift), (0.5, 100), scale="log")

    def instrument(rng, count):
        true, x = operator(shift), np.arange(float(count))
        matrix = flash(shift)(x[:, None], places(true, U)) * WEIGHTS * length(true)
        return by.Instrument(true, x, matrix)

    problem = Line([hills, peaks], [instrument], (100, 250), nonnegative=True)(rng)
    options = {"parameters": {"shift": (-1, 1)}}
    return _with(problem, (operator, problem.x, problem.y), options, {"shift": shift})


def humming(rng):
    """A blurred curve with a hum of unknown period added."""
    problem = Line([peaks, rough], [by.lorentzian_blur, by.string], (100, 250))(rng)
    x, turns = problem.x / problem.operator.domain[1], rng.uniform(28, 32)

    def hum(turns):
        return np.column_stack([np.sin(2 * np.pi * turns * x), np.cos(2 * np.pi * turns * x)])

    y = problem.y + hum(turns) @ rng.normal(0, 0.05 * problem.y.std(), 2)
    options = {"baseline": hum, "parameters": {"turns": (28, 32)}}
    return _with(problem, (problem.operator, problem.x, y), options, {"turns": turns})


def angles(rng):
    """Rates seen at three to five angles, whose scales are a few percent off."""
    factors = np.geomspace(1, 6, rng.integers(3, 6))

    def instruments(rng, count):
        x = by.laplace(rng, count).x
        operator = operators.Laplace.around(x)
        kernels = (np.exp(-np.outer(factor * x, places(operator, U))) for factor in factors)
        return [
            by.Instrument(operator, factor * x, kernel * WEIGHTS * length(operator))
            for factor, kernel in zip(factors, kernels, strict=True)
        ]

    return _several(rng, [hills, peaks], instruments, rng.normal(1, 0.02, len(factors)), True)


def two_instruments(rng):
    """One curve seen by a string and by gravity, in unrelated units."""

    def instruments(rng, count):
        return [by.string(rng, count), by.gravity(rng, count)]

    return _several(rng, [peaks, rough], instruments, log_uniform(rng, 0.1, 10, 2), False)


def _several(rng, shapes, instruments, scales, nonnegative):
    """Each set has white noise of its own size. The first fixes the scale of f."""
    sets, scales = instruments(rng, round(log_uniform(rng, 30, 80))), scales / scales[0]
    stacked = sets[0]._replace(matrix=np.vstack([each.matrix for each in sets]))
    problem = Line(shapes, [lambda *_: stacked], noise=noises.none, nonnegative=nonnegative)(rng)
    exact = np.split(problem.y, len(sets))
    y = [noises.white(rng, None, scale * own)[1] for scale, own in zip(scales, exact, strict=True)]
    passed = [each.operator for each in sets], [each.x for each in sets], y
    truth = {f"scale_{k}": scale for k, scale in enumerate(scales) if k}
    return _with(problem, passed, {"free_scales": True}, truth)


def _with(problem, passed, options, parameters):
    truth = problem.truth._replace(parameters=parameters)
    return replace(problem, passed=passed, options=problem.options | options, truth=truth)
