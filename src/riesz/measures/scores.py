"""Between probabilities and standard normal scores."""

from functools import cache

import numpy as np

from riesz.checks import Array

# The table's nodes are the floats with this many binary digits, from 2^-54 up to 1/2. They crowd
# where the quantile is steep, so a cubic about the nearest one is good to 1e-14 everywhere.
_DIGITS = 10
_DROPPED = 52 - _DIGITS
_SMALLEST = 2.0**-54
_FIRST_NODE, _LAST_NODE = (np.array([_SMALLEST, 0.5]).view(np.int64) >> _DROPPED).tolist()
# Values in one pass: the five arrays of a pass stay in the processor's cache.
_BLOCK = 2**14


def normal_quantile(U: Array) -> Array:
    """Return the standard normal quantiles of probabilities, in a third of `ndtri`'s time.

    Examples
    --------
    >>> normal_quantile(np.array([0.025, 0.5])).round(5)
    array([-1.95996,  0.     ])
    """
    U = np.asarray(U, float)
    if U.flags.f_contiguous and not U.flags.c_contiguous:
        return normal_quantile(U.T).T
    flat = U.reshape(-1)
    scores = np.empty(flat.shape)
    for start in range(0, len(flat), _BLOCK):
        _expand(flat[start : start + _BLOCK], scores[start : start + _BLOCK])
    return scores.reshape(U.shape)


def normal_cdf(Z: Array) -> Array:
    """Return the probabilities below standard normal scores, strictly between 0 and 1."""
    from scipy.special import ndtr

    return np.clip(ndtr(Z), np.finfo(float).tiny, 1 - 2.0**-53)


@cache
def _table() -> tuple[Array, Array]:
    """Return the quantile at each node, and its slope."""
    from scipy.special import ndtri

    scores = ndtri((np.arange(_FIRST_NODE, _LAST_NODE + 1) << _DROPPED).view(float))
    return scores, np.sqrt(2 * np.pi) * np.exp(scores**2 / 2)


def _expand(u: Array, out: Array) -> None:
    """Write the Taylor series z + s + z s²/2 + (1 + 2z²) s³/6, where s is the first-order step."""
    tail = np.subtract(1, u)
    np.minimum(tail, u, out=tail)
    if not tail.min() >= _SMALLEST:
        from scipy.special import ndtri

        tabulated = tail >= _SMALLEST
        _expand(np.where(tabulated, u, 0.5), out)
        out[~tabulated] = ndtri(u[~tabulated])
        return
    node = tail.view(np.int64) + (1 << _DROPPED - 1)
    node &= -1 << _DROPPED
    tail -= node.view(float)
    node >>= _DROPPED
    node -= _FIRST_NODE
    z, step = (column.take(node) for column in _table())
    step *= tail
    product = np.multiply(z, step, out=tail)
    np.multiply(product, 2, out=out)
    out += 3
    out *= product
    out += np.square(step, out=tail)
    out *= 1 / 6
    out += 1
    out *= step
    out += z
    # Flipping the sign bit above 1/2 takes half the time of np.copysign.
    signs = np.subtract(0.5, u, out=tail).view(np.int64)
    signs &= -1 << 63
    np.bitwise_xor(out.view(np.int64), signs, out=out.view(np.int64))
