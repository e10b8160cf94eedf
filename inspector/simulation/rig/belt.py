"""The belt and its encoder: lay the frames for each trigger, then send the trigger, on time."""

import itertools
import logging
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field, replace
from multiprocessing.connection import Connection
from pathlib import Path

import cv2
import numpy as np

from inspector.acquisition.basler.emulator import FEED_FRAMES
from inspector.config import Settings
from inspector.protocol.messages import Face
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
from inspector.simulation.rig.rest import Rest
from inspector.simulation.rig.stations import simulated_station
from inspector.simulation.rig.views import camera_views


@dataclass(frozen=True)
class Load:
    """What goes on the belt: these files, or else seeded boards. No count means all of them."""

    count: int | None = None
    files: tuple[Path, ...] = ()
    bit_depth: int | None = None  # of those files that have 16 bits and do not state it
    to_the_gate: bool = False  # start before the photo-eye, and run until the last board is sorted
    touching: frozenset[int] = frozenset()  # boards, from 0, with no gap before them
    tamper: Callable[[int, int, Image], None] | None = None  # given trigger, camera, frame
    travel: Mapping[int, float] = field(default_factory=dict)  # see Course
    encoder: bool = True  # the line is told that it has one
    bottom_files: tuple[Path, ...] = ()  # one for each of `files`
    mark: Callable[[int, Face, Image], None] | None = None  # given a board's number and stretch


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
    bottom: Truth | None = None

    @property
    def faces(self) -> dict[Face, Truth]:
        return {"top": self, "bottom": self.bottom} if self.bottom else {"top": self}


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
    stations = [simulated_station(settings, face) for face in settings.faces]
    imperfect = settings.simulation.rig == "imperfect"
    all_optics = [Optics(station) if imperfect else None for station in stations]
    random = np.random.default_rng([settings.simulation.seed, 0, 0, 4])
    rest = Rest()
    boards = _ahead(_boards(stations, load), rest)
    boards = itertools.chain(list(itertools.islice(boards, 1)), boards)  # made before the start
    stretches = _stretches(settings, stations, load, boards, sensors, drive, course, news)
    views = (
        camera_views(station, own, optics.border_px if optics else 0, course)
        for station, own, optics in zip(
            stations, _apart(stretches, len(stations)), all_optics, strict=True
        )
    )
    started_s = due_s = stood_s = 0.0
    trigger = 0
    for trigger, in_view in enumerate(zip(*views, strict=False)):
        frames, leg = [ring[trigger % FEED_FRAMES] for ring in rings], drive.leg_after(trigger)
        rest.take()
        for at, (view, optics) in enumerate(zip(in_view, all_optics, strict=True)):
            own = frames[at * cameras.count :][: cameras.count]
            if optics:
                optics.expose(view, own, settings.strip_mm / 1000 / leg.period_s, random)
            else:
                for camera, frame in enumerate(own):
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
        rest.plan(triggers.time_s(trigger), due_s)
    moved_s = time.monotonic() - started_s - stood_s
    moved_rows = sum(abs(course.rows_before(each + 1)) for each in range(trigger))
    news.send(Finished(moved_rows * settings.image.mm_per_px_along / 1000 / moved_s))
    start.recv()  # an exit would look like a crash


def _boards(stations: list[Settings], load: Load) -> Iterator[list[Board]]:
    """Each as its faces, which have as many rows."""
    if not load.files:
        for number in itertools.islice(itertools.count(), load.count):
            top = belt_board(stations[0], number)
            yield [top, *(belt_board(station, number, top) for station in stations[1:])]
        return
    pairs = list(zip(*(load.files, load.bottom_files)[: len(stations)], strict=True))
    wanted = load.count
    while pairs and wanted != 0:  # round again, if more boards are wanted than there are files
        for paths in pairs[:]:
            try:
                yield _file_faces(stations, paths, load.bit_depth)
            except InputError as error:
                logging.error("%s", error)
                pairs.remove(paths)
                continue
            if wanted is not None and (wanted := wanted - 1) == 0:
                return
        if wanted is None:
            return


def _file_faces(
    stations: list[Settings], paths: Iterable[Path], bit_depth: int | None
) -> list[Board]:
    faces = [
        replace(file_board(station, path, bit_depth), source=printable(path))
        for station, path in zip(stations, paths, strict=True)
    ]
    rows = max(len(face.stretch) for face in faces)
    return [
        replace(
            face, stretch=np.vstack([face.stretch, bare_belt(station, rows - len(face.stretch))])
        )
        for station, face in zip(stations, faces, strict=True)
    ]


def _ahead(boards: Iterator[list[Board]], rest: Rest) -> Iterator[list[Board]]:
    """Make each board while the one before it passes."""

    def make() -> list[Board] | None:
        rest.take()
        return next(boards, None)

    with ThreadPoolExecutor(1) as maker:
        coming = maker.submit(make)
        while (board := coming.result()) is not None:
            coming = maker.submit(make)
            yield board


def _apart(stretches: Iterator[list[Image]], count: int) -> list[Iterator[Image]]:
    """Each station's own, at its own pace. `itertools.tee` would hold on to dozens of boards."""
    queues = [deque[Image]() for _ in range(count)]

    def own(queue: deque[Image]) -> Iterator[Image]:
        while True:
            for each, stretch in zip(queues, () if queue else next(stretches, ()), strict=False):
                each.append(stretch)
            if not queue:
                return
            yield queue.popleft()

    return list(map(own, queues))


def _stretches(
    settings: Settings,
    stations: list[Settings],
    load: Load,
    boards: Iterable[list[Board]],
    sensors: Sensors,
    drive: Drive,
    course: Course,
    news: Connection,
) -> Iterator[list[Image]]:
    """What passes each station, in order. More bare belt comes first at the later one."""
    mm_per_row, margin_px = settings.image.mm_per_px_along, settings.image.margin_px

    def bare(rows: int, more_rows: Iterable[int] = (0, 0)) -> list[Image]:
        return [
            bare_belt(each, rows + more) for each, more in zip(stations, more_rows, strict=False)
        ]

    gap = bare(max(0, round(settings.simulation.gap_mm / mm_per_row) - 2 * margin_px))
    apart_rows = round(settings.bottom.distance_mm / mm_per_row)
    late_rows = max(-apart_rows, 0), max(apart_rows, 0)
    row = 2 * margin_px + (2 * settings.cameras.strip_rows if load.to_the_gate else 0)
    yield bare(row, late_rows)
    row, start_mm = row + late_rows[0], 0.0
    for number, faces in enumerate(boards):
        touched = number + 1 in load.touching
        first = margin_px if number in load.touching else 0
        stretches = [face.stretch[first : -margin_px if touched else None] for face in faces]
        for face, stretch in zip(settings.faces, stretches, strict=True):
            if load.mark:
                load.mark(number, face, stretch)
        start_mm = (course.counted_row(row + margin_px) - margin_px) * mm_per_row
        row += len(stretches[0])
        end_mm = (course.counted_row(row - margin_px) + margin_px) * mm_per_row
        top, *below = (Truth(start_mm, end_mm, f.decor, f.source, f.defects) for f in faces)
        news.send(replace(top, bottom=below[0]) if below else top)
        sensors.lay_edge(start_mm + margin_px * mm_per_row)
        drive.lay(number, (start_mm + end_mm) / 2)
        yield stretches
        if not touched:
            yield gap
            row += len(gap[0])
    yield bare(2 * margin_px, late_rows[::-1])
    if load.to_the_gate:
        row, strips = row + late_rows[1], bare(settings.cameras.strip_rows)
        gate_mm = start_mm + settings.belt.gate_distance_mm
        while course.counted_row(row) * mm_per_row < gate_mm + 2 * settings.strip_mm:
            yield strips
            row += len(strips[0])
