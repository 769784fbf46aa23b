"""One curve's posterior: the average over the fits that a search tried."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy.special import logsumexp, ndtr, softmax

from riesz import factors
from riesz.checks import Array
from riesz.gaussian.nonnegative import NonNegative
from riesz.inversion.line.atoms.atoms import PIECE, START, Atoms
from riesz.inversion.line.atoms.curve import Curve
from riesz.inversion.line.atoms.fit import Fit
from riesz.inversion.line.atoms.levels import scan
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
    """The members are in order of cost."""

    curve: Curve
    members: list[Member]

    @classmethod
    def of(cls, curve: Curve, rival: float) -> Self:
        curve, tried = search(curve, rival)
        distinct = {
            (fit.atoms.counts, fit.atoms.soft.sum(), fit.level.ground.source): fit
            for fit in sorted(tried, key=lambda fit: -fit.cost)
        }
        members: list[Member] = []
        for fit in sorted(distinct.values(), key=lambda fit: fit.cost):
            least = min((each.cost for each in members), default=np.inf)
            if fit.cost < least - 2 * TEMPERATURE * np.log(SLIGHT):
                members.append(_member(curve, fit))
        return cls(curve, sorted(members, key=lambda each: each.cost))

    @cached_property
    def cost(self) -> float:
        return -2 * TEMPERATURE * logsumexp(self._logs)

    @cached_property
    def shares(self) -> Array:
        return softmax(self._logs)

    @cached_property
    def values(self) -> Array:
        return self.shares @ [each.values for each in self.members]

    @property
    def sigma(self) -> float:
        return float(self.shares @ [each.fit.level.sigma for each in self.members])

    @property
    def dimension(self) -> float:
        """The number of the best fit's parameters, and of its ground's, that the data determine."""
        fit = self.members[0].fit
        of_ground = np.sum(1 - (fit.weights * fit.level.sigma) ** 2)
        return len(fit.spread) - np.sum(fit.spread**2) + of_ground

    @cached_property
    def jumps(self) -> Jumps:
        weighed = [
            each.jumps._replace(heights=share * each.jumps.heights)
            for each, share in zip(self.members, self.shares, strict=True)
        ]
        return Jumps(*map(np.concatenate, zip(*weighed, strict=True)))

    def root(self) -> Array:
        """Return that of the covariance of f at the nodes.

        No real shape is exactly a sum of atoms. So beside its own ground the best fit gets a rough
        one and a distortion, each as large as the data allow. The other fits add their offsets.
        """
        curve, fit = self.curve, self.members[0].fit
        doubts = replace(curve, grounds=[curve.grounds[0], curve.grounds[-1]], known=True)
        found, roots = scan(doubts, fit, fit.level.sigma), [_prior_root(fit, fit.slopes)]
        amplitudes, costs = found.amplitudes[1], found.costs[1]
        multipliers = factors.BAND_GROUND, factors.BAND_DISTORTION
        for ground, factor in zip(doubts.grounds, multipliers, strict=True):
            own = np.array([each is ground for each in found.grounds]) & (amplitudes > 0)
            # The prior is flat in the amplitude, so it does not crowd at zero.
            chances = softmax(np.log(amplitudes[own]) - costs[own] / 2)
            roots.append(factor * (chances @ amplitudes[own]) * ground.root)
        prior = np.hstack(roots)
        offsets = np.array([each.values for each in self.members]) - self.values
        posterior = _conditioned(prior, curve.dictionary.matrix @ prior / fit.level.sigma)
        return np.hstack([posterior, offsets.T * np.sqrt(self.shares)])

    @property
    def _logs(self) -> Array:
        return -np.array([each.cost for each in self.members]) / (2 * TEMPERATURE)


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
