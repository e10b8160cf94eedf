"""Telling systemd that a process is well, and logging to its journal. Neither ever waits."""

import logging
import os
import re
import socket
import struct
import time
from contextlib import suppress
from pathlib import Path
from threading import RLock

JOURNAL_SOCKET = Path("/run/systemd/journal/socket")

_FEED_S = 1.0
_MOST_STATUS_CHARACTERS = 300
_MOST_FIELD_BYTES = 32_000  # an entry has to fit one datagram
_PRIORITIES = (logging.CRITICAL, 2), (logging.ERROR, 3), (logging.WARNING, 4), (logging.INFO, 6)
_DEBUG_PRIORITY = 7


class Watchdog:
    """Does nothing outside a unit of Type=notify. Any thread may call it."""

    def __init__(self) -> None:
        address = os.environ.get("NOTIFY_SOCKET", "")
        self._address = "\0" + address[1:] if address.startswith("@") else address
        self._period_s = _feeding_period_s()
        self._due_s = 0.0
        self._said = ""
        self._unsent: dict[str, str] = {}
        self._lock = RLock()  # a signal handler may call in while its thread is sending

    def ready(self) -> None:
        self._send(READY="1")

    def feed(self) -> None:
        """Call it as often as progress is made."""
        if (now_s := time.monotonic()) >= self._due_s:
            self._due_s = now_s + self._period_s
            self._send(WATCHDOG="1")

    def say(self, text: str) -> None:
        """The line that `systemctl status` shows."""
        if text != self._said:
            self._said = text
            self._send(STATUS=" ".join(text.split())[:_MOST_STATUS_CHARACTERS])

    def stopping(self) -> None:
        self._send(STOPPING="1")

    def _send(self, **news: str) -> None:
        if not self._address:
            return
        # What a busy systemd did not take goes with the next message: READY is said only once.
        with self._lock, suppress(OSError):
            self._unsent |= news
            text = "\n".join(f"{name}={value}" for name, value in self._unsent.items())
            with _datagram_socket() as sender:
                sender.sendto(text.encode(errors="replace"), self._address)
            self._unsent = {}


def journal_handler() -> logging.Handler | None:
    """A handler for structured entries, if stderr goes to the journal.

    A record's `extra={"fields": {"board_id": 7}}` becomes the field BOARD_ID.
    """
    with suppress(OSError):
        # The variable is inherited also by programs whose stderr has been redirected.
        stderr = os.fstat(2)
        ours = os.environ.get("JOURNAL_STREAM") == f"{stderr.st_dev}:{stderr.st_ino}"
        if ours and JOURNAL_SOCKET.is_socket():
            return _JournalHandler()
    return None


class _JournalHandler(logging.Handler):
    """Drops what the journal cannot take at once, and says so when it can."""

    def __init__(self) -> None:
        super().__init__()
        self._socket = _datagram_socket()
        self._dropped = 0

    def emit(self, record: logging.LogRecord) -> None:
        try:
            fields = self._fields(record)
            if self._dropped:
                gap = f"{self._dropped} log entries were dropped: the journal did not keep up"
                self._send({"MESSAGE": gap, "PRIORITY": 4})
                self._dropped = 0
            self._send(fields)
        except Exception:  # handleError would write to stderr, which can block
            self._dropped += 1

    def close(self) -> None:
        self._socket.close()
        super().close()

    def _fields(self, record: logging.LogRecord) -> dict[str, object]:
        extra = getattr(record, "fields", {}).items()
        priorities = (priority for level, priority in _PRIORITIES if record.levelno >= level)
        return {_field_name(name): value for name, value in extra if value is not None} | {
            "MESSAGE": self.format(record),
            "PRIORITY": next(priorities, _DEBUG_PRIORITY),
            "LOGGER": record.name,
            "CODE_FILE": record.pathname,
            "CODE_LINE": record.lineno,
            "CODE_FUNC": record.funcName,
        }

    def _send(self, fields: dict[str, object]) -> None:
        entry = b""
        for name, value in (fields | {"SYSLOG_IDENTIFIER": "inspector"}).items():
            # The form with a length, since a value may have several lines.
            data = _shortened(str(value).encode(errors="backslashreplace"))
            entry += b"%s\n%s%s\n" % (name.encode(), struct.pack("<Q", len(data)), data)
        self._socket.sendto(entry, str(JOURNAL_SOCKET))


def _field_name(name: object) -> str:
    return re.sub("[^A-Z0-9]", "_", str(name).upper()).lstrip("_0123456789")[:64] or "FIELD"


def _shortened(data: bytes) -> bytes:
    """Keeps both ends: a traceback's last line matters most."""
    if len(data) <= _MOST_FIELD_BYTES:
        return data
    half = _MOST_FIELD_BYTES // 2
    return (data[:half] + b" [...] " + data[-half:]).decode(errors="ignore").encode()


def _feeding_period_s() -> float:
    limit_us = os.environ.get("WATCHDOG_USEC", "")
    return min(_FEED_S, int(limit_us) / 4e6) if limit_us.isdecimal() else _FEED_S


def _datagram_socket() -> socket.socket:
    return socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM | socket.SOCK_NONBLOCK)
