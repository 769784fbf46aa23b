"""f(t) ≈ g(a·t): a spline along one learned direction, with knots where the fit needs them."""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import erfc

from riesz.checks import Array
from riesz.engines import linalg
from riesz.quadrature.integration import smoothness
from riesz.quadrature.integration.estimates.base import Contestant, Design, Fit
from riesz.quadrature.integration.estimates.linearised import EXACT, Linearised, left_out_score

ROUNDS = 12  # of refinement at one sample size; the next size goes on from there
PRICE = 8  # of a parameter, in units of 1/n of the logarithm of the mean square error
MOST_DEGREE = 15  # of a single polynomial
SPLINE_DEGREE = 5  # higher ones gain little at a kink, and swing wildly beyond the data
MOST_KNOTS = 96
FEWEST_AT_AN_END = 16  # points in a piece that is split, if one half of it must extrapolate
REACH = 8.5  # a·t has tails no longer than a standard normal's, with mass 1e-17 beyond this


@dataclass(frozen=True)
class Ridge:
    """The direction a, of unit length, the spline g, and the noise in its coefficients."""

    direction: Array
    spline: Any
    noise: float = 0.0

    def __call__(self, design: Design) -> Array:
        return self.spline(self.direction @ design.coordinates)[None]

    def smoothness(self) -> float:
        return smoothness.of_curve(self.spline, self.spline.t[0], self.spline.t[-1], self.noise)


class _Trial(NamedTuple):
    """The best spline along a direction, and the Gauss–Newton step from there."""

    ridge: Ridge
    residuals: Array
    system: Linearised
    score: float  # as the step promises it
    turned: Array
    misfit: Array  # what the step leaves


def fit(design: Design, rows: Array, previous: Ridge | None) -> Fit | None:
    """Alternate between turning the direction and refining the spline."""
    T, y, room = design.coordinates, rows[0], design.count // 2 - design.dim
    if room < 4 or design.polynomials.own.any():
        return None
    if previous and previous.noise**2 * design.count < 0.1 * y.var():
        best = _attempt(T, y, previous.direction, previous.spline.k, _knots(previous.spline))
    else:
        trials = [_attempt(T, y, start, 3, np.empty(0)) for start in _starts(T, y)]
        best = min(trials, key=lambda trial: trial.score)
    for _ in range(ROUNDS):
        shapes = _refinements(best, T, room)
        trials = [_attempt(T, y, best.turned, *shape) for shape in shapes]
        better = min(trials, key=_cost, default=best)
        if _cost(better) > _cost(best) - 0.1:
            break
        best = better
    best = _settle(best, T, y)

    ridge, normal = best.ridge, design.polynomials.normal
    grid, weights = _law(ridge.direction, normal, max(8 * design.count, 1024))
    spline = ridge.spline
    basis = BSpline.design_matrix(grid, spline.t, spline.k, extrapolate=True)
    heights = basis @ spline.c
    value, gradient = heights @ weights, np.r_[basis.T @ weights, np.zeros(design.dim)]
    found = best.system.jackknife(y, best.residuals, gradient, design.ordered)
    coarse = heights[::2] @ _law(ridge.direction, normal, len(grid) // 2)[1]
    # No residual speaks for what lies beyond the outermost points, but higher degrees do.
    along, knots = ridge.direction @ T, _knots(spline)
    others = [_spline(along, y, spline.k + more, knots)[0](grid) @ weights for more in (1, 2)]
    terms = _truncation(np.abs(np.subtract(others, value)).max(), ridge.direction, design)
    # Knots crowd about a jump, and leave the jackknife few points to go by.
    terms["RIDGE_JACKKNIFE_KNOTS" if len(knots) else "RIDGE_JACKKNIFE"] = found.error
    terms["RIDGE_GRID"] = value - coarse
    # Knots crowd about a kink until a few points hold all the misfit, which is no spike.
    spiked = found.spiked & (len(knots) == 0)
    return Fit(ridge, np.array([value]), terms, found.residuals, spiked)


def _truncation(change: float, direction: Array, design: Design) -> dict[str, Array | float]:
    """The term for what higher degrees change in the integral.

    That overstates the error in a normal law's tails, and understates it along one axis of a box,
    where a whole face may be singular.
    """
    axis = np.abs(direction).argmax()
    if abs(direction[axis]) > 0.99:
        return {"RIDGE_TRUNCATION_FACE": change * design.count * design.gaps()[axis].mean()}
    unbounded = design.polynomials.normal.all()
    return {"RIDGE_TRUNCATION_UNBOUNDED" if unbounded else "RIDGE_TRUNCATION": change}


def _starts(T: Array, y: Array) -> list[Array]:
    """The mean gradient and, for even functions, which have none, the axis of most curvature."""
    linear = np.vstack([T, np.ones(len(y))])
    slope = Linearised(linear).step(y)
    curvatures, axes = linalg.eigh((T * (y - slope @ linear)) @ T.T)
    curved = axes[:, np.abs(curvatures).argmax()]
    return [slope[:-1], curved] if slope[:-1].any() else [curved]


def _attempt(T: Array, y: Array, direction: Array, degree: int, knots: Array) -> _Trial:
    direction = direction / np.linalg.norm(direction)
    along = direction @ T
    spline, basis = _spline(along, y, degree, knots)
    residuals, size = y - spline.c @ basis, len(basis)

    across = T - direction[:, None] * along
    system = Linearised(np.vstack([basis, spline(along, 1) * across]))
    step = system.step(residuals)
    misfit = residuals - step @ system.jacobian
    turn = step[size:] - direction * (direction @ step[size:])
    score = float(left_out_score(misfit, system.leverage()))
    ridge = Ridge(direction, spline, np.sqrt(score / len(y)))
    return _Trial(ridge, residuals, system, score, direction + turn, misfit)


def _spline(along: Array, y: Array, degree: int, knots: Array) -> tuple[Any, Array]:
    """The least-squares spline, and its basis at the points."""
    low, high = along.min(), along.max() + 1e-12
    inner = knots[(low < knots) & (knots < high)]
    knots = np.concatenate([[low] * (degree + 1), inner, [high] * (degree + 1)])
    basis = BSpline.construct_fast(knots, np.eye(len(inner) + degree + 1), degree)(along).T
    system = Linearised(basis)
    coefficients = system.step(y)
    coefficients += system.step(y - coefficients @ basis)
    return BSpline.construct_fast(knots, coefficients, degree), basis


def _settle(trial: _Trial, T: Array, y: Array) -> _Trial:
    """Turn the direction until the residuals are as small as the steps promise."""
    for _ in range(ROUNDS):
        squares, spline = trial.residuals @ trial.residuals, trial.ridge.spline
        if trial.misfit @ trial.misfit > 0.95 * squares:
            break
        turned = _attempt(T, y, trial.turned, spline.k, _knots(spline))
        if turned.residuals @ turned.residuals >= squares:
            break
        trial = turned
    return trial


def _refinements(trial: _Trial, T: Array, room: int) -> list[tuple[int, Array]]:
    """A higher degree, which suits smooth profiles, and more knots where the misfit is worst."""
    degree, knots = trial.ridge.spline.k, _knots(trial.ridge.spline)
    along, room = trial.ridge.direction @ T, room - degree - len(knots)
    highest = SPLINE_DEGREE if len(knots) else MOST_DEGREE
    shapes = [(degree + 2, knots)] if degree < highest and room >= 2 else []
    if degree > SPLINE_DEGREE:
        # The polynomial gives way to a spline with a few more parameters.
        count = min(degree - SPLINE_DEGREE + min(room, 4), len(along) // 8)
        low, high = np.sort(along)[[FEWEST_AT_AN_END // 2, -1 - FEWEST_AT_AN_END // 2]]
        return [*shapes, (SPLINE_DEGREE, np.linspace(low, high, count))]
    piece = np.searchsorted(knots, along)
    fewest = np.full(len(knots) + 1, 4)
    fewest[[0, -1]] = FEWEST_AT_AN_END
    sizes, misfit = (np.bincount(piece, w, len(fewest)) for w in (None, trial.misfit**2))
    misfit *= sizes >= fewest
    worst = np.argsort(-misfit)[: max(0, min(room, MOST_KNOTS - len(knots)))]
    new = [np.median(along[piece == i]) for i in worst if misfit[i] > 0.1 * misfit.max()]
    return [*shapes, (degree, np.union1d(knots, new))] if new else shapes


def _cost(trial: _Trial) -> float:
    return np.log(trial.score + EXACT) + PRICE * len(trial.ridge.spline.c) / len(trial.misfit)


def _knots(spline: Any) -> Array:
    return spline.t[spline.k + 1 : -spline.k - 1]


def _law(direction: Array, normal: Array, size: int) -> tuple[Array, Array]:
    """A grid and weights for means over a·t, from its characteristic function.

    They integrate the trigonometric interpolant exactly, so the integrand is faded out in a margin
    where a·t never falls, to make it periodic.
    """
    widths, deviation = np.sqrt(3) * direction[~normal], np.linalg.norm(direction[normal])
    reach = min(np.abs(widths).sum() + REACH * deviation, REACH)
    grid = np.linspace(-1.25 * reach, 1.25 * reach, size, endpoint=False)
    frequencies = np.arange(size // 2 + 1) / (2.5 * reach)
    spectrum = np.sinc(2 * np.outer(widths, frequencies)).prod(0)
    spectrum *= np.exp(-2 * (np.pi * deviation * frequencies) ** 2)
    fade = erfc(48 * (np.abs(grid) / reach - 1.125)) / 2
    return grid, np.fft.fftshift(np.fft.irfft(spectrum, size)) * fade


CONTESTANT = Contestant("ridge", fit, most_points=4096, most_dim=128, least_gain=1.3)
