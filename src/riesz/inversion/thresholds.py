"""What counts as significant, as large and as negligible, anywhere in an inversion."""

from scipy.special import ndtri

from riesz.gaussian.significance import FALSE_ALARMS

# Long records make any flaw significant, so it must also change a size by this factor.
LEAST_RATIO = 1.5
# A correlation r between neighbours multiplies a mean's variance by (1 + r)/(1 − r).
LEAST_CORRELATION = (LEAST_RATIO - 1) / (LEAST_RATIO + 1)
# An error of this many standard deviations widens a band by √(1 + 0.3²), or under 5%.
NEGLIGIBLE_ERROR = 0.3
# Residuals below this share of the data's peak, and rows of a plane so weak, are
# the method's own error.
EXACT = 1e-7
# On a line, anything below this share of the matrix or of the data is the quadrature's error.
QUADRATURE_ERROR = 1e-10


def significant(tests: float = 1) -> float:
    """Return the standard deviations that chance seldom exceeds in any of so many tests.

    This is Bonferroni's bound at the rate of false alarms.

    Examples
    --------
    >>> round(significant(), 1), round(significant(30), 1)
    (3.1, 4.0)
    """
    return float(-ndtri(FALSE_ALARMS / max(tests, 1)))
