"""The posterior variance of the fit at each measurement, which gives its leverage."""

import numpy as np

from riesz.checks import Array
from riesz.gaussian.mixture import Candidate
from riesz.gaussian.tolerances import TOLERANCE
from riesz.inversion.line.candidates import Basis
from riesz.inversion.line.design import LineDesign


def spread(design: LineDesign, candidate: Candidate[Basis], dimension: Array) -> Array:
    """Return it over σ², for each real row and curve, under one kernel.

    Each eigenvector with the eigenvalue t adds its image squared over n(t + λ), and the free
    columns add their own. A fit that spends less than this kernel's `dimension`, as one under a
    constraint does, has that much less.
    """
    spectrum, basis, problem = candidate.spectrum, candidate.prior, design.problem
    assert spectrum.directions is not None
    t, level = spectrum.eigenvalues[:, None], np.exp(candidate.centre)
    seen = t[:, 0] > TOLERANCE * level.min()
    share = np.minimum(dimension / ((t / (t + level)).sum(axis=0) + 1e-290), 1)
    directions, whitener = spectrum.directions[:, seen], spectrum.free_whitener
    free = np.hstack([-spectrum.coupling @ directions, whitener])
    values = basis.values(np.pad(directions, [(0, 0), (0, whitener.shape[1])]), free)
    gains = share / spectrum.count / (t[seen] + level)
    gains = np.vstack([gains, np.ones((whitener.shape[1], len(level)))])
    slope, found = np.broadcast_to(problem.slope, len(problem.x))[:, None], []
    for rows, image in design.images(values):
        fitted = slope[rows] * image + problem.free[rows] @ free[: basis.baseline]
        found.append(problem.split(fitted) ** 2 @ gains)
    return np.vstack(found)
