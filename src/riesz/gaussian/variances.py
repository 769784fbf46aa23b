"""The posterior variance of a kernel's fit at new points, without any n × n matrix.

It is k(x, x) − kₓᵀ(G + nλR)⁻¹kₓ (Rasmussen and Williams, equation 2.26), in the kernel's units and
on the host. Conditioning on fewer rows can only raise it, and the nearest rows explain nearly all
that can be explained. Each class conditions on other rows, and reads the noise as independent.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.filters import Tikhonov
from riesz.gaussian.cross_validation import residuals_and_complements
from riesz.gaussian.free_columns import FreeColumns
from riesz.gaussian.gram import Dense
from riesz.gaussian.kernel_gram import KernelGram
from riesz.gaussian.model import LinearModel
from riesz.gaussian.noise import Independent
from riesz.gaussian.path import Sweep
from riesz.gaussian.request import Request
from riesz.gaussian.sites import Sites, Term, dense, radial_matrices
from riesz.gaussian.spectral_posterior import SpectralPosterior
from riesz.gaussian.spectrum import dual_spectrum
from riesz.gaussian.tolerances import JITTER
from riesz.runtime.devices import namespace, to_host
from riesz.runtime.threads import parallel_map, slices

# Up to this many rows the posterior is exact, at the cost of a small spectrum.
EXACT_ROWS = 512
# Beyond that each point is conditioned on this many neighbours, found in a tree on at most this
# many principal coordinates.
NEIGHBOURS, TREE_DIMENSIONS = 20, 8
# The features' covariance comes from this many rows, if there are at most a quarter as many.
SAMPLED_ROWS = 4000


class _Cached:
    def __getstate__(self) -> dict[str, Any]:
        """The fields alone: factors and trees are made again when they are needed."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class GivenRows(_Cached):
    """The exact posterior given the first rows of a model."""

    sites: Sites
    weights: Array
    ridge: float

    def __call__(self, sites: Sites, own_rows: Array | None = None) -> Array:
        """Return the variance at these sites, without their own rows if those are named."""
        posterior = self._posterior
        cross = sites.matrix(self.sites)
        variance = to_host(posterior.variance(cross, sites.free, sites.diagonal())[:, 0])
        if own_rows is not None:
            sweep = Sweep(posterior.spectrum, Tikhonov(), posterior.regularization)
            complements = np.maximum(
                to_host(next(residuals_and_complements(sweep))[1])[:, 0, 0], 1e-16
            )
            left_out = self.ridge / to_host(self.weights) * np.maximum(1 / complements - 1, 0)
            inside = own_rows < len(self.sites)
            variance[inside] = left_out[own_rows[inside]]
        return variance

    def root(self, sites: Sites) -> Array:
        """Return a matrix A for which AAᵀ is the posterior covariance at these sites.

        It maps a draw of the prior and the noise to the error of their fit (Matheron's rule).
        """
        own, size = self.sites, len(self.sites)
        cross = sites.matrix(own)
        joint = np.vstack(
            [np.hstack([own.matrix(own), cross.T]), np.hstack([cross, sites.matrix(sites)])]
        )
        joint, free = to_host(joint), to_host(np.vstack([own.free, sites.free]))
        # An error is blind to the free columns, and a spline's kernel is positive only beside them.
        FreeColumns.of(free).deflate(joint, 0.0)
        eigenvalues, vectors = linalg.eigh(joint)
        prior, weights = vectors * np.sqrt(np.maximum(eigenvalues, 0)), to_host(self.weights)
        y = np.hstack([prior[:size], np.diag(np.sqrt(self.ridge / weights))])
        model = LinearModel(Dense(joint[:size, :size]), y, free[:size], Independent(weights))
        fit = SpectralPosterior(dual_spectrum(model), Request(), self.ridge / model.count)
        return np.pad(prior[size:], ((0, 0), (0, size))) - fit.mean(
            joint[size:, :size], free[size:]
        )

    @cached_property
    def _posterior(self) -> SpectralPosterior:
        sites, zeros = self.sites, np.zeros_like(self.weights)[:, None]
        noise, sigma = Independent(self.weights), np.sqrt([self.ridge])
        model = LinearModel(Dense(sites.matrix(sites)), zeros, sites.free, noise, sigma)
        return SpectralPosterior(dual_spectrum(model), Request(), self.ridge / model.count)


@dataclass(frozen=True, eq=False)
class GivenNeighbours(_Cached):
    """The posterior of radial terms given each point's nearest rows, as in local kriging."""

    terms: tuple[Term, ...]
    noise: Array

    @classmethod
    def of(cls, model: LinearModel[KernelGram], ridge: float) -> Self:
        parts = [_points(model.gram.embed(rows)) for rows in model.gram.parts]
        joined = zip(model.gram.sample.terms, zip(*parts, strict=True), strict=True)
        terms = tuple(replace(term, points=np.vstack(points)) for term, points in joined)
        floor = JITTER * float(model.gram.sample.without_features().diagonal().max())
        return cls(terms, ridge / to_host(model.noise.weights) + floor)

    def __call__(self, sites: Sites, own_rows: Array | None = None) -> Array:
        queries, (tree, axes) = _points(sites), self._tree
        places = to_host(sites.coordinates()) @ axes

        def variance(part: slice) -> Array:
            # A neighbour that is only nearly the nearest serves as well, and is found much sooner.
            near = tree.query(places[part], NEIGHBOURS + 1, eps=1)[1]
            own = near == (-1 if own_rows is None else own_rows[part, None])
            near = np.take_along_axis(near, np.argsort(own, kind="stable"), axis=1)[:, :-1]
            pairs = zip(self.terms, queries, strict=True)
            stacks = [np.hstack([term.points[near], query[part, None]]) for term, query in pairs]
            covariance = radial_matrices(self.terms, stacks)
            given = covariance[:, :-1, :-1] + self.noise[near, None] * np.eye(NEIGHBOURS)
            cross, prior = covariance[:, :-1, -1:], covariance[:, -1, -1]
            return np.maximum(prior - (cross * np.linalg.solve(given, cross)).sum(axis=(1, 2)), 0)

        return np.concatenate([np.zeros(0), *parallel_map(variance, slices(len(sites), 128))])

    def root(self, sites: Sites) -> Array:
        """As for `GivenRows`, given the first rows with the weight of all."""
        weights = len(self.noise) / EXACT_ROWS / self.noise[:EXACT_ROWS]

        def alone(points: list[Array]) -> Sites:
            terms = (
                replace(term, points=each) for term, each in zip(self.terms, points, strict=True)
            )
            return Sites(tuple(terms), *np.zeros((2, len(points[0]), 0)))

        first = alone([term.points[:EXACT_ROWS] for term in self.terms])
        return GivenRows(first, weights, 1.0).root(alone(_points(sites)))

    @cached_property
    def _tree(self) -> tuple[Any, Array]:
        from scipy.spatial import KDTree

        points = np.hstack([term.kernel.prepare(term.points) for term in self.terms])
        sample = points[:EXACT_ROWS] - points[:EXACT_ROWS].mean(axis=0)
        axes = np.linalg.svd(sample, full_matrices=False)[2][:TREE_DIMENSIONS].T
        return KDTree(points @ axes, balanced_tree=False), axes


@dataclass(frozen=True, eq=False)
class OfFeatures:
    """The posterior of a linear function, whose variance is ‖(features, free) @ factor‖²."""

    factor: Array

    @classmethod
    def of(cls, model: LinearModel[KernelGram], ridge: float) -> Self:
        sites = model.gram.embed(slice(SAMPLED_ROWS))
        columns = _linear_columns(sites) * np.sqrt(to_host(model.noise.weights[: len(sites), None]))
        precision = linalg.gram(columns) * len(model) / len(sites) / ridge
        boost = (np.arange(len(precision)) < sites.width) + JITTER * precision.diagonal()
        factor = linalg.cholesky(precision + np.diag(boost))
        return cls(linalg.solve_triangular(factor, np.eye(len(factor))).T)

    def __call__(self, sites: Sites, own_rows: Array | None = None) -> Array:
        return (self.root(sites) ** 2).sum(axis=1)

    def root(self, sites: Sites) -> Array:
        return linalg.matmul(_linear_columns(sites), self.factor)


Variance = GivenRows | GivenNeighbours | OfFeatures


def variance_terms(model: LinearModel[KernelGram], ridge: float) -> tuple[Variance, ...]:
    """Return the terms that add up to the posterior variance of the function."""
    sample, size = model.gram.sample, len(model)
    linear = 0 < 4 * sample.width <= min(size, SAMPLED_ROWS)
    if linear and not sample.terms:
        return (OfFeatures.of(model, ridge),)
    if size > EXACT_ROWS and sample.radial and sample.definite:
        local = GivenNeighbours.of(model, ridge)
        return (local, OfFeatures.of(model, ridge)) if linear else (local,)
    first = slice(EXACT_ROWS)
    return (GivenRows(model.gram.embed(first), model.noise.weights[first].copy(), ridge),)


def _points(sites: Sites) -> list[Array]:
    return [to_host(term.points) for term in sites.terms]


def _linear_columns(sites: Sites) -> Array:
    return to_host(namespace(sites.free).hstack([dense(sites.features), sites.free]))
