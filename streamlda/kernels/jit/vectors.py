"""Sixteen float32 lanes as one value in compiled code.

They become LLVM's own vector operations, which it maps to whatever the processor has: AVX-512,
AVX2, SSE or NEON. `+ - * /` work on vectors, and a number stands for sixteen copies of itself.
"""

import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from streamlda.kernels.jit.compiler import inline

Vector = Any

LANES = 16
LOG2_E = math.log2(math.e)

_INDEX = ir.IntType(32)
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INTEGERS = ir.VectorType(_INDEX, LANES)


class VectorType(types.Type):
    def __init__(self) -> None:
        super().__init__("vector")


_vector = VectorType()


@register_model(VectorType)
class _Model(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, _FLOATS)


def padded(count: int) -> int:
    """The least whole number of vectors' worth that holds `count`."""
    return -(-count // LANES) * LANES


def _define(result: Any, emit: Callable[..., Any], name: Any = None) -> Callable[..., Any]:
    """A compiled-only function: `emit(builder, *values)` writes its instructions.

    An array and the index after it arrive as one pointer; other numbers arrive as vectors.
    """

    def compiled_only(*arguments: Any) -> Any:
        raise TypeError("vectors exist only in compiled code")

    def typer(a: Any, b: Any = None, c: Any = None) -> Any:
        return result if name is None or _vector in (a, b) else None

    def lower(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        given, values = list(zip(signature.args, arguments, strict=True)), []
        if isinstance(signature.args[0], types.Array):
            (kind, array), (index_kind, index), *given = given
            data = context.make_array(kind)(context, builder, array).data
            index = context.cast(builder, index, index_kind, types.intp)
            values += [builder.gep(data, [index]), kind.dtype]
        for kind, value in given:
            if kind != _vector:
                value = context.cast(builder, value, kind, types.float32)
                value = _splat(builder, value)
            values.append(value)
        return emit(builder, *values) or context.get_dummy_value()

    function = name or compiled_only
    type_callable(function)(lambda context: typer)
    if name is None:
        lower_builtin(function, types.VarArg(types.Any))(lower)
    else:
        lower_builtin(function, _vector)(lower)
        lower_builtin(function, _vector, _vector)(lower)
        for number in types.Number, types.Boolean:
            lower_builtin(function, _vector, number)(lower)
            lower_builtin(function, number, _vector)(lower)
    return function


def _shuffled(builder: Any, vector: Any, lanes: list[int]) -> Any:
    """The given lanes of `vector`; lane sixteen is zero."""
    return builder.shuffle_vector(vector, _FLOATS([0.0] * LANES), _INTEGERS(lanes))


def _splat(builder: Any, number: Any) -> Any:
    return _shuffled(builder, builder.insert_element(_FLOATS(None), number, _INDEX(0)), [0] * LANES)


def _call(builder: Any, name: str, result: Any, *values: Any) -> Any:
    kind = ir.FunctionType(result, [value.type for value in values])
    return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)


def _load(builder: Any, pointer: Any, dtype: Any) -> Any:
    if dtype == types.float32:
        return builder.load(builder.bitcast(pointer, _FLOATS.as_pointer()), align=4)
    stored = ir.VectorType(ir.IntType(dtype.bitwidth), LANES)
    value = builder.load(builder.bitcast(pointer, stored.as_pointer()), align=1)
    return (builder.sitofp if dtype.signed else builder.uitofp)(value, _FLOATS)


def _store(builder: Any, pointer: Any, dtype: Any, value: Any) -> None:
    if dtype != types.float32:
        value = builder.fptosi(_call(builder, "llvm.rint.v16f32", _FLOATS, value), _INTEGERS)
        value = builder.trunc(value, ir.VectorType(ir.IntType(dtype.bitwidth), LANES))
    builder.store(value, builder.bitcast(pointer, value.type.as_pointer()), align=1)


def _prefetch(builder: Any, pointer: Any, dtype: Any) -> None:
    address = builder.bitcast(pointer, cgutils.voidptr_t)
    _call(builder, "llvm.prefetch.p0", ir.VoidType(), address, _INDEX(0), _INDEX(3), _INDEX(1))


def _pick(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(comparison, a, b), a, b)


def _indicate(comparison: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.uitofp(builder.fcmp_ordered(comparison, a, b), _FLOATS)


def _arithmetic(instruction: str) -> Callable[..., Any]:
    return lambda builder, a, b: getattr(builder, instruction)(a, b, flags=["contract"])


def _reduce(combine: Callable[..., Any]) -> Callable[..., Any]:
    def emit(builder: Any, value: Any) -> Any:
        for half in 8, 4, 2, 1:
            other = _shuffled(builder, value, [lane ^ half for lane in range(LANES)])
            value = combine(builder, value, other)
        return builder.extract_element(value, _INDEX(0))

    return emit


def _running_total(builder: Any, value: Any) -> Any:
    for shift in 1, 2, 4, 8:
        earlier = [lane - shift if lane >= shift else LANES for lane in range(LANES)]
        value = builder.fadd(value, _shuffled(builder, value, earlier))
    return value


def _count_below(builder: Any, a: Any, b: Any) -> Any:
    mask = builder.bitcast(builder.fcmp_ordered("<", a, b), ir.IntType(LANES))
    return builder.zext(_call(builder, "llvm.ctpop.i16", mask.type, mask), ir.IntType(64))


for _name, _instruction in ("add", "fadd"), ("sub", "fsub"), ("mul", "fmul"), ("truediv", "fdiv"):
    for _operator in getattr(operator, _name), getattr(operator, f"i{_name}"):
        _define(_vector, _arithmetic(_instruction), _operator)

# load(array, index) and store(array, index, vector) convert from and to the array's type.
# The index counts items from the array's start, whatever its shape, and is not checked.
load = _define(_vector, _load)
store = _define(types.none, _store)
load_one = _define(_vector, lambda builder, pointer, _: _splat(builder, builder.load(pointer)))
prefetch = _define(types.none, _prefetch)

splat = _define(_vector, lambda builder, value: value)
lane_numbers = _define(
    _vector, lambda builder, first: builder.fadd(first, _FLOATS([*range(LANES)]))
)
maximum = _define(_vector, _pick(">"))
minimum = _define(_vector, _pick("<"))
below = _define(_vector, _indicate("<"))  # 1 or 0 in each lane
equal = _define(_vector, _indicate("=="))
sqrt = _define(_vector, lambda b, value: _call(b, "llvm.sqrt.v16f32", _FLOATS, value), math.sqrt)
total = _define(types.float32, _reduce(_arithmetic("fadd")))
largest = _define(types.float32, _reduce(_pick(">")))
running_total = _define(_vector, _running_total)
last_lane = _define(_vector, lambda builder, value: _shuffled(builder, value, [LANES - 1] * LANES))
count_below = _define(types.int64, _count_below)

_round = _define(_vector, lambda builder, value: _call(builder, "llvm.rint.v16f32", _FLOATS, value))
_bits = _define(_vector, lambda b, value: b.sitofp(b.bitcast(value, _INTEGERS), _FLOATS))
_from_bits = _define(_vector, lambda b, value: b.bitcast(b.fptosi(value, _INTEGERS), _FLOATS))


@inline
def exp2(power: Vector) -> Vector:
    """2 to the power, within three parts in a million. The power is held between -60 and 60."""
    power = minimum(maximum(power, -60.0), 60.0)  # so that products stay clear of denormals
    whole = _round(power)
    x = (power - whole) * (1 / LOG2_E)
    series = 1 + x * (1 + x * (1 / 2 + x * (1 / 6 + x * (1 / 24 + x * (1 / 120)))))
    return series * _from_bits((whole + 127) * 2.0**23)


@inline
def rough_log2(value: Vector) -> Vector:
    """Exact at the powers of two, and straight in between."""
    return _bits(value) * 2.0**-23 - 127


@inline
def fetch(row: Any, items: int) -> None:
    """Start loading a row's first items, so that the waits for several rows overlap.

    With a constant number of them, no loop is left in the machine code.
    """
    for place in range(0, items, 64 // row.itemsize):
        prefetch(row, place)


@inline
def dot(a: Any, b: Any) -> float:
    """The inner product of two rows whose length is a whole number of vectors."""
    products = splat(0)
    for start in range(0, len(a), LANES):
        products += load(a, start) * load(b, start)
    return total(products)  # type: ignore[no-any-return]


@inline
def log2(value: Vector) -> Vector:
    """Within about 1e-5, for values that `exp2` can return."""
    guess = rough_log2(value) + 0.043
    error = value * exp2(0 - guess) - 1
    return guess + error * (1 - error * (1 / 2 - error * (1 / 3))) * LOG2_E


@inline
def rough_exp2(power: Vector) -> Vector:
    """The inverse of `rough_log2`, for powers up to 60."""
    return _from_bits((maximum(power, -60.0) + 127) * 2.0**23)


def as_lanes(values: Sequence[float]) -> NDArray[np.float32]:
    """The values, padded with zeros to whole vectors."""
    return np.pad(np.array(values, np.float32), (0, padded(len(values)) - len(values)))
