"""An instrument's response that was measured at some points."""

from typing import Any

import numpy as np
from scipy.interpolate import CubicSpline

from riesz.checks import Array, as_finite
from riesz.errors import InputError


class Sampled:
    """The cubic spline through (offsets, values), and zero beyond them."""

    def __init__(self, pair: Any, name: str) -> None:
        try:
            offsets, values = (as_finite(part, name) for part in pair)
        except (TypeError, ValueError) as error:
            if isinstance(error, InputError):
                raise
            offsets = values = np.empty(0)
        if offsets.ndim != 1 or offsets.shape != values.shape or len(offsets) < 2:
            raise InputError(f"{name} must be a pair (offsets, values) of two equally long lists.")
        order = np.argsort(offsets)
        self.offsets, self.values = offsets[order], values[order]
        if not (np.diff(self.offsets).all() and values.any()):
            raise InputError(f"{name} needs distinct offsets, and some value that is not zero.")
        self.spline = CubicSpline(self.offsets, self.values)

    def __call__(self, at: Array) -> Array:
        return np.nan_to_num(self.spline(at, extrapolate=False), copy=False)

    def __repr__(self) -> str:
        return f"Sampled({len(self.offsets)} points, {self.offsets[0]:g} to {self.offsets[-1]:g})"
