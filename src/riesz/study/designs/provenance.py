"""What existing runs say about how they were drawn: repeated, as a net, or from another law."""

import numpy as np
from scipy.special import ndtri

from riesz.checks import Array
from riesz.engines import linalg
from riesz.errors import InputError
from riesz.measures import Measure
from riesz.measures.base import inside_cube
from riesz.points.sobol import sobol
from riesz.study.designs.strata import Strata
from riesz.study.designs.stretch import Stretch

SAME = 1e-6  # rows this close in every quantile are one run, repeated
ROUNDED = 1e-4  # how far a quantile may have moved when its point was written to a file
GRID_STEPS = 8  # so many equal gaps between the values of an input show that it was rounded
FALSE_ALARM = 2e-4  # the chance that rows which do follow the measure are said not to
REFERENCE = 4096  # points of the measure that the rows are compared with
MOST_PAIRED_DIM = 64


def quantiles(X: Array, measure: Measure) -> Array | None:
    """The points in the unit cube, or None where the measure has no way back to it."""
    try:
        return measure.to_unit(X)
    except InputError:
        return None


def held_axes(measure: Measure) -> Array:
    """The axes of the cube that move no point, such as that of `Uniform(1, 1)`."""
    low, high = measure.to_unit(measure.from_unit(np.outer([0.25, 0.75], [1] * measure.unit_dim)))
    return (low == high) & ~measure.discrete_axes


def merged(X: Array, y: Array, U: Array, measure: Measure) -> tuple[Array, Array, Array]:
    """Each repeated run once, in the order of first appearance, with the mean of its values."""
    # Far in a tail, rows of any distance share their quantile, so there they must be equal.
    far, exact = (np.minimum(U, 1 - U) < SAME).any(1), np.full(len(X), -1)
    exact[far] = np.unique(X[far], axis=0, return_inverse=True)[1].ravel()
    cells = np.ascontiguousarray(np.column_stack([np.rint(U / SAME), exact]), dtype=np.int64)
    keys = cells.view(f"V{8 * cells.shape[1]}").ravel()
    _, first, group, counts = np.unique(keys, True, True, True)
    if len(first) == len(X) or _by_chance(X, counts, measure):
        return X, y, U
    # Averaging the differences from the first value leaves equal values exactly as they were.
    sums = np.zeros_like(y[first])
    np.add.at(sums, group, y - y[first][group])
    order = np.argsort(first)
    return X[first[order]], (y[first] + (sums.T / counts).T)[order], U[first[order]]


def _by_chance(X: Array, counts: Array, measure: Measure) -> bool:
    """Whether rounding explains the equal rows. Merging those would thin out the law's centre."""
    draws, expected = measure.sample(REFERENCE, np.random.default_rng(0)), len(X) ** 2.0
    for column, drawn in zip(X.T, draws.T, strict=True):
        gaps, often = np.unique(np.log(np.diff(np.unique(column))).round(4), return_counts=True)
        if len(gaps) and often.max() < min(GRID_STEPS, often.sum()):
            return False
        cells = np.rint(drawn / np.exp(gaps[often.argmax()])) if len(gaps) else drawn
        expected *= _equal_pairs(np.unique(cells, return_counts=True)[1]) / REFERENCE**2
    return counts.min() == 1 and _equal_pairs(counts) < 1.2 * expected + 4 * np.sqrt(expected)


def _equal_pairs(counts: Array) -> float:
    return float(counts @ (counts - 1))


def is_net(U: Array) -> bool:
    """Whether the rows, in their order, fill every axis as a scrambled Sobol' sequence does."""
    whole = 1 << len(U).bit_length() >> 1
    if whole < 16 or not U.shape[1] or U[0].max() < ROUNDED:
        return False
    for size in (8, whole // 2, whole):
        blocks = np.sort(U[:whole].reshape(-1, size, U.shape[1]), axis=1)
        middles = (np.arange(size)[:, None] + 0.5) / size
        if np.abs(blocks - middles).max() > 0.5 / size + ROUNDED:
            return False
    return True


def stretched_head(U: Array, continuous: Array, measure: Measure) -> Array | None:
    """The log weights of the first 2^k rows, if those are the stretched net of `integrate`."""
    if not (stretch := Stretch(measure)):
        return None
    origins = stretch.origins(U)
    for count in 1 << np.arange(len(U).bit_length() - 1, 3, -1):
        head = origins[:count]
        gaps = np.sort(head[:, continuous], axis=0).T - (np.arange(count) + 0.5) / count
        if np.abs(gaps).max(initial=0) <= 0.5 / count + ROUNDED and continuous.any():
            return stretch.of_quantiles(head)[1] + Strata(measure).log_weights_at(U[:count])
    return None


def stratification(U: Array, measure: Measure) -> Strata | None:
    """The strata of `integrate`, if a likelihood-ratio test says that the rows came from them."""
    strata = Strata(measure)
    return strata if strata.log_weights_at(U).sum() < np.log(FALSE_ALARM) else None


def mismatch(
    X: Array, U: Array | None, measure: Measure, strata: Strata | None = None
) -> str | None:
    """Say how the rows clearly differ from the measure, if they do.

    Each column is ranked among points of the measure. The first three moments of those ranks, and
    their products in pairs, are then held against the measure's own.
    """
    net = sobol(measure.unit_dim, np.random.default_rng(0)).points(0, REFERENCE)
    reference = measure.from_unit(strata.of_quantiles(net)[0] if strata else net)
    if U is not None:
        X, reference = U, measure.to_unit(reference)
    ladder = np.sort(reference, axis=0)
    (seen, _), (expected, spread) = (_moments(_ranks(rows, ladder)) for rows in (X, reference))
    scores = np.abs(seen - expected) / (spread * np.sqrt(1 / len(X) + 1 / REFERENCE) + 1e-9)
    # The sum of few bounded terms has a heavier tail than a normal law if they are skewed.
    if scores.max() < -ndtri(FALSE_ALARM / 2 / scores.size) * (1 + 1 / np.sqrt(len(X))):
        return None
    row, column = np.unravel_index(scores.argmax(), scores.shape)
    row = 1 if row - 3 == column else row
    if row >= 3:
        return f"inputs {row - 3} and {column} (counting from 0) depend on each other differently"
    return f"input {column} (counting from 0) has a different {('centre', 'spread', 'skew')[row]}"


def unvaried(X: Array, measure: Measure) -> str | None:
    """Name a discrete input that has one value in all rows, though its law has others."""
    if measure.dim != measure.unit_dim:
        return None
    ends = measure.from_unit(inside_cube(np.outer([0, 1], np.ones(measure.dim))))
    stuck = measure.discrete_axes & (ends[0] != ends[1]) & (X[0] == X).all(0)
    return f"input {stuck.argmax()} (counting from 0)" if stuck.any() else None


def _ranks(X: Array, ladder: Array) -> Array:
    """Mid-ranks in [−1, 1], which suit atoms too."""
    ranks = [
        np.searchsorted(steps, column, "left") + np.searchsorted(steps, column, "right")
        for steps, column in zip(ladder.T, X.T, strict=True)
    ]
    return np.transpose(ranks) / len(ladder) - 1


def _moments(ranks: Array) -> tuple[Array, Array]:
    """Means and deviations of the statistics, with one column for each input."""
    squares = ranks**2
    single = np.array([ranks, squares, ranks * (squares - 0.6)])
    means, mean_squares = single.mean(1), (single**2).mean(1)
    if ranks.shape[1] <= MOST_PAIRED_DIM:
        means = np.vstack([means, linalg.gram(ranks) / len(ranks)])
        mean_squares = np.vstack([mean_squares, linalg.gram(squares) / len(ranks)])
    return means, np.sqrt((mean_squares - means**2).clip(0))
