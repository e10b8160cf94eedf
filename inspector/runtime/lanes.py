"""A kernel's type for 32 signed 16-bit numbers that are worked on at once.

Numba's own vectors need long loops, and widen to 64 bits wherever a cast is missing. LLVM fits
these to any processor. They take + - & << >> with each other or with an integer, and wrap around.
Nothing checks its bounds.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic, models, overload, register_model

LANES = 32
Lanes = Any


def _vector(bits: int) -> Any:
    return ir.VectorType(ir.IntType(bits), LANES)


class _LanesType(types.Type):  # type: ignore[misc]
    pass


@register_model(_LanesType)
class _LanesModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _vector(16))


_LANES = _LanesType("lanes")


def _spread(context: Any, build: Any, kind: Any, value: Any) -> Any:
    if isinstance(kind, _LanesType):
        return value
    short = context.cast(build, value, kind, types.int16)
    first = build.insert_element(_vector(16)(None), short, ir.IntType(32)(0))
    return build.shuffle_vector(first, first, _vector(32)(None))


def _operation(emit: Callable[..., Any]) -> Any:
    """Of two operands, either of which may be an integer."""

    def typed(_: Any, one: Any, other: Any) -> Any:
        def generate(context: Any, build: Any, signature: Any, values: Any) -> Any:
            pairs = zip(signature.args, values, strict=True)
            return emit(build, *(_spread(context, build, *pair) for pair in pairs))

        return _LANES(one, other), generate

    return intrinsic(typed)


def _define(symbol: Any, emit: Callable[..., Any]) -> None:
    operation = _operation(emit)

    def choose(one: Any, other: Any) -> Any:
        return (lambda one, other: operation(one, other)) if _LANES in (one, other) else None

    overload(symbol, strict=False)(choose)


_define(operator.add, ir.IRBuilder.add)
_define(operator.sub, ir.IRBuilder.sub)
_define(operator.lshift, ir.IRBuilder.shl)
_define(operator.rshift, ir.IRBuilder.ashr)
_define(operator.and_, ir.IRBuilder.and_)


def _high_product(build: Any, one: Any, other: Any) -> Any:
    product = build.mul(*(build.sext(each, _vector(32)) for each in (one, other)))
    return build.trunc(build.ashr(product, _vector(32)([16] * LANES)), _vector(16))


def _ramp(build: Any, first: Any, step: Any) -> Any:
    return build.add(first, build.mul(step, _vector(16)(list(range(LANES)))))


def _larger(build: Any, one: Any, other: Any) -> Any:
    return build.select(build.icmp_signed(">", one, other), one, other)


def _where_negative(_: Any, signs: Any, one: Any, other: Any) -> Any:
    def generate(_: Any, build: Any, __: Any, values: Any) -> Any:
        return build.select(build.icmp_signed("<", values[0], _vector(16)(None)), *values[1:])

    return _LANES(signs, one, other), generate


def _pointer(context: Any, build: Any, kind: Any, array: Any, at: Any) -> Any:
    data = context.make_array(kind)(context, build, array).data
    return build.bitcast(build.gep(data, [at]), _vector(kind.dtype.bitwidth).as_pointer())


def _load(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, build: Any, _: Any, values: Any) -> Any:
        pointer = _pointer(context, build, array, *values)
        return build.zext(
            build.load(pointer, align=1, typ=_vector(array.dtype.bitwidth)), _vector(16)
        )

    return _LANES(array, types.int64), generate


def _store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    def generate(context: Any, build: Any, _: Any, values: Any) -> None:
        stored, white = values[2], _vector(16)([255] * LANES)
        if array.dtype.bitwidth == 8:
            stored = _larger(build, stored, _vector(16)(None))
            stored = build.select(build.icmp_signed("<", stored, white), stored, white)
            stored = build.trunc(stored, _vector(8))
        build.store(stored, _pointer(context, build, array, *values[:2]), align=1)

    return types.void(array, types.int64, lanes), generate


high_product = _operation(_high_product)  # one * other >> 16
ramp = _operation(_ramp)  # first, first + step, ...
larger = _operation(_larger)
where_negative = intrinsic(_where_negative)  # one where signs < 0, and else the other
# At this offset from the start of an array of uint8 or int16. Bytes are clipped as they are stored.
load, store = intrinsic(_load), intrinsic(_store)
