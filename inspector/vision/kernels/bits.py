"""Masks of 64 bits, and help with memory that Numba does not offer."""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from inspector.runtime.arrays import Image
from inspector.runtime.compiling import REGISTER_BYTES, inner_kernel, kernel
from inspector.runtime.lanes import Lanes

WORD = 64  # bits in a mask, and bytes in a cache line
WORDS = max(REGISTER_BYTES // 8, 4)  # masks in a vector; with fewer, a byte could not count them


def _prefetch(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        data = context.make_array(array)(context, builder, values[0]).data
        pointer, number = builder.gep(data, [values[1]]), ir.IntType(32)
        pointer = builder.bitcast(pointer, ir.IntType(8).as_pointer())
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, number(0), number(3), number(1)])  # to read, soon, data

    return types.void(array, types.int64), generate


def _count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


def _lowest_bit(_: Any, word: Any) -> Any:
    never_zero = ir.IntType(1)(1)
    return types.uint64(types.uint64), lambda _, build, __, values: build.cttz(*values, never_zero)


# Asks memory for the items at this offset from the array's start. Any offset is harmless.
prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))
count_bits = cast(Callable[[np.uint64], int], intrinsic(_count_bits))
lowest_bit = cast(Callable[[np.uint64], np.uint64], intrinsic(_lowest_bit))


@kernel
def aligned_bytes(count: int) -> Image:
    """Of any value, starting on a cache line: a vector that straddles two is slow to store."""
    spare = np.empty(count + WORD, np.uint8)
    start = (WORD - np.int64(spare.ctypes.data % WORD)) % WORD
    return spare[start : start + count]


@inner_kernel
def first_bits(count: int) -> np.uint64:
    return ~np.uint64(0) >> np.uint64(WORD - count)


@inner_kernel
def eight_added(*masks: Lanes) -> tuple[Lanes, Lanes, Lanes, Lanes]:
    """How many of eight masks have each bit set: the ones, twos, fours and eights."""
    a, first = _three_added(masks[0], masks[1], masks[2])
    b, second = _three_added(masks[3], masks[4], masks[5])
    ones, third = _three_added(a, b, masks[6] ^ masks[7])
    twos, fours = _three_added(first, second, masks[6] & masks[7])
    return ones, twos ^ third, fours ^ (twos & third), fours & twos & third


@inner_kernel
def _three_added(a: Lanes, b: Lanes, c: Lanes) -> tuple[Lanes, Lanes]:
    return a ^ b ^ c, (a & b) | ((a ^ b) & c)
