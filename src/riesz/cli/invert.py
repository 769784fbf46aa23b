"""riesz invert"""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import Option

import riesz
from riesz import files
from riesz.cli.app import say
from riesz.cli.curves import find_curve
from riesz.cli.messages import library_call, translate
from riesz.cli.operators import RELAXATIONS, OperatorName, is_upside_down, make_operator
from riesz.cli.options import (
    Column,
    Confidence,
    Filter,
    Output,
    Plot,
    Regularization,
    Seed,
    command,
    number_or_name,
)
from riesz.cli.outputs import check_outputs, draw
from riesz.cli.reading import Reading, TableFile
from riesz.cli.report import Report, attributes
from riesz.errors import InputError
from riesz.files.names import listing
from riesz.filters import Landweber, Tikhonov, as_filter
from riesz.phrases import with_interval


@command
def invert(
    path: TableFile,
    operator: Annotated[OperatorName, Option(metavar="NAME", help="One of those above.")],
    reading: Reading,
    x: Annotated[str | None, Column("--x", "-x", help="By default, the first of numbers.")] = None,
    y: Annotated[
        str | None, Column("--y", "-y", help="The data; by default, the next that varies.")
    ] = None,
    imag: Annotated[str | None, Column(help="The imaginary part of the data.")] = None,
    noise: Annotated[
        float | None, Option(metavar="SD", help="The standard deviation, if it is known.")
    ] = None,
    noise_column: Annotated[str | None, Column(help="A standard deviation for each row.")] = None,
    domain: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="Where f may be; by default, what the data can see."),
    ] = None,
    response: Annotated[
        str | None, Option(metavar="FORMULA", help="The a or the psf above.")
    ] = None,
    time: Annotated[float | None, Option(metavar="T", help="The time of heat.")] = None,
    nonnegative: Annotated[
        bool | None,
        Option(
            "--nonnegative/--signed",
            help="Whether f ≥ 0. By default it is, for the operators on the left above.",
        ),
    ] = None,
    baseline: Annotated[
        Literal["none", "constant", "linear"] | None,
        Option(metavar="KIND", help="none, constant or linear. Impedance has a constant."),
    ] = None,
    filter: Filter = "tikhonov",
    regularization: Regularization = "auto",
    confidence: Confidence = 0.95,
    output: Annotated[Path | None, Output(help="Write f and its band.")] = None,
    plot: Plot = None,
    seed: Seed = 0,
) -> Report:
    """Recover f, with a band, from a measured curve y(x).

    \b
    decay        ∫ exp(-x/T) f dlnT            abel         2∫ f r/√(r²-x²) dr
    recovery     ∫ (1 - 2exp(-x/T)) f dlnT     heat         f after diffusing for --time
    laplace      ∫ exp(-Γx) f dlnΓ             convolution  ∫ psf(x-t) f dt, psf in x
    dls          (∫ exp(-Γx) f dlnΓ)²          fredholm     ∫ a(x,t) f dt
    impedance    R + ∫ f/(1 + 2πixτ) dlnτ      volterra     ∫ a(x,t) f dt, up to x

    \b
    Examples:
      riesz invert decay.csv --operator decay -o t2.csv --plot t2.png
      riesz invert cell.z --operator impedance --x Freq --y 5 --imag 6
      riesz invert blurred.csv --operator convolution --response "exp(-x^2/0.02)"
    """
    check_outputs(output, plot=plot, inputs=(path,))
    if noise and noise_column:
        raise InputError("Give --noise or --noise-column, not both.")
    table = reading.read(path, x, y, imag, noise_column)
    if operator == "impedance" and imag is None:
        raise InputError(
            "--operator impedance needs the imaginary part. Name its column with --imag: the "
            f"columns are {listing(table.names)}."
        )
    where, data, rows, source = find_curve(table, x, y, imag, noise_column, operator == "impedance")
    if operator == "impedance" and np.median(data.imag) > 0:
        say("warning: Im Z is mostly positive. If the column holds −Im Z, start its name with -.")
    A, symbol = make_operator(operator, where, domain, response, time)
    baseline = baseline or ("constant" if operator == "impedance" else "none")
    if nonnegative is None:
        nonnegative = operator in RELAXATIONS
        with library_call():
            can_constrain = isinstance(as_filter(filter), Tikhonov | Landweber)
        if nonnegative and not can_constrain:
            nonnegative = False
            say(f"note: f may be negative, since --filter {filter} cannot keep it above zero.")
    # Complex data have their phase fitted. Real ones from a receiver may have either sign.
    phased = nonnegative and operator in ("decay", "recovery", "laplace") and not imag
    if phased and is_upside_down(A, where, data, baseline):
        data, source = -data, f"minus {source}"
        say("note: Changed the sign of the data, so that f ≥ 0 fits. To keep it: --signed.")
    with library_call(table.lines[rows]):
        s = riesz.invert(
            A,
            where,
            data,
            filter=filter,
            regularization=number_or_name(regularization),
            noise=table.numbers(table.find(noise_column), blanks_ok=True)[rows]
            if noise_column
            else noise,
            nonnegative=nonnegative,
            baseline=None if baseline == "none" else baseline,
            squared=operator == "dls",
            confidence=confidence,
            rng=seed,
        )
    report = _summary(s, source, symbol, confidence)
    # Real instruments seldom pass every check, so a finding is a warning and not a failure.
    message = translate(s.message, table.lines[rows])
    report.data["message"] = message = message.replace("leave out --nonnegative", "pass --signed")
    if s.converged:
        report.add("Checks", message)
    else:
        say(f"warning: {message}")
    if output:
        t = s.grid.nodes
        low, high = s.band(t)
        files.write_table({symbol: t, "f": s(t), "low": low, "high": high}, output, like=table)
        report.add("Curve", str(output))
    draw(s.plot, plot, report)
    return report


def _summary(s: Any, source: str, symbol: str, confidence: float) -> Report:
    low, high = s.operator.domain
    quantities = [("Area", "integral", s.integral())]
    if s.operator.log:
        quantities.append(("Log mean", "log_mean", s.log_mean()))
    found = attributes(s, "peaks", "noise", "regularization", "baseline", "phase")
    report = Report({"domain": [low, high], **found})
    report.add("Data", source)
    report.add("Domain", f"{symbol} from {low:.4g} to {high:.4g}")
    for label, key, quantity in quantities:
        report.data[key] = attributes(quantity, "estimate", "interval")
        report.add(label, with_interval(quantity.estimate, quantity.interval, confidence))
    for number, peak in enumerate(s.peaks, 1):
        report.add(f"Peak {number}", f"{symbol} = {peak.position:.4g}, area {peak.area:.5g}")
    if s.baseline is not None:
        report.add("Baseline", ", ".join(f"{value:.5g}" for value in np.ravel(s.baseline)))
    if s.phase:
        report.add("Phase", f"{np.degrees(s.phase):.1f}°")
    if factor := getattr(s.operator, "factor", None):
        report.data["factor"] = factor
        report.add("Factor", f"{factor:.4g}, where a perfect inversion has 2")
    report.add("Noise", f"{np.mean(s.noise):.3g}")
    return report
