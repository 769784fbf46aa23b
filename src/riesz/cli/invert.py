"""riesz invert"""

from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from typer import Argument, Option

import riesz
from riesz import files
from riesz.cli.app import say
from riesz.cli.curves import Curve, all_curves, find_curve
from riesz.cli.messages import library_call, translate
from riesz.cli.operators import DISTRIBUTIONS, UNITS, Instrument, is_upside_down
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
from riesz.cli.reading import Reading, find_columns
from riesz.cli.recovered import INVERSE_PREFIXES, Recovered, figure, of_many, of_one, tabulated
from riesz.cli.report import Report
from riesz.errors import InputError
from riesz.files.names import listing
from riesz.filters import Landweber, Tikhonov, as_filter
from riesz.runtime.progress import track

# A lead and a blocking electrode are in any impedance, and dark counts in any photon counter.
BASELINES = {"impedance": "series", "lifetimes": "constant"}


@command
def invert(
    paths: Annotated[
        list[str],
        Argument(metavar="TABLE...", help="Text tables, .xlsx files, or - for standard input."),
    ],
    instrument: Instrument,
    reading: Reading,
    x: Annotated[str | None, Column("--x", "-x", help="By default, the first of numbers.")] = None,
    y: Annotated[
        list[str] | None,
        Column("--y", "-y", help="The data; by default, the next that varies. Repeat for several."),
    ] = None,
    every: Annotated[bool, Option("--all", help="Every other column is a curve.")] = False,
    jointly: Annotated[
        bool, Option("--jointly", help="The curves measure one f, each on its own scale.")
    ] = False,
    imag: Annotated[str | None, Column(help="The imaginary part of the data.")] = None,
    noise: Annotated[
        str | None,
        Option(metavar="SD", help="A standard deviation, poisson or white. By default, learned."),
    ] = None,
    noise_column: Annotated[str | None, Column(help="A standard deviation for each row.")] = None,
    nonnegative: Annotated[
        bool | None,
        Option(
            "--nonnegative/--signed",
            help="Whether f ≥ 0. By default it is, for the operators on the left above.",
        ),
    ] = None,
    baseline: Annotated[
        Literal["none", "constant", "linear", "series"] | None,
        Option(metavar="KIND", help="none, constant, linear or, as for impedance, series."),
    ] = None,
    filter: Filter = "tikhonov",
    regularization: Regularization = "auto",
    confidence: Confidence = 0.95,
    output: Annotated[Path | None, Output(help="Write f and its band.")] = None,
    plot: Plot = None,
    seed: Seed = 0,
) -> Report:
    """Recover f, with a band, from a measured curve y(x), or from each of many.

    \b
    decay        ∫ exp(-x/T) f dlnT            abel         2∫ f r/√(r²-x²) dr
    recovery     ∫ (1 - 2exp(-x/T)) f dlnT     heat         f after diffusing for --time
    laplace      ∫ exp(-Γx) f dlnΓ             convolution  ∫ psf(x-t) f dt, psf in x
    dls          (∫ exp(-Γx) f dlnΓ)²          fredholm     ∫ a(x,t) f dt
    impedance    R + ∫ f/(1 + 2πixτ) dlnτ      volterra     ∫ a(x,t) f dt, up to x
    deer         distances, from a raw trace
    diffusion    NMR; --set duration and separation of the gradient pulses, in s
    lifetimes    decays after the pulse in --response

    \b
    For dls in radii, --set angle (degrees) and, unless it is water at 25 °C under 632.8 nm,
    wavelength (nm), temperature (K), viscosity (mPa s) and refractive_index.

    \b
    Examples:
      riesz invert decay.csv --operator decay -o t2.csv --plot t2.png
      riesz invert cell*.z --operator impedance --x Freq --y 5 --imag 6 > cells.csv
      riesz invert 60.csv 90.csv --operator dls --set angle=60,90 --x-unit ms --jointly
      riesz invert blurred.csv --operator convolution --response "exp(-x^2/w)" --fit w=0.01,0.1
    """
    check_outputs(output, plot=plot, inputs=(*paths, instrument.response))
    if noise and noise_column:
        raise InputError("Give --noise or --noise-column, not both.")
    if every and y:
        raise InputError("Give --all or --y, not both.")
    operator, curves = instrument.operator, {}
    for path in dict.fromkeys(paths):
        found = _curves(reading, path, operator == "impedance", x, y, every, imag, noise_column)
        for curve in found:
            parts = [path] * (len(paths) > 1) + [curve.y_name] * (len(found) > 1)
            where = instrument.in_own_units(curve.x, curve.x_name)
            curves[": ".join(parts)] = curve._replace(x=where)
    _require_one_unit(instrument, curves)
    if nonnegative is None:
        nonnegative = operator in DISTRIBUTIONS and _can_constrain(filter)
    baseline = baseline or BASELINES.get(operator, "none")  # type: ignore[assignment]
    everywhere = np.concatenate([curve.x for curve in curves.values()])
    made = {
        name: instrument.made(everywhere if jointly else curve.x, number, len(curves))
        for number, (name, curve) in enumerate(curves.items())
    }
    # Complex data have their phase fitted. Real ones from a receiver may have either sign.
    if nonnegative and operator in ("decay", "recovery", "laplace") and not imag:
        curves = {name: _upright(made[name], c, str(baseline)) for name, c in curves.items()}
    options = {
        "filter": filter,
        "regularization": number_or_name(regularization),
        "noise": noise and number_or_name(noise),
        "nonnegative": nonnegative,
        "baseline": None if baseline == "none" else baseline,
        "parameters": instrument.ranges or None,
        "squared": operator == "dls",
        "confidence": confidence,
        "rng": seed,
    }
    # The curves of a stack would share their settings, and their series terms.
    alike = baseline != "series" and all(len(each) == 1 for each in instrument.known.values())
    recovered = _inverted(curves, made, options, jointly=jointly, alike=alike)

    symbol, first = instrument.kind[1], next(iter(curves.values()))
    if len(recovered) == 1:
        report = of_one(recovered[0], [c.description for c in curves.values()], symbol)
    else:
        report = of_many(recovered, symbol, first.table)
    if output:
        files.write_table(tabulated(recovered, symbol), output, like=first.table)
        report.add("Curve", str(output))
    draw(lambda: figure(recovered, first, instrument), plot, report)
    return report


def _curves(
    reading: Reading,
    path: str,
    impedance: bool,
    x: str | None,
    y: list[str] | None,
    every: bool,
    imag: str | None,
    noise: str | None,
) -> list[Curve]:
    table = reading.read(path, x, *y or (), imag, noise)
    if impedance and imag is None:
        raise InputError(
            "--operator impedance needs the imaginary part. Name its column with --imag: the "
            f"columns are {listing(table.names)}."
        )
    x, names = all_curves(table, x) if every else (x, find_columns(table, y))
    if len(names) > 1 and (imag or noise):
        raise InputError("--imag and --noise-column belong to one curve. Give each its own file.")
    curves = [find_curve(table, x, name, imag, noise, impedance) for name in names or [None]]  # type: ignore[list-item]
    if impedance and np.median(curves[0].y.imag) > 0:
        say("warning: Im Z is mostly positive. If the column holds −Im Z, start its name with -.")
    return curves


def _require_one_unit(instrument: Instrument, curves: dict[str, Curve]) -> None:
    """Where the operator has no unit of its own, the results take that of x."""
    units = {instrument.unit(curve.x_name): name for name, curve in curves.items()}
    stated = [f"{unit} ({name})" for unit, name in units.items() if unit]
    if len(stated) > 1 and instrument.kind[0] not in UNITS:
        raise InputError(
            f"x is in {' and in '.join(stated)}. Convert the tables to one unit or, if they have "
            "one, name it with --x-unit."
        )
    if instrument.operator == "impedance" and (unit := max(units)) in INVERSE_PREFIXES:
        prefix = INVERSE_PREFIXES[unit]
        say(f"note: x is in {unit}, so tau is in {prefix}s, L in {prefix}H and C in {prefix}F.")


def _can_constrain(filter: str) -> bool:
    with library_call():
        able = isinstance(as_filter(filter), Tikhonov | Landweber)
    if not able:
        say(f"note: f may be negative, since --filter {filter} cannot keep it above zero.")
    return able


def _upright(operator: Any, curve: Curve, baseline: str) -> Curve:
    if baseline == "series" or not is_upside_down(operator, curve.x, curve.y, baseline):
        return curve
    say("note: Changed the sign of the data, so that f ≥ 0 fits. To keep it: --signed.")
    return curve._replace(y=-curve.y, description=f"minus {curve.description}")


def _inverted(
    curves: dict[str, Curve], made: dict[str, Any], options: dict, *, jointly: bool, alike: bool
) -> list[Recovered]:
    """All as one f; or as one stack, which is quickest, if they share x; or else each in turn."""
    operators, each = list(made.values()), list(curves.values())
    xs, ys = [curve.x for curve in each], [curve.y for curve in each]
    stated = each[0].noise is not None
    if jointly and len(each) > 1:
        options |= {"noise": [curve.noise for curve in each]} if stated else {}
        with library_call():
            s = riesz.invert(operators, xs, ys, free_scales=True, **options)
        return [Recovered("", s, None, translate(s.message))]
    if len(each) > 1 and alike and not stated and all(np.array_equal(x, xs[0]) for x in xs):
        with library_call():
            s = riesz.invert(operators[0], xs[0], np.column_stack(ys), **options)
        return [Recovered(name, s, i, translate(s.message)) for i, name in enumerate(curves)]
    found = []
    with track("Inverting", None, total=len(curves), unit="curves") as bar:
        for name, curve in curves.items():
            own = options | {"noise": curve.noise} if stated else options
            try:
                with library_call(curve.lines):
                    s = riesz.invert(made[name], curve.x, curve.y, **own)
            except InputError as error:
                raise InputError(f"{name}: {error}" if name else error) from None
            found.append(Recovered(name, s, None, translate(s.message, curve.lines)))
            bar.advance(1)
    return found
