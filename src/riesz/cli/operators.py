"""The operators that `riesz invert` knows by name."""

import inspect
import os
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Annotated, Any, Literal

import numpy as np
from typer import Option

from riesz import operators
from riesz.checks import Array
from riesz.cli.curves import find_curve
from riesz.cli.formula import FILE_NAME, constant, formula, parse
from riesz.cli.reading import Reading
from riesz.errors import InputError
from riesz.files.names import listing, unit_in
from riesz.phrases import count

OperatorName = Literal[
    "decay", "recovery", "laplace", "dls", "impedance", "deer", "diffusion", "lifetimes",
    "abel", "heat", "convolution", "fredholm", "volterra",
]  # fmt: skip

# For the operators whose f is a distribution: the class, and the name of f's variable.
DISTRIBUTIONS = {
    "decay": ("Decay", "T"),
    "recovery": ("Recovery", "T"),
    "laplace": ("Laplace", "rate"),
    "dls": ("Laplace", "rate"),
    "impedance": ("Impedance", "tau"),
    "deer": ("Dipolar", "r"),
    "diffusion": ("Diffusion", "D"),
    "lifetimes": ("Lifetimes", "tau"),
}
# For the operators that take a response: the variables of its formula.
RESPONSES = {"convolution": ["x"], "fredholm": ["x", "t"], "volterra": ["x", "t"], "lifetimes": []}
# For the operators with units of their own: the size of each unit of x, in theirs.
UNITS = {
    "Scattering": {"s": 1, "ms": 1e-3, "us": 1e-6, "ns": 1e-9},
    "Dipolar": {"us": 1, "ns": 1e-3, "ms": 1e3, "s": 1e6},
    "Diffusion": {"T/m": 1, "mT/m": 1e-3, "G/cm": 1e-2},
}
# What --fit may name, unless --response is a formula.
FITTED = {
    "recovery": ["factor"],
    "deer": ["depth", "background", "zero_time"],
    "lifetimes": ["shift"],
    "convolution": ["shift"],
}


@dataclass(frozen=True)
class Instrument:
    """The options that say what was measured."""

    operator: Annotated[OperatorName, Option(metavar="NAME", help="One of those above.")]
    domain: Annotated[
        tuple[float, float] | None,
        Option(metavar="LOW HIGH", help="Where f may be; by default, what the data can see."),
    ] = None
    response: Annotated[
        str | None,
        Option(metavar="FORMULA", help="The a or the psf above, or a table of a measured one."),
    ] = None
    time: Annotated[float | None, Option(metavar="T", help="The time of heat.")] = None
    settings: Annotated[
        list[str] | None,
        Option(
            "--set", metavar="NAME=X", help="A known setting, or a list with one for each curve."
        ),
    ] = None
    fit: Annotated[
        list[str] | None,
        Option(metavar="NAME=LOW,HIGH", help="An unknown of --response, or a table's shift."),
    ] = None
    x_unit: Annotated[
        str | None, Option(metavar="UNIT", help="The unit of x, if its name does not say.")
    ] = None

    def __post_init__(self) -> None:
        needs = ("--response", self.response, RESPONSES), ("--time", self.time, ["heat"])
        for option, value, users in needs:
            if value is None and self.operator in users:
                raise InputError(
                    f"--operator {self.operator} needs {option}. See riesz invert --help."
                )
            if value is not None and self.operator not in users:
                raise InputError(f"{option} goes only with --operator {' or '.join(users)}.")
        if self.operator not in RESPONSES or self._has_table:
            known = FITTED.get(self.operator, [])
            if wrong := [name for name in self.ranges if name not in known]:
                others = f"It has {listing(known)}." if known else "Leave it out."
                raise InputError(
                    f"--operator {self.operator} has no {wrong[0]!r} to --fit. {others}"
                )
        for name, ends in self.ranges.items():
            if len(ends) != 2 or not ends[0] < ends[1]:
                raise InputError(f"--fit {name} needs a range, as in --fit {name}=LOW,HIGH.")

    @property
    def _has_table(self) -> bool:
        """Whether the response was measured."""
        text = self.response or ""
        is_file = os.path.isfile(text) or bool(FILE_NAME.fullmatch(text))
        return self.operator == "lifetimes" or (self.operator == "convolution" and is_file)

    @cached_property
    def known(self) -> dict[str, list[float]]:
        return _numbers(self.settings, "--set", "angle=90")

    @cached_property
    def ranges(self) -> dict[str, list[float]]:
        return _numbers(self.fit, "--fit", "shift=-1,1")

    @property
    def kind(self) -> tuple[str, str]:
        """The operator's class, and the name of f's variable. Light scattering may be in radii."""
        if self.operator == "dls" and self.known:
            return "Scattering", "R"
        others = self.operator.title(), "r" if self.operator == "abel" else "t"
        return DISTRIBUTIONS.get(self.operator, others)

    def unit(self, column: str) -> str:
        """That of --x-unit or of the column's name, if any."""
        return (self.x_unit or unit_in(column)).replace("μ", "µ")

    def in_own_units(self, x: Array, column: str) -> Array:
        """x in the operator's unit, from that of --x-unit or of the column's name."""
        unit = self.unit(column).replace("µ", "u")
        if not (units := UNITS.get(self.kind[0])):
            return x / (2 * np.pi) if self.operator == "impedance" and unit == "rad/s" else x
        if not unit and self.operator == "deer":  # It refuses times that can only be in ns.
            return x
        if unit not in units:
            raise InputError(
                f"The unit of {column!r} is {repr(unit) if unit else 'not known'}. Pass --x-unit "
                f"with {listing(list(units), between=' or ')}."
            )
        return x * units[unit]

    def made(self, x: Array, curve: int, curves: int) -> Any:
        """The operator of one curve, or a function of the unknowns. Its domain suits x."""
        kind, known = getattr(operators, self.kind[0]), self._known_for(curve, curves)
        if self.operator in DISTRIBUTIONS:
            known |= {"pulse": self._measured} if self.response else {}
            _check_settings(kind, known, self.operator)
            return kind(self.domain, **known) if self.domain else kind.around(x, **known)
        if known:
            raise InputError(f"--operator {self.operator} has nothing to --set.")
        if self.operator == "abel":
            if self.domain and self.domain[0]:
                raise InputError("The domain of abel starts at 0. Write --domain 0 RADIUS.")
            return kind(self.domain[1] if self.domain else float(np.abs(x).max()))
        domain = self.domain or (float(x.min()), float(x.max()))
        if self.time is not None:
            return kind(self.time, domain)
        if self._has_table:
            offsets, values = self._measured

            def made(shift: float = 0) -> Any:
                return kind((offsets + shift, values), domain)

            return made if self.ranges else made()
        response = _broadcasting(str(self.response), [*RESPONSES[self.operator], *self.ranges])

        def of_formula(**values: float) -> Any:
            return kind(lambda *at: response(*at, *map(values.get, self.ranges)), domain)

        return of_formula if self.ranges else of_formula()

    @cached_property
    def _measured(self) -> tuple[Array, Array]:
        curve = find_curve(Reading().read(str(self.response)), None, None, None, None, False)
        return curve.x, curve.y

    def _known_for(self, curve: int, curves: int) -> dict[str, Any]:
        for name, values in self.known.items():
            if len(values) not in (1, curves):
                raise InputError(
                    f"--set {name} has {len(values)} values for {count(curves, 'curve')}. Give "
                    "one, or one for each, with a decimal point."
                )
        return {name: values[curve % len(values)] for name, values in self.known.items()}


def _numbers(options: list[str] | None, option: str, example: str) -> dict[str, list[float]]:
    found = {}
    for text in options or ():
        name, _, values = text.partition("=")
        if not (name.strip() and values):
            raise InputError(
                f"{option} {text!r} needs a name and a value, as in {option} {example}."
            )
        numbers = ({"true": "1", "false": "0"}.get(v.lower(), v) for v in values.split(","))
        found[name.strip().replace("-", "_")] = [constant(parse(number)) for number in numbers]
    return found


def _check_settings(kind: Any, known: dict[str, Any], operator: str) -> None:
    settings = {n: p for n, p in inspect.signature(kind).parameters.items() if n != "domain"}
    if wrong := [name for name in known if name not in settings]:
        others = f"It has {listing(list(settings))}." if settings else "Leave it out."
        raise InputError(f"--operator {operator} has no setting {wrong[0]!r}. {others}")
    for name, setting in settings.items():
        if setting.default is setting.empty and name not in known:
            raise InputError(
                f"--operator {operator} needs --set {name}=…. See riesz invert --help."
            )


def is_upside_down(operator: Any, x: Array, y: Array, baseline: str) -> bool:
    """Whether the single relaxation that fits best, beside the baseline, has a negative area."""
    if (x < 0).any():  # No relaxation is defined there, as the inversion will say.
        return False
    shapes = operator.response(x[:, None], np.geomspace(*operator.domain))
    free = np.linalg.qr(np.vander(x, ["none", "constant", "linear"].index(baseline)))[0]
    shapes = shapes - free @ (free.T @ shapes)
    matches = y @ shapes / np.maximum(np.linalg.norm(shapes, axis=0), np.sqrt(np.finfo(float).eps))
    return bool(-matches.min() > matches.max())


def _broadcasting(text: str, variables: list[str]) -> Callable[..., Array]:
    try:
        f = formula(text, variables)
    except InputError as error:
        cause = str(error).partition(" Declare it")[0]
        raise InputError(f"--response is a formula in {' and '.join(variables)}. {cause}") from None

    def function(*arguments: Any) -> Array:
        points = np.stack(np.broadcast_arrays(*arguments), axis=-1)
        values = f(points.reshape(-1, len(variables)))
        if values.ndim > 1:
            raise InputError("--response must be one formula. Write decimals with a point.")
        return values.reshape(points.shape[:-1])

    return function
