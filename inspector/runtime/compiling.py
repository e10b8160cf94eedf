"""The one way in which this project compiles a kernel."""

import hashlib
import sys
from collections.abc import Callable
from functools import cache
from inspect import ismodule
from pathlib import Path
from typing import Any, cast

import numba
from llvmlite.binding import get_host_cpu_features, get_host_cpu_name

# Sums may be reordered so that they vectorise. NaN and infinity keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {
    "cache": True,
    "nogil": True,
    "fastmath": _FAST_MATH,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,  # nothing calls a kernel through a C pointer
}
_FEATURES = get_host_cpu_features().flatten()
_TARGET = (_FEATURES if numba.config.CPU_FEATURES is None else numba.config.CPU_FEATURES).split(",")
# Of a vector register of the processor that is compiled for.
REGISTER_BYTES = 64 if "+avx512bw" in _TARGET else 32 if "+avx" in _TARGET else 16


def kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """Compile on first use, cache on disk, and run without the GIL."""
    return _compiled(function)


def exact_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel whose floating-point arithmetic is done just as it is written."""
    return _compiled(function, fastmath=False)


def inner_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that allocates nothing. Its slices then skip their atomic reference counts."""
    return _compiled(function, _nrt=False)


def inlined_kernel[Function: Callable[..., Any]](function: Function) -> Function:
    """For one that is called for each pixel: passing its arrays would cost more than its work."""
    return _compiled(function, _nrt=False, inline="always")


def _compiled[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    dispatcher = numba.njit(**_OPTIONS | options)(function)
    # Numba checks only a kernel's own file. After an upgrade it would go on using the old code
    # and constants of other files, which are compiled into that kernel.
    dispatcher._cache._cache_file._source_stamp = _stamp(function.__module__)
    return cast(Function, dispatcher)


@cache
def _stamp(name: str) -> bytes:
    """Of a module's source, and of the numbers and the code of ours that it imports."""
    module = sys.modules[name]
    facts = [Path(str(module.__file__)).read_bytes()]
    for value in list(vars(module).values()):
        home = value.__name__ if ismodule(value) else str(getattr(value, "__module__", ""))
        if isinstance(value, int | float):
            facts.append(repr(value).encode())
        elif home != name and home.partition(".")[0] == name.partition(".")[0]:
            facts.append(_stamp(home))
    return hashlib.sha256(b" ".join(facts)).digest()


def compiled_mark() -> Path:
    """A file in the kernels' cache, whose name changes with whatever makes Numba compile anew."""
    sources = sorted(Path(__file__).parents[1].rglob("*.py"))
    facts = (
        sys.version,
        numba.__version__,
        get_host_cpu_name(),
        _TARGET,
        [path.stat().st_mtime for path in sources],
    )
    cache = cast(Any, kernel(compiled_mark)).stats.cache_path
    return Path(cache, f"compiled-{hashlib.sha256(repr(facts).encode()).hexdigest()[:12]}")
