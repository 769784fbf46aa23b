"""A formula's operations as LLVM vector instructions, with an exp and a log that vectorise."""

import math
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils

from riesz.engines.approximations import exp_coefficients

_FUSE = ("contract",)


class VectorMath:
    """Emits arithmetic on vectors of one floating type."""

    def __init__(self, builder: ir.IRBuilder, vector: ir.VectorType) -> None:
        self.builder, self.vector = builder, vector
        self.double = isinstance(vector.element, ir.DoubleType)
        self.format = np.finfo(np.float64 if self.double else np.float32)
        self.integers = ir.VectorType(ir.IntType(self.format.bits), vector.count)
        self.suffix = f"v{vector.count}f{self.format.bits}"

    def operations(self, constants: Any) -> dict[str, Callable[..., Any]]:
        """Everything that a program's steps name but its symbols. `constants` is a pointer."""
        builder = self.builder
        library = {"absolute": "fabs"} | {name: name for name in ("floor", "sqrt", "sin", "cos")}
        return {name: partial(self.call, known) for name, known in library.items()} | {
            "literal": self.literal,
            "parameter": lambda at: self.splat(builder.load(cgutils.gep(builder, constants, at))),
            "lookup": partial(self._lookup, constants),
            "add": self.add,
            "subtract": partial(builder.fsub, flags=_FUSE),
            "multiply": self.multiply,
            "divide": builder.fdiv,
            "negative": builder.fneg,
            "minimum": lambda a, b: self._if_greater(a, b, b, a),
            "maximum": lambda a, b: self._if_greater(a, b, a, b),
            "where_positive": lambda test, a, b: self._if_greater(test, self.literal(0), a, b),
            "exp": self._exp,
            "log": self._log,
        }

    def literal(self, number: float) -> Any:
        return ir.Constant(self.vector, [float(number)] * self.vector.count)

    def splat(self, scalar: Any) -> Any:
        """A vector with this value in every lane."""
        count, index = self.vector.count, ir.IntType(32)
        empty = ir.Constant(ir.VectorType(scalar.type, count), ir.Undefined)
        first = self.builder.insert_element(empty, scalar, index(0))
        return self.builder.shuffle_vector(first, empty, ir.VectorType(index, count)(None))

    def add(self, a: Any, b: Any) -> Any:
        return self.builder.fadd(a, b, flags=_FUSE)

    def multiply(self, a: Any, b: Any) -> Any:
        return self.builder.fmul(a, b, flags=_FUSE)

    def call(self, name: str, x: Any) -> Any:
        signature = ir.FunctionType(self.vector, [self.vector])
        name = f"llvm.{name}.{self.suffix}"
        function = cgutils.get_or_insert_function(self.builder.module, signature, name)
        return self.builder.call(function, [x])

    def _if_greater(self, a: Any, b: Any, chosen: Any, otherwise: Any) -> Any:
        return self.builder.select(self.builder.fcmp_ordered(">", a, b), chosen, otherwise)

    def _integer(self, number: int) -> Any:
        return ir.Constant(self.integers, [int(number)] * self.vector.count)

    def _horner(self, coefficients: Any, x: Any) -> Any:
        total = self.literal(coefficients[-1])
        for coefficient in coefficients[-2::-1]:
            total = self.add(self.multiply(total, x), self.literal(coefficient))
        return total

    def _lookup(self, constants: Any, place: int, index: Any) -> Any:
        builder, lane_type = self.builder, ir.IntType(32)
        indices = builder.fptosi(index, ir.VectorType(lane_type, self.vector.count))
        table, found = cgutils.gep(builder, constants, place), self.literal(0)
        for lane in map(lane_type, range(self.vector.count)):
            entry = builder.load(builder.gep(table, [builder.extract_element(indices, lane)]))
            found = builder.insert_element(found, entry, lane)
        return found

    def _exp(self, x: Any) -> Any:
        """exp(x) = 2^k · exp(r), where k is whole and |r| ≤ ln 2 / 2."""
        builder, digits = self.builder, self.format.nmant
        largest = self.literal((self.format.maxexp - 1) * math.log(2))
        x = self._if_greater(x, largest, largest, x)
        # Adding this rounds to a whole number and leaves it in the low bits.
        rounder = 1.5 * 2.0**digits
        shifted = self._horner([rounder, 1 / math.log(2)], x)
        k = builder.fsub(shifted, self.literal(rounder))
        r = self.add(self.multiply(k, self.literal(-math.log(2))), x)
        near_one = self._horner(exp_coefficients(11 if self.double else 6), r)
        exponent = builder.shl(builder.bitcast(shifted, self.integers), self._integer(digits))
        bits = builder.add(builder.bitcast(near_one, self.integers), exponent)
        # Stopping short of the subnormal numbers keeps later products fast.
        smallest = self.literal(0.8 * self.format.minexp * math.log(2))
        return self._if_greater(x, smallest, builder.bitcast(bits, self.vector), self.literal(0))

    def _log(self, x: Any) -> Any:
        """log(x) = k ln 2 + 2 artanh((m − 1)/(m + 1)), where x = 2^k · m and √½ ≤ m < √2."""
        builder, digits = self.builder, self._integer(self.format.nmant)
        bits = builder.bitcast(x, self.integers)
        least = builder.bitcast(self.literal(0.5**0.5), self.integers)
        k = builder.ashr(builder.sub(bits, least), digits)
        m = builder.bitcast(builder.sub(bits, builder.shl(k, digits)), self.vector)
        t = builder.fdiv(self.add(m, self.literal(-1)), self.add(m, self.literal(1)))
        series = [2 / (2 * i + 1) for i in range(10 if self.double else 5)]
        rest = self.multiply(t, self._horner(series, self.multiply(t, t)))
        whole = self.multiply(builder.sitofp(k, self.vector), self.literal(math.log(2)))
        return self._if_greater(x, self.literal(0), self.add(whole, rest), self.literal(-math.inf))
