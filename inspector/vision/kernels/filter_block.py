"""The innermost loop of a 3 x 3 convolution, with its sums held in vector registers.

Numba vectorises only a nest's innermost loop, which would send the sums through memory once for
each input channel and take twice as long.
"""

from collections.abc import Callable
from itertools import product
from typing import Any, cast

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

OUTPUTS, COLUMNS = 4, 48  # of one block
_VECTORS = 3  # across; with the outputs, that fills the sixteen registers of AVX2


def _sum_block(_: Any, planes: Any, y: Any, x: Any, weights: Any, first: Any, sums: Any) -> Any:
    """Set sums[:, x : x + COLUMNS] to the filters from `first` on, applied at planes[:, y, x].

    All arrays are contiguous float32. Up to COLUMNS values past the planes' end are read.
    """

    def emit(context: Any, build: Any, signature: Any, arguments: Any) -> Any:
        planes, weights, sums = (
            context.make_array(signature.args[at])(context, build, arguments[at])
            for at in (0, 3, 5)
        )
        y, x, first = (arguments[at] for at in (1, 2, 4))
        lanes = 16 if "+avx512f" in context.codegen().magic_tuple()[2] else 8
        vector, index = ir.VectorType(ir.FloatType(), lanes), ir.IntType(64)
        everywhere = ir.Constant(ir.VectorType(ir.IntType(32), lanes), None)

        def pointer(array: Any, place: list[Any], further: int = 0) -> Any:
            flat = index(0)
            for at, size in zip(place, cgutils.unpack_tuple(build, array.shape), strict=True):
                flat = build.add(build.mul(flat, size), index(at) if isinstance(at, int) else at)
            return build.gep(array.data, [build.add(flat, index(further))])

        def wide(address: Any) -> Any:
            return build.bitcast(address, vector.as_pointer())

        totals = {
            key: cgutils.alloca_once(build, vector)
            for key in product(range(OUTPUTS), range(0, _VECTORS * lanes, lanes))
        }
        for left in range(0, COLUMNS, _VECTORS * lanes):
            for total in totals.values():
                build.store(vector(None), total)
            with cgutils.for_range(build, build.extract_value(planes.shape, 0)) as source:
                for down, right in product(range(3), range(3)):
                    row = [source.index, build.add(y, index(down)), x]
                    for (to, across), total in totals.items():
                        near = build.load(
                            wide(pointer(planes, row, left + across + right)), align=4, typ=vector
                        )
                        tap = build.load(pointer(weights, [down, right, source.index, first], to))
                        taps = build.insert_element(vector(None), tap, index(0))
                        term = build.fmul(
                            near, build.shuffle_vector(taps, taps, everywhere), flags=["contract"]
                        )
                        build.store(build.fadd(build.load(total), term, flags=["contract"]), total)
            for (to, across), total in totals.items():
                build.store(build.load(total), wide(pointer(sums, [to, x], left + across)), align=4)
        return context.get_dummy_value()

    return types.void(planes, types.int64, types.int64, weights, types.int64, sums), emit


sum_block = cast(Callable[..., None], intrinsic(_sum_block))
