"""A trace laid out as a list of steps, which each engine runs in its own way."""

from collections.abc import Callable, Mapping
from typing import Any, NamedTuple

import numpy as np

from riesz.engines.trace import Expr


class Step(NamedTuple):
    """An operation on the results of earlier steps."""

    op: str
    operands: tuple[int, ...]
    value: Any


class Code(NamedTuple):
    """The steps, and which of them are outputs. Equal code compiles to the same loops."""

    steps: tuple[Step, ...]
    outputs: tuple[int, ...]

    def run(self, operations: Mapping[str, Callable[..., Any]]) -> list[Any]:
        """Carry out each step with the function of its name.

        A symbol passes its name and a literal its number. A parameter or a lookup passes its
        place in the program's constants, before any operand.
        """
        last_use = {i: at for at, step in enumerate(self.steps) for i in step.operands}
        results: list[Any] = []
        for at, (op, operands, value) in enumerate(self.steps):
            extra = () if value is None else (value,)
            results.append(operations[op](*extra, *(results[i] for i in operands)))
            for i in operands:
                if last_use[i] == at and i not in self.outputs:
                    results[i] = None  # Large arrays are freed while they are still in cache.
        return [results[i] for i in self.outputs]


class Program:
    """Code for some expressions, with common parts shared, and the constants that it reads."""

    def __init__(self, *outputs: Expr) -> None:
        self._steps: dict[Step, int] = {}
        self._visited: dict[Expr, int] = {}
        self._places: dict[int, int] = {}
        self.constants = np.zeros(1)
        indices = tuple(self._add(output) for output in outputs)
        self.code = Code(tuple(self._steps), indices)

    def _add(self, node: Expr) -> int:
        if node.op == "special":
            return self._add(node.args[0])
        if node not in self._visited:
            operands, value = tuple(map(self._add, node.args)), node.value
            if node.op == "parameter":
                value = self._place(node, value)
            elif node.op == "lookup":
                value = self._place(value, value)
            step = Step(node.op, operands, value)
            self._visited[node] = self._steps.setdefault(step, len(self._steps))
        return self._visited[node]

    def _place(self, owner: object, numbers: Any) -> int:
        if id(owner) not in self._places:
            self._places[id(owner)] = len(self.constants)
            self.constants = np.append(self.constants, numbers)
        return self._places[id(owner)]
