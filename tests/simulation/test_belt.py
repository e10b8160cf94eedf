"""The simulated belt: its frames, its drive and what a PLC senses of it."""

import time

import numpy as np
import pytest
from numpy.random import default_rng

from inspector.simulation.plc.sensors import Sensors
from inspector.simulation.rig.drive import Drive, Leg
from inspector.simulation.rig.encoder import SimulatedTriggers
from inspector.simulation.rig.optics import Optics
from inspector.simulation.rig.rest import Rest
from inspector.simulation.rig.views import camera_views
from tests.support.helpers import small


def test_frames_of_a_bare_belt_never_repeat():
    settings = small(simulation={"rig": "imperfect"})
    optics, random = Optics(settings), default_rng(0)
    belt = np.full((720, 890), 18, np.uint8)
    frames = np.zeros((3, 3, 256, 320), np.uint8)
    for own, view in zip(frames, camera_views(settings, [belt], optics.border_px), strict=True):
        optics.expose(view, list(own), 1.0, random)
    assert (frames[1:] != frames[:-1]).mean(axis=(2, 3)).min() > 0.5


def test_the_belt_stops_under_the_chosen_boards_and_its_speed_swings():
    settings = small(simulation={"speed_change": 0.5, "stop_every": 2})
    drive = Drive(settings)
    for number in range(4):
        drive.lay(number, 500 + 700 * number)
    legs = [drive.leg_after(trigger) for trigger in range(30)]
    stops_mm = [
        (trigger + 1 + leg.stop_after_s / leg.period_s) * settings.strip_mm
        for trigger, leg in enumerate(legs)
        if leg.stop_s
    ]
    assert stops_mm == pytest.approx([1200, 2600])
    speeds = [settings.strip_period_s / leg.period_s for leg in legs]
    assert (min(speeds), max(speeds)) == pytest.approx((0.5, 1))


def test_the_plcs_sensors_follow_a_stop(monkeypatch):
    settings, triggers = small(), SimulatedTriggers(1)
    sensors = Sensors(settings, triggers)
    assert (sensors.position_mm(), sensors.speed_m_s()) == (0, 0)
    sensors.plan(0, Leg(2.0, stop_after_s=0.5, stop_s=10.0))
    triggers.send()
    for since_s, strips, moving in (
        (0.2, 1.1, True),
        (5, 1.25, False),
        (11, 1.5, True),
        (99, 2, False),
    ):
        with monkeypatch.context() as patch:
            patch.setattr(time, "monotonic", lambda since_s=since_s: triggers.time_s(0) + since_s)
            assert sensors.position_mm() == pytest.approx(strips * settings.strip_mm)
            assert (sensors.speed_m_s() > 0) is moving


@pytest.mark.parametrize(
    ("period_s", "laying_s", "last_rest_s"), [(1, 0.1, 0.25), (0.5, 0.45, 0.05), (0.3, 0.1, 0)]
)
def test_resting_never_slows_the_belt(period_s, laying_s, last_rest_s, monkeypatch):
    rest, rests_s, now_s = Rest(), [], 0.0
    with monkeypatch.context() as patch:
        patch.setattr(time, "monotonic", lambda: now_s)
        patch.setattr(time, "sleep", rests_s.append)
        for due_s in period_s * np.arange(1, 101):
            rest.plan(now_s, due_s)
            rest.take()
            now_s = max(now_s + rests_s[-1] + laying_s, due_s)
    assert now_s == pytest.approx(100 * period_s, abs=0.2)
    assert rests_s[-1] == pytest.approx(last_rest_s)
