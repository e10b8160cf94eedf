"""The real service, on pylon's emulator and real sockets."""

import os
import signal
import threading
import time
from dataclasses import dataclass, field

import numpy as np
import pytest

from inspector.acquisition.basler.emulator import emulated_device
from inspector.acquisition.rig import Rig
from inspector.acquisition.supervision import Cameras
from inspector.acquisition.triggers.clock import ClockTriggers
from inspector.config import Settings
from inspector.records.journal.writer import Writer
from inspector.runtime.errors import LineError
from inspector.service.loop import Service
from inspector.service.publisher import Publisher
from inspector.service.request_server import RequestServer
from inspector.simulation.boards.maker import belt_board
from inspector.simulation.rig.encoder import SimulatedTriggers
from inspector.vision.pipeline import Inspector
from tests.support.helpers import small, until
from tests.support.lines import CLEAN, run_line


def test_stitched_images_equal_the_boards_on_the_belt_bit_for_bit():
    settings = Settings.model_validate(
        {
            "belt": {"speed_m_s": 3, "gate_distance_mm": 30_000},
            "publish": {"endpoint": "tcp://127.0.0.1:*"},
        }
    )
    run = run_line(settings, 6)
    assert len(run.images) == 6
    for number, verdict in enumerate(run.verdicts):
        laid, image = belt_board(settings, number).stretch, run.images[number + 1]
        assert image.shape == (5770, 3570)
        # A skewed corner's first and last rows are too narrow to count as the edge.
        (first,) = [row for row in range(8) if (laid[row] == image[0]).all()]
        rows = min(np.flatnonzero(image[:, 0])[-1] + 1, len(laid) - first)
        assert rows > len(laid) - 12
        np.testing.assert_array_equal(image[:rows], laid[first : first + rows])
        assert not image[len(laid) + 4 :].any()
        assert verdict.simulated
        assert verdict.defects == Inspector().inspect(image).result.defects
    assert len({camera.pid for camera in run.status.cameras} - {os.getpid()}) == 3


@pytest.mark.parametrize("blow", [signal.SIGKILL, signal.SIGSTOP])
def test_a_camera_that_dies_or_hangs_costs_boards_but_none_passes_unseen(blow):
    def strike(run):
        if len(run.verdicts) == 2:
            os.kill(run.status.cameras[1].pid, blow)

    settings = small(simulation=CLEAN, belt={"speed_m_s": 1})
    run = run_line(settings, 14, after_verdict=strike)
    assert set(run.faults) == {None, "missing_frame"}
    assert run.verdicts[-1].verdict == "accept"
    for verdict in run.verdicts:
        if verdict.fault is None and verdict.board_id in run.images:
            laid = belt_board(settings, verdict.board_id - 1).stretch
            assert any(
                (run.images[verdict.board_id][:1200] == laid[row : row + 1200]).all()
                for row in range(8)
            )


@dataclass(frozen=True)
class Troubled(Inspector):
    troubles: dict = field(default_factory=dict)
    seen: list = field(default_factory=list)

    def inspect(self, image, whole_in_view=False):
        self.seen.append(None)
        self.troubles.get(len(self.seen), lambda: None)()
        return super().inspect(image, whole_in_view)


def test_an_exception_costs_one_board():
    run = run_line(small(simulation=CLEAN), 4, Troubled(troubles={2: lambda: 1 / 0}))
    assert run.faults == [None, "scoring_error", None, None]


def run_stalled(settings, is_enough):
    """The second board's scoring stands still until the run shows enough."""
    runs = []
    stalling = Troubled(troubles={2: lambda: until(lambda: runs and is_enough(runs[0]))})
    return run_line(settings, 14, stalling, runs.append)


def test_stalled_scoring_gives_faults_in_time_and_the_line_recovers():
    settings = small(simulation=CLEAN, belt={"gate_distance_mm": 2000})
    run = run_stalled(settings, lambda run: "deadline" in run.faults)
    assert run.faults[:2] == [None, "deadline"]
    assert run.faults[-1] is None


def test_boards_that_find_no_slot_are_rejected_as_overload():
    settings = small(simulation=CLEAN)
    run = run_stalled(settings, lambda run: run.status.boards_waiting > settings.line.board_slots)
    assert set(run.faults) == {None, "overload"}
    assert run.faults[-1] is None


def test_a_stalled_archive_costs_no_board(monkeypatch):
    runs = []

    def save_after_the_last_verdict(*_):
        until(lambda: len(runs) == 8)

    monkeypatch.setattr(
        "inspector.records.archive_budget.ArchiveBudget.store", save_after_the_last_verdict
    )
    run = run_line(small(simulation=CLEAN), 8, None, runs.append)
    assert run.faults == [None] * 8


def test_cameras_on_a_shared_clock_deliver_whole_strips():
    settings = small(cameras={"strip_overlap_px": 128})
    triggers = ClockTriggers(time.monotonic(), 0.2, settings.cameras.strip_rows)
    cameras = Cameras(Rig(tuple(map(emulated_device, range(3))), triggers), settings)
    strips = []
    try:
        until(lambda: strips.extend(cameras.strips()) or sum(not s.faults for s in strips) >= 5)
    finally:
        cameras.close()
    assert np.all(np.diff([strip.trigger for strip in strips]) == 1)
    assert strips[-1].pixels.any()
    assert ClockTriggers(0, 0.2, settings.cameras.strip_rows).rows_late(5, 1.05) == 32


@pytest.mark.parametrize(("speed_error", "fault"), [(0.1, "belt_travel"), (-0.1, None)])
def test_a_belt_at_the_wrong_speed_is_stitched_right_or_the_line_is_not_ready(speed_error, fault):
    run = run_line(small(simulation=CLEAN | {"speed_error": speed_error}), 3)
    assert run.faults == [fault] * 3
    if fault:
        assert (run.status.ready, run.status.fault) == (False, "length")
        assert "length" in run.alarms
    else:
        assert [each.length_mm for each in run.verdicts] == pytest.approx([600] * 3, abs=1)


def test_a_lost_trigger_and_a_reversal_each_cost_one_board():
    run = run_line(small(simulation=CLEAN), 4, travel={3: 2, 14: -0.5, 15: -1, 16: 0.3})
    assert run.faults == ["belt_travel", None, "belt_travel", None]
    assert run.status.fault is None


@pytest.mark.filterwarnings("ignore::pytest.PytestUnhandledThreadExceptionWarning")
@pytest.mark.parametrize("part", [RequestServer, Writer])
def test_the_line_stops_when_a_thread_that_it_needs_dies(monkeypatch, part):
    struck, statuses = threading.Event(), []

    def die(*_):
        struck.wait()
        raise MemoryError

    def strike(status):
        statuses.append(status)
        struck.set()
        assert len(statuses) < 100, "it goes on"

    monkeypatch.setattr(part, "_run", die)
    monkeypatch.setattr(Publisher, "status", lambda _, status: strike(status))
    rig = Rig(tuple(map(emulated_device, range(3))), SimulatedTriggers(3))
    with pytest.raises(LineError, match=r"thread died of MemoryError\(\)\. Report it"):
        Service(small(), rig, Inspector()).run()
    assert (statuses[-1].ready, statuses[-1].fault) == (False, "stalled")
