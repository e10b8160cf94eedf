"""The imperfect rig, calibrated: offline at full size, and through the emulator."""

import cv2
import numpy as np
import pytest
from numpy.random import default_rng

from inspector.config import Settings
from inspector.simulation.boards.defects import spot_of
from inspector.simulation.boards.maker import belt_board, make_board
from inspector.simulation.rig.offline import OfflineRig
from inspector.vision.pipeline import Inspector
from tests.support.helpers import small
from tests.support.lines import run_line
from tools import simulated_quality as simulated

IMPERFECT = {"rig": "imperfect"}
_PATCH_PX = 24


@pytest.fixture(scope="module")
def full_rig():
    return OfflineRig(Settings.model_validate({"simulation": IMPERFECT}))


def shifts_px(laid, image):
    """How far each patch of the image lies from its place in what was laid, by least squares."""
    laid, image = (cv2.GaussianBlur(each.astype(np.float32), (0, 0), 1) for each in (laid, image))
    down, across = np.gradient((laid + image) / 2)
    size = np.array(laid.shape[::-1]) // _PATCH_PX

    def mean(values):
        whole = values[: size[1] * _PATCH_PX, : size[0] * _PATCH_PX]
        return cv2.resize(whole, size, interpolation=cv2.INTER_AREA)

    normal = np.stack([mean(a * b) for a in (across, down) for b in (across, down)], axis=-1)
    moments = np.stack([mean(a * (laid - image)) for a in (across, down)], axis=-1)
    return np.linalg.solve(normal.reshape(*size[::-1], 2, 2), moments[..., None])[..., 0]


def worst_step_px(shifts):
    """Between patches that are one apart, so that they lie on either side of any seam."""
    steps = shifts[2:] - shifts[:-2], shifts[:, 2:] - shifts[:, :-2]
    return max(np.linalg.norm(each, axis=-1).max() for each in steps)


def pattern(shape):
    noise = cv2.GaussianBlur(default_rng(0).standard_normal(shape, np.float32), (0, 0), 2)
    return (140 + 200 * noise).clip(60, 230).astype(np.uint8)


def test_seams_between_cameras_and_strips_are_within_half_a_pixel(full_rig):
    laid = pattern((3000, 3570))
    shifts = shifts_px(laid, full_rig.image_of(laid, default_rng(0)))[1:-1, 1:-1]
    assert np.abs(shifts).max() < 0.5
    assert worst_step_px(shifts) < 0.5
    assert worst_step_px(shifts_px(laid, np.c_[laid[:, :999], np.roll(laid, 1, 0)[:, 999:]])) > 0.9


def test_seams_through_the_emulator(tmp_path):
    laid = np.pad(pattern((1000, 760)), ((64, 64), (65, 65)), constant_values=18)
    cv2.imwrite(str(path := tmp_path / "pattern.png"), laid)
    image = run_line(small(simulation=IMPERFECT), 1, files=(path,)).images[1]
    inner = np.s_[80:1040, 80:800]
    top = min(range(-3, 4), key=lambda row: cv2.norm(np.roll(laid, row, 0)[inner], image[inner]))
    assert worst_step_px(shifts_px(np.roll(laid, top, 0)[inner], image[inner])) < 0.5


def test_defects_are_placed_within_a_millimetre(full_rig):
    places_mm = []
    for rig in simulated.PERFECT, full_rig:
        random = default_rng(5)
        spots = [("", "", spot_of(20, 60, 0.53, random)) for _ in range(20)]
        image = rig.image_of(make_board(rig.settings, "grey", spots, random).stretch, random)
        places_mm.append([(d.x_mm, d.y_mm) for d in Inspector().inspect(image).result.defects])
    true, found = np.array(places_mm)
    assert len(true) == 20
    assert np.linalg.norm(true[:, None] - found, axis=2).min(axis=1).max() < 1


def test_small_defects_are_found_and_clean_boards_pass(full_rig):
    inspector = simulated.taught_on_twenty("white", full_rig)
    assert simulated.clean_outcomes(inspector, "white", 6, full_rig) == (0, 0)
    shapes = simulated.shapes(45)
    for name in "2 mm²", "scratch":
        found = simulated.measured_areas(inspector, "white", shapes[name], 2, full_rig) > 0
        assert found.mean() >= 0.95


def test_stops_and_speed_changes_leave_the_verdicts_as_they_were():
    steady = small(simulation=IMPERFECT)
    uneven = small(simulation=IMPERFECT | {"speed_change": 0.4, "stop_every": 3, "stop_s": 1.2})
    first, second = run_line(steady, 6), run_line(uneven, 6)
    assert first.faults == second.faults == [None] * 6
    assert {verdict.verdict for verdict in first.verdicts} == {"accept", "reject"}
    for number, (one, two) in enumerate(zip(first.verdicts, second.verdicts, strict=True)):
        assert (one.verdict, one.belt_mm) == (two.verdict, two.belt_mm)
        assert belt_board(steady, number).defects or one.verdict == "accept"
    assert second.tally.defects == first.tally.defects
    assert not second.tally.defects["gross", False]
