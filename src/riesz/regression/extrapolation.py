"""How a fit goes on outside the range of its columns.

Inside the data a line and a curve that levels off past them fit equally well, so the kernel cannot
know. Far out, the prediction is therefore the one at the edge, plus the column's slope. The slope
is followed until the most curved parabola that the data allow would have turned. Beyond that it
is followed only in so far as the data favour a line over a curve.
"""

from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from riesz.checks import Array
from riesz.regression.polynomials import Polynomials, on_unit_range, some_rows
from riesz.regression.rows import Rows

# The kernel's own extrapolation hands over at about this distance from the edge, in half-ranges.
HAND_OVER = 1.0
# The same for times. What the kernel has learned of a wandering level says little of its future.
HAND_OVER_IN_TIME = 0.05
# The polynomials have a degree within these, and this many rows to a coefficient.
DEGREES, ROWS_PER_COEFFICIENT = (2, 5), 5
# Slopes and bends are allowed within their 95% intervals.
STANDARD_ERRORS = float(special.ndtri(0.975))
# The coefficients of a curve fall with their degree by one of these ratios: from that of a
# logarithm over a few decades to that of one over a doubling.
DECAYS = 2.0 ** -np.arange(1, 5)
# A lesser Bayes factor is not worth a mention (Kass and Raftery, 1995), and earns a line nothing.
SUBSTANTIAL = 3.0


class Continued(NamedTuple):
    """Where to evaluate the fit, what to add, and how much less or more may be right."""

    points: Array
    shift: Array
    below: Array
    above: Array


@dataclass(frozen=True, eq=False)
class Continuation:
    """Each array has an entry for each of the `columns`. Distances are in half of their ranges.

    Attributes
    ----------
    slopes, doubts : the slope of the warped target, and its margin of error.
    bends : the half of its second derivative that is beyond doubt.
    reaches : (2, columns) array
        How far the slope is followed below and above.
    hand_overs : the distance at which this takes over from the kernel.
    timed : which columns are times. The errors of forecasts are measured, and need no bounds here.
    straights : the share of the slope that goes on beyond its reach.
    """

    columns: Array
    lows: Array
    highs: Array
    slopes: Array
    doubts: Array
    bends: Array
    reaches: Array
    hand_overs: Array
    timed: Array
    straights: Array | float = 0.0

    @classmethod
    def fit(cls, rows: Rows, z: Array, times: list[int]) -> Self | None:
        """From warped targets (n,), and the numbers of the columns that are times."""
        count, dim = rows.X.shape
        degree = int(np.clip(count // (ROWS_PER_COEFFICIENT * dim), *DEGREES))
        ends = rows.ends()
        assert ends is not None
        lows, highs = ends
        some, height = some_rows(count, dim * degree), float(np.ptp(z))
        u = on_unit_range(rows.points(some), lows, highs)
        if count <= degree + 1 or not height or not np.ptp(u, axis=0).any():
            return None
        fit = Polynomials.fit(u, (z[some] - z.min()) / height, rows.weights[some], degree)
        columns = np.flatnonzero(fit.levels > 2)
        c, R, margin = fit.coefficients[columns], fit.factors[columns], STANDARD_ERRORS * fit.error
        # The second polynomial is (3u²/2 − R₁₂u/R₁₁)/R₂₂ and a constant.
        first, second = 1 / R[:, 1, 1], 1.5 / np.maximum(abs(R[:, 2, 2]), np.finfo(float).eps)
        slopes, vertices = c[:, 0] * first, R[:, 1, 2] * first / 3
        turns = abs(slopes) / (2 * second * (np.linalg.norm(c[:, 1:], axis=1) + margin) + 1e-290)
        sure = np.sign(c[:, 1] * R[:, 2, 2]) * np.maximum(abs(c[:, 1]) - margin, 0) * second
        timed = np.isin(columns, times)
        hand_overs = np.where(timed, HAND_OVER_IN_TIME, HAND_OVER)
        reaches = np.maximum(turns - abs(np.array([[-1], [1]]) - vertices), hand_overs / 2)
        slopes, doubts, sure = (height * each for each in (slopes, margin * abs(first), sure))
        box, straights = (lows[columns], highs[columns]), _straightness(fit, columns) * ~timed
        return cls(columns, *box, slopes, doubts, sure, reaches, hand_overs, timed, straights)

    def __call__(self, points: Array) -> Continued | None:
        """For points on the host. None if all are inside."""
        own = points[:, self.columns]
        edges = np.clip(own, self.lows, self.highs)
        if not (beyond := own - edges).any():
            return None
        # Products of distances and of targets of any size must stay finite.
        distances = np.clip(beyond / (self.highs - self.lows) * 2, -1e50, 1e50)
        kept = np.exp(-((distances / self.hand_overs) ** 4))
        moved = points.copy()
        moved[:, self.columns] = np.where(beyond != 0, edges + kept * beyond, own)
        chosen = self.slopes * np.clip(distances, -self.reaches[0], self.reaches[1])
        line, doubt = self.slopes * distances, self.doubts * abs(distances)
        chosen += self.straights * (line - chosen)
        # A bend that steepens the line may go on. One that flattens it ends at level.
        steeper = line + np.where(self.bends * line > 0, self.bends * distances**2, 0)
        shares = (1 - kept) * ~self.timed
        return Continued(
            moved,
            ((1 - kept) * chosen).sum(axis=1, keepdims=True),
            (shares * (chosen - np.minimum(steeper - doubt, 0))).sum(axis=1, keepdims=True),
            (shares * (np.maximum(steeper + doubt, 0) - chosen)).sum(axis=1, keepdims=True),
        )

    def __repr__(self) -> str:
        return f"Continuation({len(self.columns)} columns)"


def _straightness(fit: Polynomials, columns: Array) -> Array:
    """1 − SUBSTANTIAL / B, or 0, where B is the Bayes factor of a line over a curve.

    A curve's coefficient of degree k is normal, of the size c₁·decay^(k − 1). The second is about
    that, of either sign, within a third: so the decays' laws meet, and none of them is a line.
    """
    z = fit.coefficients[columns] / max(fit.error, np.finfo(float).eps)
    degrees = np.arange(2, z.shape[1] + 1)
    sizes = z[:, :1] * np.r_[DECAYS, -DECAYS][:, None, None] ** (degrees - 1)
    sizes *= degrees < fit.levels[columns, None]
    means, variances = sizes * (degrees == 2), np.where(degrees == 2, sizes / 3, sizes) ** 2
    logs = z[:, 1:] ** 2 - (z[:, 1:] - means) ** 2 / (1 + variances) - np.log1p(variances)
    of_curve = special.logsumexp(logs.sum(axis=2) / 2, axis=0, b=SUBSTANTIAL / len(sizes))
    return -np.expm1(np.minimum(of_curve, 0))
