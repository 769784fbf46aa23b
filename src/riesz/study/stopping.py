"""When a run stops, and what it then says."""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from riesz.checks import Array
from riesz.study.answer import plain
from riesz.study.goal import Goal
from riesz.study.result import IntegrationResult, Interim, Step, Unseen

FLAT_LEAST = 2**12  # equal values are believed only after this many, whatever the tolerance
FLAT_MOST = 2**18  # an event of probability 2e-5 shows by now in 99% of runs
# Beside outputs that vary, a constant one is more likely meant. The automatic method believes it,
# having looked at the tails. A plain rule takes this many points, and finds 1e-4 in 96% of runs.
FLAT_AMONG_OTHERS = 2**15
ZERO_PATIENCE = 2**16  # how long an interval may hold zero before a relative tolerance is given up
STEPS_PER_DOUBLING = 4
RATES = (1.5, 6)  # the powers of n at which a surrogate's error is expected to go on falling
NET_DECAY = 1.3  # the power of n at which the variance of a rough integrand's mean falls

TRUSTED = ("converged", "spent", "constant")
MESSAGES = {
    "converged": "The error is within the tolerance.",
    "spent": "All {n:,} evaluations were used, and the interval can be trusted.",
    "constant": (
        "Nothing varied{where} in {n:,} evaluations. The bar allows for a feature of unit "
        "relative size between the points; raise min_evals to look harder."
    ),
    "flat": (
        "Nothing varied{where} in {n:,} evaluations, so f is either constant or differs only on a "
        "region that no point has hit. Narrow the inputs to that region, or raise min_evals. If "
        "it is constant, leave it out, or pass an atol above its bar."
    ),
    "heavy_tailed": (
        "The values{where} are heavy-tailed: a few of the {n:,} outweigh the rest, so they cannot "
        "bound the error. If f has a narrow peak or a rare event, use more evaluations; if it is "
        "singular, the integral may not exist, or needs a change of variables."
    ),
    "zero": (
        "The integral{where} cannot be told from zero after {n:,} evaluations, so no relative "
        "tolerance can be met. Pass atol."
    ),
    "rounding": (
        "The error{where} is down to the rounding of float64, above the tolerance. "
        "Raise rtol or atol."
    ),
    "failed": (
        "f fails in a tail where it is large, and the bar{where} that allows for that is "
        "{excess:.3g} times the tolerance. Make f give a value there, or narrow the inputs."
    ),
    "max_evals": (
        "The error{where} is {excess:.3g} times the tolerance after {n:,} evaluations. "
        "Raise max_evals, rtol or atol."
    ),
}


def reason_to_stop(interim: Interim, goal: Goal) -> tuple[str, Array] | None:
    """Return the reason to stop and the outputs it concerns, or None to go on."""
    count, error, flat = interim.n_evals, interim.error, interim.flat
    spent = count >= goal.max_evals
    if count < goal.certain_evals:
        return None
    unbounded = np.isinf(error) & ~flat
    if goal.fixed_budget:
        met = ~(unbounded | flat)
    else:
        met = (error <= goal.tolerance(interim.estimate)) & (~flat | (count >= FLAT_LEAST))
    met = met | _meant(interim)
    if met.all():
        return ("constant" if flat.any() else "spent" if goal.fixed_budget else "converged"), flat

    hopeless = {
        "flat": flat & (spent or count >= (FLAT_MOST if flat.all() else FLAT_AMONG_OTHERS)),
        "heavy_tailed": unbounded & spent,
        "zero": _lost_in_zero(interim, goal),
        "rounding": np.isfinite(error) & (error <= 4 * interim.rounding),
        "failed": np.isfinite(error) & (error <= 2 * interim.lost),
    }
    if not spent and not (met | np.any(list(hopeless.values()), axis=0)).all():
        return None
    reasons = ((reason, outputs & ~met) for reason, outputs in hopeless.items())
    return next((found for found in reasons if found[1].any()), ("max_evals", ~met))


def _meant(interim: Interim) -> Array:
    """The outputs that are taken to be constant, as the start of a time series is."""
    return interim.flat & (interim.unseen is not None and not interim.flat.all())


def _lost_in_zero(interim: Interim, goal: Goal) -> Array:
    """Outputs whose values cancel so well that a relative tolerance is out of reach."""
    patient = interim.n_evals >= min(ZERO_PATIENCE, goal.max_evals // 8)
    resolved = interim.error < interim.swing * (1e-2 if patient else 1e-7)
    return resolved & (np.abs(interim.estimate) <= 2 * interim.error) & (goal.atol == 0)


def next_count(interims: Sequence[Interim], goal: Goal, fitting: bool, first: int) -> int:
    """The next power of two or, if the tolerance is about to be met, a step towards it."""
    if not interims:
        return first
    last = interims[-1]
    power = 1 << last.n_evals.bit_length()
    if goal.fixed_budget:
        return power
    with np.errstate(all="ignore"):
        varies = ~last.flat | last.flat.all()
        excess = np.max((last.error / goal.tolerance(last.estimate))[varies])
    if not fitting:
        # A smaller net, a share s of the last whole one, adds s^NET_DECAY to its precision.
        enough = (s for s in (1 / 4, 1 / 2) if 1 < excess < np.sqrt(1 + s**NET_DECAY))
        share = next(enough, 1) if last.n_evals.bit_count() == 1 else 1
        return min(int(last.n_evals * (1 + share)), power)
    earlier = [interim for interim in interims if 2 * interim.n_evals <= last.n_evals][-1:]
    with np.errstate(all="ignore"):
        gain = np.max(earlier[0].error[varies]) / np.max(last.error[varies]) if earlier else 0
        rate = np.clip(np.log2(gain), *RATES)
        needed = max(last.n_evals * excess ** (1 / rate), goal.min_evals, last.n_evals + 1)
    step = power // (2 * STEPS_PER_DOUBLING)
    return int(np.ceil(needed / step)) * step if needed < power else power


def run_until_stopped(interims: Iterable[Interim], goal: Goal) -> IntegrationResult:
    """Take interim estimates until the stopping rule fires, as it must by `max_evals`."""
    history = []
    for interim in interims:
        estimate, error = plain(interim.estimate), plain(interim.error)
        history.append(Step(interim.n_evals, estimate, error, interim.method))
        if ending := reason_to_stop(interim, goal):
            reason, outputs = ending
            converged = reason in TRUSTED
            return IntegrationResult(
                estimate=estimate,
                error=error,
                interval=_interval(interim.estimate, interim.error),
                confidence=goal.confidence,
                converged=converged,
                status="converged" if converged else reason,
                message=_message(reason, outputs, interim, goal),
                n_evals=interim.n_evals,
                method=interim.method,
                history=tuple(history),
                log=goal.log,
                unseen=interim.unseen or Unseen.after(interim.n_evals),
            )
    raise RuntimeError("The evaluations ended before max_evals.")


def _message(reason: str, outputs: Array, interim: Interim, goal: Goal) -> str:
    where = ""
    if outputs.ndim and outputs.any():
        others = f" and {outputs.sum() - 1} more" if outputs.sum() > 1 else ""
        where = f" at output {np.argwhere(outputs)[0].tolist()}{others}"
    with np.errstate(all="ignore"):
        excess = np.max((interim.error / goal.tolerance(interim.estimate))[~_meant(interim)])
    message = MESSAGES[reason].format(n=interim.n_evals, where=where, excess=excess)
    if reason in TRUSTED and interim.unseen and interim.unseen.anywhere:
        tail, anywhere = interim.unseen
        region = (
            f"{tail:.2g} in a tail, or {anywhere:.2g} elsewhere,"
            if tail < anywhere
            else f"{tail:.2g}"
        )
        return f"{message} A region of probability up to {region} may have been missed."
    return message


def _interval(estimate: Array, error: Array) -> tuple[Any, Any]:
    corner = np.array(error, estimate.dtype)
    if np.iscomplexobj(corner):
        corner.imag = error
    # The logarithm of a zero estimate is −inf, yet an infinite bar reaches +inf from there.
    with np.errstate(over="ignore"):
        return plain(estimate - corner), plain(np.where(np.isinf(error), 0, estimate) + corner)
