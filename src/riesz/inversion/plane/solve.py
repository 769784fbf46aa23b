"""One set of data on a plane, from its problem to its solution."""

import numpy as np

from riesz.inversion.blindness import blindness
from riesz.inversion.diagnostics import widening
from riesz.inversion.narrow_peaks import grid_misfit
from riesz.inversion.plane.bands import Nuisance, PlaneUncertainty
from riesz.inversion.plane.fit import refiltered
from riesz.inversion.plane.refinement import TOLERATED, refined
from riesz.inversion.problem import Options, Problem
from riesz.inversion.solution import Solution
from riesz.runtime.threads import serial_blas

UNSETTLED = "The fit did not settle. Try a larger λ, a rougher kernel or fewer nodes."
COARSE = "On {} × {} nodes the grid's error is {:.1f} standard deviations, which the bands include."


def solve_plane(problem: Problem, options: Options, nuisance: Nuisance | None = None) -> Solution:
    """Fit one set of data with the most probable kernel, on a grid as fine as they need."""
    fit, error, size = refined(problem, options)
    if not options.averaged:
        fit = refiltered(fit, options)
    design, values, sigma = fit.design, fit.values, np.array([fit.sigma])
    grid, measure = design.grid, design.reduced.forward
    image, baseline = design.image(values), design.baseline(values)
    blind = blindness(measure, grid, values, sigma)
    widen = widening(problem.residuals(image, baseline), problem.x)[0] if options.averaged else 1
    unresolved = np.zeros(1)
    if options.nonnegative:
        unresolved = grid_misfit(problem.operator, grid, values, measure)
    return Solution(
        operator=problem.operator,
        grid=grid,
        values=values,
        baseline=baseline,
        image=image,
        measure=measure,
        uncertainty=PlaneUncertainty(problem, options, fit, error, size, blind, widen, nuisance),
        kernel=fit.selection.best.kernel,
        regularization=np.array([fit.posterior.regularization]),
        sigma=sigma,
        effective_dimension=np.array([fit.dimension]),
        blindness=blind,
        path=serial_blas()(fit.path),
        unresolved=unresolved,
        faults=() if fit.settled else (UNSETTLED,),
        remarks=(COARSE.format(*grid.shape, size),) if size > TOLERATED else (),
        misfit_ratio=np.array([fit.misfit_ratio]),
    ).in_units(design.unit)
