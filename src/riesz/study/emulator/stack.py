"""One output's surrogates, blended by their errors at runs that they have not seen.

The weights are not negative, add up to 1, and give the least left-out error: Breiman's stacked
regression (1996).
"""

import numpy as np
from scipy.optimize import nnls

from riesz.checks import Array
from riesz.gaussian.tolerances import TINY
from riesz.study.candidate import FEWEST_POINTS
from riesz.study.emulator.members import FOLDS, Member, cross_validated, members_for
from riesz.study.emulator.sites import Sites

# These save time in every later prediction.
MOST_MEMBERS, LEAST_SHARE = 3, 0.1
RIVALS = 2  # members whose departures from the blend stand for its error


class Stack:
    """The blend for some rows of values, which have about unit range.

    Parameters
    ----------
    sites, rows
        The runs.
    spread : Sites
        Weighted points of the whole measure, at which the members are compared.
    zero : float
        The model's 0, on the scale of the rows.

    Attributes
    ----------
    left_out : (rows, n) array
    members, shares
        Those in the blend, the weightiest first, and their weights.
    """

    def __init__(self, sites: Sites, rows: Array, spread: Sites, zero: float) -> None:
        assert sites.weights is not None
        members, root = members_for(sites, rows, zero), np.sqrt(sites.weights)
        errors = np.array([(member.left_out * root).ravel() for member in members])
        penalties = _extrapolation(members, errors, spread)
        penalised = np.hstack([errors, np.diag(penalties)])
        shares = least_error(penalised)
        kept = np.argsort(-shares, kind="stable")[:MOST_MEMBERS]
        kept = kept[shares[kept] >= min(LEAST_SHARE, shares.max())]
        self.members, self.shares = [members[i] for i in kept], least_error(penalised[kept])

        checked = [cross_validated(member, sites, rows) for member in self.members]
        self.left_out = np.tensordot(self.shares, [left_out for left_out, _ in checked], 1)
        if sites.count < FEWEST_POINTS:
            self.left_out = members[0].left_out  # So few runs can vouch for no more than the mean.
        size = np.linalg.norm(self.left_out * root)

        # Each doubt is a rival less a centre, scaled so that it has that size at unseen runs.
        self._leader = next((i for i, (_, parts) in enumerate(checked) if parts), 0)
        of_leader, self._parts = checked[self._leader]
        apart = sum(
            np.sum(((part.left_out - of_leader) * root * (part.left_out != 0)) ** 2)
            for part in self._parts
        )
        self._part_scale = size / np.sqrt(max(apart, size**2, TINY))
        apart = np.linalg.norm(errors - self.shares @ errors[kept], axis=1)
        order = np.argsort(np.linalg.norm(penalised, axis=1), kind="stable")
        others = [i for i in order if apart[i] and (i != kept[0] or len(kept) > 1)][:RIVALS]
        self._rivals = [(members[i], size / max(apart[i], size)) for i in others]

    def __call__(self, sites: Sites) -> Array:
        return np.tensordot(self.shares, [member(sites) for member in self.members], 1)

    def doubts(self, sites: Sites) -> Array:
        """Functions whose squares add up to the error's, with shape (FOLDS + RIVALS, rows, n).

        Unlike residuals at the runs, they show how errors hang together, and how they grow where
        there are no runs. The first are the leading member's changes as each fold of runs is left
        out, as in a grouped jackknife. The others are members less the blend.
        """
        known = {id(member): member(sites) for member in self.members}
        leader, blend = (
            known[id(self.members[self._leader])],
            np.tensordot(self.shares, [*known.values()], 1),
        )
        doubts = np.zeros((FOLDS + RIVALS, *blend.shape))
        for doubt, part in zip(doubts, self._parts, strict=False):
            doubt[:] = self._part_scale * (part(sites) - leader)
        for doubt, (member, scale) in zip(doubts[FOLDS:], self._rivals, strict=False):
            values = known[id(member)] if id(member) in known else member(sites)
            doubt[:] = scale * (values - blend) / np.sqrt(len(self._rivals))
        return doubts


def least_error(errors: Array) -> Array:
    """The s ≥ 0 with Σs = 1 and the least |Σ sₖeₖ|, for the rows eₖ.

    Any s ≥ 0 that minimises |Σ sₖeₖ|² + (1 − Σs)² is a multiple of it.
    """
    sizes = np.linalg.norm(errors, axis=1).clip(np.sqrt(TINY))
    scales = sizes.min() / sizes
    system = np.vstack([(errors / sizes[:, None]).T, scales])
    shares = nnls(system, np.r_[np.zeros(errors.shape[1]), 1])[0] * scales
    return shares / shares.sum()


def _extrapolation(members: list[Member], errors: Array, spread: Sites) -> Array:
    """The error that each member is suspected of where there are no runs.

    Two members may agree at the runs and part between and beyond them. Each member's error is
    raised in the ratio of those two distances from its nearest other (Schuurmans, 1997), by no
    more than their difference.
    """
    assert spread.weights is not None
    with np.errstate(all="ignore"):
        values = np.array(
            [(member(spread) * np.sqrt(spread.weights)).ravel() for member in members]
        )
        at_runs, anywhere = (
            np.array([((rows - row) ** 2).sum(1) for row in rows]) for rows in (errors, values)
        )
    anywhere = np.fmin(np.maximum(anywhere, at_runs), np.sqrt(np.finfo(float).max))
    nearest = np.arange(len(members)), (anywhere + np.diag([np.inf] * len(members))).argmin(1)
    share = (errors**2).sum(1) / np.maximum(at_runs[nearest], (errors**2).sum(1)).clip(TINY)
    return np.sqrt((anywhere - at_runs)[nearest] * share)
