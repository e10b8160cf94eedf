"""The one way in which this project compiles a kernel."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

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


def announce_first_compilation(announce: Callable[[], None]) -> None:
    """Call `announce` once if a kernel turns out not to be in the cache."""
    pending = [announce]

    def on_start(_: object, __: object) -> None:
        while pending:
            pending.pop()()

    methods = {"on_start": on_start, "on_end": lambda *_: None}
    event.register("numba:compile", type("Announcer", (event.Listener,), methods)())
