"""The belt and its encoder: lay the frames for each pulse, then send the pulse, on time."""

import itertools
import logging
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from multiprocessing.connection import Connection
from pathlib import Path

import cv2
import numpy as np

from inspector.acquisition.pulses import EncoderPulses
from inspector.acquisition.rig import FEED_FRAMES
from inspector.arrays import Image
from inspector.config import Settings
from inspector.errors import InputError
from inspector.images import printable
from inspector.simulation.boards import Board, Flaw, bare_belt, belt_board
from inspector.simulation.feed import map_frames
from inspector.simulation.files import file_board
from inspector.simulation.sensors import Sensors


@dataclass(frozen=True)
class Load:
    """What goes on the belt: these files, or else seeded boards. No count means all of them."""

    count: int | None = None
    files: tuple[Path, ...] = ()
    to_the_gate: bool = False  # start before the photo-eye, and run until the last board is sorted
    touching: frozenset[int] = frozenset()  # boards, from 0, with no gap before them
    tamper: Callable[[int, int, Image], None] | None = None  # given pulse, camera and laid frame


@dataclass(frozen=True)
class Truth:
    """What was laid where. It goes to whoever started the belt, never to the service."""

    start_mm: float
    end_mm: float
    decor: str
    source: str | None
    flaws: tuple[Flaw, ...]  # boxes count from the stretch's first row


@dataclass(frozen=True)
class Notice:
    text: str
    skipped_a_file: bool = False


@dataclass(frozen=True)
class Finished:
    """The last board has left the cameras."""

    speed_m_s: float  # as achieved


class _Forward(logging.Handler):
    def __init__(self, news: Connection) -> None:
        super().__init__()
        self._news = news

    def emit(self, record: logging.LogRecord) -> None:
        self._news.send(Notice(record.getMessage(), record.levelno >= logging.ERROR))


def run_belt(
    settings: Settings,
    load: Load,
    folders: list[Path],
    pulses: EncoderPulses,
    sensors: Sensors,
    start: Connection,
    news: Connection,
    notices: Connection,
) -> None:
    """A process's main function. The belt moves once anything is sent on `start`."""
    cv2.setNumThreads(0)
    logging.getLogger().addHandler(_Forward(notices))
    cameras = settings.cameras
    frames = [map_frames(folder, cameras) for folder in folders]
    boards = _ahead(_boards(settings, load))
    boards = itertools.chain(list(itertools.islice(boards, 1)), boards)  # made before the start
    views = camera_views(settings, _stretches(settings, load, boards, sensors, news))
    first = next(views)
    start.recv()
    started_s, pulse = time.monotonic(), 0
    for pulse, view in enumerate(itertools.chain([first], views)):
        for camera, ring in enumerate(frames):
            left = cameras.first_column(camera)
            ring[pulse % FEED_FRAMES][:] = view[:, left : left + cameras.width_px]
            if load.tamper:
                load.tamper(pulse, camera, ring[pulse % FEED_FRAMES])
        time.sleep(max(0, started_s + pulse * settings.strip_period_s - time.monotonic()))
        pulses.send()
    news.send(Finished(pulse * settings.strip_mm / 1000 / (time.monotonic() - started_s)))
    start.recv()  # an exit would look like a crash


def camera_views(settings: Settings, stretches: Iterable[Image]) -> Iterator[Image]:
    """The belt under all the cameras at each pulse. A view is valid until the next is taken."""
    cameras = settings.cameras
    view = bare_belt(settings, cameras.height_px)
    filled = cameras.strip_overlap_px
    for stretch in stretches:
        while len(stretch):
            taken, stretch = np.split(stretch, [len(view) - filled])
            view[filled : filled + len(taken)] = taken
            filled += len(taken)
            if filled == len(view):
                yield view
                filled = cameras.strip_overlap_px
                view[:filled] = view[len(view) - filled :]
    if filled > cameras.strip_overlap_px:
        view[filled:] = bare_belt(settings, len(view) - filled)
        yield view


def _boards(settings: Settings, load: Load) -> Iterator[Board]:
    if not load.files:
        numbers = itertools.islice(itertools.count(), load.count)
        yield from (belt_board(settings, number) for number in numbers)
        return
    files, wanted = list(load.files), load.count
    while files and wanted != 0:  # round again, if more boards are wanted than there are files
        for path in files[:]:
            try:
                yield replace(file_board(settings, path), source=printable(path))
            except InputError as error:
                logging.error("%s", error)
                files.remove(path)
                continue
            if wanted is not None and (wanted := wanted - 1) == 0:
                return
        if wanted is None:
            return


def _ahead(boards: Iterator[Board]) -> Iterator[Board]:
    """Make each board while the one before it passes."""
    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(next, boards, None)
        while (board := coming.result()) is not None:
            coming = maker.submit(next, boards, None)
            yield board


def _stretches(
    settings: Settings, load: Load, boards: Iterable[Board], sensors: Sensors, news: Connection
) -> Iterator[Image]:
    mm_per_row, margin_px = settings.image.mm_per_px_along, settings.image.margin_px
    gap = bare_belt(
        settings, max(0, round(settings.simulation.gap_mm / mm_per_row) - 2 * margin_px)
    )
    row = 2 * margin_px + load.to_the_gate * 2 * settings.cameras.strip_rows
    yield bare_belt(settings, row)
    start_mm = 0.0
    for number, board in enumerate(boards):
        touched = number + 1 in load.touching
        last = len(board.stretch) - margin_px * touched
        stretch = board.stretch[margin_px * (number in load.touching) : last]
        start_mm, row = row * mm_per_row, row + len(stretch)
        news.send(Truth(start_mm, row * mm_per_row, board.decor, board.source, board.flaws))
        sensors.lay_edge(start_mm + margin_px * mm_per_row)
        yield stretch
        if not touched:
            yield gap
            row += len(gap)
    yield bare_belt(settings, 2 * margin_px)
    if load.to_the_gate:
        strip = bare_belt(settings, settings.cameras.strip_rows)
        left_mm = start_mm + settings.belt.gate_distance_mm - row * mm_per_row
        yield from itertools.repeat(strip, max(0, int(left_mm / settings.strip_mm)) + 3)
