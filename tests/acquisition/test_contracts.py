"""What every make of camera, and every source of triggers, must do."""

import itertools
import runpy
import sys
import time
from contextlib import closing
from types import SimpleNamespace

import numpy as np
import pytest

from inspector.acquisition.basler.emulator import emulated_device
from inspector.acquisition.basler.gige import GigeCamera
from inspector.acquisition.camera import CameraMissing, Device, FrameLost
from inspector.acquisition.triggers.clock import ClockTriggers
from inspector.acquisition.triggers.wired import WiredTriggers
from inspector.simulation.rig.encoder import SimulatedTriggers
from inspector.simulation.rig.feed import feed_folders, map_frames
from tests.support.gige import SERIALS, STANDIN
from tests.support.helpers import small

CAMERAS = small().cameras
PERIOD_S = small().strip_period_s


@pytest.fixture
def gige(world, tmp_path, monkeypatch):
    """Each make's fixture gives a device, and the scene that it sees."""
    world()
    pylon = SimpleNamespace(**runpy.run_path(STANDIN / "pypylon/pylon.py"))
    monkeypatch.setitem(sys.modules, "pypylon", SimpleNamespace(pylon=pylon))
    return Device(SERIALS[0], GigeCamera), np.load(tmp_path / "belt.npy")[:256, :320]


@pytest.fixture
def emulator(monkeypatch):
    monkeypatch.setenv("PYLON_CAMEMU", str(CAMERAS.count))  # so that it is restored
    scene = np.random.default_rng(0).integers(0, 256, (256, 320), np.uint8)
    with feed_folders(CAMERAS) as folders:
        for file in map_frames(folders[0], CAMERAS):
            file[:] = scene
        yield emulated_device(0, folders[0]), scene


@pytest.fixture(params=["emulator", "gige"])
def make(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def camera(make):
    with opened(make[0]) as camera:
        yield camera


@pytest.fixture
def frame():
    return np.zeros((CAMERAS.height_px, CAMERAS.width_px), np.uint8)


def opened(device, cameras=CAMERAS):
    return closing(device.open(device.serial, cameras, 0))


@pytest.mark.parametrize("trigger", [0, 13])
def test_a_capture_gives_the_scene_and_its_time_on_the_hosts_clock(make, camera, frame, trigger):
    before_s = time.monotonic()
    assert before_s - 0.004 <= camera.capture(trigger, frame) <= time.monotonic() + 0.004
    np.testing.assert_array_equal(frame, make[1])


def test_no_frame_comes_without_a_trigger(camera, frame):
    camera.capture(0, frame)
    assert camera.receive(frame, 10) is None
    camera.check()


def test_a_frame_of_the_wrong_size_is_lost_and_the_camera_goes_on(camera, frame):
    with pytest.raises(FrameLost, match="320 x 256"):
        camera.capture(0, frame[1:])
    camera.capture(1, frame)


def test_a_camera_can_be_closed_twice_and_opened_anew(make, camera, frame):
    camera.close()
    with opened(make[0]) as again:
        again.capture(0, frame)
        assert again.facts()["model"]


def test_an_unknown_serial_is_missing(make):
    with pytest.raises(CameraMissing):
        opened(make[0]._replace(serial="1"))


@pytest.mark.parametrize("source", ["clock", "wired", "simulated"])
def test_frames_are_numbered_and_timed_by_their_triggers(gige, frame, source):
    triggers = {
        "clock": ClockTriggers(time.monotonic(), PERIOD_S, CAMERAS.strip_rows),
        "wired": WiredTriggers(1, PERIOD_S),
        "simulated": SimulatedTriggers(1),
    }[source]
    cameras = CAMERAS.model_copy(update={"trigger": "line1" if source == "wired" else "clock"})
    numbers = []
    with opened(gige[0], cameras) as camera:
        grabs = triggers.grabs(0, camera, frame)
        assert next(grabs).exposed_s is None
        for trigger, exposed_s, problem in itertools.islice(grabs, 50):
            assert not problem and trigger <= triggers.latest()
            if exposed_s is not None:
                assert -0.004 <= exposed_s - triggers.time_s(trigger) <= triggers.most_skew_s
                assert triggers.rows_late(trigger, triggers.time_s(trigger)) == 0
                numbers.append(trigger)
            if len(numbers) == 3:
                break
            if source == "simulated":
                triggers.send()
    assert len(numbers) == 3 and numbers == sorted(set(numbers))
    assert triggers.pace(2 * PERIOD_S) is (source == "clock")
