"""OpenTURNS' sparse polynomial chaos, fitted on scrambled Sobol' points.

The corrected leave-one-out error chooses the terms and the degree (Blatman and Sudret, 2011).
Terms enter by orthogonal matching pursuit, whose means on open kinds were better than those of
least angle regression.
"""

from itertools import count
from math import comb

import numpy as np

from benchmarks.harness import peer
from benchmarks.integration_peers import sobol_points

MOST_TERMS = 2000  # among which the regression chooses
PATIENCE = 2  # degrees in a row that do no better, after which the search ends
EXACT = 1e-20  # of the variance: a fit with less error cannot improve


def sparse_chaos(problem, budget, seed):
    """Its mean."""
    result, offset, scale = fitted_chaos(problem, budget, seed)
    if result is None:
        return offset
    return offset + scale * peer("openturns").FunctionalChaosRandomVector(result).getMean()[0]


def fitted_chaos(problem, budget, seed):
    """OpenTURNS' result, or None for a constant, and the offset and scale of its values."""
    ot, expansion = peer("openturns"), peer("openturns.experimental").SparseExpansion
    ot.Log.Show(ot.Log.NONE)
    ot.TBB.Disable()
    families = [polynomials(ot, law) for law in problem.inputs]
    dim, marginals = len(families), [family.getMeasure() for family in families]
    U = sobol_points(dim, budget, seed)
    X = np.hstack([law.computeQuantile(u) for law, u in zip(marginals, U.T, strict=True)])
    y = problem.on_cube(U)
    if np.ptp(y) == 0:
        return None, y[0], 0.0
    standardized = ((y - y.mean()) / y.std())[:, None]
    # By total degree. The default enumeration is the same, but refuses a discrete law.
    by_degree = ot.HyperbolicAnisotropicEnumerateFunction(dim, 1.0)
    basis = ot.OrthogonalProductPolynomialFactory(families, by_degree)

    def fit(terms):
        """The leave-one-out error and the result."""
        algorithm = expansion(
            X, standardized, ot.JointDistribution(marginals), basis, terms, "Cholesky"
        )
        algorithm.setSelectionMethod("OMP")
        algorithm.setFittingAlgorithm(ot.CorrectedLeaveOneOut())
        algorithm.run()
        result = algorithm.getResult()
        return min(result.getErrorHistory()), result

    fits = []
    for degree in count(1):
        terms = comb(dim + degree, dim)
        fits.append(fit(min(terms, MOST_TERMS)))
        best = np.argmin([error for error, _ in fits])
        if terms >= MOST_TERMS or fits[best][0] < EXACT or best < len(fits) - PATIENCE:
            break
    return fits[best][1], y.mean(), y.std()


def polynomials(ot, law):
    """The law's classical polynomials, or else Hermite's in its normal score."""
    match law.dist.name:
        case "uniform":
            return ot.LegendreFactory()
        case "beta":
            return ot.JacobiFactory(*law.args)
        case "gamma":
            return ot.LaguerreFactory(*law.args)
        case "poisson":
            return ot.CharlierFactory(*law.args)
    return ot.HermiteFactory()
