"""The peers of the integration benchmark, each returning (estimate, half-width, evaluations)."""

import warnings

import numpy as np
from scipy.special import ndtri

CAP = 2**20


def qmcpy_run(criterion, problem, rtol, seed, replications=None, **options):
    """Run one of QMCPy's stopping criteria on its built-in point sets."""
    import qmcpy

    if criterion == "CubQMCBayesLatticeG":
        points = qmcpy.Lattice(problem.d, seed=seed)
    else:
        points = qmcpy.DigitalNetB2(problem.d, seed=seed, replications=replications)

    def on_cube(U):
        rows = U.reshape(-1, problem.d).clip(1e-300, 1 - 2**-53)
        return problem.f(ndtri(rows) if problem.gauss else rows).reshape(U.shape[:-1])

    integrand = qmcpy.CustomFun(qmcpy.Uniform(points), on_cube)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        rule = getattr(qmcpy, criterion)(integrand, abs_tol=0, rel_tol=rtol, n_limit=CAP, **options)
        estimate, data = rule.integrate()
    error = float(data.comb_bound_high - data.comb_bound_low) / 2
    count = int(data.n_total) if np.all(data.comb_flags) else CAP
    return float(estimate), error, min(count, CAP)


def cubature_run(problem, rtol, rule):
    """Run SciPy's adaptive cubature, and stop it at the cap."""
    from scipy.integrate import cubature

    count = 0

    def counted(X):
        nonlocal count
        count += len(X)
        if count > CAP:
            raise TimeoutError
        density = np.exp(-(X * X).sum(1) / 2) / (2 * np.pi) ** (problem.d / 2)
        return problem.f(X) * (density if problem.gauss else 1)

    lower, upper = (-np.inf, np.inf) if problem.gauss else (0.0, 1.0)
    try:
        result = cubature(counted, [lower] * problem.d, [upper] * problem.d, rule=rule, rtol=rtol)
    except TimeoutError:
        return np.nan, np.inf, CAP
    return float(result.estimate), float(result.error), count
