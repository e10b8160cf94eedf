"""Boards on a simulated belt, through the real stitcher and assembler, with no clock."""

from functools import cache

import numpy as np

from inspector.acquisition.assembly.assembler import Assembler
from inspector.acquisition.assembly.ring import FrameRing
from inspector.acquisition.assembly.slots import BoardSlots
from inspector.acquisition.assembly.stitcher import Stitcher
from inspector.acquisition.assembly.strips import Band
from inspector.acquisition.calibration.resampling import Calibrated
from inspector.acquisition.correction import Correction
from inspector.config import Settings
from inspector.simulation.boards.maker import bare_belt
from inspector.simulation.rig.commissioning import calibrate_rig
from inspector.simulation.rig.course import Course
from inspector.simulation.rig.optics import Optics
from inspector.simulation.rig.views import camera_views


@cache
def _imperfect(settings_json):
    settings = Settings.model_validate_json(settings_json)
    optics, cameras = Optics(settings), settings.cameras
    fitted = enumerate(calibrate_rig(settings, optics).cameras)
    return optics, [Calibrated(own, cameras, at) for at, own in fitted]


def strips_of(settings, stretches, travel=None, stops=(), sensor=None, late=0, speeding_up=1):
    """`stops` are triggers that come after a pause. `sensor` may change each frame in place. The
    belt's speed is multiplied by `speeding_up` at each trigger.
    """
    cameras, course = settings.cameras, Course(settings, travel)
    optics, corrections = None, [Correction(cameras, at) for at in range(cameras.count)]
    if settings.simulation.rig == "imperfect":
        true_speed = settings.changed(simulation={"speed_error": 0})
        optics, corrections = _imperfect(true_speed.model_dump_json())
    ring, random, time_s = FrameRing(cameras), np.random.default_rng(0), 0.0
    frames = list(np.empty((cameras.count, cameras.height_px, cameras.width_px), np.uint8))
    views = camera_views(settings, stretches, optics.border_px if optics else 0, course)
    for trigger, view in enumerate(views):
        time_s += course.periods_before(trigger) / speeding_up**trigger + (
            9 if trigger in stops else 0
        )
        if optics:
            optics.expose(view, frames, settings.belt.speed_m_s, random)
        for camera, frame in enumerate(frames):
            if not optics:
                frame[:] = view[:, cameras.first_column(camera) :][:, : cameras.width_px]
            if sensor:
                sensor(frame, random)
            ring.write(trigger, camera, frame, Band(), late)
        yield ring.read(trigger, corrections, time_s)


def captures_of(settings, boards, lead_rows=150, gap_rows=60, **course):
    def stretches():
        yield bare_belt(settings, lead_rows)
        for board in boards:
            yield from (board, bare_belt(settings, gap_rows))
        yield bare_belt(settings, 2 * settings.cameras.height_px)

    slots = BoardSlots(4, settings.image_shape)
    stitcher, assembler = Stitcher(settings), Assembler(settings, slots)
    for strip in strips_of(settings, stretches(), **course):
        for capture in assembler.add(stitcher.join(strip)):
            slots.release()
            yield capture
