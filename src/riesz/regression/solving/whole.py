"""Fitting all rows as one model: with a coefficient for each row, or for each of some features."""

from dataclasses import replace

import numpy as np

from riesz.checks import Array
from riesz.gaussian.factorizations import choice
from riesz.gaussian.gram import Features
from riesz.gaussian.model import LinearModel
from riesz.gaussian.nystrom import Nystrom
from riesz.gaussian.posterior import Posterior
from riesz.gaussian.request import Request
from riesz.gaussian.sites import Sites
from riesz.regression.solving.kernel_fit import KernelFit, TableModel
from riesz.regression.solving.means import KernelSum


def dual_fit(model: TableModel, posterior: Posterior) -> KernelFit:
    mean = KernelSum.dual(model.gram.sites, posterior.coefficients, posterior.free_coefficients)
    return KernelFit.of(model, posterior, mean)


def solve_low_rank(
    model: TableModel, request: Request, nystrom: Nystrom | None = None
) -> KernelFit:
    """Solve for the coefficients of the explicit features, and of kernels at any landmarks."""
    posterior = choice.fit(with_features(model, nystrom), request)
    return KernelFit.of(model, posterior, low_rank_mean(nystrom, model.gram.sample, posterior))


def with_features(model: TableModel, nystrom: Nystrom | None = None) -> LinearModel[Features]:
    embed, width = model.gram.embed, model.gram.sample.width + (nystrom.rank if nystrom else 0)
    features = Features(lambda rows: low_rank_features(nystrom, embed(rows)), width)
    return replace(model, gram=features)  # type: ignore[arg-type, return-value]


def low_rank_features(nystrom: Nystrom | None, sites: Sites) -> Array:
    if nystrom is None:
        return sites.features
    return np.hstack([nystrom.features(sites.without_features()), sites.features])


def low_rank_mean(nystrom: Nystrom | None, sample: Sites, posterior: Posterior) -> KernelSum:
    """Return the function whose coefficients for `low_rank_features` are the posterior's."""
    of_terms, of_features = np.split(posterior.coefficients, [nystrom.rank if nystrom else 0])
    centres = sample[:0].without_features()
    if nystrom is not None:
        centres, of_terms = nystrom.landmarks, nystrom.whitener @ of_terms
    return KernelSum(centres, of_terms, of_features, posterior.free_coefficients)
