"""The search for the atoms of one curve.

A flexible ground would hide them, and no one stair of a flight pays until all have been found. So
peaks, and then edges, are first added with no ground at all, as in matching pursuit. The best fit
of each pursuit is improved by adding and dropping atoms under the best ground. Last, a ground whose
variance follows that fit competes with the atoms, for shapes that they can only imitate.
"""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.ndimage import gaussian_filter1d

from riesz.checks import Array
from riesz.inversion.line.atoms.atoms import NO_ATOMS, Atoms
from riesz.inversion.line.atoms.curve import Curve, Level
from riesz.inversion.line.atoms.fit import Fit, cheapest, fitted, simplified
from riesz.inversion.line.atoms.levels import WORTHWHILE, scan, settled
from riesz.inversion.line.atoms.moves import (
    PROMISING,
    Move,
    fewer_atoms,
    new_edge,
    new_peak,
    smoothed_stair,
    softer_edge,
    split_peak,
)

MOST_ATOMS = 24
# A fit this much dearer than the best has no weight to speak of, and is not polished. One that is
# the second much dearer is not even searched from.
UNLIKELY, HOPELESS = 8, 40
# A pursuit takes this few steps for each atom, and ends after this many atoms that did not pay.
QUICK_STEPS, STRIKES = 6, 2
# Its noise level is raised until the misfit is only this many times the number of values that the
# data determine. The atoms in hand are then not bent to imitate those still missing.
TOLERATED = 8


def search(curve: Curve, rival: float) -> tuple[Curve, list[Fit]]:
    """Return the curve with all its grounds, and the fits tried. `rival` is the cost to beat."""
    starts = [
        *_pursuit(curve, NO_ATOMS, [new_peak]),
        *_pursuit(curve, NO_ATOMS.with_level(), [new_edge, softer_edge]),
        *_pursuit(curve, NO_ATOMS.with_level(), [new_edge], flat=True),
    ]
    moves = fewer_atoms, new_peak, new_edge, softer_edge, smoothed_stair, split_peak
    tried = [settled(curve, fitted(curve, NO_ATOMS, Level(curve.grounds[0], 0, curve.sigma)))]
    for cost, atoms, level in sorted(starts, key=lambda start: start[0]):
        if cost < min(rival, cheapest(*tried).cost) + HOPELESS:
            tried += _descent(curve, settled(curve, fitted(curve, atoms, level)), moves)
    if len(tried) == 1 or cheapest(*tried) is tried[0]:
        tried += _descent(curve, tried[0], moves)

    best = cheapest(*tried)
    source = sum(best.atoms.counts) + bool(best.level.amplitude)
    grounds = curve.dictionary.enveloped(_envelope(curve, best), source)
    curve = replace(curve, grounds=curve.grounds + grounds)
    for start in (best, tried[0]):
        if (fit := settled(curve, start)).level.ground in grounds:
            tried += _descent(curve, fit, [fewer_atoms])
    return curve, tried


def _pursuit(
    curve: Curve, atoms: Atoms, moves: Sequence[Move], flat: bool = False
) -> list[tuple[float, Atoms, Level]]:
    """Add atoms one by one. Return the stage that is cheapest under any ground, if there is one.

    An early slope can stand in for a stair and hide it, so one pursuit keeps its pieces `flat`.
    """
    level, strikes = Level(curve.grounds[0], 0, curve.sigma), 0
    fit = fitted(curve, atoms, level, QUICK_STEPS)
    best: list[tuple[float, Atoms, Level]] = []
    misfit = fit.residual @ fit.residual
    for _ in range(MOST_ATOMS):
        excess = max((misfit - len(curve.y)) / (TOLERATED * curve.dimension), 1)
        level = level._replace(sigma=curve.sigma * excess**0.5)
        fit = fitted(curve, fit.atoms, level, 0)
        z, atoms = max((move(curve, fit) for move in moves), key=lambda found: found[0])
        if not z > PROMISING * (excess == 1):
            break
        fit = fitted(curve, atoms, level, QUICK_STEPS)
        if not flat:
            fit = simplified(curve, fit, QUICK_STEPS)
        before, misfit = misfit, excess * (fit.residual @ fit.residual)
        cost, suited = scan(curve, fit, curve.sigma).best(stepped=False)
        if not best or cost < best[0][0]:
            best, strikes = [(cost, fit.atoms, suited)], 0
        else:
            strikes += int(misfit > before / 2) + int(excess == 1)
        if strikes >= STRIKES:
            break
    return best


def _descent(curve: Curve, fit: Fit, moves: Sequence[Move]) -> list[Fit]:
    """Make the most promising move that pays, until none does. One that has failed goes last."""
    tried, failed = [fit], set()
    for _ in range(2 * MOST_ATOMS):
        options = [(*move(curve, fit), move) for move in moves]
        for z, atoms, move in sorted(options, key=lambda each: (each[2] in failed, -each[0])):
            if z >= PROMISING and sum(atoms.counts) <= MOST_ATOMS:
                tried.append(settled(curve, fitted(curve, atoms, fit.level), fit.cost + UNLIKELY))
                if tried[-1].cost < fit.cost - WORTHWHILE:
                    fit = tried[-1]
                    break
                failed.add(move)
        else:
            break
    return tried


def _envelope(curve: Curve, fit: Fit) -> Array:
    """Return the root of |f|, blurred to the resolution. A count's deviation follows it so."""
    f = fit.values + fit.ground
    size = abs(f) if curve.signed else np.maximum(f, 0)
    return np.sqrt(gaussian_filter1d(size, curve.resolution * len(f)) / curve.height)
