"""The seven rules for λ.

Each scores the levels of a sweep, (levels, outputs), and picks one level for each output.
Levels run from the smoothest fit to the roughest.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from riesz.checks import Array
from riesz.filters import Tikhonov
from riesz.gaussian import cross_validation
from riesz.gaussian.evidence import Evidence, log_evidence
from riesz.gaussian.levels import pool
from riesz.gaussian.path import Sweep, fitted_share

# A rougher minimum must beat a smoother one by this many standard errors. Chance does so about
# once in 200 fits, where it gives plain GCV a false minimum about once in 10.
SIGNIFICANT = 3.5
# A fit with this many times the most probable fit's norm must win on all the rows by this many
# such margins, which is about four standard deviations for one more component.
SWOLLEN, DECISIVE = 1.5, 3.0
# By Borell's inequality, the norm of Gaussian noise exceeds its root mean square by z times its
# largest scale with a chance of at most 1 − Φ(z). Here that is 2.3%.
LEPSKII_MARGIN = 2.0
# The L-curve's turn is measured over this share of its length, to smooth out single steps.
CORNER_REACH = 0.05
# A fit with this many times the most probable norm or noise level is far from the corner.
OFF_CORNER = 3.0


class Context(NamedTuple):
    """What a rule may need beyond the sweep."""

    evidence: Evidence
    pooled: bool
    rng: np.random.Generator


Choice = tuple[Array, Array]


def evidence(sweep: Sweep, context: Context) -> Choice:
    """The λ of greatest evidence. Another filter takes the fit nearest to that Tikhonov fit."""
    if sweep.filter == Tikhonov():
        scores = -log_evidence(sweep.spectrum, sweep.levels)
    else:
        spectrum = sweep.spectrum
        best = 1 / (sweep.t + context.evidence.regularization)
        distances = [
            (sweep.t * ((gains - best) * spectrum.projections) ** 2).sum(axis=0)
            for gains in sweep.gains
        ]
        scores = np.log(np.array(distances) + 1e-290)
    return scores, _pooled(scores, sweep, context).argmin(axis=0)


def leave_one_out(sweep: Sweep, context: Context) -> Choice:
    """The least error in predicting each row from all the others."""
    return _guarded(cross_validation.leave_one_out_error(sweep), sweep, context)


def generalised_cross_validation(sweep: Sweep, context: Context) -> Choice:
    """Leave-one-out with every leverage replaced by the mean (Golub, Heath and Wahba, 1979)."""
    errors, complement = _generalised(sweep)
    return _guarded(
        np.where(complement > cross_validation.LEAST_COMPLEMENT, errors, np.inf), sweep, context
    )


def holdout(sweep: Sweep, context: Context) -> Choice:
    """The least error on a random quarter of the rows, when fitted to the rest."""
    return _guarded(cross_validation.holdout_error(sweep, context.rng), sweep, context)


def discrepancy(sweep: Sweep, context: Context) -> Choice:
    """Morozov's principle: the smoothest fit whose residual is no larger than the noise."""
    spectrum, (level, sigma, _) = sweep.spectrum, context.evidence
    # Noise that happens to exceed its mean would be chased to λ = 0, so the residual need never
    # be smaller than that of the most probable fit.
    remains = spectrum.projections * level / (sweep.t + level)
    floor = (remains**2).sum(axis=0) + spectrum.leftover + spectrum.rounding
    scores = np.log(sweep.squared_residual / np.maximum(spectrum.freedom * sigma**2, floor))
    small = _pooled(scores, sweep, context) <= 1e-9
    small[-1] = True
    return scores, small.argmax(axis=0)


def l_curve(sweep: Sweep, context: Context) -> Choice:
    """Hansen's corner: the sharpest turn of log ‖fit‖ against log ‖residual‖."""
    scores = np.zeros(sweep.squared_norm.shape)
    t = sweep.spectrum.eigenvalues
    spanned = sweep.levels <= t[0]
    for output, norms in enumerate(sweep.squared_norm.T):
        on = spanned & (norms > 0)
        if on.any():
            # A filter with momentum overshoots, and each of its wiggles would pass for a corner.
            residuals = np.minimum.accumulate(sweep.squared_residual[on, output])
            curve = np.log(residuals) + 1j * np.log(np.minimum.accumulate(norms[on][::-1])[::-1])
            scores[:, output] = np.pi
            scores[on, output] = _turns(curve)
    # A few long steps can hide the corner, and no turn far along either branch is it.
    expected = sweep.spectrum.freedom * context.evidence.sigma**2
    scores = np.where(sweep.squared_residual > OFF_CORNER**2 * expected, np.pi, scores)
    scores = np.where(_swollen(sweep, context, OFF_CORNER), np.pi + 1, scores)
    return scores, _pooled(scores, sweep, context).argmin(axis=0)


def lepskii(sweep: Sweep, context: Context) -> Choice:
    """The smoothest fit that differs from every rougher fit by no more than that one's noise.

    Distances are ‖(B + λ)^½ ·‖ at the rougher λ, which balances the reconstruction and the
    prediction error at once (Blanchard, Mathé and Mücke, arXiv 1905.10764).
    """
    t, gains = sweep.t, sweep.gains
    scores = np.zeros(sweep.squared_norm.shape)
    for rough, level in enumerate(sweep.levels[1:], start=1):
        metric = (t + level) * t
        spread = metric * (fitted_share(sweep.filter, t, gains[rough]) / t) ** 2
        reach = np.sqrt(spread.sum(axis=0)) + LEPSKII_MARGIN * np.sqrt(spread.max(axis=0))
        distance = np.sqrt(sweep.total(metric * (gains[:rough] - gains[rough]) ** 2))
        ratio = distance / np.maximum(reach * context.evidence.sigma, 1e-150)
        scores[:rough] = np.maximum(scores[:rough], ratio)
    return scores, (_pooled(scores, sweep, context) <= 1).argmax(axis=0)


RULES: dict[str, Callable[[Sweep, Context], Choice]] = {
    "evidence": evidence,
    "loo": leave_one_out,
    "gcv": generalised_cross_validation,
    "holdout": holdout,
    "discrepancy": discrepancy,
    "lcurve": l_curve,
    "lepskii": lepskii,
}


def _pooled(scores: Array, sweep: Sweep, context: Context) -> Array:
    return pool(scores, sweep.spectrum) if context.pooled else scores


def _log_mean(errors: Array, sweep: Sweep) -> Array:
    return np.log((errors + sweep.spectrum.rounding) / sweep.spectrum.count)


def _generalised(sweep: Sweep) -> tuple[Array, Array]:
    """Return GCV's errors, and the share of the degrees of freedom that each fit leaves."""
    freedom = sweep.spectrum.freedom
    unfitted = sweep.unfitted if sweep.filter.linear else sweep.unfitted.clip(0, 1)
    complement = (unfitted.sum(axis=1) + freedom - len(sweep.t)) / max(freedom, 1)
    return sweep.squared_residual / np.maximum(
        complement, cross_validation.LEAST_COMPLEMENT
    ) ** 2, complement


def _guarded(errors: Array, sweep: Sweep, context: Context) -> Choice:
    """Pick the smoothest local minimum that the least error does not beat significantly.

    In a severely ill-posed problem, one more component of noise can lower the error a little and
    multiply the fit by thousands. So the last level before the norm swells is a candidate too.
    """
    scores = _log_mean(errors, sweep)
    curves = _pooled(scores, sweep, context)
    # Satterthwaite's degrees of freedom of each residual give the standard error of an F test.
    squares = sweep.unfitted[:, :, 0] ** 2
    outside = sweep.spectrum.freedom - squares.shape[1]
    wobble = ((squares**2).sum(axis=1) + outside) / ((squares.sum(axis=1) + outside) ** 2 + 1e-290)
    least = curves.argmin(axis=0)
    margin = SIGNIFICANT * np.sqrt(2 * np.maximum(wobble[least] - wobble[:, None], 0))
    dips = np.ones(curves.shape, bool)
    dips[:-1] = curves[:-1] <= curves[1:]
    overall = _pooled(_log_mean(_generalised(sweep)[0], sweep), sweep, context)
    lost = overall - overall[least, np.arange(len(least))]
    last_tame = np.diff(_swollen(sweep, context, SWOLLEN), axis=0, append=False)
    accepted = dips & (curves <= curves.min(axis=0) + margin) | last_tame & (
        lost <= DECISIVE * margin
    )
    return scores, accepted.argmax(axis=0)


def _swollen(sweep: Sweep, context: Context, factor: float) -> Array:
    """Return whether each fit, or a smoother one, has so many times the most probable norm."""
    spectrum, t = sweep.spectrum, sweep.t
    fit = spectrum.projections / (t + context.evidence.regularization)
    usual = (t * fit**2).sum(axis=0) / spectrum.count
    growth = np.log(sweep.squared_norm + 1e-290) - np.log(usual + 1e-290)
    return np.maximum.accumulate(_pooled(growth, sweep, context)) > 2 * np.log(factor)


def _turns(curve: Array) -> Array:
    """Return the angle by which a curve in the complex plane turns left at each point."""
    length = np.append(0, np.cumsum(np.abs(np.diff(curve))))
    reach = CORNER_REACH * length[-1]
    behind, ahead = (np.interp(length + step, length, curve) for step in (-reach, reach))
    inside = (length >= reach / 2) & (length <= length[-1] - reach / 2)
    turns = np.where(inside, np.angle((ahead - curve) * np.conj(curve - behind)), 0)
    # A curve with no corner comes from a problem that needs no regularization.
    turns[-1] = -1e-3
    return turns
