"""The one way in which this project compiles a kernel."""

import hashlib
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

Function = TypeVar("Function", bound=Callable[..., Any])

# Sums may be reordered so that they vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"cache": True, "nogil": True, "fastmath": _FAST_MATH, "error_model": "numpy"}


def kernel(function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL."""
    return cast(Function, numba.njit(**_OPTIONS)(function))


def exact_kernel(function: Function) -> Function:
    """A kernel whose floating-point arithmetic is done just as it is written."""
    return cast(Function, numba.njit(**_OPTIONS | {"fastmath": False})(function))


def inner_kernel(function: Function) -> Function:
    """A kernel that allocates nothing. Its slices then skip their atomic reference counts."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False)(function))


def inlined_kernel(function: Function) -> Function:
    """For one that is called for each pixel: passing its arrays would cost more than its work."""
    return cast(Function, numba.njit(**_OPTIONS, _nrt=False, inline="always")(function))


def compiled_mark() -> Path:
    """A file in the kernels' cache, whose name changes with whatever makes Numba compile anew."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    facts = (
        sys.version,
        numba.__version__,
        get_host_cpu_name(),
        get_host_cpu_features().flatten(),
        [path.stat().st_mtime for path in sources],
    )
    cache = cast(Any, kernel(compiled_mark)).stats.cache_path
    return Path(cache, f"compiled-{hashlib.sha256(repr(facts).encode()).hexdigest()[:12]}")
