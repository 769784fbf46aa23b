"""The options that several commands share, and the decorator that makes a command."""

import functools
import inspect
from collections.abc import Callable
from dataclasses import is_dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Option

from riesz.cli.report import Report

Column = functools.partial(Option, metavar="COLUMN")
Output = functools.partial(Option, "--output", "-o", metavar="FILE")
Seed = Annotated[int, Option(min=0, metavar="N", help="The same seed gives the same result.")]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Confidence = Annotated[float, Option(metavar="LEVEL", help="The level of the intervals.")]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw a figure: .png, .pdf or .svg.")]
Inputs = Annotated[
    list[str] | None,
    Option(
        "--input",
        "-i",
        metavar="NAME=LAW",
        help="An input and its law: uniform(low,high), normal(mean,sd), "
        "lognormal(mean=5,sd=2), or any scipy.stats name with keywords, such as "
        "gamma(a=2,scale=3). Repeat for each input.",
    ),
]
Correlations = Annotated[
    list[str] | None,
    Option(
        "--correlation",
        metavar="A,B=X",
        help="The correlation of two inputs, as in load,width=0.5: Pearson's or, written "
        "spearman(0.5), that of their ranks. Repeat for each pair.",
    ),
]
Filter = Annotated[
    str,
    Option(
        metavar="NAME",
        help="tikhonov, iterated_tikhonov, cutoff, landweber, nu or conjugate_gradient.",
    ),
]
Regularization = Annotated[
    str,
    Option(metavar="RULE", help="A number, auto, evidence, loo, gcv, holdout, lcurve, and so on."),
]


def command(function: Callable[..., Report]) -> Callable[..., None]:
    """Add --json, spread each dataclass parameter into its options, and print the report."""
    own = dict(inspect.signature(function).parameters)
    groups = {
        name: own.pop(name).annotation for name in list(own) if is_dataclass(own[name].annotation)
    }
    spread = {name: inspect.signature(group).parameters for name, group in groups.items()}
    shared = [parameter for parameters in spread.values() for parameter in parameters.values()]

    @functools.wraps(function)
    def run(json: bool, **options: Any) -> None:
        for name, group in groups.items():
            options[name] = group(**{option: options.pop(option) for option in spread[name]})
        report = function(**options)
        print(report.as_json() if json else report.as_text())
        if not report.converged:
            raise typer.Exit(1)

    flag = inspect.Parameter("json", inspect.Parameter.KEYWORD_ONLY, default=False, annotation=Json)
    parameters = [p.replace(kind=flag.kind) for p in (*own.values(), *shared, flag)]
    run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run


def number_or_name(text: str) -> float | str:
    """The value of an option that takes either."""
    try:
        return float(text)
    except ValueError:
        return text
