"""One output's surrogates, blended by their errors at runs that they have not seen.

The weights are not negative, add up to 1, and give the least left-out error: Breiman's stacked
regression (1996).
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.optimize import nnls

from riesz.checks import Array
from riesz.surrogates import metric, selection
from riesz.surrogates.base import Family
from riesz.surrogates.design import Design

RIVALS = 3  # members whose departures from the blend stand for its error


@dataclass(frozen=True)
class Member:
    """A fitted function, and its residuals at runs that were left out of the fit: (rows, n)."""

    name: str
    function: Callable[[Design], Array]
    left_out: Array
    fit: Any = None


class Stack:
    """The blend for some rows of values, which have about unit range.

    Attributes
    ----------
    left_out : (rows, n) array
    members, shares
        Those in the blend, and their weights.
    """

    def __init__(self, members: list[Member], weights: Array) -> None:
        errors = np.array([(member.left_out * np.sqrt(weights)).ravel() for member in members])
        sizes = np.linalg.norm(errors, axis=1).clip(np.finfo(float).tiny)
        shares = _least_error(errors, sizes)
        self.members = [member for member, share in zip(members, shares, strict=True) if share]
        self.shares = shares[shares > 0]
        self.left_out = np.tensordot(self.shares, [each.left_out for each in self.members], 1)
        blend = shares @ errors
        apart = np.linalg.norm(errors - blend, axis=1)
        others = [i for i in np.argsort(sizes, kind="stable") if shares[i] < 1 and apart[i]]
        self._rivals = [(members[i], np.linalg.norm(blend) / apart[i]) for i in others[:RIVALS]]

    def __call__(self, design: Design) -> Array:
        return np.tensordot(self.shares, [member.function(design) for member in self.members], 1)

    def doubts(self, design: Design) -> Array:
        """`RIVALS` functions that the error may look like, with shape (RIVALS, rows, n).

        Each is a member less the blend, scaled to the blend's left-out error. Unlike residuals at
        the runs, they show how errors hang together, and how they grow where there are no runs.
        """
        known = {id(member): member.function(design) for member in self.members}
        blend = np.tensordot(self.shares, list(known.values()), 1)
        doubts = np.zeros((RIVALS, *blend.shape))
        for doubt, (member, scale) in zip(doubts, self._rivals, strict=False):
            values = known[id(member)] if id(member) in known else member.function(design)
            doubt[:] = scale * (values - blend) / np.sqrt(len(self._rivals))
        return doubts


def members_for(design: Design, rows: Array, weights: Array) -> list[Member]:
    """The mean, and a fit by each family that can take these rows."""
    mean, count = (rows @ weights)[:, None], design.count
    left_out = (rows - mean) * count / max(count - 1, 1)
    members = [Member("mean", lambda design: np.repeat(mean, design.count, 1), left_out)]
    if not np.ptp(rows, axis=1).any():
        return members
    for family in dict.fromkeys([*selection.FAMILIES, metric.FAMILY]):
        if design.dim <= family.most_dim and (family.many_rows or len(rows) == 1):
            members += fitted(family, design, rows)
    return members


def fitted(family: Family, design: Design, rows: Array, previous: Any = None) -> list[Member]:
    """The family's fit, unless it breaks down. Runs beyond its limit only check it."""
    polynomials, T, most = design.polynomials, design.coordinates, family.most_points
    first = Design(polynomials, T[:, :most], design.ordered, design.weights[:most])
    with np.errstate(all="ignore"):
        try:
            found = family.fit(first, rows[:, : first.count], previous)
        except np.linalg.LinAlgError:
            return []
        if not found:
            return []
        left_out = found.left_out_residuals
        if design.count > most:
            left_out = np.hstack(
                [left_out, rows[:, most:] - found(Design(polynomials, T[:, most:]))]
            )
    usable = np.isfinite(left_out).all() and np.isfinite(found.integral).all()
    return [Member(family.name, found, left_out, found.function)] if usable else []


def _least_error(errors: Array, sizes: Array) -> Array:
    """The s ≥ 0 with Σs = 1 and the least |Σ sₖeₖ|.

    Any s ≥ 0 that minimises |Σ sₖeₖ|² + (1 − Σs)² is a multiple of it.
    """
    scales = sizes.min() / sizes
    system = np.vstack([(errors / sizes[:, None]).T, scales])
    shares = nnls(system, np.r_[np.zeros(errors.shape[1]), 1])[0] * scales
    return shares / shares.sum()
