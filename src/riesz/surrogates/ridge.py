"""f(t) ≈ g(a·t): a spline along one learned direction, with knots where the fit needs them.

This is one term of projection pursuit regression (Friedman and Stuetzle, 1981). For each direction
the spline is a linear fit, and Gauss–Newton steps turn the direction.
"""

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from scipy.interpolate import BSpline
from scipy.special import erfc

from riesz.checks import Array
from riesz.engines import linalg
from riesz.gaussian.cross_validation import capped_mean_square
from riesz.gaussian.gauss_newton import LeastSquares, gauss_newton
from riesz.surrogates import smoothness
from riesz.surrogates.base import Bias, Family, Surrogate
from riesz.surrogates.design import EDGE, Design
from riesz.surrogates.least_squares import EXACT, cross_validate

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
    tangent: LeastSquares
    score: float  # as the step promises it
    turn: Array  # the step in the direction
    misfit: Array  # what the step leaves


def fit(design: Design, rows: Array, previous: Ridge | None) -> Surrogate | None:
    """Alternate between turning the direction and refining the spline."""
    y, room = rows[0], design.count // 2 - design.dim
    if room < 4 or design.polynomials.own.any():
        return None
    if previous and previous.noise**2 * design.count < 0.1 * design.variance(y):
        best = _attempt(design, y, previous.direction, previous.spline.k, _knots(previous.spline))
    else:
        trials = [_attempt(design, y, start, 3, np.empty(0)) for start in _starts(design, y)]
        best = min(trials, key=lambda trial: trial.score)
    for _ in range(ROUNDS):
        shapes = _refinements(best, design.coordinates, room)
        trials = [_attempt(design, y, best.ridge.direction + best.turn, *shape) for shape in shapes]
        better = min(trials, key=_cost, default=best)
        if _cost(better) > _cost(best) - 0.1:
            break
        best = better
    return _surrogate(_polish(best, design, y), design, y)


def _surrogate(trial: _Trial, design: Design, y: Array) -> Surrogate:
    """The integral is the mean of g under the law of a·t."""
    ridge, spline, normal = trial.ridge, trial.ridge.spline, design.polynomials.normal
    grid, weights = _law(ridge.direction, normal, max(8 * design.count, 1024))
    basis = BSpline.design_matrix(grid, spline.t, spline.k, extrapolate=True)
    heights = basis @ spline.c
    integral = heights @ weights
    influence = trial.tangent.influence(np.r_[basis.T @ weights, np.zeros(design.dim)])
    influence *= design.roots
    left_out, spiked = cross_validate(trial.tangent, design, y, trial.residuals)
    # No residual speaks for what lies beyond the outermost points, but higher degrees do.
    along, knots = ridge.direction @ design.coordinates, _knots(spline)
    richer = (_spline(along, y, design.roots, spline.k + more, knots)[0] for more in (1, 2))
    others = [other(grid) @ weights for other in richer]
    # The rule on every second node estimates the error of the grid.
    others.append(heights[::2] @ _law(ridge.direction, normal, len(grid) // 2)[1])
    bias = _bias(np.abs(np.subtract(others, integral)).max(), ridge.direction, design)
    if len(knots):
        step = _step(along, y, grid, weights, design.dim)
        bias = bias._replace(truncation=np.hypot(bias.truncation, step))
    # Knots crowd about a kink until a few points hold all the misfit, which is no spike.
    spiked &= len(knots) == 0
    return Surrogate(ridge, np.array([integral]), influence, left_out, bias, spiked)


def _step(along: Array, y: Array, grid: Array, weights: Array, dim: int) -> float:
    """The error from a step between neighbours, which knots can follow without any residual.

    A plane through it is free to move by about `dim` points either way, so its place is uniform
    over their measure m. A step of height h then errs by up to hm/2. The factor h/(range of y)
    fades out the small differences of a smooth profile.
    """
    order = np.argsort(along)
    below = np.pad(np.interp(along[order], grid, np.cumsum(weights)), dim, mode="edge")
    measures = below[2 * dim + 1 :] - below[: -2 * dim - 1]
    return float((np.diff(y[order]) ** 2 * measures).max() / np.ptp(y) / 2)


def _bias(change: float, direction: Array, design: Design) -> Bias:
    """Put what a finer spline or grid changes down to the place where a·t ends.

    Along one axis that is a whole face, which may be singular, and counts by the gap before it.
    """
    axis = np.abs(direction).argmax()
    if abs(direction[axis]) > 0.99:
        return Bias(edges=change * design.count * design.gaps()[axis].mean())
    return Bias(truncation=change) if design.polynomials.normal.all() else Bias(edges=change)


def _starts(design: Design, y: Array) -> list[Array]:
    """The mean gradient and, for even functions, which have none, the axis of most curvature."""
    T = design.coordinates
    linear = np.vstack([T, np.ones(len(y))])
    slope = LeastSquares(linear * design.roots).solve(y * design.roots)
    curvatures, axes = linalg.eigh((T * design.weights * (y - slope @ linear)) @ T.T)
    curved = axes[:, np.abs(curvatures).argmax()]
    return [slope[:-1], curved] if slope[:-1].any() else [curved]


def _attempt(design: Design, y: Array, direction: Array, degree: int, knots: Array) -> _Trial:
    T, roots, direction = design.coordinates, design.roots, direction / np.linalg.norm(direction)
    along = direction @ T
    spline, basis = _spline(along, y, roots, degree, knots)
    residuals, size = roots * y - spline.c @ basis, len(basis)

    across = T - direction[:, None] * along
    tangent = LeastSquares(np.vstack([basis, roots * spline(along, 1) * across]))
    step = tangent.solve(residuals)
    misfit = residuals - step @ tangent.columns
    turn = step[size:] - direction * (direction @ step[size:])
    score = float(capped_mean_square(misfit, tangent.leverage()))
    ridge = Ridge(direction, spline, np.sqrt(score / len(y)))
    return _Trial(ridge, residuals, tangent, score, turn, misfit)


def _spline(along: Array, y: Array, roots: Array, degree: int, knots: Array) -> tuple[Any, Array]:
    """The least-squares spline, and its basis at the points times the roots of their weights."""
    low, high = along.min(), along.max() + 1e-12
    inner = knots[(low < knots) & (knots < high)]
    knots = np.concatenate([[low] * (degree + 1), inner, [high] * (degree + 1)])
    basis = BSpline.construct_fast(knots, np.eye(len(inner) + degree + 1), degree)(along).T
    basis, y = basis * roots, y * roots
    system = LeastSquares(basis)
    coefficients = system.solve(y)
    coefficients += system.solve(y - coefficients @ basis)
    return BSpline.construct_fast(knots, coefficients, degree), basis


def _polish(trial: _Trial, design: Design, y: Array) -> _Trial:
    """Turn the direction until the residuals are as small as the steps promise."""

    def squares(trial: _Trial) -> float:
        return float(trial.residuals @ trial.residuals)

    def has_settled(trial: _Trial) -> bool:
        return bool(trial.misfit @ trial.misfit > 0.95 * squares(trial))

    def move(trial: _Trial, turn: Array, length: float) -> _Trial:
        direction, spline = trial.ridge.direction + length * turn, trial.ridge.spline
        return _attempt(design, y, direction, spline.k, _knots(spline))

    if has_settled(trial):
        return trial
    return gauss_newton(
        trial,
        solve=lambda trial: trial.turn,
        move=move,
        settled=lambda before, after: has_settled(after),
        most_steps=ROUNDS,
        misfit=squares,
        lengths=[1],
    ).point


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
    widths, deviation = EDGE * direction[~normal], np.linalg.norm(direction[normal])
    reach = min(np.abs(widths).sum() + REACH * deviation, REACH)
    grid = np.linspace(-1.25 * reach, 1.25 * reach, size, endpoint=False)
    frequencies = np.arange(size // 2 + 1) / (2.5 * reach)
    spectrum = np.sinc(2 * np.outer(widths, frequencies)).prod(0)
    spectrum *= np.exp(-2 * (np.pi * deviation * frequencies) ** 2)
    fade = erfc(48 * (np.abs(grid) / reach - 1.125)) / 2
    return grid, np.fft.fftshift(np.fft.irfft(spectrum, size)) * fade


FAMILY = Family("ridge", fit, most_points=4096, most_dim=128)
