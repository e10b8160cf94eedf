"""Boards' images, losslessly and within a budget. Nothing here can hold a verdict up."""

import os
import shutil
import threading
import time
from collections import deque
from contextlib import suppress
from pathlib import Path
from queue import Empty, Queue
from statistics import median_low
from typing import NamedTuple

from inspector.config import RecordSettings
from inspector.protocol.messages import Verdict
from inspector.records.steady_clock import SteadyClock
from inspector.runtime.arrays import Image
from inspector.runtime.files import write_whole
from inspector.runtime.images import png_bytes

_QUEUED = 3
_TIDY_S = 60.0
_KEEP_ALL_S = 5.0
_TROUBLE_SHOWN_S = 30.0
_JOURNALS_ROOM_BYTES = 1_000_000_000  # of the disk stays free, or a tenth of a small one


def image_path(records: Path, board_id: int) -> Path:
    return records / "images" / str(board_id // 1000) / f"{board_id}.png"


class _Kept(NamedTuple):
    time_s: float
    size_bytes: int
    path: str


class Archive:
    def __init__(self, records: Path, settings: RecordSettings) -> None:
        self._records, self._settings = records, settings
        self._queue: Queue[tuple[int, Image] | None] = Queue()
        self._kept: deque[_Kept] = deque()  # by board ID, which no clock can put out of order
        self._clock = SteadyClock()
        self._vouched_s = 0.0  # a time that has come, going by the images found at the start
        self._accepted = 0
        self._keep_all_until_s = 0.0
        self._trouble, self._trouble_s = "", 0.0
        self.size_bytes = 0
        self.disk = shutil.disk_usage(records)
        self._thread = threading.Thread(target=self._run, name="archive", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str:
        return self._trouble if time.monotonic() - self._trouble_s < _TROUBLE_SHOWN_S else ""

    def keep_all(self) -> None:
        """For a few seconds, so that it ends if whoever asked is gone."""
        self._keep_all_until_s = time.monotonic() + _KEEP_ALL_S

    def offer(self, verdict: Verdict, image: Image) -> None:
        """Takes a copy, if this board is one to keep."""
        if not self._settings.images_gb:
            return
        if verdict.verdict == "accept" and time.monotonic() > self._keep_all_until_s:
            every, self._accepted = self._settings.good_every, self._accepted + 1
            if not every or (self._accepted - 1) % every:
                return
        if self._queue.qsize() < _QUEUED:
            self._queue.put((verdict.board_id, image.copy()))
        else:
            self._complain("images come faster than they can be saved")

    def close(self) -> None:
        self._queue.put(None)
        self._thread.join(5.0)

    def _complain(self, trouble: str) -> None:
        self._trouble, self._trouble_s = trouble, time.monotonic()

    def _run(self) -> None:
        os.setpriority(os.PRIO_PROCESS, threading.get_native_id(), 10)  # scoring comes first
        self._take_stock()
        while True:
            try:
                self._make_room(0)
                if (board := self._queue.get(timeout=_TIDY_S)) is None:
                    return
                self._save(image_path(self._records, board[0]), png_bytes(board[1]))
            except Empty:
                continue
            except OSError as error:
                self._complain(f"an image could not be saved or removed: {error.strerror}")
                time.sleep(0.1)

    def _take_stock(self) -> None:
        found = {}
        for path in self._records.glob("images/*/*.png"):
            with suppress(OSError, ValueError):
                facts = path.stat()
                found[int(path.stem), path] = _Kept(facts.st_mtime, facts.st_size, str(path))
        self._kept.extend(found[key] for key in sorted(found))
        self.size_bytes = sum(each.size_bytes for each in self._kept)
        if found:
            self._vouched_s = median_low(each.time_s for each in self._kept)

    def _oldest_has_expired(self) -> bool:
        now_s = self._clock.earliest_s() or min(self._vouched_s, time.time())
        # An image that was dated ahead is no newer than the next one.
        saved_s = next((each.time_s for each in self._kept if each.time_s <= now_s), now_s)
        return saved_s < now_s - self._settings.images_days * 86_400

    def _make_room(self, size_bytes: int) -> bool:
        # A budget of nothing stops the archive; it does not empty it.
        budget_bytes = self._settings.images_gb * 1e9 or float("inf")
        if size_bytes > budget_bytes:
            return False
        while True:
            self.disk = disk = shutil.disk_usage(self._records)
            spare_bytes = disk.free - min(_JOURNALS_ROOM_BYTES, disk.total // 10)
            fits = size_bytes <= min(budget_bytes - self.size_bytes, spare_bytes)
            crowded = size_bytes > spare_bytes
            if crowded:
                self._complain("the disk is nearly full, so images are dropped early")
            # If something else has filled the disk, emptying the archive would not help.
            helps = crowded and size_bytes <= spare_bytes + self.size_bytes
            over = size_bytes > budget_bytes - self.size_bytes
            if not (self._kept and (helps or over or self._oldest_has_expired())):
                return fits
            gone = self._kept.popleft()
            self.size_bytes -= gone.size_bytes
            Path(gone.path).unlink(missing_ok=True)
            with suppress(OSError):  # it still holds others
                Path(gone.path).parent.rmdir()

    def _save(self, path: Path, png: bytes) -> None:
        if not self._make_room(len(png)):
            self._complain("there is no room for an image, on the disk or in records.images_gb")
            return
        saved_s = self._clock.latest_s()
        write_whole(path, png, durable=False)
        self._kept.append(_Kept(saved_s, len(png), str(path)))
        self.size_bytes += len(png)
        os.utime(path, (saved_s, saved_s))  # the next run takes its age from that
