"""How fast a rule converges on integrands rougher than it was built for.

These are Theorems 1 to 3 of Kanagawa, Sriperumbudur and Fukumizu (2016). The rule has worst-case
error O(n^−b) in its own space, and Σw² = O(n^−2c). Each function returns the exponent e of the
error O(n^−e), so a result of zero or less promises nothing.
"""

from numbers import Real

from riesz.checks import as_positive
from riesz.errors import InputError


def power_space_rate(b: float, theta: float, *, c: float = 0.5) -> float:
    """Theorem 1: random points, and an integrand in the θ-th power of the rule's space.

    The exponent is θb − (1/2 − c)(1 − θ).

    Examples
    --------
    >>> power_space_rate(3, 1 / 3)  # built for Korobov order 3, used on order 1
    1.0
    """
    if as_positive(theta, "theta") > 1:
        raise InputError(
            f"theta is {theta}, but the theorem is about larger spaces. Use at most 1."
        )
    if not isinstance(c, Real) or not 0 <= float(c) <= 0.5:
        raise InputError(f"c must be from 0 to 0.5, which equal weights reach, not {c!r}.")
    return theta * as_positive(b, "b") - (0.5 - c) * (1 - theta)


def sobolev_rate(b: float, assumed: float, true: float, *, c: float = 0.5) -> float:
    """Theorem 2: fixed points, built for Sobolev order r = `assumed`, used on order s = `true`.

    The exponent is bs/r − (1/2 − c)(1 − s/r). Smoothness beyond r is not counted on.

    Examples
    --------
    >>> sobolev_rate(4, 4, 2, c=0.25)
    1.875
    """
    share = as_positive(true, "true") / as_positive(assumed, "assumed")
    return power_space_rate(b, min(share, 1), c=c)


def separated_rate(b: float, assumed: float, true: float) -> float:
    """Theorem 3: as `sobolev_rate`, for any weights, if no two points are within C·n^(−b/r).

    The exponent is bs/r.

    Examples
    --------
    >>> separated_rate(2, 4, 3)  # a grid in the plane has b = r/2
    1.5
    """
    return sobolev_rate(b, assumed, true)
