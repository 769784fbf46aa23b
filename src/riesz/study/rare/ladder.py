"""Surfaces for ever more of the runs, each of which predicts the next batch before it sees it.

The batches follow from the number of runs alone. So the fit and its checks depend only on the runs
and their order, whether they came from a search, a file or a checkpoint.
"""

from dataclasses import dataclass
from functools import cached_property
from hashlib import sha256

import numpy as np

from riesz.checks import Array
from riesz.study.rare.planes import Facets, rival
from riesz.study.rare.surface import Surface, learn

BATCH = 8  # every batch is a multiple of this, so as to keep that many workers busy
SURPRISE = 3.0  # errors of this many deviations show that the kernel was wrong
MOST_KEPT = 128  # rungs, which is enough for several outputs


@dataclass(frozen=True)
class Rung:
    """Two fits, and for each of their runs what was predicted, and the error in deviations.

    Both are NaN for the first runs, which nothing predicted. `before` counts the runs up to the
    last batch.
    """

    smooth: Surface
    rival: Facets
    predicted: Array
    errors: Array
    before: int

    @cached_property
    def surface(self) -> Surface | Facets:
        """The one that predicts."""
        return self.rival if self.rival.is_exact() else self.smooth


def next_count(count: int) -> int:
    """The number of runs at the end of the next batch, which adds up to a quarter."""
    end = 2 * BATCH
    while end <= count:
        end += BATCH * max(end // (4 * BATCH), 1)
    return end


def climbed(T: Array, y: Array, kept: dict[bytes, Rung]) -> Rung:
    """The top rung for these coordinates and values, which must vary. `kept` saves time."""
    count, rung = int(np.argmax(y != y[0])), None
    while count < len(y):
        count = min(next_count(count), len(y))
        key = sha256(T[:, :count].tobytes() + y[:count].tobytes()).digest()
        kept[key] = rung = kept.pop(key, None) or _above(rung, T[:, :count], y[:count])
        if len(kept) > MOST_KEPT:
            del kept[next(iter(kept))]
    assert rung
    return rung


def _above(rung: Rung | None, T: Array, y: Array) -> Rung:
    if not rung:
        smooth, unchecked = learn(T, y, None, afresh=True), np.full(len(y), np.nan)
        return Rung(smooth, rival(T, y, smooth.warp), unchecked, unchecked, 0)
    surface, before = rung.surface, len(rung.errors)
    mean, deviation = surface.predict(T[:, before:])
    errors = (surface.warp(y[before:]) - mean) / np.hypot(deviation, surface.noise)
    smooth = learn(T, y, rung.smooth, afresh=np.mean(errors**2) > SURPRISE**2)
    return Rung(
        smooth,
        rival(T, y, smooth.warp),
        np.r_[rung.predicted, surface.warp.inverse(mean)],
        np.r_[rung.errors, errors],
        before,
    )
