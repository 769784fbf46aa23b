"""Lowering λ on a line, where the evidence would lose sparse counts."""

from dataclasses import replace

import numpy as np

from riesz.checks import Array
from riesz.gaussian.evidence import evidence_at
from riesz.gaussian.mixture import Candidate, Mixture
from riesz.inversion.counts import Total
from riesz.inversion.line.averaging import posterior_mean
from riesz.inversion.line.candidates import Basis
from riesz.inversion.thresholds import NEGLIGIBLE_ERROR


def keeping(total: Total, mixture: Mixture[Basis]) -> Mixture[Basis]:
    """Return the mixture with λ lowered, for the curves whose counts it loses."""
    if not (losing := total.lost(posterior_mean(mixture)) > 1).any():
        return mixture
    return Mixture([_lowered(total, each, losing) for each in mixture.candidates])


def _lowered(total: Total, first: Candidate[Basis], losing: Array) -> Candidate[Basis]:
    """Take the greatest λ that keeps the counts, if any does. The score pays for the move."""
    found = first
    for level in np.log(first.levels[::2]):
        if (level < found.centre).any():
            losing = losing & (total.lost(first.prior.fitted(found.posterior())) > NEGLIGIBLE_ERROR)
            if not losing.any():
                break
            lower = np.minimum(found.centre, level)
            found = replace(found, centre=np.where(losing, lower, found.centre))
    found = replace(found, centre=np.where(losing, first.centre, found.centre))
    before, after = (evidence_at(first.spectrum, np.exp(c.centre))[-1] for c in (first, found))
    spread = np.where(found.centre < first.centre, 0, first.spread)
    return replace(found, score=first.score + after - before, spread=spread)
