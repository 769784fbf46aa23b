"""Terms that are added to the data and fitted without penalty."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from riesz.checks import Array, as_choice, as_finite
from riesz.errors import InputError
from riesz.inversion.series import Series


@dataclass(frozen=True, eq=False)
class Baseline:
    """A named baseline, none, or the user's own columns at the measured x."""

    kind: str | Series | Array | None
    measured: Array

    @classmethod
    def of(cls, baseline: Any, x: Array) -> Self:
        if isinstance(baseline, str):
            name = "baseline, unless it is an array of columns,"
            as_choice(baseline, name, ("constant", "linear", "series"))
        elif not isinstance(baseline, Series | None):
            baseline = as_finite(baseline, "baseline", complex_ok=True)
            if baseline.ndim not in (1, 2) or len(baseline) != len(x):
                raise InputError(
                    f"baseline has shape {baseline.shape}. Give it a row for each of the "
                    f"{len(x)} points."
                )
        return cls(baseline, x)

    def __call__(self, x: Array) -> Array:
        """Return the columns at x."""
        ones = np.ones((len(x), 1))
        if self.kind is None:
            return ones[:, :0]
        if isinstance(self.kind, Series):
            return self.kind.columns(x)
        if isinstance(self.kind, str):
            return ones if self.kind == "constant" else np.column_stack([ones, x])
        if not np.array_equal(x, self.measured):
            raise InputError(
                "The baseline's columns are known only at the measured x. Predict there, or take "
                "s.operator(s, x) and add your columns times s.baseline."
            )
        return np.column_stack([self.kind])
