"""The operators that `riesz invert` knows by name."""

from collections.abc import Callable
from typing import Any, Literal

import numpy as np

from riesz import operators
from riesz.checks import Array
from riesz.cli.formula import formula
from riesz.errors import InputError

OperatorName = Literal[
    "decay", "recovery", "laplace", "dls", "impedance",
    "abel", "heat", "convolution", "fredholm", "volterra",
]  # fmt: skip

# For the operators whose f is a distribution on a logarithmic scale: the class, and f's variable.
RELAXATIONS = {
    "decay": ("Decay", "T"),
    "recovery": ("Recovery", "T"),
    "laplace": ("Laplace", "rate"),
    "dls": ("Laplace", "rate"),
    "impedance": ("Impedance", "tau"),
}
# For the operators that take a formula: its variables.
RESPONSES = {"convolution": ["x"], "fredholm": ["x", "t"], "volterra": ["x", "t"]}


def make_operator(
    name: str,
    x: Array,
    domain: tuple[float, float] | None,
    response: str | None,
    time: float | None,
) -> tuple[Any, str]:
    """Return the operator, on a domain that suits x if none is given, and its variable's name."""
    for option, value, users in (("--response", response, RESPONSES), ("--time", time, ["heat"])):
        if value is None and name in users:
            raise InputError(f"--operator {name} needs {option}. See riesz invert --help.")
        if value is not None and name not in users:
            raise InputError(f"{option} goes only with --operator {' or '.join(users)}.")
    if name in RELAXATIONS:
        kind, symbol = getattr(operators, RELAXATIONS[name][0]), RELAXATIONS[name][1]
        return kind(domain) if domain else kind.around(x), symbol
    if name == "abel":
        if domain and domain[0]:
            raise InputError("The domain of abel starts at 0. Write --domain 0 RADIUS.")
        return operators.Abel(domain[1] if domain else float(np.abs(x).max())), "r"
    domain = domain or (float(x.min()), float(x.max()))
    if time is not None:
        return operators.Heat(time, domain), "t"
    function = _broadcasting(str(response), RESPONSES[name])
    return getattr(operators, name.title())(function, domain), "t"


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

    def function(*arguments: Array) -> Array:
        points = np.stack(np.broadcast_arrays(*arguments), axis=-1)
        values = f(points.reshape(-1, len(variables)))
        if values.ndim > 1:
            raise InputError("--response must be one formula. Write decimals with a point.")
        return values.reshape(points.shape[:-1])

    return function
