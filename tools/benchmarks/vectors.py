"""Whether the hot loops vectorise on this processor: the widest vector in each one's code."""

import re

import numba

from inspector.acquisition.assembly import overlap, side_steps
from inspector.acquisition.calibration import interpolation
from inspector.service.precompile import precompile
from inspector.vision.findings import masks
from inspector.vision.kernels import (
    cells,
    convolution,
    gldm,
    halving,
    lbp,
    paths,
    pooling,
    subtraction,
    tiles,
)

# Each with the kernel through which it is reached: a cached one does not load what it calls.
HOT = {
    interpolation.resample: (interpolation._down, interpolation._along),
    side_steps._cell_steps: (side_steps._cell_steps,),
    overlap._resemblance: (overlap._resemblance,),
    tiles._describe: (gldm.quantise, gldm.count_pairs, lbp.histogram),
    cells._ridges: (cells._ridges_of_tile, cells._contrasts, cells._fold),
    paths.pool_paths: (paths.pool_paths, paths._extend),
    subtraction.subtract_band: (subtraction._subtract_row,),
    cells._greys: (cells._greys,),
    convolution.run_stages: (convolution._convolve, convolution._add_doubled),
    pooling.pool_means: (pooling._pool,),
    halving.halve: (halving.halve,),
    masks._raise: (masks._raise,),
}


def fresh(kernel):
    """Numba shows the code only of what it has just compiled."""
    twin = numba.jit(**kernel.targetoptions)(kernel.py_func)
    twin.compile(kernel.signatures[0])
    return twin.inspect_llvm(twin.signatures[0])


def main() -> None:
    precompile()
    for outer, kernels in HOT.items():
        fresh(outer)
        for kernel in kernels:
            arithmetic = r"= (?:add|fadd|fmul|and|icmp|tail call)[^<\n]*<(\d+) x (\w+)>"
            found = {(int(lanes), kind) for lanes, kind in re.findall(arithmetic, fresh(kernel))}
            widest = "{} x {}".format(*max(found)) if found else "NONE"
            print(f"vectors, {kernel.__module__}.{kernel.__name__}: {widest}")
