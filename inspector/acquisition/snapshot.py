"""Open the cameras outside the service, for calibration and for the doctor."""

import math
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from multiprocessing.connection import Connection
from typing import Any, NamedTuple

import numpy as np

from inspector.acquisition.camera import CameraError, Device, Exposure, FrameLost
from inspector.acquisition.rig import configured_devices
from inspector.config import CameraSettings, Settings
from inspector.runtime.arrays import Image
from inspector.runtime.processes import SPAWN, end, spawn

_PATIENCE_S = 30.0
_LISTEN_MS = 100
_HUNG = "opening it hung or crashed"


class Visit(NamedTuple):
    serial: str
    frames: list[Image]
    facts: dict[str, str]
    problem: str = ""


class Line1Record(NamedTuple):
    serial: str
    exposures: list[Exposure]
    problem: str = ""


def visit_cameras(settings: Settings, count: int) -> list[Visit]:
    """`count` frames from each, triggered by software."""
    clocked = settings.cameras.model_copy(update={"trigger": "clock"})
    with _camera_processes(settings, _visit, clocked, count) as pipes:
        return [_answer(pipe) or Visit(serial, [], {}, _HUNG) for serial, pipe in pipes.items()]


def record_line1(settings: Settings, duration_s: float) -> tuple[list[Line1Record], float, float]:
    """Each camera's wired frames, and the start and end of a time in which all were listening."""
    with _camera_processes(settings, _listen, settings.cameras) as pipes:
        opened = {
            serial: _answer(pipe) or Line1Record(serial, [], _HUNG)
            for serial, pipe in pipes.items()
        }
        start_s = time.monotonic()
        if any(record.problem for record in opened.values()):
            return list(opened.values()), start_s, start_s
        for pipe in pipes.values():
            with suppress(ConnectionError):  # its answer will be missing
                pipe.send(start_s + duration_s)
        records = [
            _answer(pipe, duration_s) or Line1Record(serial, [], "it hung or crashed")
            for serial, pipe in pipes.items()
        ]
        return records, start_s, start_s + duration_s


@contextmanager
def _camera_processes(
    settings: Settings, job: Callable[..., None], *args: object
) -> Iterator[dict[str, Connection]]:
    """A pipe to each, by serial number. Each has a process, because pylon's calls can hang."""
    pipes, processes = {}, []
    try:
        for index, device in enumerate(configured_devices(settings)):
            pipes[device.serial], theirs = SPAWN.Pipe()
            processes.append(
                spawn("camera", job, device, index % settings.cameras.count, theirs, *args)
            )
            theirs.close()
        yield pipes
    finally:
        for pipe in pipes.values():
            pipe.close()
        for process in processes:
            end(process, grace_s=1.0)


def _answer(pipe: Connection, busy_s: float = 0.0) -> Any:
    """None from a process that hangs or has died."""
    try:
        return pipe.recv() if pipe.poll(busy_s + _PATIENCE_S) else None
    except EOFError, ConnectionError:
        return None


def _visit(
    device: Device, index: int, answer: Connection, cameras: CameraSettings, count: int
) -> None:
    frames = [np.empty((cameras.height_px, cameras.width_px), np.uint8) for _ in range(count)]
    try:
        with closing(device.open(device.serial, cameras, index)) as camera:
            visit = Visit(device.serial, frames, camera.facts())
            try:
                for trigger, frame in enumerate(frames):
                    camera.capture(trigger, frame)
            except FrameLost as error:
                visit = visit._replace(frames=[], problem=f"lost a frame: {error}")
    except CameraError as error:
        visit = Visit(device.serial, [], {}, str(error).rstrip("."))
    answer.send(visit)


def _listen(device: Device, index: int, pipe: Connection, cameras: CameraSettings) -> None:
    """Answers once it is open, is then told when to end, and answers again."""
    record, end_s = Line1Record(device.serial, []), math.inf
    frame = np.empty((cameras.height_px, cameras.width_px), np.uint8)
    with suppress(EOFError, ConnectionError):  # another camera could not be opened
        try:
            with closing(device.open(device.serial, cameras, index)) as camera:
                pipe.send(record)
                heard_until_s = 0.0
                while heard_until_s < end_s:
                    end_s = pipe.recv() if pipe.poll() else end_s
                    camera.check()
                    heard_until_s = time.monotonic()
                    if exposure := camera.receive(frame, _LISTEN_MS):
                        if exposure.frames_lost:
                            raise FrameLost("frames were lost on the network")
                        record.exposures.append(exposure)
                        heard_until_s = exposure.time_s
        except (CameraError, FrameLost) as error:
            record = record._replace(problem=str(error).rstrip("."))
        pipe.send(record)
