"""Our processes: how each is set up, and children that never outlive their parent."""

import atexit
import ctypes
import faulthandler
import gc
import multiprocessing
import os
import signal
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import resource_tracker
from multiprocessing.process import BaseProcess
from typing import Any

SPAWN = multiprocessing.get_context("spawn")  # a fork hangs pylon's real transports
_PR_SET_PDEATHSIG = 1
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}
_MOST_COPIES = 8  # each holds a board's working memory
_copied_job: list[Callable[[int], Any]] = []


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


def in_parallel[Item, Done](
    job: Callable[[Item], Done], items: Sequence[Item], count: int
) -> Iterator[Done]:
    """Results in order, from forked copies of this process, which unlike threads share no
    interpreter lock. For commands that have started no thread and opened no camera.
    """
    here = len(items) if count == 1 or len(items) < 4 else 1  # the first loads what all will need
    yield from map(job, items[:here])
    if here < len(items):
        setup = os.getpid(), lambda at: job(items[at])
        fork, count = multiprocessing.get_context("fork"), min(count, _MOST_COPIES)
        # A copy would pay for every page that it writes to, the heap's free ones included.
        ctypes.CDLL(None).malloc_trim(0)
        gc.freeze()
        copies = ProcessPoolExecutor(count, fork, _become_copy, setup)
        try:
            yield from copies.map(_work, range(here, len(items)))
        finally:
            copies.shutdown(cancel_futures=True)
            gc.unfreeze()


def _become_copy(parent_pid: int, job: Callable[[int], Any]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    _copied_job.append(job)
    if not _tie_to(parent_pid):
        os._exit(1)


def _work(at: int) -> Any:
    return _copied_job[0](at)


def end(process: BaseProcess, grace_s: float = 0.0) -> None:
    """Kill it, unless it ends by itself within `grace_s`."""
    process.join(grace_s)
    process.kill()
    process.join()


def _tie_to(parent_pid: int) -> bool:
    """False if it has died already."""
    ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    return os.getppid() == parent_pid


def _run(parent_pid: int, target: Callable[..., None], args: tuple[Any, ...]) -> None:
    if _tie_to(parent_pid):
        faulthandler.enable()
        target(*args)


def lower_thread_priority() -> None:
    """Of the calling thread, so that scoring comes first. Not to the lowest, since a thread that
    gets no core at all could keep the interpreter's lock.
    """
    thread = threading.get_native_id()
    os.setpriority(os.PRIO_PROCESS, thread, max(os.getpriority(os.PRIO_PROCESS, thread), 10))


def tune_process() -> None:
    # The worker pool owns the cores; BLAS's idle threads would only spin on them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    atexit.register(gc.freeze)  # a last look through all of Numba takes a fifth of a short command
    # Every board needs the same large arrays; fetching them from the kernel anew costs a tenth.
    if sys.platform == "linux":
        trim_threshold, mmap_threshold, arena_max = -1, -3, -8
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(mmap_threshold, 32 << 20)
        mallopt(trim_threshold, 256 << 20)
        mallopt(arena_max, 1)
