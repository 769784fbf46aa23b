"""A Numba type for a run of numbers held in vector registers, and its few operations.

Loops written on it are vectorised by construction, and add in a fixed order.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.codegen import get_host_cpu_features
from numba.extending import intrinsic, models, register_model

from riesz.engines.numba_engine.vector_math import VectorMath
from riesz.engines.program import Code

# Eight wide registers: enough independent work to hide the latency of a multiply-add.
LANE_BYTES = 512 if "+avx512f" in get_host_cpu_features() else 256


class Lanes(types.Type):
    """As many numbers of one type as fill `LANE_BYTES`."""

    def __init__(self, dtype: Any) -> None:
        self.dtype, self.count = dtype, 8 * LANE_BYTES // dtype.bitwidth
        self.vector = ir.VectorType(
            ir.DoubleType() if dtype.bitwidth == 64 else ir.FloatType(), self.count
        )
        super().__init__(f"Lanes({dtype})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, lanes: Lanes) -> None:
        super().__init__(manager, lanes, lanes.vector)


@intrinsic
def splat(typing: Any, number: Any) -> Any:
    """The number in every lane."""
    lanes = Lanes(number)
    return lanes(number), lambda _, builder, __, args: VectorMath(builder, lanes.vector).splat(
        *args
    )


@intrinsic
def multiply_add(typing: Any, a: Any, b: Any, c: Any) -> Any:
    """a · b + c."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        math = VectorMath(builder, a.vector)
        return math.add(math.multiply(args[0], args[1]), args[2])

    return a(a, b, c), emit


@intrinsic
def total(typing: Any, lanes: Any) -> Any:
    """The sum over the lanes, by halves."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        (vector,), index = args, ir.IntType(32)
        while half := vector.type.count // 2:
            picks = (ir.VectorType(index, half)(list(range(i, i + half))) for i in (0, half))
            vector = builder.fadd(*(builder.shuffle_vector(vector, vector, p) for p in picks))
        return builder.extract_element(vector, index(0))

    return lanes.dtype(lanes), emit


def _address(context: Any, builder: Any, signature: Any, args: Any) -> Any:
    """A vector pointer to array.flat[start], from the first two arguments."""
    kind = signature.args[0]
    data = context.make_array(kind)(context, builder, args[0]).data
    return builder.bitcast(builder.gep(data, [args[1]]), Lanes(kind.dtype).vector.as_pointer())


@intrinsic
def load(typing: Any, array: Any, start: Any) -> Any:
    """The entries of a contiguous array from a flat index on. Bounds are not checked."""
    return Lanes(array.dtype)(array, types.intp), lambda *at: at[1].load(_address(*at), align=4)


@intrinsic
def store(typing: Any, array: Any, start: Any, lanes: Any) -> Any:
    """Write such a run of entries."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> None:
        builder.store(args[2], _address(context, builder, signature, args), align=4)

    return types.void(array, types.intp, lanes), emit


def inlined(code: Code, *names: str) -> Callable[..., Any]:
    """A function of constants and a tuple of lanes, one for each name, that runs the code."""

    @intrinsic
    def run(typing: Any, constants: Any, symbols: Any) -> Any:
        lanes = Lanes(constants.dtype)

        def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
            data = context.make_array(constants)(context, builder, args[0]).data
            values = dict(zip(names, cgutils.unpack_tuple(builder, args[1]), strict=True))
            operations = VectorMath(builder, lanes.vector).operations(data)
            return code.run(operations | {"symbol": values.__getitem__})[0]

        return lanes(constants, symbols), emit

    return run
