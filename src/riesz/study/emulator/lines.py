"""A closer estimate of the probability that a cheap function exceeds a level.

Line sampling (Koutsourelakis, Pradlwarter and Schuëller, 2004) finds where each of many parallel
lines crosses the level, at the normal score t̂. The mean of Φ(−t̂) has a smooth integrand, which
suits a net. It is exact only if no line crosses twice, so one random point t on each line adds
1[f > level] − 1[t > t̂], which makes the estimate unbiased for any function.
"""

import sys
from collections.abc import Callable

import numpy as np
from scipy.special import ndtr

from riesz.checks import Array
from riesz.measures.scores import normal_cdf, normal_quantile
from riesz.study.emulator import nets

# Points of the function. They set the computing time, and the error that they leave is measured.
PILOT_LINES, MOST_POINTS, SECANT_STEPS = 2**11, 2**17, 4
FARTHEST = 8.0  # the last score whose probability float64 tells from 1


def refined(
    function: Callable[[Array], Array],
    net: nets.Net,
    values: Array,
    level: float,
    enough: float,
    rng: np.random.Generator,
) -> Array:
    """The probability by each scramble, given the values on a net that shows the level.

    Lines or a larger net are used, whichever does better for its cost, with as many points as
    bring the half-width down to `enough`.
    """
    target = nets.Net(net.U[values > level], net.weights[values > level])
    masses = nets.by_replicate((values > level) * net.weights)
    if len(target.weights) < nets.REPLICATES:
        return masses
    lines, per_line = _on_lines(function, target, level, PILOT_LINES, rng), SECANT_STEPS + 2
    # Each one's variance times its points: a constant, if its error falls as Monte Carlo's does.
    of_lines = float(nets.half_width(lines)) ** 2 * per_line * PILOT_LINES
    of_net = float(nets.half_width(masses)) ** 2 * len(values)
    points = min(min(of_lines, of_net) / max(float(enough) ** 2, sys.float_info.min), MOST_POINTS)
    if of_lines < of_net:
        count = 1 << int(points / per_line).bit_length() >> 1
        return _on_lines(function, target, level, count, rng) if count > PILOT_LINES else lines
    U, weights = nets.focused(target, 1 << int(max(points, 2 * len(values)) - 1).bit_length(), rng)
    return nets.by_replicate((function(U) > level) * weights)


def _on_lines(
    function: Callable[[Array], Array],
    target: nets.Net,
    level: float,
    count: int,
    rng: np.random.Generator,
) -> Array:
    axes, centre, deviation = nets.aim(target)
    direction, E = (
        np.sign(centre[0]) * axes[:, 0],
        normal_quantile(nets.scrambles(len(axes), count, rng)),
    )
    across = E[:, :-1] * deviation[1:]
    weights = np.exp(((E[:, :-1] ** 2 - across**2) / 2 + np.log(deviation[1:])).sum(1)) / count
    across = across @ axes[:, 1:].T

    def excess(t: Array) -> Array:
        return function(normal_cdf(across + t[:, None] * direction)) - level

    before, root = np.full(count, abs(centre[0]) - 1), np.full(count, abs(centre[0]))
    earlier = excess(before)
    for _ in range(SECANT_STEPS):
        now = excess(root)
        with np.errstate(all="ignore"):
            step = -now / np.abs((now - earlier) / (root - before))
        before, earlier = root, now
        root = (root + np.nan_to_num(step).clip(-FARTHEST / 4, FARTHEST / 4)).clip(
            -FARTHEST, FARTHEST
        )
    # The check has twice the law's spread, so that it reaches a second region on the far side.
    t = 2 * E[:, -1]
    wrong = (excess(t) > 0).astype(float) - (t > root)
    return nets.by_replicate(weights * (ndtr(-root) + wrong * 2 * np.exp(-3 * t**2 / 8)))
