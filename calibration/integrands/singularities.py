"""Integrands that are unbounded, or infinitely steep, at an edge, a corner or a point."""

from itertools import product

import numpy as np
from numpy.random import Generator
from scipy import integrate, special

from calibration.integrands.geometry import importances, quadratic
from calibration.integrands.integrand import Form
from calibration.integrands.laws import NORMAL, UNIT, dimension
from calibration.integrands.means import inverse_moment
from calibration.integrands.smooth import cosines


def edge_powers(rng: Generator) -> Form:
    """∏ (1 + aⱼ uⱼ^pⱼ), with roots and with poles mild enough to leave a variance."""
    dim = dimension(rng, 1, 8)
    powers, sizes = rng.uniform(-0.4, 0.7, dim), 2 * importances(rng, dim)
    mean = (1 + sizes / (1 + powers)).prod()
    return Form(lambda U: (1 + sizes * U**powers).prod(1), [UNIT] * dim, mean)


def singular_face(rng: Generator) -> Form:
    """A logarithm or a mild pole in one input, times a gentle slope in up to two others."""
    power, slopes = rng.uniform(0.1, 0.35), rng.uniform(-1, 1, dimension(rng, 1, 3) - 1)
    logarithmic = rng.random() < 0.5

    def f(U):
        face = -np.log(U[:, 0]) if logarithmic else (1 - power) * U[:, 0] ** -power
        return face * (1 + (U[:, 1:] - 0.5) @ slopes)

    return Form(f, [UNIT] * (1 + len(slopes)), 1.0)


def product_pole(rng: Generator) -> Form:
    """tᵃ⁻¹ / (1 − t) for t = ∏ uⱼ, with a pole at one corner. Its mean is Hurwitz's ζ(d, a)."""
    dim, power = dimension(rng, 3, 4), rng.uniform(1, 2)

    def f(U):
        return U.prod(1) ** (power - 1) / (1 - U.prod(1))

    return Form(f, [UNIT] * dim, special.zeta(dim, power))


def corner_root(rng: Generator) -> Form:
    """(a·u)^p, infinitely steep at one corner of a square or a cube.

    Integrating once along each axis gives Σ ±(a·v)^(p + d) / ∏ aⱼ(p + j) over the vertices v.
    """
    dim, power = dimension(rng, 2, 3), rng.uniform(0.2, 0.8)
    slopes, vertices = rng.uniform(0.4, 1, dim), np.array(list(product((0, 1), repeat=dim)))
    corners = (-1.0) ** (dim - vertices.sum(1)) @ (vertices @ slopes) ** (power + dim)
    mean = corners / (slopes * (power + np.arange(1, dim + 1))).prod()
    return Form(lambda U: (U @ slopes) ** power, [UNIT] * dim, mean)


def curved_corner(rng: Generator) -> Form:
    """(u + av + buv)^p, as steep at one corner, but no ridge. Its integral in v is known."""
    power, slope, twist = rng.uniform(0.2, 0.8), rng.uniform(0.4, 1), rng.uniform(0.5, 2)

    def along_v(u):
        rate = slope + twist * u
        return ((u + rate) ** (power + 1) - u ** (power + 1)) / ((power + 1) * rate)

    mean, doubt = integrate.quad(along_v, 0, 1, epsabs=1e-13, epsrel=0, limit=200)
    return Form(lambda U: (U @ [1, slope] + twist * U.prod(1)) ** power, [UNIT] * 2, mean, doubt)


def strong_edge(rng: Generator) -> Form:
    """A pole along one edge that leaves a mean but no variance."""
    power, field = rng.uniform(0.52, 0.7), cosines(rng, [NORMAL] * dimension(rng, 1, 3))

    def f(X):
        return X[:, 0] ** -power * (3 + field.f(X[:, 1:]))

    return Form(f, [UNIT, *field.inputs], (3 + field.mean) / (1 - power), finite_variance=False)


def point_source(rng: Generator) -> Form:
    """q⁻ᵖ for a quadratic form q. Its variance is finite for p < d / 4."""
    dim = dimension(rng, 2, 6)
    q, power = quadratic(rng, dim, 1), dim * rng.uniform(0.06, 0.2)
    return Form(lambda Z: q(Z) ** -power, [NORMAL] * dim, inverse_moment(q.log_laplace, power))


def corner_poles(rng: Generator) -> Form:
    """Two terms (a·u)⁻ᵖ, with poles at one corner. Their variance is finite for p < d / 2."""
    dim = dimension(rng, 2, 6)
    slopes, powers = rng.uniform(0.1, 1, (2, dim)), dim * rng.uniform(0.1, 0.4, 2)

    def term(slope, power):
        return inverse_moment(lambda t: np.log(special.exprel(-np.outer(t, slope))).sum(1), power)

    mean = sum(map(term, slopes, powers))
    return Form(lambda U: ((U @ slopes.T) ** -powers).sum(1), [UNIT] * dim, mean)
