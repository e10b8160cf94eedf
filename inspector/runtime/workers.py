"""Threads that share out kernel calls."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor, wait


class Workers:
    """A pool for kernels that release the GIL.

    Callers cut their work into pieces whose size does not depend on the pool, so that the
    result is the same for any number of workers.
    """

    def __init__(self, count: int = 0) -> None:
        """`count` threads; 0 means one per core."""
        self.count = count or len(os.sched_getaffinity(0))
        self._pool = ThreadPoolExecutor(self.count, "worker")

    def map[Item, Result](
        self, job: Callable[[Item], Result], items: Iterable[Item]
    ) -> list[Result]:
        items = list(items)
        if self.count == 1 or len(items) == 1:
            return [job(item) for item in items]
        # The caller works too, and nobody is woken between pieces: that takes as long as one.
        waiting, results = deque(enumerate(items)), {}

        def drain() -> None:
            while True:
                try:
                    at, item = waiting.popleft()
                except IndexError:
                    return
                try:
                    results[at] = job(item)
                except BaseException:
                    waiting.clear()
                    raise

        helpers = [self._pool.submit(drain) for _ in range(min(self.count, len(items)) - 1)]
        try:
            drain()
        finally:
            started = [helper for helper in helpers if not helper.cancel()]
            wait(started)
        for helper in started:
            helper.result()
        return [results[at] for at in range(len(items))]

    def each[Item, Result](
        self, job: Callable[[Item], Result], items: Iterable[Item]
    ) -> Iterator[Result]:
        """As `map`, but yield each result as soon as those before it are in."""
        return self._pool.map(job, items)

    def spans[Result](self, job: Callable[[slice], Result], total: int, each: int) -> list[Result]:
        """Call `job` on consecutive slices of `each` items, out of `total`."""
        return self.map(job, [slice(at, min(at + each, total)) for at in range(0, total, each)])


ALONE = Workers(1)
