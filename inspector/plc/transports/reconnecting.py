"""A link that mends itself: opened anew after any error, for as long as it takes."""

import logging
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, wait

from inspector.plc.transports.link import TIMEOUT_S, Link, LinkError, Words

log = logging.getLogger(__name__)

_REOPEN_S = 0.25
_REWRITE_S = 0.25  # a PLC that restarts may have cleared its memory


class ReconnectingLink:
    def __init__(self, open_link: Callable[[], Link]) -> None:
        self._open_link = open_link
        self._link: Link | None = None
        self._opening: Future[Link] | None = None
        self._reopen_s = self._rewrite_s = 0.0
        self._written: Words | None = None
        self._problem = ""

    def read(self) -> Words | None:
        """None while there is no link."""
        if self._link is None and time.monotonic() >= self._reopen_s:
            self._open()
        words = self._try(self._link.read) if self._link else None
        if words and self._problem:
            log.info("the link is up")
            self._problem = ""
        return words

    def write(self, words: Words) -> None:
        link = self._link
        if link and (words != self._written or time.monotonic() > self._rewrite_s):
            self._written, self._rewrite_s = words, time.monotonic() + _REWRITE_S
            self._try(lambda: link.write(words))

    def close(self) -> None:
        if self._link:
            self._link.close()
        if self._opening:
            self._opening.add_done_callback(_close_unused)
        self._link = self._opening = self._written = None

    def _open(self) -> None:
        """On a thread: a secure connect can take longer than the caller's watchdog allows."""
        if self._opening is None:
            self._opening = Future()
            arguments = self._open_link, self._opening
            threading.Thread(target=_open_into, args=arguments, name="open", daemon=True).start()
            wait([self._opening], TIMEOUT_S)
        if self._opening.done():
            opening, self._opening = self._opening, None
            self._link = self._try(opening.result)

    def _try[T](self, step: Callable[[], T]) -> T | None:
        try:
            return step()
        except LinkError as error:
            if str(error) != self._problem:
                log.warning("no link: %s", error)
            self._problem, self._reopen_s = str(error), time.monotonic() + _REOPEN_S
            self.close()
            return None


def _open_into(open_link: Callable[[], Link], opening: Future[Link]) -> None:
    try:
        opening.set_result(open_link())
    except Exception as error:
        opening.set_exception(error)


def _close_unused(opening: Future[Link]) -> None:
    if opening.exception() is None:
        opening.result().close()
