"""Signs, in residuals and coefficients, that a surrogate errs where there are no points.

A size here is an error in f times the share of the measure on which it may occur.
"""

import numpy as np

from riesz.checks import Array
from riesz.surrogates.design import Design

FEWEST_DEGREES = 5  # in use on an axis, to tell how its terms decay
SLOW_DECAY = 0.35  # terms that shrink more than this as the degree doubles fall geometrically
SPIKED_SHARE = 0.98  # of the squared residuals; the worst points at a jump or a cusp hold less
MANY = 256  # points, of which two may graze one feature
RIGID = 0.5  # the leverage below which a fit heeds the other points more than the point itself


def is_spiked(squares: Array, leverage: Array, total: Array | float) -> Array:
    """Whether one point, or two among many, hold nearly all of the squared residuals' total.

    Then a point has grazed a feature that the surrogate knows nothing of, and its size is anyone's
    guess. Points that the fit could bend to, as at an edge, are no evidence of that. Neither are
    residuals at the level of rounding.
    """
    few = np.sort(squares * (leverage < RIGID))[..., -1 - (squares.shape[-1] >= MANY) :].sum(-1)
    return few > SPIKED_SHARE * total + 1e-22


def edge_bias(effects: Array, design: Design, left_out: Array) -> Array:
    """Σ (the terms that a series lacks at an end) × (the gap there), over the ends of all axes.

    `effects`, of shape (rows, dim, degrees), are the coefficients cₖ of each axis on its own. Let K
    be the last degree that stands out from the noise, and S(K) the sum of cₖφₖ(end) over
    K/2 < k ≤ K. Where f has an algebraic or logarithmic singularity at that end, the terms keep
    one sign and follow a power of k. The next octave S(2K) is then S(K)·ρ, with ρ = S(K)/S(K/2).
    Terms of mixed sign or of fast decay point to no singularity, and are faded out.
    """
    degrees = np.arange(effects.shape[-1])
    noise = np.abs(left_out).mean(-1)[:, None, None] / np.sqrt(design.count)
    last = (degrees * (np.abs(effects) > 2 * noise)).max(-1, keepdims=True)
    terms = effects[..., None] * design.at_edges(degrees[-1])

    def between(low: Array, high: Array) -> Array:
        return terms * ((low < degrees) & (degrees <= high))[..., None]

    top, below = (np.abs(between(k // 2, k).sum(2)) for k in (last, last // 2))
    ratio = np.minimum(top / (below + 1e-300), 1)
    next_octave = np.where(last >= FEWEST_DEGREES, top * ratio, 0)

    # Each of these is 1 at a singularity, and its power makes it all but 0 elsewhere.
    both = between(last // 4, last)
    one_sign = (np.abs(both.sum(2)) / (np.abs(both).sum(2) + 1e-300)) ** 8
    slow = np.minimum(ratio / SLOW_DECAY, 1) ** 3
    return (next_octave * one_sign * slow * design.gaps()).sum((1, 2))
