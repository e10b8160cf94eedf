"""What the transports share: which end they are, and how a client behaves."""

import logging
from abc import ABC, abstractmethod
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from inspector.plc.transports.endpoint import Endpoint
from inspector.plc.transports.link import FROM_PLC, TIMEOUT_S, TO_PLC, Block, LinkError, Words
from inspector.runtime.errors import LineError, closed_on_error

GOODBYE_S = 0.1  # a PLC has few connections, so free ours politely, but never wait long for it


@dataclass(frozen=True)
class Side:
    writes: Block
    reads: Block

    def sized(self, orders: bool) -> Side:
        return Side(self.writes.sized(orders), self.reads.sized(orders))


ADAPTER = Side(writes=TO_PLC, reads=FROM_PLC)
PLC = Side(writes=FROM_PLC, reads=TO_PLC)


def silence(library: str) -> None:
    """Failures reach the caller as errors; the library would also log each, at every attempt."""
    logger = logging.getLogger(library)
    logger.setLevel(logging.CRITICAL + 1)
    logger.propagate = False
    if not logger.handlers:
        logger.addHandler(logging.NullHandler())


def cannot_listen(endpoint: Endpoint, error: OSError) -> LineError:
    return LineError(
        f"Cannot listen on {endpoint}: {error.strerror or error}. Stop the program that uses the "
        "port, or choose a free port (above 1023 without privileges) on an address of this machine."
    )


class ClientLink(ABC):
    """Connects once. After one failure it stays failed: a late reply could answer the next
    request, and a library that reconnected by itself would hide that the peer restarted.
    """

    remedy: str

    def __init__(self, endpoint: Endpoint, side: Side) -> None:
        self._endpoint = endpoint
        self._side = side
        self._written: Words | None = None
        self._failure: str | None = None
        self._closed = False
        with closed_on_error(self), self._guard():
            self._connect()

    def read(self) -> Words:
        with self._guard():
            words = self._read()
            if len(words) != len(self._side.reads.words):
                raise ValueError(f"got {len(words)} words, not {len(self._side.reads.words)}")
            return words

    def write(self, words: Words) -> None:
        with self._guard():
            for step in self._side.writes.writes(self._written, words):
                self._write(step)
            self._written = words

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._disconnect()
            self._failure = f"The link to {self._endpoint} is closed. Open another."

    @contextmanager
    def _guard(self) -> Iterator[None]:
        if self._failure:
            raise LinkError(self._failure)
        try:
            yield
        except LinkError as error:
            self._failure = str(error)
            raise
        except Exception as error:  # on a damaged reply the libraries raise whatever parsing hit
            cause = str(error).rstrip(".") or type(error).__name__
            if isinstance(error, TimeoutError):
                cause = f"no answer within {TIMEOUT_S} s"
            self._failure = f"The link to {self._endpoint} failed: {cause}. {self.remedy}"
            raise LinkError(self._failure) from error

    @abstractmethod
    def _connect(self) -> None: ...

    @abstractmethod
    def _read(self) -> Words: ...

    @abstractmethod
    def _write(self, words: Words) -> None: ...

    @abstractmethod
    def _disconnect(self) -> None:
        """Must not raise, however far `_connect` got."""
