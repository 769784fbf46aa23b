"""What failed runs leave unknown, and where among the inputs they lie."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.special import betaincinv, xlogy

from riesz.checks import Array
from riesz.study.answer import plain
from riesz.study.moments.outputs import Outputs
from riesz.study.result import IntegrationResult

FALSE_PATTERN = 0.01  # the chance that failures at random are said to lie in one place
MOST_CONDITIONS = 3  # more would not be read
ALLOWED_FOR = "The interval allows for what they might have given."


def among(values: Array) -> Array:
    """Which of these values, of shape (n, ...), are those of failed runs."""
    return np.asarray(~np.isfinite(values).reshape(len(values), -1).all(1))


def allowed_for(
    result: IntegrationResult,
    X: Array,
    values: Array,
    failed: Array,
    weights: Array,
    names: Sequence[str] | None,
) -> IntegrationResult:
    """A mean from the other runs, with its bar widened for the failed ones.

    They add their probability times how far off their values may be (Manski's bounds, 1989).
    """
    if not failed.any():
        return result
    outputs, confidence = Outputs(values.shape[1:], np.iscomplexobj(values)), result.confidence
    share = share_at_most(failed, weights, confidence)
    more = share * outputs.size(reach(outputs.rows(values[~failed])))
    error, good = result.error + more, values[~failed]
    if result.status in ("flat", "heavy_tailed") and np.isin(good, (0, 1)).all():
        # An event that the good runs hardly met is at most as likely as it and a failure together.
        met = np.where(failed, True, outputs.rows(values) != np.round(good.mean(0)).reshape(-1, 1))
        error = outputs.size(np.array([share_at_most(row, weights, confidence) for row in met]))
        result = replace(result, converged=True, status="converged", message="")
    corner = error * (1 + 1j) if outputs.is_complex else error
    note = described(X, failed, names or column_names(X.shape[1]))
    return replace(
        result,
        error=plain(error),
        interval=(plain(result.estimate - corner), plain(result.estimate + corner)),
        message=f"{result.message} {note} {ALLOWED_FOR}".strip(),
    )


def column_names(dim: int) -> tuple[str, ...]:
    """What inputs are called that were given no names."""
    return tuple(f"x[{column}]" for column in range(dim))


def share_at_most(failed: Array, weights: Array, confidence: float) -> float:
    """Clopper and Pearson's upper bound on the probability of the inputs where runs fail.

    Weighted runs count as that many plain ones as would have the failed runs' typical weight.
    """
    share = weights[failed].sum() / weights.sum()
    if not share:
        return 0.0
    count = weights[failed].sum() ** 2 / (weights[failed] ** 2).sum()
    return (
        float(betaincinv(count + 1, count / share - count, (1 + confidence) / 2))
        if share < 1
        else 1.0
    )


def possible(rows: Array) -> tuple[Array, Array]:
    """The least and the most that a failed run may be taken to have given, from the other values.

    Runs often fail because a value is extreme. So each end of the range may be passed by its own
    distance from the median, unless several values share it, as 0 and 1 do. If nothing varied,
    a value is taken to change by its own size, or by 1 if that is zero.
    """
    ordered = np.sort(rows)
    ends, inner = ordered[:, [0, -1]].T, ordered[:, [1, -2]].T
    beyond = np.abs(ends - np.median(ordered, axis=1)) * (ends != inner)
    beyond += (ends[0] == ends[1]) * np.where(ends[0] == 0, 1, np.abs(ends[0]))
    return ends[0] - beyond[0], ends[1] + beyond[1]


def reach(rows: Array) -> Array:
    """How far what is `possible` lies from any guess within the range of the values."""
    low, high = possible(rows)
    return np.maximum(high - rows.min(1), rows.max(1) - low)


def described(X: Array, failed: Array, names: Sequence[str], reasons: Sequence[str] = ()) -> str:
    """Say how many runs failed, why, and where.

    Examples
    --------
    >>> X = np.random.default_rng(0).random((200, 2))
    >>> described(X, X[:, 1] > 0.95, ["width", "load"])
    '14 of 200 runs failed. 14 of them lie where load ≥ 0.9546, among 14 runs in all.'
    """
    count = int(failed.sum())
    text = f"{count:,} of {len(X):,} runs failed"
    if causes := Counter(reason for reason in reasons if reason).most_common(2):
        text += f"{', for example' if len(causes) > 1 else ''}: {causes[0][0]:.300}"
    conditions, inside = _region(X, failed, names)
    if conditions:
        return (
            f"{text}. {(failed & inside).sum():,} of them lie where {' and '.join(conditions)}, "
            f"among {inside.sum():,} runs in all."
        )
    first = zip(names[:12], X[failed][0], strict=False)
    point = ", ".join(f"{name} = {value:.4g}" for name, value in first)
    if count == 1:
        return f"{text}. It lies at {point}."
    return f"{text}. No range of one input sets them apart; the first lies at {point}."


def _region(X: Array, failed: Array, names: Sequence[str]) -> tuple[list[str], Array]:
    """Bounds on single inputs within which failures crowd, and the runs within them all.

    Each is the cut with the greatest likelihood ratio for two rates of failure against one. It must
    pass a Bonferroni bound over the cuts that were tried.
    """
    inside, conditions = np.ones(len(X), bool), []
    for _ in range(MOST_CONDITIONS):
        sides, hits = np.hstack([X[inside], -X[inside]]), failed[inside]
        cuts = np.sort(sides[hits], axis=0)
        runs, fails = (
            np.transpose([len(a) - np.searchsorted(a, b) for a, b in zip(s.T, cuts.T, strict=True)])
            for s in (np.sort(sides, axis=0), cuts)
        )
        rest = len(cuts) - fails, len(sides) - runs
        gains = _likelihood(fails, runs) + _likelihood(*rest) - _likelihood(len(cuts), len(sides))
        gains *= fails * len(sides) > len(cuts) * runs
        if gains.max() <= np.log(gains.size / FALSE_PATTERN):
            break
        row, side = np.unravel_index(gains.argmax(), gains.shape)
        sign, column = (1, side) if side < X.shape[1] else (-1, side - X.shape[1])
        inside &= sign * X[:, column] >= cuts[row, side]
        conditions.append(
            f"{names[column]} {'≥' if sign > 0 else '≤'} {sign * cuts[row, side]:.4g}"
        )
    return conditions, inside


def _likelihood(fails: Array | int, runs: Array | int) -> Array:
    """The greatest binomial log-likelihood of these counts."""
    return xlogy(fails, fails) + xlogy(runs - fails, runs - fails) - xlogy(runs, runs)
