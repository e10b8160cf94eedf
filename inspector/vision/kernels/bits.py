"""Operations on 64 bytes at a time that Numba does not offer. LLVM fits them to the processor.

None checks its bounds: all 64 bytes must exist.
"""

from collections.abc import Callable
from typing import Any, cast

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from inspector.runtime.arrays import Image, Ints
from inspector.runtime.compiling import kernel

WORD = 64
_BYTES = ir.VectorType(ir.IntType(8), WORD)

Index = int | np.uint64


def _pointer(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    data = context.make_array(kind)(context, builder, array).data
    return builder.bitcast(builder.gep(data, [at]), _BYTES.as_pointer())


def _equal_bits(_: Any, array: Any, at: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> Any:
        found = builder.load(_pointer(context, builder, array, *values[:2]), align=1, typ=_BYTES)
        first = builder.insert_element(_BYTES(None), values[2], ir.IntType(32)(0))
        wanted = builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), WORD)(None))
        return builder.bitcast(builder.icmp_unsigned("==", found, wanted), ir.IntType(WORD))

    return types.uint64(array, types.int64, types.uint8), generate


def _copy_word(_: Any, source: Any, start: Any, target: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        found = builder.load(_pointer(context, builder, source, *values[:2]), align=1, typ=_BYTES)
        builder.store(found, _pointer(context, builder, target, *values[2:]), align=1)

    return types.void(source, types.uint64, target, types.uint64), generate


def _prefetch(_: Any, array: Any, at: Any) -> Any:
    def generate(context: Any, builder: Any, _: Any, values: Any) -> None:
        pointer, number = _pointer(context, builder, array, *values), ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [pointer.type, number, number, number])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [pointer, number(0), number(3), number(1)])  # to read, soon, data

    return types.void(array, types.int64), generate


def _count_bits(_: Any, word: Any) -> Any:
    return types.int64(types.uint64), lambda _, builder, __, values: builder.ctpop(values[0])


# Bit i says whether byte `at + i` equals the value.
equal_bits = cast(Callable[[Image, Index, int], np.uint64], intrinsic(_equal_bits))
copy_word = cast(Callable[[Image, Index, Image, Index], None], intrinsic(_copy_word))
# Asks memory for the items at this offset from the array's start. Any offset is harmless.
prefetch = cast(Callable[[Any, Any], None], intrinsic(_prefetch))
count_bits = cast(Callable[[np.uint64], int], intrinsic(_count_bits))


@kernel
def aligned_zeros(count: int) -> Ints:
    """16-bit, starting on a cache line: a vector that straddles two is slow to store."""
    spare = np.zeros(count + WORD // 2, np.int16)
    start = (WORD - np.int64(spare.ctypes.data % WORD)) % WORD // 2
    return spare[start : start + count]
