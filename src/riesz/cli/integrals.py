"""What `integrate` and `mean` share: the report of an integral."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from riesz.cli.app import say
from riesz.cli.messages import translate
from riesz.cli.report import Report, attributes
from riesz.phrases import percent, rounded, with_error

ANSWER_KEYS = [
    "estimate",
    "error",
    "interval",
    "confidence",
    "converged",
    "status",
    "message",
    "n_evals",
    "method",
]


def integral_report(
    result: Any, labels: Sequence[str] = (), lines: Any = None, inputs: Sequence[str] = ()
) -> Report:
    """The summary of an integral, with a line for each output. `lines` are those of its runs."""
    report = Report(attributes(result, *ANSWER_KEYS, "smoothness", "log"), bool(result.converged))
    columns = map(np.ravel, (result.estimate, result.error, *result.interval))
    title = "Log of mean" if result.log else "Mean"
    for index, (estimate, error, low, high) in enumerate(zip(*columns, strict=True)):
        number = f" {index + 1}" if np.ndim(result.estimate) else ""
        text = with_error(estimate.item(), error.item())
        if np.isreal(low) and np.isfinite(error):
            ends = " to ".join(rounded(end.real.item(), error.item()) for end in (low, high))
            text += f"  ({percent(result.confidence)} interval: {ends})"
        report.add(f"{title} of {labels[index]}" if labels else title + number, text)
    report.add("Evaluations", f"{result.n_evals:,}")
    report.add("Method", result.method)
    if result.unseen.tail < result.unseen.anywhere:
        tail, anywhere = result.unseen
        report.add(
            "May have missed", f"a probability of {tail:.2g} in a tail, {anywhere:.2g} elsewhere"
        )
    report.add("Status", "converged" if result.converged else f"not converged ({result.status})")
    if result.status != "converged":
        say(f"warning: {translate(result.message, lines, inputs)}")
    return report
