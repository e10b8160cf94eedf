"""Vectors of numbers for kernels. LLVM fits them to the processor's registers.

Numba widens all arithmetic to 64 bits, and vectorises only innermost loops whose arrays it can
tell apart. Lanes keep their type and wrap around. They have + - * / & | ^ << and >>, with each
other or with a number on the right.

An offset counts items from the start of a contiguous array, whatever its shape. It is not checked.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable

from inspector.runtime.compiling import inner_kernel

Lanes = Any


class _Lanes(types.Type):  # type: ignore[misc]
    def __init__(self, item: Any, count: int) -> None:
        self.item, self.count = item, count
        self.real = isinstance(item, types.Float)
        super().__init__(f"{count} x {item}")

    @property
    def sign(self) -> str:
        return "s" if self.item.signed else "u"


@register_model(_Lanes)
class _InRegisters(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: _Lanes) -> None:
        item = manager.lookup(kind.item).get_value_type()
        super().__init__(manager, kind, ir.VectorType(item, kind.count))


def _operation(typed: Callable[..., Any]) -> Callable[..., Any]:
    """`typed` gets the arguments' types, and returns the signature and what emits the code."""
    return intrinsic(prefer_literal=True)(typed)  # type: ignore[no-any-return]


def _address(context: Any, build: Any, signature: Any, values: Any) -> Any:
    """Of the offset that is the second argument, in the array that is the first."""
    data = context.make_array(signature.args[0])(context, build, values[0]).data
    return build.gep(data, [values[1]])


def _picked(build: Any, lanes: Any, places: Any) -> Any:
    places = list(places)
    return build.shuffle_vector(lanes, lanes, ir.VectorType(ir.IntType(32), len(places))(places))


def _as(context: Any, build: Any, value: Any, given: Any, wanted: _Lanes) -> Any:
    """Lanes converted one by one, or a number in every lane."""
    vector = context.get_value_type(wanted)
    if not isinstance(given, _Lanes):
        number = context.cast(build, value, given, wanted.item)
        first = build.insert_element(vector(None), number, ir.IntType(32)(0))
        return _picked(build, first, [0] * wanted.count)
    if given.real != wanted.real:
        step = f"fpto{wanted.sign}i" if given.real else f"{given.sign}itofp"
    elif given.item.bitwidth < wanted.item.bitwidth:
        step = "sext" if given.item.signed else "zext"
    else:
        step = "trunc"
    return value if value.type == vector else getattr(build, step)(value, vector)


def _call(build: Any, name: str, result: Any, *values: Any) -> Any:
    vector = values[0].type
    item = "f32" if vector.element == ir.FloatType() else vector.element
    kind = ir.FunctionType(result, [each.type for each in values])
    name = f"llvm.{name}.v{vector.count}{item}"
    return build.call(cgutils.get_or_insert_function(build.module, kind, name), values)


@_operation
def load(_: Any, array: Any, at: Any, count: Any) -> Any:
    """`count` must be a constant."""
    lanes = _Lanes(array.dtype, count.literal_value)

    def emit(context: Any, build: Any, signature: Any, values: Any) -> Any:
        vector, address = context.get_value_type(lanes), _address(context, build, signature, values)
        return build.load(build.bitcast(address, vector.as_pointer()), align=1, typ=vector)

    return lanes(array, types.int64, count), emit


@_operation
def store(_: Any, array: Any, at: Any, lanes: Any) -> Any:
    """Converted to the array's type, without clipping."""

    def emit(context: Any, build: Any, signature: Any, values: Any) -> None:
        items = _as(context, build, values[2], lanes, _Lanes(array.dtype, lanes.count))
        address = _address(context, build, signature, values)
        build.store(items, build.bitcast(address, items.type.as_pointer()), align=1)

    return types.void(array, types.int64, lanes), emit


@_operation
def repeated(_: Any, number: Any, count: Any) -> Any:
    lanes = _Lanes(types.unliteral(number), count.literal_value)
    return lanes(number, count), lambda c, b, _, values: _as(c, b, values[0], number, lanes)


@_operation
def counting(_: Any, count: Any) -> Any:
    """0, 1, 2 and so on."""
    lanes, numbers = _Lanes(types.int32, count.literal_value), list(range(count.literal_value))
    return lanes(count), lambda context, *_: context.get_value_type(lanes)(numbers)


@_operation
def converted(_: Any, lanes: Any, item: Any) -> Any:
    """To a NumPy number type, without clipping."""
    wanted = _Lanes(item.dtype, lanes.count)
    return wanted(lanes, item), lambda c, b, _, values: _as(c, b, values[0], lanes, wanted)


@_operation
def viewed(_: Any, lanes: Any, item: Any) -> Any:
    """The same bits as lanes of another type."""
    wanted = _Lanes(item.dtype, lanes.count * lanes.item.bitwidth // item.dtype.bitwidth)
    return wanted(lanes, item), lambda c, b, _, v: b.bitcast(v[0], c.get_value_type(wanted))


@_operation
def alternate(_: Any, lanes: Any, second: Any) -> Any:
    """The first or the `second` lane of each pair, as an unsigned one twice as wide."""
    bits = lanes.item.bitwidth
    pairs = _Lanes(types.Integer.from_bitwidth(2 * bits, False), lanes.count // 2)

    def emit(context: Any, build: Any, _: Any, values: Any) -> Any:
        vector = context.get_value_type(pairs)
        step, operand = (build.lshr, bits) if second.literal_value else (build.and_, 2**bits - 1)
        return step(build.bitcast(values[0], vector), vector([operand] * pairs.count))

    return pairs(lanes, second), emit


@_operation
def where_negative(_: Any, signs: Any, one: Any, other: Any) -> Any:
    def emit(_: Any, build: Any, __: Any, values: Any) -> Any:
        return build.select(build.icmp_signed("<", values[0], values[0].type(None)), *values[1:])

    return one(signs, one, other), emit


def _function_of_one(name: str) -> Callable[..., Any]:
    return _operation(
        lambda _, lanes: (lanes(lanes), lambda _, b, __, v: _call(b, name, v[0].type, *v))
    )


root, bits_set = _function_of_one("sqrt"), _function_of_one("ctpop")


def _of_two(combine: Callable[[Any, _Lanes, Any, Any], Any]) -> Callable[..., Any]:
    def emit(context: Any, build: Any, signature: Any, values: Any) -> Any:
        lanes, other = signature.args
        return combine(build, lanes, values[0], _as(context, build, values[1], other, lanes))

    return emit


def _function_of_two(combine: Callable[[Any, _Lanes, Any, Any], Any]) -> Callable[..., Any]:
    return _operation(lambda _, lanes, other: (lanes(lanes, other), _of_two(combine)))


def _extreme(comparison: str) -> Callable[..., Any]:
    """Where either is NaN, the second is taken."""

    def choose(build: Any, lanes: _Lanes, one: Any, other: Any) -> Any:
        if lanes.real:
            return build.select(build.fcmp_ordered(comparison, one, other), one, other)
        name = lanes.sign + ("max" if comparison == ">" else "min")
        return _call(build, name, one.type, one, other)

    return _function_of_two(choose)


def _clipped(name: str) -> Callable[..., Any]:
    return _function_of_two(
        lambda build, lanes, *both: _call(build, f"{lanes.sign}{name}.sat", both[0].type, *both)
    )


def _high_half(build: Any, lanes: _Lanes, *both: Any) -> Any:
    wide = ir.VectorType(ir.IntType(2 * lanes.item.bitwidth), lanes.count)
    widen = build.sext if lanes.item.signed else build.zext
    product = build.mul(*(widen(each, wide) for each in both))
    return build.trunc(build.lshr(product, wide([lanes.item.bitwidth] * lanes.count)), both[0].type)


greater, lesser = _extreme(">"), _extreme("<")
clipped_sum, clipped_difference = _clipped("add"), _clipped("sub")  # to the range of their type
high_product = _function_of_two(_high_half)  # of 16-bit lanes: one * other >> 16


def _add_operator(symbol: Any, step: str) -> None:
    def combine(build: Any, lanes: _Lanes, one: Any, other: Any) -> Any:
        shift = step == "shr" and ("ashr" if lanes.item.signed else "lshr")
        return getattr(build, shift or "f" * lanes.real + step)(one, other)

    type_callable(symbol)(lambda _: lambda one, other: one if isinstance(one, _Lanes) else None)
    lower_builtin(symbol, _Lanes, types.Any)(_of_two(combine))


for _symbol, _step in (
    (operator.add, "add"),
    (operator.sub, "sub"),
    (operator.mul, "mul"),
    (operator.truediv, "div"),
    (operator.and_, "and_"),
    (operator.or_, "or_"),
    (operator.xor, "xor"),
    (operator.lshift, "shl"),
    (operator.rshift, "shr"),
):
    _add_operator(_symbol, _step)


@_operation
def bits_of_less(_: Any, lanes: Any, other: Any) -> Any:
    """Bit i says whether lane i, of 64, is less than the other's."""

    def combine(build: Any, lanes: _Lanes, one: Any, other: Any) -> Any:
        compare = build.icmp_signed if lanes.item.signed else build.icmp_unsigned
        return build.bitcast(compare("<", one, other), ir.IntType(64))

    return types.uint64(lanes, other), _of_two(combine)


def _reduction(name: Callable[[_Lanes], str]) -> Callable[..., Any]:
    def typed(_: Any, lanes: Any) -> Any:
        step = f"vector.reduce.{name(lanes)}"
        return lanes.item(lanes), lambda _, b, __, v: _call(b, step, v[0].type.element, *v)

    return _operation(typed)


# Of integer lanes, in their own type.
greatest = _reduction(lambda lanes: f"{lanes.sign}max")
least = _reduction(lambda lanes: f"{lanes.sign}min")
total = _reduction(lambda _: "add")


@inner_kernel
def greater_of_pairs(lanes: Lanes) -> Lanes:
    return greater(alternate(lanes, 0), alternate(lanes, 1))


@inner_kernel
def lesser_of_pairs(lanes: Lanes) -> Lanes:
    return lesser(alternate(lanes, 0), alternate(lanes, 1))


@inner_kernel
def sum_of_pairs(lanes: Lanes) -> Lanes:
    return alternate(lanes, 0) + alternate(lanes, 1)
