"""The belt and its encoder: lay the frames for each trigger, then send the trigger, on time."""

import itertools
import logging
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from pathlib import Path

import cv2
import numpy as np

from inspector.acquisition.basler.emulator import FEED_FRAMES
from inspector.config import Settings
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.images import printable
from inspector.simulation.boards.files import file_board
from inspector.simulation.boards.maker import Board, LaidDefect, bare_belt, belt_board
from inspector.simulation.plc.sensors import Sensors
from inspector.simulation.rig.course import Course
from inspector.simulation.rig.drive import Drive
from inspector.simulation.rig.encoder import SimulatedTriggers
from inspector.simulation.rig.feed import map_frames
from inspector.simulation.rig.optics import Optics
from inspector.simulation.rig.views import camera_views


@dataclass(frozen=True)
class Load:
    """What goes on the belt: these files, or else seeded boards. No count means all of them."""

    count: int | None = None
    files: tuple[Path, ...] = ()
    bit_depth: int | None = None  # of those files that have 16 bits and do not state it
    to_the_gate: bool = False  # start before the photo-eye, and run until the last board is sorted
    touching: frozenset[int] = frozenset()  # boards, from 0, with no gap before them
    tamper: Callable[[int, int, Image], None] | None = None  # given trigger, camera and laid frame
    travel: Mapping[int, float] = field(default_factory=dict)  # see Course
    encoder: bool = True  # the line is told that it has one


@dataclass(frozen=True)
class Truth:
    """What was laid where, as the triggers count. It goes to whoever started the belt, never to the
    service.
    """

    start_mm: float
    end_mm: float
    decor: str
    source: str | None
    defects: tuple[LaidDefect, ...]  # boxes count from the stretch's first row


@dataclass(frozen=True)
class Notice:
    text: str
    skipped_a_file: bool = False


@dataclass(frozen=True)
class Finished:
    """The last board has left the cameras."""

    speed_m_s: float  # as achieved, stops aside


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
    triggers: SimulatedTriggers,
    sensors: Sensors,
    start: Connection,
    news: Connection,
    notices: Connection,
) -> None:
    """A process's main function. The belt moves once anything is sent on `start`."""
    cv2.setNumThreads(0)
    logging.getLogger().addHandler(_Forward(notices))
    cameras, course = settings.cameras, Course(settings, load.travel)
    drive = Drive(settings)
    rings = [map_frames(folder, cameras) for folder in folders]
    optics = Optics(settings) if settings.simulation.rig == "imperfect" else None
    random = np.random.default_rng([settings.simulation.seed, 0, 0, 4])
    boards = _ahead(_boards(settings, load))
    boards = itertools.chain(list(itertools.islice(boards, 1)), boards)  # made before the start
    stretches = _stretches(settings, load, boards, sensors, drive, course, news)
    views = camera_views(settings, stretches, optics.border_px if optics else 0, course)
    started_s = due_s = stood_s = 0.0
    trigger = 0
    for trigger, view in enumerate(views):
        frames, leg = [ring[trigger % FEED_FRAMES] for ring in rings], drive.leg_after(trigger)
        if optics:
            optics.expose(view, frames, settings.strip_mm / 1000 / leg.period_s, random)
        else:
            for camera, frame in enumerate(frames):
                frame[:] = view[:, cameras.first_column(camera) :][:, : cameras.width_px]
        if trigger == 0:  # only now, with every kernel loaded
            start.recv()
            started_s = due_s = time.monotonic()
        if load.tamper:
            for camera, frame in enumerate(frames):
                load.tamper(trigger, camera, frame)
        leg = leg._replace(period_s=leg.period_s * course.periods_before(trigger + 1))
        sensors.plan(trigger, leg)
        time.sleep(max(0, due_s - time.monotonic()))
        triggers.send()
        if leg.stop_s:  # a belt that is behind its time must not catch up by cutting a stop short
            due_s = triggers.time_s(trigger)
            time.sleep(leg.stop_s)
        due_s, stood_s = due_s + leg.period_s + leg.stop_s, stood_s + leg.stop_s
    moved_s = time.monotonic() - started_s - stood_s
    moved_rows = sum(abs(course.rows_before(each + 1)) for each in range(trigger))
    news.send(Finished(moved_rows * settings.image.mm_per_px_along / 1000 / moved_s))
    start.recv()  # an exit would look like a crash


def _boards(settings: Settings, load: Load) -> Iterator[Board]:
    if not load.files:
        numbers = itertools.islice(itertools.count(), load.count)
        yield from (belt_board(settings, number) for number in numbers)
        return
    files, wanted = list(load.files), load.count
    while files and wanted != 0:  # round again, if more boards are wanted than there are files
        for path in files[:]:
            try:
                yield replace(file_board(settings, path, load.bit_depth), source=printable(path))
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
    settings: Settings,
    load: Load,
    boards: Iterable[Board],
    sensors: Sensors,
    drive: Drive,
    course: Course,
    news: Connection,
) -> Iterator[Image]:
    mm_per_row, margin_px = settings.image.mm_per_px_along, settings.image.margin_px
    gap = bare_belt(
        settings, max(0, round(settings.simulation.gap_mm / mm_per_row) - 2 * margin_px)
    )
    row = 2 * margin_px + (2 * settings.cameras.strip_rows if load.to_the_gate else 0)
    yield bare_belt(settings, row)
    start_mm = 0.0
    for number, board in enumerate(boards):
        touched = number + 1 in load.touching
        first = margin_px if number in load.touching else 0
        stretch = board.stretch[first : -margin_px if touched else None]
        start_mm = (course.counted_row(row + margin_px) - margin_px) * mm_per_row
        row += len(stretch)
        end_mm = (course.counted_row(row - margin_px) + margin_px) * mm_per_row
        news.send(Truth(start_mm, end_mm, board.decor, board.source, board.defects))
        sensors.lay_edge(start_mm + margin_px * mm_per_row)
        drive.lay(number, (start_mm + end_mm) / 2)
        yield stretch
        if not touched:
            yield gap
            row += len(gap)
    yield bare_belt(settings, 2 * margin_px)
    if load.to_the_gate:
        strip = bare_belt(settings, settings.cameras.strip_rows)
        gate_mm = start_mm + settings.belt.gate_distance_mm
        while course.counted_row(row) * mm_per_row < gate_mm + 2 * settings.strip_mm:
            yield strip
            row += len(strip)
