"""Threads that share out kernel calls."""

import os
import sys
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")

_MOST_AHEAD = 7


def _cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if sys.platform == "linux" else os.cpu_count() or 1


class Workers:
    """A pool for kernels that release the GIL.

    Callers cut their work into pieces whose size does not depend on the pool, so that the
    result is the same for any number of workers.
    """

    def __init__(self, count: int = 0) -> None:
        """`count` threads; 0 means one per core."""
        self.count = count or _cores()
        self._pool = ThreadPoolExecutor(self.count, "worker")
        self._beside = ThreadPoolExecutor(2, "beside")  # these mostly wait for the pool

    def map(self, job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        items = list(items)
        if self.count == 1 or len(items) == 1:
            return [job(item) for item in items]
        return list(self.each(job, items))

    def each(self, job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """As `map`, but yield each result as soon as those before it are in."""
        return self._pool.map(job, items)

    def start(self, job: Callable[[], Result]) -> Callable[[], Result]:
        """Begin a job that may itself use the pool, and return a call that gives its result. One
        job's plain Python then overlaps with another's kernels.
        """
        return job if self.count == 1 else self._beside.submit(job).result

    def ahead(self, job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """As `each`, for large jobs: only a few are started, and hold their memory, at a time."""
        started: deque[Future[Result]] = deque()
        for item in items:
            started.append(self._pool.submit(job, item))
            if len(started) > min(self.count, _MOST_AHEAD):
                yield started.popleft().result()
        yield from (each.result() for each in started)

    def spans(self, job: Callable[[slice], Result], total: int, each: int) -> list[Result]:
        """Call `job` on consecutive slices of `each` items, out of `total`."""
        return self.map(job, [slice(at, min(at + each, total)) for at in range(0, total, each)])


ALONE = Workers(1)
