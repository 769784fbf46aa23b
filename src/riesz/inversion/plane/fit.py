"""One set of data on a plane, from its problem to its fit."""

import numpy as np

from riesz.inversion.blindness import blindness
from riesz.inversion.diagnostics import widening
from riesz.inversion.fit import Fit
from riesz.inversion.narrow_peaks import grid_misfit
from riesz.inversion.plane.bands import Bands, Nuisance
from riesz.inversion.plane.estimate import refiltered
from riesz.inversion.plane.refinement import TOLERATED, refined
from riesz.inversion.problem import Options, Problem
from riesz.runtime.threads import serial_blas

UNSETTLED = "The fit did not settle. Try a larger λ, a rougher kernel or fewer nodes."
COARSE = "On {} × {} nodes the grid's error is {:.1f} standard deviations, which the bands include."


def fit_plane(problem: Problem, options: Options, nuisance: Nuisance | None = None) -> Fit:
    """Fit one set of data with the most probable kernel, on a grid as fine as they need."""
    estimate, error, size = refined(problem, options)
    if not options.averaged:
        estimate = refiltered(problem, estimate, options)
    system, values, noise = estimate.system, estimate.values, np.array([estimate.noise])
    grid, image = system.grid, system.image(values)
    blind = blindness(system.forward, grid, values, noise)
    baseline = system.baseline.fit(problem.real(problem.y - np.c_[problem.slope] * image))
    widen = widening(problem.residuals(image, baseline), problem.x)[0] if options.averaged else 1
    unresolved = np.zeros(1)
    if options.nonnegative:
        unresolved = grid_misfit(problem.operator, grid, values, system.forward)
    return Fit(
        operator=problem.operator,
        grid=grid,
        values=values,
        baseline=baseline,
        image=image,
        measure=system.forward,
        spread=Bands(problem, options, estimate, error, size, blind, widen, nuisance),
        kernel=estimate.account.best.kernel,
        regularization=np.array([estimate.posterior.penalty / system.count]),
        noise=noise,
        effective_dimension=np.array([estimate.dimension]),
        blindness=blind,
        path=serial_blas()(estimate.path),
        unresolved=unresolved,
        notes=() if estimate.settled else (UNSETTLED,),
        remarks=(COARSE.format(*grid.shape, size),) if size > TOLERATED else (),
        strain=np.array([estimate.strain]),
    ).in_units(system.unit)
