"""Which way of solving a problem takes."""

from functools import partial

from riesz.inversion.fit import Fit
from riesz.inversion.line import fit_line
from riesz.inversion.nonlinear import fit_squared, fit_unknown
from riesz.inversion.plane.calibration import fit_calibrated
from riesz.inversion.plane.fit import fit_plane
from riesz.inversion.problem import Options, Problem, Solver
from riesz.runtime.threads import serial_blas


@serial_blas()
def fit_all(problem: Problem, options: Options) -> list[Fit]:
    """Fit the curves together where they share one matrix, and otherwise one by one."""
    plane, squared = problem.operator.dim == 2, options.squared
    if not (plane or squared or problem.operator.unknown or problem.weights.ndim == 2):
        return [fit_line(problem, options)]
    fits = []
    for curve in map(problem.curve, range(problem.curves)):
        solver: Solver = fit_plane if plane else fit_line
        if curve.operator.unknown:
            solver = fit_calibrated if plane else partial(fit_unknown, solver=fit_line)
        fits.append(fit_squared(curve, options, solver) if squared else solver(curve, options))
    return fits
