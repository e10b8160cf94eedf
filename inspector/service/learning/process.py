"""A process for teaching. It shares no lock with the line, yields the cores to it, and gives all
its memory back.
"""

import logging
import os
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

from inspector.config import Settings
from inspector.runtime.errors import LineError
from inspector.runtime.processes import SPAWN, end, spawn
from inspector.runtime.workers import Workers
from inspector.service.learning.jobs import warm_up

_NICENESS = 10
_IDLE_S = 120.0
_LONGEST_JOB_S = 600.0
_LOOK_S = 0.1


class TeachingProcess:
    """Belongs to the service's loop. The process itself belongs to a thread, which waits on it."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._thread = ThreadPoolExecutor(1, "teaching")
        self._child: tuple[BaseProcess, Connection] | None = None
        self._last: Future[Any] | None = None
        self._wanted_s = 0.0
        self._closing = False

    def prepare(self) -> None:
        """Start it ahead of the first job, since loading the kernels takes seconds."""
        self._wanted_s = time.monotonic()
        if self._last is None:
            self.submit(warm_up)

    def submit[Done](
        self, job: Callable[..., Done], *arguments: object, after: Future[None] | None = None
    ) -> Future[Done]:
        """`job` gets the settings, workers and these arguments. Any failure is a LineError."""
        self._wanted_s = time.monotonic()
        self._last = future = self._thread.submit(self._call, job, arguments, after)
        return future

    def tend(self) -> None:
        if self._last and not self._last.done():
            self._wanted_s = time.monotonic()
        elif self._last and time.monotonic() - self._wanted_s > _IDLE_S:
            self._last = None
            self._thread.submit(self._end)

    def close(self) -> None:
        self._closing = True
        self._thread.submit(self._end)
        self._thread.shutdown()

    def _call[Done](
        self, job: Callable[..., Any], arguments: tuple[object, ...], after: Future[None] | None
    ) -> Any:
        end_s = time.monotonic() + _LONGEST_JOB_S

        def wait_until(done: Callable[[], object]) -> None:
            while not (self._closing or time.monotonic() > end_s):
                if done():
                    return
            raise TimeoutError

        try:
            wait_until(lambda: after is None or wait([after], _LOOK_S).done)
            connection = self._connection()
            connection.send((job, arguments))
            wait_until(lambda: connection.poll(_LOOK_S))
            answer = connection.recv()
        except (OSError, EOFError) as error:
            self._end()
            how = "took too long" if isinstance(error, TimeoutError) else "died. Is memory short?"
            raise LineError(f"the teaching process {how}") from error
        if isinstance(answer, LineError):
            raise answer
        return answer

    def _connection(self) -> Connection:
        if self._child is None or not self._child[0].is_alive():
            self._end()
            ours, theirs = SPAWN.Pipe()
            with theirs:
                self._child = spawn("teaching", _serve, self._settings, theirs), ours
        return self._child[1]

    def _end(self) -> None:
        if child := self._child:
            self._child = None
            end(child[0])
            child[1].close()


def _serve(settings: Settings, connection: Connection) -> None:
    os.nice(_NICENESS)
    logging.disable(logging.WARNING)
    workers = Workers(settings.line.workers)
    while True:
        job, arguments = connection.recv()
        try:
            answer = job(settings, workers, *arguments)
        except Exception as error:
            logging.getLogger(__name__).exception("a job of the teaching process failed")
            answer = LineError(f"the teaching process failed: {error!r}")
        connection.send(answer)
