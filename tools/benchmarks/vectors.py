"""Whether the hot loops vectorise on this processor: the widest vector in each one's code."""

import re

import numba

from inspector.acquisition.assembly import overlap, side_steps
from inspector.acquisition.calibration import interpolation
from inspector.service.precompile import precompile
from inspector.vision.detectors import lines
from inspector.vision.findings import closeness
from inspector.vision.kernels import (
    cells,
    convolution,
    gldm,
    halving,
    lbp,
    openings,
    paths,
    pooling,
    ridges,
    subtraction,
    tiles,
)

# Each with the kernel through which it is reached: a cached one does not load what it calls.
HOT = {
    interpolation.resample: (interpolation._down, interpolation._along),
    side_steps._cell_steps: (side_steps._cell_steps,),
    overlap._resemblance: (overlap._resemblance,),
    tiles._describe: (tiles._greys, gldm._count_neighbours, lbp.histogram),
    ridges._ridges: (ridges._tile,),
    paths.pool_paths: (paths.pool_paths, paths._best_ends),
    subtraction.subtract_band: (subtraction.subtract_band, subtraction._subtract_row),
    openings.excess: (openings._marks, openings._opened),
    cells._greys: (cells._greys,),
    lines._weights: (lines._weights,),
    convolution.run_stages: (convolution._convolve, convolution._add_doubled),
    pooling.pool_means: (pooling._pool,),
    halving._halve: (halving._halve,),
    closeness._raise: (closeness._raise,),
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
