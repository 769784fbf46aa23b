"""How uncertain a fitted function is from place to place, without any n × n matrix.

Each part gives a Gaussian process's posterior variance, in the kernel's units and on the host.
"""

from dataclasses import dataclass, fields, replace
from functools import cached_property
from typing import Any, Self

import numpy as np

from riesz.checks import Array
from riesz.engines import linalg
from riesz.engines.devices import namespace, to_host
from riesz.engines.threads import parallel_map, slices
from riesz.filters import Tikhonov
from riesz.gram.sites import Sites, Term, dense, radial_matrices
from riesz.gram.spectrum import from_gram
from riesz.solvers.fitting.problem import Problem
from riesz.solvers.fitting.survey import ROWS_AT_ONCE
from riesz.solvers.path import Sweep
from riesz.solvers.spectral import Solution
from riesz.solvers.validation import left_out_residuals

# Up to this many rows the posterior is exact, at the cost of a small spectrum.
EXACT_ROWS = 512
# Beyond that each point is conditioned on this many neighbours, found in a tree on at most this
# many principal coordinates.
NEIGHBOURS, TREE_DIMENSIONS = 20, 8
# The features' covariance comes from this many rows, if there are at most a quarter as many.
SAMPLED_ROWS = 4000
# The least ridge, as a share of the kernel's diagonal, that a small solve can be trusted with.
LEAST_RIDGE = 1e-11


class _Part:
    def __getstate__(self) -> dict[str, Any]:
        """The fields alone: factors and trees are made again when they are needed."""
        return {field.name: getattr(self, field.name) for field in fields(self)}  # type: ignore[arg-type]


@dataclass(frozen=True, eq=False)
class GivenRows(_Part):
    """The exact posterior given the first rows of the table."""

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
            slack = np.maximum(to_host(next(left_out_residuals(sweep))[1])[:, 0, 0], 1e-16)
            left_out = self.ridge / to_host(self.weights) * np.maximum(1 / slack - 1, 0)
            inside = own_rows < len(self.sites)
            variance[inside] = left_out[own_rows[inside]]
        return variance

    @cached_property
    def _posterior(self) -> Solution:
        sites, zeros = self.sites, np.zeros_like(self.weights)[:, None]
        spectrum = from_gram(sites.matrix(sites), zeros, free=sites.free, weights=self.weights)
        level, noise = np.array([self.ridge / spectrum.count]), np.sqrt(self.ridge)
        return Solution(spectrum, Tikhonov(), "auto", noise, True, None, level)


@dataclass(frozen=True, eq=False)
class GivenNeighbours(_Part):
    """The posterior of radial terms given each point's nearest rows."""

    terms: tuple[Term, ...]
    noise: Array

    @classmethod
    def of(cls, problem: Problem, ridge: float) -> Self:
        parts = [_points(problem.embed(rows)) for rows in slices(len(problem), ROWS_AT_ONCE)]
        joined = zip(problem.sample.terms, zip(*parts, strict=True), strict=True)
        terms = tuple(replace(term, points=np.vstack(points)) for term, points in joined)
        floor = LEAST_RIDGE * float(problem.sample.without_features().diagonal().max())
        return cls(terms, ridge / to_host(problem.weights) + floor)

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
    def of(cls, problem: Problem, ridge: float) -> Self:
        sites = problem.embed(slice(SAMPLED_ROWS))
        columns = _linear_columns(sites) * to_host(problem.root[: len(sites)])
        precision = linalg.gram(columns) * len(problem) / len(sites) / ridge
        boost = (np.arange(len(precision)) < sites.width) + LEAST_RIDGE * precision.diagonal()
        factor = linalg.cholesky(precision + np.diag(boost))
        return cls(linalg.solve_triangular(factor, np.eye(len(factor))).T)

    def __call__(self, sites: Sites, own_rows: Array | None = None) -> Array:
        return (linalg.matmul(_linear_columns(sites), self.factor) ** 2).sum(axis=1)


Part = GivenRows | GivenNeighbours | OfFeatures


def parts_for(problem: Problem, ridge: float) -> tuple[Part, ...]:
    """Return the parts whose variances add up to the function's."""
    sample, size = problem.sample, len(problem)
    linear = 0 < 4 * sample.width <= min(size, SAMPLED_ROWS)
    if linear and not sample.terms:
        return (OfFeatures.of(problem, ridge),)
    if size > EXACT_ROWS and sample.radial and sample.definite:
        local = GivenNeighbours.of(problem, ridge)
        return (local, OfFeatures.of(problem, ridge)) if linear else (local,)
    first = slice(EXACT_ROWS)
    return (GivenRows(problem.embed(first), problem.weights[first].copy(), ridge),)


def _points(sites: Sites) -> list[Array]:
    return [to_host(term.points) for term in sites.terms]


def _linear_columns(sites: Sites) -> Array:
    return to_host(namespace(sites.free).hstack([dense(sites.features), sites.free]))
