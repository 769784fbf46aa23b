"""The changes that a search can make to a fit's atoms, each with a z-score for its promise."""

from collections.abc import Callable
from functools import partial

import numpy as np

from riesz.checks import Array
from riesz.gaussian.tolerances import JITTER
from riesz.inversion.line.atoms.atoms import (
    AREA,
    BLUR,
    CENTRE,
    PEAK,
    PIECE,
    SKEW,
    TAIL,
    WIDTH,
    Atoms,
)
from riesz.inversion.line.atoms.curve import Curve
from riesz.inversion.line.atoms.fit import Fit
from riesz.inversion.thresholds import significant

Move = Callable[[Curve, Fit], tuple[float, Atoms]]

# The least z-score for which a move is tried.
PROMISING = significant()
# A new atom is expected to have this share of f's size, as one among a few.
NEW_SIZE = 1 / 3
# An atom costs about the square of this for its place and size. A weaker one may not pay.
WEAK = 5.0
# Blurring an edge that is there already costs about this much less than a new one does.
CHEAPER = 6.0
# Blurs are tried at these multiples of the resolution.
REACHES = (1, 3, 9)


def new_peak(curve: Curve, fit: Fit) -> tuple[float, Atoms]:
    """With no ground it takes the sign of the first fit. A doublet is then no peak less another."""
    z, sizes = _score_tests(fit, curve.mass * fit.level.ground.peaks, NEW_SIZE)
    scores = abs(z) if curve.signed and fit.level.amplitude else z * curve.signs
    best = scores.argmax()
    row = curve.dictionary.trial_peaks[best].copy()
    row[AREA] = np.log(abs(sizes[best]) + JITTER)
    if fit.atoms.counts[0]:
        row[TAIL] = fit.atoms.peaks[:, TAIL].mean()
    return scores[best], fit.atoms.with_peak(np.sign(z[best]), row)


def split_peak(curve: Curve, fit: Fit) -> tuple[float, Atoms]:
    """Part the bulkiest peak in two of the same mean and variance.

    Its width and tail hide a doublet from any score test, so this is always worth one try.
    """
    atoms = fit.atoms
    if not atoms.counts[0]:
        return 0, atoms
    at = int((atoms.peaks[:, AREA] + atoms.peaks[:, WIDTH]).argmax())
    row, sign = atoms.peaks[at].copy(), atoms.signs[at]
    row[[AREA, WIDTH, SKEW]] = row[AREA] - np.log(2), row[WIDTH] - np.log(2) / 2, 0
    shift = np.eye(len(PEAK))[CENTRE] * np.exp(row[WIDTH]) / np.sqrt(2 * np.log(2))
    halves = atoms.without_peak(at).with_peak(sign, row - shift).with_peak(sign, row + shift)
    return PROMISING, halves


def new_edge(curve: Curve, fit: Fit) -> tuple[float, Atoms]:
    """Each trial raises f from the middle of a cell to the end of its piece."""
    nodes, ends, steps = curve.dictionary.shapes.places, fit.atoms.ends, fit.level.ground.steps
    places = (nodes[1:] + nodes[:-1]) / 2
    stops = np.searchsorted(places, ends[np.searchsorted(ends[1:-1], places) + 1])
    z, sizes = _score_tests(fit, curve.height * (steps[:, :-1] - steps[:, stops]), NEW_SIZE)
    z *= abs(places - ends[:, None]).min(axis=0) > curve.dictionary.shapes.cell
    best = abs(z).argmax()
    return abs(z[best]), fit.atoms.with_edge(places[best], sizes[best])


def softer_edge(curve: Curve, fit: Fit) -> tuple[float, Atoms]:
    """A blur of variance v adds v/2 times the second difference, over a reach, over its square."""
    atoms, shapes = fit.atoms, curve.dictionary.shapes
    if not len(sharp := np.flatnonzero(~atoms.soft)):
        return 0, atoms
    edges, reaches = sharp.repeat(len(REACHES)), curve.resolution * np.tile(REACHES, len(sharp))
    places, jumps = atoms.ends[1 + edges], curve.height * (atoms.jumps @ atoms.parameters)[edges]
    left, middle, right = (shapes.steps(places + side * reaches)[0] for side in (-1, 0, 1))
    images = fit.level.ground.matrix @ ((left + right) / 2 - middle).T * jumps
    z, sizes = _score_tests(fit, images, 1)
    if z[best := z.argmax()] <= 0:
        return 0, atoms
    blur = reaches[best] * sizes[best] ** 0.5
    return np.sqrt(z[best] ** 2 + CHEAPER), atoms.with_blur(edges[best], blur)


def smoothed_stair(curve: Curve, fit: Fit) -> tuple[float, Atoms]:
    """Make one soft edge of the two nearest that go the same way. This too is always tried."""
    atoms = fit.atoms
    if atoms.counts[1] < 3:
        return 0, atoms
    jumps, places = atoms.jumps @ atoms.parameters, atoms.ends[1:-1]
    lengths = np.where(jumps[:-1] * jumps[1:] > 0, np.diff(places), np.inf)
    if lengths[at := int(lengths.argmin())] == np.inf:
        return 0, atoms
    middle = np.average(places[at : at + 2], weights=jumps[at : at + 2])
    return PROMISING, atoms.without_piece(at + 1, middle).with_blur(at, lengths[at] / 2)


def fewer_atoms(curve: Curve, fit: Fit) -> tuple[float, Atoms]:
    """Drop the least sure peak, blur or edge. If it is weak, that comes before any other move."""
    atoms, eye = fit.atoms, np.eye(len(fit.atoms.free))
    # Areas and blurs are held as logarithms, whose deviations are the relative ones.
    areas = fit.deviations(eye[AREA : atoms.first_piece : len(PEAK)])
    blurs = fit.deviations(eye[atoms.first_piece + len(PIECE) + BLUR :: len(PIECE)])
    doubts = [(doubt, partial(_without_peak, atoms, at, areas)) for at, doubt in enumerate(areas)]
    doubts += [(doubt, partial(atoms.with_blur, at, 0)) for at, doubt in enumerate(blurs)]
    if atoms.counts[1] > 1:
        jumps = fit.deviations(atoms.jumps) / (abs(atoms.jumps @ atoms.parameters) + JITTER)
        doubts += [(doubt, partial(atoms.without_edge, at)) for at, doubt in enumerate(jumps)]
    doubt, drop = max(doubts, key=lambda each: each[0], default=(0, None))
    return (np.inf, drop()) if drop and doubt > 1 / WEAK else (0, atoms)


def _without_peak(atoms: Atoms, at: int, doubts: Array) -> Atoms:
    """A neighbour whose area is nearly as doubtful may be the rest of that peak."""
    distances = abs(atoms.peaks[:, CENTRE] - atoms.peaks[at, CENTRE])
    distances[at] = np.inf
    other = int(distances.argmin())
    shared = atoms.signs[other] == atoms.signs[at] and doubts[other] > 1 / (2 * WEAK)
    return atoms.with_merged_peaks(at, other) if shared and other != at else atoms.without_peak(at)


def _score_tests(fit: Fit, images: Array, size: float) -> tuple[Array, Array]:
    """Return the z-score of each column's coefficient, were it added with a prior of this size.

    Also return a coefficient to start from, which is small until the other atoms have made room.
    """
    images, along, pull = fit.beside(images)
    lengths = np.einsum("ij,ij->j", images, images)
    new = np.maximum(lengths - np.einsum("ij,ij->j", along, along), JITTER * lengths)
    z = pull / np.sqrt(new + size**-2)
    return z, z / np.sqrt(lengths + size**-2)
