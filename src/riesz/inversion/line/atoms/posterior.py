"""One curve's posterior: the average over the fits that a search tried."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from riesz import factors
from riesz.checks import Array
from riesz.gaussian.nonnegative import NonNegative
from riesz.gaussian.tolerances import JITTER
from riesz.inversion.line.atoms.atoms import PIECE, START, Atoms
from riesz.inversion.line.atoms.curve import Curve, Level
from riesz.inversion.line.atoms.dictionary import Ground
from riesz.inversion.line.atoms.fit import Fit
from riesz.inversion.line.atoms.search import search
from riesz.inversion.line.atoms.shapes import Shapes
from riesz.inversion.thresholds import NEGLIGIBLE_ERROR
from riesz.inversion.uncertainty import TEMPERATURE

# A prior or a fit with less than this share of the weight is left out.
SLIGHT = 0.01


class Jumps(NamedTuple):
    """Sharp edges, which no grid can hold: their heights, places and the deviations of those."""

    heights: Array
    places: Array
    deviations: Array

    def beyond_grid(self, shapes: Shapes, basis: Array) -> tuple[Array, Array]:
        """Return what their projection on the grid lacks at some points, and their variance."""
        chances = ndtr(((basis @ shapes.places)[:, None] - self.places) / self.deviations)
        projection = basis @ (self.heights @ shapes.steps(self.places)[0])
        return chances @ self.heights - projection, (chances * (1 - chances)) @ self.heights**2


class Member(NamedTuple):
    """A fit, and its f on the grid and its cost once it has been moved to f ≥ 0."""

    fit: Fit
    values: Array
    jumps: Jumps
    cost: float


@dataclass(frozen=True, eq=False)
class AtomsPosterior:
    """It keeps little of the search, since a stack has many.

    Attributes
    ----------
    cost, least : float
        That of all the fits together at the temperature of their weights, and that of the best.
    offsets : (nodes, fits) array
        Each fit less `values`, times the root of its weight.
    atoms, dimension, of_atoms, level
        Those of the best fit, with the root of the prior of its linearised atoms.
    doubts : two levels
        A rough ground and a distortion, each as large as the data allow beside that fit.
    """

    values: Array
    jumps: Jumps
    sigma: float
    cost: float
    least: float
    offsets: Array
    atoms: Atoms
    dimension: float
    of_atoms: Array
    level: Level
    doubts: tuple[Level, Level]

    @classmethod
    def of(cls, curve: Curve, rival: float) -> Self:
        curve, tried = search(curve, rival)
        members = _members(curve, tried)
        logs = -np.array([each.cost for each in members]) / (2 * TEMPERATURE)
        shares, values, best = (
            softmax(logs),
            np.array([each.values for each in members]),
            members[0].fit,
        )
        jumps = [
            each.jumps._replace(heights=share * each.jumps.heights)
            for each, share in zip(members, shares, strict=True)
        ]
        return cls(
            values=shares @ values,
            jumps=Jumps(*map(np.concatenate, zip(*jumps, strict=True))),
            sigma=float(shares @ [each.fit.level.sigma for each in members]),
            cost=-2 * TEMPERATURE * logsumexp(logs),
            least=members[0].cost,
            offsets=(values - shares @ values).T * np.sqrt(shares),
            atoms=best.atoms,
            dimension=best.dimension,
            of_atoms=best.slopes.T @ best.atoms.prior.root[:, best.atoms.free],
            level=best.level._replace(ground=replace(best.level.ground)),  # without its caches
            doubts=(_doubt(curve, best, curve.grounds[0]), _doubt(curve, best, curve.grounds[-1])),
        )

    def root(self) -> Array:
        """Return that of the covariance of f at the nodes.

        No real shape is exactly a sum of atoms, so the doubts join the best fit's prior.
        """
        (ground, _, sigma), roots = self.level, [self.of_atoms]
        multipliers = factors.BAND_GROUND, factors.BAND_GROUND, factors.BAND_DISTORTION
        for level, factor in zip([self.level, *self.doubts], multipliers, strict=True):
            if level.amplitude:
                roots.append(factor * level.amplitude * level.ground.root)
        prior = np.hstack(roots)
        return np.hstack(
            [_conditioned(prior, ground.dictionary.matrix @ prior / sigma), self.offsets]
        )


def _doubt(curve: Curve, fit: Fit, ground: Ground) -> Level:
    """Return a further ground at its mean amplitude. A flat prior keeps that away from zero."""
    images, along, pull = fit.beside(fit.level.ground.matrix @ ground.root)
    strengths, directions = np.linalg.eigh(images.T @ images - along.T @ along)
    amplitudes = curve.amplitudes(ground)
    precisions = amplitudes[:, None] ** -2 + np.maximum(strengths, JITTER * abs(strengths).max())
    gains = (pull @ directions) ** 2 / precisions - np.log(precisions * amplitudes[:, None] ** 2)
    mean = softmax(np.log(amplitudes) + gains.sum(axis=1) / 2) @ amplitudes
    return Level(replace(ground), float(mean), fit.level.sigma)


def _members(curve: Curve, tried: list[Fit]) -> list[Member]:
    """Return the best fit of each form that has any weight, in order of cost."""
    distinct = {
        (fit.atoms.counts, fit.atoms.soft.sum(), fit.level.ground.source): fit
        for fit in sorted(tried, key=lambda fit: -fit.cost)
    }
    members: list[Member] = []
    for fit in sorted(distinct.values(), key=lambda fit: fit.cost):
        least = min((each.cost for each in members), default=np.inf)
        if fit.cost < least - 2 * TEMPERATURE * np.log(SLIGHT):
            members.append(_member(curve, fit))
    return sorted(members, key=lambda each: each.cost)


def _member(curve: Curve, fit: Fit) -> Member:
    atoms, shapes, ground = fit.atoms, curve.dictionary.shapes, fit.ground
    sampled, slopes = curve.linearised(atoms, sampled=True)
    f, moved, move = sampled + ground, atoms, 0.0
    if not curve.signed:
        f, moved, move = _nonnegative(curve, fit, f, slopes)
    jumps = Jumps(*np.zeros((3, 0)))
    if (sharp := ~atoms.soft).any():
        starts = np.eye(len(atoms.free))[atoms.first_piece + len(PIECE) + START :: len(PIECE)]
        jumps = Jumps(
            curve.height * (moved.jumps @ moved.parameters)[sharp],
            moved.ends[1:-1][sharp],
            np.minimum(fit.deviations(starts), atoms.room / 2)[sharp],  # No edge passes another.
        )
        at_nodes = shapes.places > atoms.ends[1:-1][sharp, None]
        f = f + jumps.heights @ (shapes.steps(jumps.places)[0] - at_nodes)
    # A long move is not linear, and may then spoil the fit by more than it was thought to.
    return Member(
        fit,
        f,
        jumps,
        fit.cost + max(move, _misfit(curve, fit, f) - _misfit(curve, fit, fit.values + ground)),
    )


def _misfit(curve: Curve, fit: Fit, values: Array) -> float:
    return np.sum((curve.y - curve.dictionary.matrix @ values) ** 2) / fit.level.sigma**2


def _nonnegative(curve: Curve, fit: Fit, f: Array, slopes: Array) -> tuple[Array, Atoms, float]:
    """Return the nearest f ≥ 0 under the linearised posterior, its atoms, and the cost it adds."""
    atoms, matrix = fit.atoms, curve.dictionary.matrix / fit.level.sigma
    if np.linalg.norm(matrix @ np.minimum(f, 0)) < NEGLIGIBLE_ERROR:
        return np.maximum(f, 0), atoms, 0
    of_values, of_parameters = _prior_root(fit, slopes), atoms.prior.root[:, atoms.free]
    prior = np.zeros((len(f) + len(of_parameters), of_values.shape[1]))
    prior[: len(f)], prior[len(f) :, : of_parameters.shape[1]] = of_values, of_parameters
    root = _conditioned(prior, matrix @ _prior_root(fit, fit.slopes))
    moved, z = NonNegative(np.append(f, atoms.parameters)[:, None], root, len(f)).mode()
    return moved[: len(f), 0], atoms._replace(parameters=moved[len(f) :, 0]), np.sum(z**2)


def _prior_root(fit: Fit, slopes: Array) -> Array:
    """Return that of the linearised atoms and the ground, at the nodes."""
    (ground, amplitude, _), atoms = fit.level, fit.atoms
    of_atoms = slopes.T @ atoms.prior.root[:, atoms.free]
    return np.hstack([of_atoms, amplitude * ground.root]) if amplitude else of_atoms


def _conditioned(root: Array, images: Array) -> Array:
    """Return root·(I + BᵀB)^(−1/2), the posterior's root, where B is the whitened A·root."""
    _, singular, right = np.linalg.svd(images, full_matrices=False)
    return root - (root @ right.T * (1 - 1 / np.hypot(1, singular))) @ right
