"""The signed fit of the stationary kernels, as far as learning the noise needs it."""

import numpy as np

from riesz.checks import Array
from riesz.gaussian.mixture import Candidate, Mixture
from riesz.gaussian.tolerances import TOLERANCE
from riesz.inversion.design import Estimate
from riesz.inversion.line.averaging import effective_dimension, posterior_mean
from riesz.inversion.line.candidates import Basis
from riesz.inversion.line.design import LineDesign
from riesz.inversion.solution import Smooth


def smooth_fit(design: LineDesign, mixture: Mixture[Basis], dimension: Array) -> Smooth:
    """`dimension` is that of the final fit."""
    residuals = design.problem.y - Estimate(design, posterior_mean(mixture)).fitted
    return Smooth(
        design.problem.split(residuals),
        effective_dimension(mixture),
        _spread(design, mixture.best, dimension),
    )


def _spread(design: LineDesign, candidate: Candidate[Basis], dimension: Array) -> Array:
    """Return the posterior variance over σ² at each real row, under one kernel.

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
