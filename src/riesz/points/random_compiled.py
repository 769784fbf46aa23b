"""The numbers of NumPy's SFC64 generator, from a loop that keeps its state in registers."""

import numpy as np

from riesz.checks import Array
from riesz.engines.jit import jit

_ONE, _THREE, _ELEVEN, _ROTATION, _COUNTER_ROTATION = np.array([1, 3, 11, 24, 40], np.uint64)


@jit
def fill(state: Array, out: Array) -> None:
    """Write what `Generator.random` would from this state, but 2^-53 in place of 0."""
    a, b, c, counter = state
    for i in range(len(out)):
        word = a + b + counter
        counter += _ONE
        a, b = b ^ (b >> _ELEVEN), c + (c << _THREE)
        c = ((c << _ROTATION) | (c >> _COUNTER_ROTATION)) + word
        out[i] = np.maximum(np.int64(word >> _ELEVEN), 1) * 2.0**-53
