"""Our processes: how each is set up, and children that never outlive their parent."""

import ctypes
import faulthandler
import multiprocessing
import os
import signal
import sys
from collections.abc import Callable
from multiprocessing import resource_tracker
from multiprocessing.process import BaseProcess
from typing import Any

SPAWN = multiprocessing.get_context("spawn")  # a fork hangs pylon's real transports
_PR_SET_PDEATHSIG = 1
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


def spawn(name: str, target: Callable[..., None], *args: Any, leaf: bool = True) -> BaseProcess:
    """Start a child. The kernel kills it when the calling *thread* ends, however that happens.

    Only a child that is no leaf may have children of its own.
    """
    process = SPAWN.Process(target=_run, args=(os.getpid(), target, args), name=name, daemon=leaf)
    resource_tracker.ensure_running()  # its start would unblock the signals again
    # Ctrl-C and service managers signal the whole group, but the parent decides the order of
    # stopping. The child inherits this mask, so it is deaf even while it imports.
    before = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        process.start()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)
    return process


def end(process: BaseProcess, grace_s: float = 0.0) -> None:
    process.join(grace_s)
    process.kill()
    process.join()


def _run(parent_pid: int, target: Callable[..., None], args: tuple[Any, ...]) -> None:
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    if os.getppid() == parent_pid:
        faulthandler.enable()
        target(*args)


def tune_process() -> None:
    # The worker pool owns the cores; BLAS's idle threads would only spin on them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # Every board needs the same large arrays; fetching them from the kernel anew costs a tenth.
    if sys.platform == "linux":
        trim_threshold, mmap_threshold, arena_max = -1, -3, -8
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 << 20)
        mallopt(trim_threshold, 256 << 20)
        mallopt(arena_max, 1)
