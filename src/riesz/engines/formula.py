"""The shape that nearly every kernel has: finish(fold over j of term(x_j, y_j, p_j))."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal

import numpy as np

from riesz.engines.program import Program
from riesz.engines.trace import Expr, symbol
from riesz.errors import InputError

X, Y, P, FOLDED = map(symbol, ("x", "y", "p", "folded"))

# Engines recognise these two terms, because a matrix product folds them for wide data.
SQUARED_DIFFERENCE = (X - Y) ** 2
PRODUCT = X * Y


@dataclass(frozen=True, eq=False)
class Formula:
    """A function of two points.

    Attributes
    ----------
    term : an expression in `X`, `Y` and `P`, for one coordinate.
    finish : an expression in `FOLDED`, the sum or product of the terms.
    fold : "add" or "multiply".
    coordinate_parameter : the value of `P`, one for all coordinates or one for each.
    """

    term: Expr
    finish: Expr = FOLDED
    fold: Literal["add", "multiply"] = "add"
    coordinate_parameter: Any = 1.0

    def __post_init__(self) -> None:
        for part in self.term, self.finish:
            if not isinstance(part, Expr):
                raise InputError(
                    f"A kernel's formula returned {part!r:.60}. Return arithmetic on its arguments."
                )

    @property
    def start(self) -> float:
        """The fold of no terms."""
        return 0.0 if self.fold == "add" else 1.0

    @property
    def folds_by_matmul(self) -> bool:
        """Whether a matrix product can do the fold."""
        return self.fold == "add" and self.term in (SQUARED_DIFFERENCE, PRODUCT)

    def numbers(self, dim: int, dtype: np.dtype) -> tuple[np.ndarray, ...]:
        """What a compiled loop reads: each P, then the constants of the step and the finish."""
        programs = self.step_program, self.finish_program
        constants = (program.constants.astype(dtype) for program in programs)
        return np.full(dim, self.coordinate_parameter, dtype), *constants

    @cached_property
    def term_program(self) -> Program:
        """The term."""
        return Program(self.term)

    @cached_property
    def step_program(self) -> Program:
        """One step of the fold: the term joined to what is folded so far."""
        return Program(FOLDED + self.term if self.fold == "add" else FOLDED * self.term)

    @cached_property
    def finish_program(self) -> Program:
        """The finish."""
        return Program(self.finish)
