"""f(t) ≈ c + Σ_r Π_j g_rj(t_j): a few products of polynomials, each of the degree it earns.

This separated representation is fitted by alternating least squares (Beylkin, Garcke and
Mohlenkamp, 2009), with degrees chosen by leave-one-out, and then by Gauss–Newton steps.
"""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.gaussian.cross_validation import capped_mean_square
from riesz.gaussian.gauss_newton import LeastSquares, gauss_newton
from riesz.kernels.series import all_but_one
from riesz.surrogates import diagnostics, smoothness
from riesz.surrogates.base import Bias, Family, Surrogate
from riesz.surrogates.design import Design
from riesz.surrogates.least_squares import EXACT, cross_validate

MOST_TERMS, MOST_PARAMETERS = 4, 320  # keep a fit to 4,096 points within a fifth of a second
MOST_DEGREE = 48
MOST_HERMITE_DEGREE = 14  # higher ones are decided by the few points in the tails
ROUNDS = 4  # of choosing degrees and then polishing, at one sample size
PROGRESS = 0.5  # another round or term must cut the mean square error to this share
PRICE = 4  # of a parameter, in units of 1/n of the logarithm of that error


@dataclass
class Products:
    """The constant c, and the coefficients of each g_rj, which end at its size."""

    constant: float
    coefficients: Array  # (terms, dim, MOST_DEGREE + 1)
    sizes: Array  # (terms, dim)
    score: float = np.inf
    count: int = 1

    def factors(self, design: Design) -> Array:
        """Each g_rj at the points, with shape (terms, dim, n)."""
        size = self.sizes.max()
        by_axis = self.coefficients[..., :size].transpose(1, 0, 2) @ design.basis(size - 1)
        return by_axis.transpose(1, 0, 2)

    def __call__(self, design: Design) -> Array:
        return self.constant + self.factors(design).prod(1).sum(0, keepdims=True)

    def smoothness(self) -> float:
        norms = np.linalg.norm(self.coefficients, axis=2, keepdims=True)
        energies = ((self.coefficients * _others(norms)) ** 2).sum(0)
        return smoothness.of_energies(energies, self.score / self.count)


def fit(design: Design, rows: Array, previous: Products | None) -> Surrogate | None:
    """Go on from the last model, or start afresh, and add terms while they pay."""
    y = rows[0]
    if design.dim == 1 or design.count < 4 * design.dim:
        return None
    design.basis(_size_limits(design).max() - 1)
    variance = design.variance(y)
    usable = previous is not None and previous.score < 0.3 * variance
    # A product is as a rule taken from zero, but a large offset is more likely to be added on.
    offset = y.mean() - 5 * y.std() if abs(y.mean()) > 30 * y.std() else 0.0
    none = (0, design.dim)
    empty = Products(offset, np.empty((*none, MOST_DEGREE + 1)), np.empty(none, int))
    best, tangent = _train(previous if previous and usable else _grown(empty, design, y), design, y)
    while (
        len(best.sizes) < MOST_TERMS
        and EXACT < best.score < 0.5 * variance
        and best.sizes.sum() + design.dim < _room(design)
    ):
        larger, its_tangent = _train(_grown(best, design, y), design, y)
        if larger.score > PROGRESS * best.score:
            break
        best, tangent = larger, its_tangent
    return _surrogate(best, tangent, design, y)


def _surrogate(model: Products, tangent: LeastSquares, design: Design, y: Array) -> Surrogate:
    """The φ_k of degree k ≥ 1 have mean 0, so the integral is c + Σ_r Π_j (g_rj's first term)."""
    integral = model.constant + model.coefficients[..., 0].prod(1).sum()
    residuals = design.roots * (y - model(design)[0])
    left_out, spiked = cross_validate(tangent, design, y, residuals)
    size = model.sizes.max()
    effects = (model.coefficients[..., :size] * _others(model.coefficients[..., :1])).sum(0)
    bias = Bias(
        truncation=_truncation(model, design, residuals),
        edges=diagnostics.edge_bias(effects[None], design, left_out),
    )
    influence = design.roots * tangent.influence(_gradient(model))
    return Surrogate(model, np.array([integral]), influence, left_out, bias, spiked)


def _truncation(model: Products, design: Design, residuals: Array) -> float:
    """The change in the integral from one Gauss–Newton step with higher degrees.

    Cutting a series short biases the integral alike in every sample, so the jackknife is blind to
    it. Each factor gains a degree, or two on a normal axis, where an even function has no odd terms
    and the tails make that bias large.
    """
    more = (model.sizes > 1) * (1 + design.polynomials.normal)
    richer = replace(model, sizes=np.minimum(model.sizes + more, MOST_DEGREE + 1))
    return float(_gradient(richer) @ _tangent(richer, design).solve(residuals))


def _train(model: Products, design: Design, y: Array) -> tuple[Products, LeastSquares]:
    best = None
    for _ in range(ROUNDS):
        model = Products(model.constant, model.coefficients.copy(), model.sizes.copy())
        _sweep(model, design, y, range(len(model.sizes)))
        model, tangent = _polish(model, design, y)
        stalled = best is not None and model.score > PROGRESS * best[0].score
        if best is None or model.score < best[0].score:
            best = model, tangent
        if stalled or model.score < EXACT:
            break
    assert best is not None
    return best


def _grown(model: Products, design: Design, y: Array) -> Products:
    """The model with one more term, fitted to what it leaves."""
    term = np.zeros((1, design.dim, MOST_DEGREE + 1))
    term[..., 0] = 1
    sizes = np.ones((1, design.dim), int)
    if len(model.sizes):
        # What is left has no main effects, so a constant term would never get started.
        term[0, :, 1], sizes = 0.5 * (-1) ** (np.arange(design.dim) // len(model.sizes)), 2 * sizes
    grown = Products(
        model.constant, np.vstack([model.coefficients, term]), np.vstack([model.sizes, sizes])
    )
    _sweep(grown, design, y, [len(model.sizes)], price=0)
    return grown


def _sweep(
    model: Products, design: Design, y: Array, terms: range | list[int], price: float = PRICE
) -> None:
    """Refit one factor at a time, and choose its degree by leave-one-out."""
    factors, limits = model.factors(design), _size_limits(design)
    residuals = design.roots * (y - model.constant - factors.prod(1).sum(0))
    for r in terms:
        before, after = design.roots, np.cumprod(factors[r, ::-1], 0)[::-1]
        target = residuals + before * after[0]
        for j in range(design.dim):
            spare = _room(design) - model.sizes.sum() + model.sizes.size
            growth = min(model.sizes[r, j] // 2 + 2, max(spare // (design.dim - j), spare > 0))
            basis = design.basis(min(model.sizes[r, j] + growth, limits[j]) - 1)[j]
            features = basis * (before * after[j + 1] if j + 1 < design.dim else before)
            # Cholesky's factor orthonormalises in order of degree, which gives all nested fits.
            whitener = LeastSquares(features).whitener
            white = whitener @ features
            parts = white @ target
            misfits = target - np.cumsum(parts[:, None] * white, 0)
            scores = np.log(capped_mean_square(misfits, np.cumsum(white**2, 0)) + EXACT)
            size = 1 + np.argmin(scores + price * np.arange(len(scores)) / len(y))
            chosen = parts[:size] @ whitener[:size, :size]
            model.coefficients[r, j], model.sizes[r, j] = 0, size
            model.coefficients[r, j, :size] = chosen
            before = before * (chosen @ basis[:size])
        residuals = target - before
        norms = np.linalg.norm(model.coefficients[r], axis=1, keepdims=True) + 1e-300
        model.coefficients[r] *= np.exp(np.log(norms).mean()) / norms


class _Point(NamedTuple):
    """A model in the course of `_polish`, its residuals, and the sum of their squares."""

    model: Products
    residuals: Array
    squares: float


def _polish(model: Products, design: Design, y: Array) -> tuple[Products, LeastSquares]:
    """Take Gauss–Newton steps in all coefficients at once, and score the result."""
    active = _active(model)

    def at(model: Products) -> _Point:
        residuals = design.roots * (y - model(design)[0])
        return _Point(model, residuals, residuals @ residuals)

    def move(point: _Point, tangent: LeastSquares, length: float) -> _Point:
        step, coefficients = (
            length * tangent.solve(point.residuals),
            point.model.coefficients.copy(),
        )
        coefficients[active] += step[1:]
        return at(Products(point.model.constant + step[0], coefficients, model.sizes))

    end, tangent, _ = gauss_newton(
        at(model),
        solve=lambda point: _tangent(point.model, design),
        move=move,
        settled=lambda before, after: after.squares > 0.7 * before.squares,
        most_steps=ROUNDS,
        misfit=lambda point: point.squares,
    )
    score = float(capped_mean_square(end.residuals, tangent.leverage()))
    return replace(end.model, score=score, count=len(y)), tangent


def _tangent(model: Products, design: Design) -> LeastSquares:
    terms, axes, degrees = np.nonzero(_active(model))
    jacobian = (
        design.basis(degrees.max())[axes, degrees] * _others(model.factors(design))[terms, axes]
    )
    return LeastSquares(np.vstack([np.ones(design.count), jacobian]) * design.roots)


def _gradient(model: Products) -> Array:
    """The gradient of the model's integral, which only the constant and the φ_0 enter."""
    gradient = np.zeros_like(model.coefficients)
    gradient[..., 0] = _others(model.coefficients[..., 0])
    return np.r_[1, gradient[_active(model)]]


def _others(factors: Array) -> Array:
    """For each term and axis, the product of that term's factors on all other axes."""
    return all_but_one(factors.swapaxes(0, 1)).swapaxes(0, 1)


def _active(model: Products) -> Array:
    return np.arange(MOST_DEGREE + 1) < model.sizes[..., None]


def _room(design: Design) -> int:
    return min(design.count // 2, MOST_PARAMETERS)


def _size_limits(design: Design) -> Array:
    """Least squares on n points is stable up to a degree of about √n."""
    degree = min(int(2 * np.sqrt(design.count)), MOST_DEGREE)
    return 1 + np.where(design.polynomials.normal, min(degree, MOST_HERMITE_DEGREE), degree)


FAMILY = Family("product", fit, most_points=4096, most_dim=64)
