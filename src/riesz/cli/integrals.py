"""What `integrate` and `mean` share: the report of an integral."""

import re
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import numpy as np

from riesz.cli.app import say
from riesz.cli.report import Report, attributes, percent, rounded, with_error
from riesz.errors import ConvergenceWarning

_KEYS = "estimate error interval confidence converged status message n_evals method smoothness log"


def as_options(message: str) -> str:
    """Spell the library's keyword arguments as the command's options."""
    message = re.sub(r"\blog=True\b", "--log", message)
    pattern = r"(?<![-\w])(max_evals|min_evals|atol|rtol)\b=?"
    return re.sub(pattern, lambda m: f"--{m[0]}".replace("_", "-").replace("=", " "), message)


@contextmanager
def reporting_convergence() -> Iterator[None]:
    """Silence the library's warning, as the report gives the same message in the user's terms."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        yield


def integral_report(result: Any, labels: Sequence[str] = ()) -> Report:
    """The summary of an integral, with a line for each output."""
    report = Report(attributes(result, *_KEYS.split()), bool(result.converged))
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
    report.add("Status", "converged" if result.converged else f"not converged ({result.status})")
    if result.status != "converged":
        say(f"warning: {as_options(result.message)}")
    return report
