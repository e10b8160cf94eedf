"""Boards' images and their previews. Nothing here can hold a verdict up."""

import threading
import time
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from inspector.config import Pitch, RecordSettings
from inspector.protocol.messages import Face, Verdict
from inspector.records.archive_budget import RECENT_FOLDER, ArchiveBudget, Group
from inspector.records.previews import jpeg, picture_name, previews
from inspector.runtime.arrays import Image
from inspector.runtime.images import png_bytes
from inspector.runtime.processes import lower_thread_priority

CORRECTED_FOLDER = "corrected"
_WAITING_BYTES = 130_000_000  # six full images
_TIDY_S = 60.0
_KEEP_ALL_S = 5.0
_TROUBLE_SHOWN_S = 30.0
# A lossless image wears the disk five times as much as a JPEG.
_LOSSLESS_BYTES_PER_S = 20e9 / 86_400
_LOSSLESS_AT_ONCE_BYTES = 1e9
_MARKING_S = 86_400
_SQUARE = Pitch()


def image_path(records: Path, board_id: int, face: Face = "top", recent: bool = False) -> Path:
    """Where an image is written. To read one, use `find_image`."""
    folder = RECENT_FOLDER if recent else str(board_id // 1000)
    return records / "images" / folder / f"{picture_name(board_id, face)}.png"


def find_image(records: Path, board_id: int, face: Face = "top") -> Path | None:
    places = (image_path(records, board_id, face, recent) for recent in (False, True))
    return next((path for path in places if path.exists()), None)


def find_lossy_image(records: Path, board_id: int, face: Face = "top") -> Path | None:
    """It can be looked at, but nothing is learnt from it or tried on it."""
    path = _lossy_path(records, board_id, face)
    return path if path.exists() else None


def _lossy_path(records: Path, board_id: int, face: Face) -> Path:
    return image_path(records, board_id, face, recent=True).with_suffix(".jpg")


def archived_boards(records: Path) -> list[int]:
    """The IDs of the boards that have a lossless image, the newest first."""
    names = (path.stem for path in records.glob("images/*/*.png"))
    return sorted({int(name) for name in names if name.isdecimal()}, reverse=True)


@dataclass(eq=False)
class _Waiting:
    verdict: Verdict
    images: dict[Face, Image]
    is_lasting: bool  # otherwise it is kept only while it is recent
    has_previews: bool = False


class _LosslessAllowance:
    """Paces the lossless images of recent clean boards, except while people mark boards: those
    with a missed defect are among them, and are wanted for learning.
    """

    def __init__(self, records: Path) -> None:
        self._marks = records / CORRECTED_FOLDER
        self._left_bytes, self._since_s = _LOSSLESS_AT_ONCE_BYTES, time.monotonic()

    def allows(self) -> bool:
        now_s = time.monotonic()
        earned_bytes = (now_s - self._since_s) * _LOSSLESS_BYTES_PER_S
        self._left_bytes = min(self._left_bytes + earned_bytes, _LOSSLESS_AT_ONCE_BYTES)
        self._since_s = now_s
        return self._left_bytes > 0 or self._people_mark()

    def spend(self, size_bytes: int) -> None:
        if self._left_bytes > 0:
            self._left_bytes -= size_bytes

    def _people_mark(self) -> bool:
        try:
            return abs(time.time() - self._marks.stat().st_mtime) < _MARKING_S
        except OSError:
            return False


class Archive:
    def __init__(self, records: Path, settings: RecordSettings, pitch: Pitch = _SQUARE) -> None:
        self._records, self._settings, self._pitch = records, settings, pitch
        self._lossless = _LosslessAllowance(records)
        self._waiting: list[_Waiting] = []
        self._changed = threading.Condition()
        self._closing = False
        self._clean_boards = 0
        self._keep_all_until_s = 0.0
        self._trouble, self._trouble_s = "", 0.0
        self.budget = ArchiveBudget(records, settings, self._complain)
        self._thread = threading.Thread(target=self._run, name="archive", daemon=True)
        self._thread.start()

    @property
    def problem(self) -> str:
        return self._trouble if time.monotonic() - self._trouble_s < _TROUBLE_SHOWN_S else ""

    def keep_all(self) -> None:
        """For a few seconds, so that it ends if whoever asked is gone."""
        self._keep_all_until_s = time.monotonic() + _KEEP_ALL_S

    def offer(self, verdict: Verdict, images: Mapping[Face, Image]) -> None:
        """The images must stay as they are. If saving lags, clean boards give way."""
        if not self._settings.images_gb:
            return
        is_lasting = self._is_lasting(verdict)
        with self._changed:
            while self._is_full():
                if not (clean := next((b for b in self._waiting if not b.is_lasting), None)):
                    if is_lasting:
                        self._complain("images come faster than they can be saved")
                    return
                self._waiting.remove(clean)
            self._waiting.append(_Waiting(verdict, dict(images), is_lasting))
            self._changed.notify()

    def close(self) -> None:
        with self._changed:
            self._closing = True
            self._changed.notify()
        self._thread.join(5.0)

    def _is_lasting(self, verdict: Verdict) -> bool:
        has_finding = verdict.verdict != "accept" or verdict.defects
        if has_finding or time.monotonic() < self._keep_all_until_s:
            return True
        every, self._clean_boards = self._settings.good_every, self._clean_boards + 1
        return every > 0 and (self._clean_boards - 1) % every == 0

    def _is_full(self) -> bool:
        images = (image for board in self._waiting for image in board.images.values())
        return sum(image.nbytes for image in images) >= _WAITING_BYTES

    def _complain(self, trouble: str) -> None:
        self._trouble, self._trouble_s = trouble, time.monotonic()

    def _run(self) -> None:
        lower_thread_priority()
        self.budget.take_stock()
        while True:
            try:
                self.budget.make_room()
                with self._changed:
                    self._changed.wait_for(lambda: self._waiting or self._closing, _TIDY_S)
                    if self._closing and not self._waiting:
                        return
                    board = self._next_board()
                if board:
                    self._save_next_part(board)
            except OSError as error:
                self._complain(f"an image could not be saved or removed: {error.strerror}")
                time.sleep(0.1)

    def _next_board(self) -> _Waiting | None:
        """Previews come first: they are quick, and the live page waits for them."""
        board = min(
            self._waiting, key=lambda each: (each.has_previews, not each.is_lasting), default=None
        )
        if board and board.has_previews:
            self._waiting.remove(board)
        return board

    def _save_next_part(self, board: _Waiting) -> None:
        verdict = board.verdict
        if not board.has_previews:
            board.has_previews = True
            group = Group.DEFECT_PREVIEWS if verdict.defects else Group.OTHER_PREVIEWS
            files = dict(previews(self._records, verdict, board.images, self._pitch))
        elif board.is_lasting:
            group, files = Group.IMAGES, self._lossless_files(board)
        elif not self._settings.recent_boards:
            return
        elif self._lossless.allows():
            group, files = Group.RECENT_IMAGES, self._lossless_files(board)
            self._lossless.spend(sum(map(len, files.values())))
        else:
            group = Group.RECENT_IMAGES
            files = {
                _lossy_path(self._records, verdict.board_id, face): jpeg(image)
                for face, image in board.images.items()
            }
        self.budget.store(group, files)

    def _lossless_files(self, board: _Waiting) -> dict[Path, bytes]:
        board_id, is_recent = board.verdict.board_id, not board.is_lasting
        return {
            image_path(self._records, board_id, face, is_recent): png_bytes(image)
            for face, image in board.images.items()
        }
