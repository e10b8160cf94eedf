"""Threads that share out kernel calls."""

import os
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


class Workers:
    """A pool for kernels that release the GIL.

    Callers cut their work into pieces whose size does not depend on the pool, so that the
    result is the same for any number of workers.
    """

    def __init__(self, count: int = 0) -> None:
        """`count` threads; 0 means one per core."""
        self.count = count or os.cpu_count() or 1
        self._pool = ThreadPoolExecutor(self.count, "worker")

    def map(self, job: Callable[[Item], Result], items: Iterable[Item]) -> list[Result]:
        items = list(items)
        if self.count == 1 or len(items) == 1:
            return [job(item) for item in items]
        return list(self.each(job, items))

    def each(self, job: Callable[[Item], Result], items: Iterable[Item]) -> Iterator[Result]:
        """As `map`, but yield each result as soon as those before it are in."""
        return self._pool.map(job, items)

    def spans(self, job: Callable[[slice], Result], total: int, each: int) -> list[Result]:
        """Call `job` on consecutive slices of `each` items, out of `total`."""
        return self.map(job, [slice(at, min(at + each, total)) for at in range(0, total, each)])


ALONE = Workers(1)
