"""A surrogate that riesz does not ship. This file, and its entry in the list, are all it takes."""

from dataclasses import dataclass

import numpy as np

from riesz.gaussian.gauss_newton import LeastSquares
from riesz.surrogates.base import Family, Surrogate
from riesz.surrogates.design import EDGE
from riesz.surrogates.least_squares import cross_validate

WAVES = np.arange(1, 13)


def columns(design):
    """1, and whole waves along each axis of a box, whose means are zero."""
    phases = np.pi / EDGE * np.multiply.outer(WAVES, design.coordinates).reshape(-1, design.count)
    return np.vstack([np.ones(design.count), np.cos(phases), np.sin(phases)])


@dataclass
class Series:
    coefficients: np.ndarray

    def __call__(self, design):
        return self.coefficients[None] @ columns(design)

    def smoothness(self):
        return np.nan


def fit(design, rows, previous):
    basis, polynomials = columns(design), design.polynomials
    if 2 * len(basis) > design.count or (polynomials.normal | polynomials.own).any():
        return None
    system = LeastSquares(basis)
    coefficients = system.solve(rows[0])
    coefficients += system.solve(rows[0] - coefficients @ basis)
    left_out, _ = cross_validate(system, design, rows[0], rows[0] - coefficients @ basis)
    influence = system.influence(np.eye(len(basis))[0])
    return Surrogate(Series(coefficients), coefficients[:1], influence, left_out)


FAMILY = Family("fourier", fit, most_points=256, most_dim=8)
