"""Runs that share the values of an input, as on a grid.

Leaving one of them out checks nothing between those values, since the others still show its own.
"""

from collections.abc import Callable, Sequence

import numpy as np

from riesz.checks import Array
from riesz.study.emulator.space import Space

MOST_LEVELS = 32  # an input with more values is taken to be rounded, and not to be on a grid


def levels(X: Array, space: Space) -> dict[int, Array]:
    """By column, the values of each continuous input that has at most one for every two runs."""
    found = {int(j): np.unique(X[:, j]) for j in _continuous(space)}
    found = {j: values for j, values in found.items() if 1 < len(values) <= MOST_LEVELS}
    most = len(np.unique(X, axis=0)) / 2 if found else 0
    return {j: values for j, values in found.items() if len(values) <= most}


def doubts(function: Callable[[Array], Array], X: Array, column: int, values: Array) -> Array:
    """Two errors that the function may have at X, and that vanish at these values of one input.

    One is its distance from its chords. The other is that with a sign that alternates from one
    gap to the next, as the error of an interpolating polynomial does.
    """
    upper = np.searchsorted(values, X[:, column]).clip(1, len(values) - 1)
    low, high, own = values[upper - 1], values[upper], np.arange(X.shape[1]) == column
    at_low, at_high = (function(np.where(own, end[:, None], X)) for end in (low, high))
    gap = at_low + (at_high - at_low) * ((X[:, column] - low) / (high - low)) - function(X)
    return np.array([gap, gap * (-1) ** upper])


def blind_spot(X: Array, space: Space, names: Sequence[str]) -> str:
    """Say what kind of effect these runs could not show however large it was, if there is one."""
    for j, values in levels(X, space).items():
        if len(values) == 2:
            return f"The runs give {names[j]} only two values, so they show no curvature"
    columns = [j for j in _continuous(space) if np.ptp(X[:, j])]
    tallies = (np.unique(X[:, j], return_counts=True) for j in columns)
    moved = X[:, columns] != [values[counts.argmax()] for values, counts in tallies]
    for i, j in np.argwhere(~(moved.T @ moved))[:1]:
        pair = f"{names[columns[i]]} and {names[columns[j]]}"
        return f"The runs never vary {pair} together, so they show no interaction"
    return ""


def _continuous(space: Space) -> Array:
    ordered = np.sort(space.reference, axis=0)
    return np.flatnonzero((ordered[1:] > ordered[:-1]).mean(0) > 1 / 2)
