"""Answer clients' requests on a thread of its own, at a pace that cannot slow the line."""

import logging
import sqlite3
import threading
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from typing import Any, NamedTuple

import zmq
from pydantic import ValidationError

from inspector.protocol.requests import (
    REQUEST,
    Acknowledge,
    Answer,
    Command,
    OrderReceipt,
    PlcReport,
    Replay,
    Request,
    Resume,
    SetOrder,
    first_problem,
)
from inspector.records.journal.cursors import Cursors
from inspector.records.journal.verdicts import Entry, Journal
from inspector.runtime.errors import InputError
from inspector.service.tracking.odometer import Odometer

log = logging.getLogger(__name__)

_BATCH = 20
_MOST_READS = 8
_MOST_ORDERS = 8  # that wait for their recipes
_REST = 9  # seconds for each second of work, once the allowance is spent
_ALLOWANCE_S = 0.1


class OrderToSet(NamedTuple):
    request: SetOrder
    receipt: Future[OrderReceipt]  # for the loop to give


class RequestServer:
    def __init__(
        self,
        router: zmq.Socket[bytes],
        journal: Journal,
        odometer: Odometer,
        speed_m_s: float,
        wake: Callable[[], None],
    ) -> None:
        self._router, self._journal, self._odometer = router, journal, odometer
        self._speed_m_s, self._wake = speed_m_s, wake
        self._cursors = Cursors(journal)
        self.reports: deque[PlcReport | Command | OrderToSet] = deque(maxlen=1000)  # for the loop
        self._orders: dict[Future[OrderReceipt], list[bytes]] = {}  # with whom to answer
        # A disk that hangs under one client's replay must not keep the adapters waiting.
        self._reader = ThreadPoolExecutor(1, "replay")
        self._reads: dict[bytes, Future[list[bytes]]] = {}
        self._closing = False
        self._thread = threading.Thread(target=self._run, name="requests", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._closing = True
        self._thread.join()
        self._reader.shutdown(wait=False, cancel_futures=True)

    def _run(self) -> None:
        busy_until_s = 0.0
        while not self._closing:
            started_s = time.thread_time()
            if self._router.poll(2 if self._reads or self._orders else 50):
                self._serve(*self._router.recv_multipart())
            for client, read in list(self._reads.items()):
                if read.done():
                    self._router.send_multipart(self._reads.pop(client).result())
            for receipt in [each for each in self._orders if each.done()]:
                error = receipt.exception()
                asked = {"error": str(error)} if error else {"receipt": receipt.result()}
                frames = self._frames(self._journal.recent(), **asked)
                self._router.send_multipart(self._orders.pop(receipt) + frames)
            # This thread shares the interpreter's lock with the scoring.
            now_s = time.monotonic()
            busy_until_s = max(busy_until_s, now_s) + (time.thread_time() - started_s) * _REST
            if (rest_s := busy_until_s - now_s - _ALLOWANCE_S) > 0:
                time.sleep(rest_s)

    def _serve(self, client: bytes, *frames: bytes) -> None:
        envelope, recent = [client, *frames[:-1][:1]], self._journal.recent()
        try:
            answer = self._answer(REQUEST.validate_json(frames[-1]), envelope, recent)
        except ValidationError as error:
            answer = self._frames(recent, error=first_problem(error))
        except InputError as error:
            answer = self._frames(recent, error=str(error))
        except Exception as error:  # one client's request must not stop the line
            answer = self._failure(recent, error)
        if answer:
            self._router.send_multipart(envelope + answer)

    def _answer(
        self, request: Request, envelope: list[bytes], recent: list[Entry]
    ) -> list[bytes] | None:
        first = self._journal.first_board_id
        last = recent[-1].board_id if recent else first - 1
        match request:
            case Resume(name=name):
                if name and request.skip_expired:
                    belt_mm = self._odometer.furthest_mm()
                    alive = [each.board_id for each in recent if each.gate_mm > belt_mm]
                    self._cursors.expire(name, min(alive, default=last + 1) - 1)
                position, offered = self._cursors.position(name), self._cursors.offered(name)
                return self._frames(
                    recent, after=last if request.from_now else position, offered=offered
                )
            case Acknowledge():
                if request.board_id > last or request.boot_id not in {None, *self._journal.boots}:
                    raise InputError(f"board {request.board_id} is not of this journal")
                self._cursors.record(request)
            case PlcReport() | Command():
                self.reports.append(request)
                self._wake()
            case SetOrder():
                if len(self._orders) >= _MOST_ORDERS:
                    raise InputError("too many orders wait for their recipes. Try again shortly.")
                self._orders[receipt := Future[OrderReceipt]()] = envelope
                self.reports.append(OrderToSet(request, receipt))
                self._wake()
                return None
            case Replay():
                # An ID from some other journal says nothing about this one.
                after = request.after if request.boot_id in self._journal.boots else first - 1
                whole_boot = not recent or recent[0].sequence == 1
                if after >= (first - 1 if whole_boot else recent[0].board_id):
                    return self._replayed(recent, [e for e in recent if e.board_id > after], last)
                if len(self._reads) < _MOST_READS and envelope[0] not in self._reads:
                    read = self._reader.submit(self._read, envelope, recent, after, last)
                    self._reads[envelope[0]] = read
                return None
        return self._frames(recent)

    def _read(
        self, envelope: list[bytes], recent: list[Entry], after: int, last: int
    ) -> list[bytes]:
        started_s = time.thread_time()
        try:
            frames = self._replayed(recent, self._journal.read(after, last, _BATCH + 1), last)
        except sqlite3.Error as error:
            frames = self._frames(recent, error=f"the journal cannot be read: {error}")
        except Exception as error:
            frames = self._failure(recent, error)
        time.sleep((time.thread_time() - started_s) * _REST)
        return envelope + frames

    def _failure(self, recent: list[Entry], error: Exception) -> list[bytes]:
        log.error("a request failed", exc_info=error)
        return self._frames(recent, error=f"the request failed: {error!r}"[:200])

    def _replayed(self, recent: list[Entry], entries: list[Entry], last: int) -> list[bytes]:
        frames = self._frames(recent, more=len(entries) > _BATCH, after=last)
        for entry in entries[:_BATCH]:
            frames += entry.json.encode(), entry.map_png
        return frames

    def _frames(self, recent: list[Entry], **asked: Any) -> list[bytes]:
        answer = Answer(
            boot_id=self._journal.boot_id,
            sequence=recent[-1].sequence if recent else 0,
            clock_s=time.monotonic(),
            belt_mm=self._odometer.furthest_mm(),
            speed_m_s=self._speed_m_s,
            **asked,
        )
        return [answer.model_dump_json().encode()]
