"""Which stored pictures make room for new ones."""

import os
import shutil
import time
from collections import defaultdict, deque
from collections.abc import Callable, Mapping
from contextlib import suppress
from enum import Enum, auto
from pathlib import Path
from statistics import median_low
from typing import NamedTuple

from inspector.config import RecordSettings
from inspector.records.previews import preview_path
from inspector.records.steady_clock import SteadyClock
from inspector.runtime.files import write_whole

RECENT_FOLDER = "recent"
_JOURNALS_ROOM_BYTES = 1_000_000_000  # of the disk stays free, or a tenth of a small one


class Group(Enum):
    """Pictures that compete only with each other, so that no flood of one sort drives out all."""

    IMAGES = auto()  # of boards with a defect or a fault, and the sample of clean ones
    RECENT_IMAGES = auto()  # of the other clean boards
    DEFECT_PREVIEWS = auto()
    OTHER_PREVIEWS = auto()


# Of the budget, when it is used up. Until then, any group may take more.
_SHARES = {
    Group.IMAGES: 0.5,
    Group.RECENT_IMAGES: 0.2,
    Group.DEFECT_PREVIEWS: 0.2,
    Group.OTHER_PREVIEWS: 0.1,
}


class _Kept(NamedTuple):
    """One board's files in a group. They go together."""

    time_s: float
    size_bytes: int
    paths: tuple[str, ...]


class ArchiveBudget:
    """Belongs to the archive's thread."""

    def __init__(
        self, records: Path, settings: RecordSettings, complain: Callable[[str], None]
    ) -> None:
        self._records, self._settings, self._complain = records, settings, complain
        # By board ID, which no clock can put out of order.
        self._kept: dict[Group, deque[_Kept]] = {group: deque() for group in Group}
        self._bytes = dict.fromkeys(Group, 0)
        self._clock = SteadyClock()
        self._vouched_s = 0.0  # a time that has come, going by the images found at the start
        self.disk = shutil.disk_usage(records)

    @property
    def size_bytes(self) -> int:
        return sum(self._bytes.values())

    def take_stock(self) -> None:
        for path in self._records.glob("previews/*.jpg"):  # release 0.2 had them in one folder
            with suppress(OSError, ValueError):
                folder = preview_path(self._records, board_id_of(path)).parent
                folder.mkdir(exist_ok=True)
                path.replace(folder / path.name)
        for files in self._by_board("images/*/*.[pj][np]g"):
            is_recent = Path(next(iter(files))).parent.name == RECENT_FOLDER
            self._count_found(Group.RECENT_IMAGES if is_recent else Group.IMAGES, files)
        for files in self._by_board("previews/*/*.jpg"):
            has_crop = any(Path(path).stem.partition("-")[2].isdecimal() for path in files)
            self._count_found(Group.DEFECT_PREVIEWS if has_crop else Group.OTHER_PREVIEWS, files)
        if images := [*self._kept[Group.IMAGES], *self._kept[Group.RECENT_IMAGES]]:
            self._vouched_s = median_low(each.time_s for each in images)

    def store(self, group: Group, files: Mapping[Path, bytes]) -> None:
        size_bytes = sum(map(len, files.values()))
        if not self.make_room(size_bytes, group):
            self._complain("there is no room for an image, on the disk or in records.images_gb")
            return
        saved_s = self._clock.latest_s()
        self._count(group, _Kept(saved_s, size_bytes, tuple(map(str, files))))
        try:
            for path, content in files.items():
                write_whole(path, content, durable=False)
                os.utime(path, (saved_s, saved_s))  # the next run takes its age from that
        except OSError:
            self._remove(group, self._kept[group].pop())
            raise

    def make_room(self, size_bytes: int = 0, group: Group = Group.IMAGES) -> bool:
        """Removes what is too old or too much. False if this many more bytes do not fit."""
        # A budget of nothing stops the archive; it does not empty it.
        budget_bytes = self._settings.images_gb * 1e9 or float("inf")
        if size_bytes > budget_bytes:
            return False
        self._remove_outdated()
        while True:
            self.disk = disk = shutil.disk_usage(self._records)
            spare_bytes = disk.free - min(_JOURNALS_ROOM_BYTES, disk.total // 10)
            crowded = size_bytes > spare_bytes
            if crowded:
                self._complain("the disk is nearly full, so images are dropped early")
            # If something else has filled the disk, emptying the archive would not help.
            helps = crowded and size_bytes <= spare_bytes + self.size_bytes
            over = size_bytes > budget_bytes - self.size_bytes
            if not (self.size_bytes and (helps or over)):
                return not (crowded or over)
            wanted = self._bytes | {group: self._bytes[group] + size_bytes}
            fullest = max(filter(self._kept.get, Group), key=lambda at: wanted[at] / _SHARES[at])
            self._remove(fullest, self._kept[fullest].popleft())

    def _remove_outdated(self) -> None:
        recent = self._kept[Group.RECENT_IMAGES]
        while len(recent) > self._settings.recent_boards:
            self._remove(Group.RECENT_IMAGES, recent.popleft())
        now_s = self._clock.earliest_s() or min(self._vouched_s, time.time())
        for group in Group.IMAGES, Group.RECENT_IMAGES:
            kept = self._kept[group]
            # An image that was dated ahead is no newer than the next one.
            while (
                next((each.time_s for each in kept if each.time_s <= now_s), now_s)
                < now_s - self._settings.images_days * 86_400
            ):
                self._remove(group, kept.popleft())

    def _by_board(self, pattern: str) -> list[dict[str, tuple[float, int]]]:
        """Each board's files, with their times and sizes."""
        found: dict[int, dict[str, tuple[float, int]]] = defaultdict(dict)
        for path in self._records.glob(pattern):
            with suppress(OSError, ValueError):
                facts = path.stat()
                found[board_id_of(path)][str(path)] = facts.st_mtime, facts.st_size
        return [found[board_id] for board_id in sorted(found)]

    def _count_found(self, group: Group, files: Mapping[str, tuple[float, int]]) -> None:
        times_s, sizes_bytes = zip(*files.values(), strict=True)
        self._count(group, _Kept(max(times_s), sum(sizes_bytes), tuple(files)))

    def _count(self, group: Group, kept: _Kept) -> None:
        self._kept[group].append(kept)
        self._bytes[group] += kept.size_bytes

    def _remove(self, group: Group, gone: _Kept) -> None:
        self._bytes[group] -= gone.size_bytes
        for path in map(Path, gone.paths):
            path.unlink(missing_ok=True)
        with suppress(OSError):  # it still holds others
            path.parent.rmdir()


def board_id_of(picture: Path) -> int:
    """Raises ValueError for a file that is not ours."""
    return int(picture.stem.partition("-")[0])
