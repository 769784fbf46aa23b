"""The operator and the baseline of all the data, as functions of their parameters.

There are three sorts: those that the user names, an operator's own, and the scales of sets of
data. Where there are several sets, the last two end in the number of theirs, as in "scale_1".
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import zip_longest

import numpy as np
from scipy.linalg import block_diag

from riesz.checks import Array
from riesz.errors import InputError
from riesz.gaussian.free_columns import FreeColumns
from riesz.inversion.arguments import Values, taken
from riesz.inversion.joint import Joint
from riesz.inversion.problem import Problem, Start
from riesz.inversion.sets import SIGN_NODES, DataSet, as_operator
from riesz.operators import Operator
from riesz.operators.base import Unknown

# A scale is sought within this factor of the one that a flat f implies.
SCALES = 100.0


@dataclass(frozen=True, eq=False)
class Forward:
    """The model of one curve from each set. `units` holds what each set has been divided by."""

    sets: tuple[DataSet, ...]
    ranges: dict[str, Unknown]
    units: Array
    free_scales: bool
    power: int  # of Af in the data
    curve: int = 0

    @cached_property
    def unknowns(self) -> dict[str, Unknown]:
        """All the parameters. One whose range is a single value is not fitted."""
        found = dict(self.ranges)
        for own in self._own:
            found |= {key: unknown for key, (_, unknown) in own.items()}
        used = {key for own in self._own for key in own}
        used |= {name for function in self._functions() for name in taken(function, self._middle)}
        if idle := [name for name in self.ranges if name not in used]:
            raise InputError(
                f"parameters names {idle[0]!r}, but neither the operator nor the baseline takes "
                "it. Make one of them a function with that argument, or leave it out."
            )
        return found | self._scales()

    def operator(self, values: Values) -> Operator:
        """Return it with these values set. Any that the user named and are missing are central."""
        parts = tuple(self._part(number, values) for number in range(len(self.sets)))
        return Joint(parts, tuple(self._gains(values))) if len(parts) > 1 else parts[0]

    def columns(self, values: Values, x: Sequence[Array] | None = None) -> Array:
        """Return the baseline's, at each set's x or by default at the rows of the problem."""
        sets = zip_longest(self.sets, x or [], self.units)
        return block_diag(*(each.columns(self.named(values), at) / unit for each, at, unit in sets))

    def at(self, problem: Problem, values: Values) -> Problem:
        operator = self.operator(values)
        if operator.domain != problem.operator.domain:
            raise InputError(
                f"The operator's domain is {operator.domain} at {values}, but "
                f"{problem.operator.domain} elsewhere. It must not depend on the parameters."
            )
        return replace(problem, operator=operator, free=self.columns(values))

    def of_fixed_f(self, fit: Start) -> Callable[[Values], Array]:
        """Return the data as a function of the parameters. An operator is applied once."""
        images: dict[tuple[float, ...], Array] = {}

        def image(number: int, values: Values) -> Array:
            source, own = self.sets[number].operator, self._own[number]
            named = {} if isinstance(source, Operator) else taken(source, self.named(values))
            if (key := (number, *(values[name] for name in [*named, *own]))) not in images:
                images[key] = self._part(number, values).apply(self.sets[number].x, *fit[:2])
            return images[key]

        def data(values: Values) -> Array:
            parts = [gain * image(k, values) for k, gain in enumerate(self._gains(values))]
            return np.vstack(parts) ** self.power + self.columns(values) @ fit.baseline

        return data

    @cached_property
    def _middle(self) -> Values:
        return {name: unknown.moved(unknown.low, 1 / 2) for name, unknown in self.ranges.items()}

    @cached_property
    def _own(self) -> list[dict[str, tuple[str, Unknown]]]:
        """For each set, its operator's own parameters: their names there, and their ranges."""
        found: list[dict[str, tuple[str, Unknown]]] = []
        for number, each in enumerate(self.sets):
            found.append({})
            operator = as_operator(each.operator, self._middle)
            for name, unknown in operator.unknowns(each.x, each.y[:, self.curve]).items():
                key = name if name in self.ranges or len(self.sets) == 1 else f"{name}_{number}"
                if (
                    unknown.like_offset
                    and operator.dim == 1
                    and _holds_offset(each.columns(self._middle))
                ):
                    unknown = Unknown(start := unknown.start or 0.0, start, start)
                if key in self.ranges:
                    low, high, *_ = self.ranges[key]
                    unknown = Unknown(
                        low, high, unknown.start and min(max(unknown.start, low), high)
                    )
                found[-1][key] = name, unknown
        return found

    def named(self, values: Values) -> Values:
        """Return the values of the parameters that the user named."""
        return {name: values.get(name, middle) for name, middle in self._middle.items()}

    def _functions(self) -> Iterator[Callable[..., object]]:
        sources = (source for each in self.sets for source in (each.operator, each.baseline))
        return (each for each in sources if callable(each) and not isinstance(each, Operator))

    def _part(self, number: int, values: Values) -> Operator:
        own = {name: values[key] for key, (name, _) in self._own[number].items() if key in values}
        return as_operator(self.sets[number].operator, self.named(values)).given(**own)

    def _gains(self, values: Values) -> Array:
        scales = [values.get(f"scale_{number}", 1.0) for number in range(len(self.sets))]
        return (scales / self.units) ** (1 / self.power)

    def _scales(self) -> dict[str, Unknown]:
        """Each multiplies the data that a set would have on the scale of the first."""
        if not self.free_scales:
            return {}
        sizes = []
        for number, each in enumerate(self.sets):
            operator = self._part(number, {})
            grid = operator.grid(SIGN_NODES, degree=1)
            flat = operator.apply(each.x, grid, np.ones(grid.size))
            sizes.append(np.ptp(abs(each.y)) / abs(flat).max() ** self.power or 1.0)
        starts = enumerate(np.divide(sizes, sizes[0]).tolist())
        return {f"scale_{k}": Unknown(s / SCALES, s * SCALES, s) for k, s in starts if k}


def _holds_offset(columns: Array) -> bool:
    rest = FreeColumns.of(columns).remove(np.ones((len(columns), 1)))
    return bool(np.linalg.norm(rest) < 1e-6)
