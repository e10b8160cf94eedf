"""A link that mends itself: opened anew after any error, for as long as it takes."""

import logging
import time
from collections.abc import Callable
from typing import TypeVar

from inspector.plc.link import Link, LinkError, Words

log = logging.getLogger(__name__)

_REOPEN_S = 0.25
_REWRITE_S = 0.25  # a PLC that restarts may have cleared its memory

T = TypeVar("T")


class Wire:
    def __init__(self, open_link: Callable[[], Link]) -> None:
        self._open_link = open_link
        self._link: Link | None = None
        self._reopen_s = self._rewrite_s = 0.0
        self._written: Words | None = None
        self._problem = ""

    def read(self) -> Words | None:
        """None while there is no link."""
        if self._link is None and time.monotonic() >= self._reopen_s:
            self._link = self._try(self._open_link)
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
        self._link = self._written = None

    def _try(self, step: Callable[[], T]) -> T | None:
        try:
            return step()
        except LinkError as error:
            if str(error) != self._problem:
                log.warning("no link: %s", error)
            self._problem, self._reopen_s = str(error), time.monotonic() + _REOPEN_S
            self.close()
            return None
