"""Write a kernel's code from Python's own loops and lists, which are then unrolled in it.

A Winograd tile holds dozens of vectors in registers; as `runtime.lanes`, each would need a name.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import cgutils

from inspector.runtime.compiling import REGISTER_BYTES

LANES = 16  # one cache line, and one, two or four registers
REGISTER_LANES = REGISTER_BYTES // 4
_INDEX = ir.IntType(64)


@dataclass(frozen=True)
class Value:
    """An offset or a vector in the code that is being written. Arithmetic on it writes more."""

    build: Any
    code: Any

    def _emit(self, name: str, other: Value | int) -> Value:
        code = other.code if isinstance(other, Value) else self.code.type(other)
        operation = getattr(self.build, name if self.code.type == _INDEX else "f" + name)
        return Value(self.build, operation(self.code, code))

    def __add__(self, other: Value | int) -> Value:
        return self._emit("add", other)

    def __sub__(self, other: Value | int) -> Value:
        return self._emit("sub", other)

    def __mul__(self, other: Value | int) -> Value:
        return self._emit("mul", other)

    def plus(self, factor: Value | int, other: Value) -> Value:
        """Adds `factor` times `other`, in one step where the processor has one."""
        kind = self.code.type
        name = f"llvm.fmuladd.v{kind.count}f32"
        fused = cgutils.get_or_insert_function(
            self.build.module, ir.FunctionType(kind, [kind] * 3), name
        )
        code = factor.code if isinstance(factor, Value) else kind(float(factor))
        return Value(self.build, self.build.call(fused, [code, other.code, self.code]))

    def at_least(self, other: Value | int) -> Value:
        """Its own NaN is kept."""
        code = other.code if isinstance(other, Value) else self.code.type(float(other))
        less = self.build.fcmp_ordered("<", self.code, code)
        return Value(self.build, self.build.select(less, code, self.code))


@dataclass(frozen=True)
class Memory:
    """A flat float32 array, seen as vectors of `lanes` at any offset. No bound is checked."""

    build: Any
    data: Any
    lanes: int = LANES

    @property
    def vector(self) -> Any:
        return ir.VectorType(ir.FloatType(), self.lanes)

    def _pointer(self, at: Value) -> Any:
        return self.build.bitcast(self.build.gep(self.data, [at.code]), self.vector.as_pointer())

    def __getitem__(self, at: Value) -> Value:
        return Value(self.build, self.build.load(self._pointer(at), align=4, typ=self.vector))

    def __setitem__(self, at: Value, value: Value) -> None:
        self.build.store(value.code, self._pointer(at), align=4)

    def repeated(self, at: Value) -> Value:
        """One float, in every lane."""
        one = self.build.load(self.build.gep(self.data, [at.code]))
        first = self.build.insert_element(self.vector(None), one, _INDEX(0))
        everywhere = ir.VectorType(ir.IntType(32), self.lanes)(None)
        return Value(self.build, self.build.shuffle_vector(first, first, everywhere))


def unpacked(context: Any, build: Any, signature: Any, arguments: Any, lanes: int) -> Iterator[Any]:
    """An intrinsic's arrays as Memory, its integers as Values, and its tuples as lists of those."""
    for kind, code in zip(signature.args, arguments, strict=True):
        if hasattr(kind, "ndim"):
            yield Memory(build, context.make_array(kind)(context, build, code).data, lanes)
        elif isinstance(code.type, ir.ArrayType):
            yield [Value(build, each) for each in cgutils.unpack_tuple(build, code)]
        else:
            yield Value(build, code)


@contextmanager
def loop(build: Any, stop: Value | int, step: int = 1) -> Iterator[Value]:
    code = stop.code if isinstance(stop, Value) else _INDEX(stop)
    with cgutils.for_range_slice(build, _INDEX(0), code, _INDEX(step)) as (index, _):
        yield Value(build, index)
