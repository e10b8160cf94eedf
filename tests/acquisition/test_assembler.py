from dataclasses import replace

import numpy as np
import pytest

from inspector.acquisition.assembly.assembler import Assembler
from inspector.acquisition.assembly.empty_view import EmptyView
from inspector.acquisition.assembly.ring import RING_STRIPS, FrameRing
from inspector.acquisition.assembly.slots import BoardSlots
from inspector.acquisition.assembly.strips import Band, Strip
from inspector.acquisition.correction import Correction
from inspector.protocol.messages import Fault
from tests.support.helpers import small, surface

SETTINGS = small()
ROWS, COLUMNS, MARGIN = SETTINGS.cameras.strip_rows, SETTINGS.cameras.strip_width_px, 64


def belt_with(*boards, grey=150):
    belt = surface(18, (-(-(boards[-1][1] + 300) // ROWS) * ROWS, COLUMNS))
    for start, end in boards:
        belt[start:end, 50:-50] = surface(grey, (end - start, COLUMNS - 100), seed=start)
    return belt


def assemble(belt, missing=None, slots=12):
    pool = BoardSlots(slots, SETTINGS.image_shape)
    for _ in range(slots):
        pool.take()[:] = 77  # an earlier board's pixels
        pool.release()
    view, assembler, captures = EmptyView(SETTINGS), Assembler(SETTINGS, pool), []
    for trigger, pixels in enumerate(np.split(belt.copy(), len(belt) // ROWS)):
        lost = (missing or {}).get(trigger, ())
        for camera in lost:
            pixels[:, SETTINGS.cameras.band(camera)] = 0
        bands = dict.fromkeys(lost, Band(Fault.MISSING_FRAME))
        strip = Strip(trigger, pixels, float(trigger), bands)
        captures += assembler.add(replace(strip, cover=view.look(strip)))
    return captures + assembler.abandon()


@pytest.mark.parametrize("seed", range(25))
def test_any_boards_come_out_exactly_and_as_early_as_possible(seed):
    random = np.random.default_rng(seed)
    runs = np.column_stack(
        [random.integers(65, 400, 8), random.choice([30, 175, 176, 240, 700, 1272], 8)]
    )
    boards = runs.cumsum().reshape(-1, 2).tolist()
    belt = belt_with(*boards)
    for capture, (start, end) in zip(assemble(belt), boards, strict=True):
        assert (capture.fault, capture.leading_row) == (None, start)
        expected = belt[start - MARGIN : end + MARGIN]
        np.testing.assert_array_equal(capture.image[: len(expected)], expected)
        assert not capture.image[len(expected) :].any()
        assert capture.exposed_s == (end + MARGIN - 1) // ROWS


@pytest.mark.parametrize("lost", [(0,), (1,), (0, 2), (0, 1, 2)])
@pytest.mark.parametrize("trigger", range(5, 10))
def test_a_missing_frame_spoils_just_the_boards_that_it_touches(trigger, lost):
    boards = (100, 1100), (1400, 2300), (2700, 3700)
    faults = [capture.fault for capture in assemble(belt_with(*boards), {trigger: lost})]
    assert faults == [None, "missing_frame", None]


def test_a_gap_that_no_camera_saw_still_gives_two_rejects():
    captures = assemble(belt_with((100, 1210), (1400, 2500)), {5: (0, 1, 2)})
    assert [capture.fault for capture in captures] == ["missing_frame"] * 2


@pytest.mark.parametrize(("length", "count"), [(1273, 1), (1600, 1), (2300, 2)])
def test_an_overlong_board_is_rejected_and_the_next_is_whole(length, count):
    captures = assemble(belt_with((100, 100 + length), (length + 300, length + 900)))
    assert [capture.fault for capture in captures] == ["overlong"] * count + [None]


def test_boards_cut_by_the_start_and_the_stop_are_faults():
    captures = assemble(belt_with((0, 500), (700, 1700))[: 5 * ROWS])
    assert [capture.fault for capture in captures] == ["missing_frame", "shutdown"]


def test_with_no_slot_free_a_board_is_still_counted():
    captures = assemble(belt_with((100, 400), (600, 900)), slots=1)
    assert [capture.fault for capture in captures] == [None, "overload"]


def test_debris_is_no_board_and_keeps_no_slot():
    captures = assemble(belt_with((100, 110), (600, 900)), slots=1)
    assert [(capture.leading_row, capture.fault) for capture in captures] == [(600, None)]


def test_a_board_darker_than_the_belt_is_seen():
    assert len(assemble(belt_with((100, 600), grey=3))) == 1


def test_the_ring_matches_frames_by_trigger_and_corrects_a_late_trigger():
    cameras = SETTINGS.cameras
    scene, ring = surface(shape=(400, COLUMNS), noise=30), FrameRing(cameras)
    crops = [Correction(cameras, camera) for camera in range(cameras.count)]

    def write(trigger, camera, frame, late=0, exposed_s=0.0):
        ring.write(trigger, camera, frame, Band(None, exposed_s), late)

    for camera, late in (2, 0), (0, 5), (1, 16):
        left = cameras.first_column(camera)
        write(3, camera, scene[late : late + 256, left : left + 320], late)
    strip = ring.read(3, crops, 0.0)
    assert strip.faults == {}
    np.testing.assert_array_equal(strip.pixels, scene[16:256])
    write(3 + RING_STRIPS, 1, scene[:256, :320])
    assert list(ring.read(3, crops, 0.0).faults) == [1]
    write(3, 1, scene[:256, :320], exposed_s=0.5)
    assert list(ring.read(3, crops, 0.0, most_skew_s=0.01).faults) == [1]
    assert list(ring.read(4, crops, 0.0).faults) == [0, 1, 2]


def test_a_frame_that_is_overwritten_while_it_is_corrected_is_missing():
    cameras = SETTINGS.cameras
    ring, frame = FrameRing(cameras), surface(shape=(cameras.height_px, cameras.width_px))

    class Overtaken(Correction):
        def apply(self, *arguments):
            super().apply(*arguments)
            ring.write(3 + RING_STRIPS, 1, frame, Band(), 0)

    for camera in range(cameras.count):
        ring.write(3, camera, frame, Band(), 0)
    corrections = [Correction(cameras, 0), Overtaken(cameras, 1), Correction(cameras, 2)]
    strip = ring.read(3, corrections, 0.0)
    assert strip.faults == {1: Fault.MISSING_FRAME}
    assert not strip.frame[:, cameras.band(1)].any()
