"""The line learns its belt or rollers, and finds lighter and darker boards on them."""

import cv2
import numpy as np
import pytest

from inspector.acquisition.assembly.assembler import Assembler
from inspector.acquisition.assembly.slots import BoardSlots
from inspector.acquisition.assembly.stitcher import Stitcher
from inspector.acquisition.assembly.strips import Seam, Strip
from inspector.config import Pitch
from inspector.runtime.images import write_image
from inspector.service.monitoring.belt_check import NO_BARE_BELT, BeltCheck
from inspector.simulation.boards.files import file_board
from inspector.vision.geometry.outline import find_outline
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe
from tests.support.belts import captures_of
from tests.support.conveyors import conveyor, lay, noisy
from tests.support.helpers import board, small

SETTINGS = small()
ROWS, COLUMNS = SETTINGS.cameras.strip_rows, SETTINGS.cameras.strip_width_px
BELTS = [18, 76, 235, "mottled", "worn", "spliced", "vignetted", "rollers", "steel rollers"]


def belt_of(kind, strips):
    if "rollers" in str(kind):  # they stay where they are in the frame
        return np.tile(conveyor(kind, (ROWS, COLUMNS)), (strips, 1))
    return conveyor(kind, (strips * ROWS, COLUMNS))


def watch(scene, settings=SETTINGS):
    """The captures, and the view as it was learnt."""
    stitcher, random = Stitcher(settings), np.random.default_rng(0)
    assembler, captures = Assembler(settings, BoardSlots(8, settings.image_shape)), []
    for trigger, rows in enumerate(np.split(scene, len(scene) // ROWS)):
        captures += assembler.add(stitcher.join(Strip(trigger, noisy(rows, random), trigger)))
    return captures, stitcher.empty_view


@pytest.mark.parametrize("kind", BELTS)
def test_an_empty_belt_gives_no_verdict_as_it_gets_dirty_and_the_light_changes(kind):
    scene = belt_of(kind, 30)
    scene[:, 300:500] *= 1 - np.linspace(0, 0.4, len(scene))[:, None] * np.hanning(200)
    scene[1500:1700, 500:700] *= 1 - 0.3 * np.outer(np.hanning(200), np.hanning(200))
    scene[3000:] *= 0.65
    assert watch(scene)[0] == []


@pytest.mark.parametrize("grey", [7, 150])
@pytest.mark.parametrize("kind", BELTS)
def test_boards_are_found_after_a_start_with_one_under_the_cameras(kind, grey):
    scene, boards = belt_of(kind, 13), [(0, 900), (1090, 1800), (1990, 2810)]
    for first, last in boards:
        scene[first:last, 60:-70] = grey
    first, *whole = watch(scene)[0]
    assert first.fault == "missing_frame"
    for capture, (first, last) in zip(whole, boards[1:], strict=True):
        result = Inspector().inspect(capture.image, whole_in_view=True).result
        assert (capture.fault, result.verdict) == (None, "accept"), result.reason
        assert capture.leading_row == pytest.approx(first, abs=16)
        assert result.length_mm == pytest.approx((last - first) * 0.53, abs=1.5)


@pytest.mark.parametrize("trigger", ["clock", "line1"])
def test_a_board_that_stands_or_touches_the_next_is_not_learnt(trigger):
    scene = belt_of(235, 30)
    for at, first in enumerate(range(0, 5000, 1000)):
        left = 60 if trigger == "clock" else 40 + 20 * (at % 2)
        scene[first : first + 1000, left : left + 760] = 150
    scene[5300:6200, 60:-70] = 150
    settings = small(cameras={"trigger": trigger})
    _, view = watch(scene[: 20 * ROWS], settings)
    assert BeltCheck(view).problem(Recipe()) == NO_BARE_BELT
    captures, view = watch(scene, settings)
    assert [each.leading_row for each in captures if not each.fault] == [5300]
    assert (view.grey, BeltCheck(view).problem(Recipe())) == (pytest.approx(235, abs=1), "")


@pytest.mark.parametrize(("middle_gain", "left", "right"), [(1, 302, 587), (0.85, 60, 820)])
def test_the_seams_between_cameras_neither_hide_a_board_nor_make_one(middle_gain, left, right):
    scene = belt_of(235, 8)
    scene[600:1300, left:right] = 210
    scene[:, SETTINGS.cameras.band(1)] *= middle_gain
    assert [(each.leading_row, each.trailing_row) for each in watch(scene)[0]] == [(600, 1299)]


def test_with_an_encoder_a_rail_in_view_is_learnt():
    scene = belt_of(200, 24)
    scene[:, :40] = scene[:, -40:] = 30
    scene[4400:5200, 100:-100] = 120
    (capture,) = watch(scene, small(cameras={"trigger": "line1"}))[0]
    assert Inspector().inspect(capture.image, whole_in_view=True).result.verdict == "accept"


@pytest.mark.parametrize(
    ("columns", "grey", "fault"), [(np.s_[60:-70], 231, "no_board"), (np.s_[:], 120, "out_of_view")]
)
def test_a_board_whose_sides_do_not_show_gets_a_fault(columns, grey, fault):
    scene = belt_of(235, 14)
    scene[500:1400, columns] = scene[1600:2500, columns] = grey
    captures, view = watch(scene)
    assert [each.fault for each in captures] == [fault] * 2
    assert captures[1].leading_row == pytest.approx(1600, abs=32)
    assert view.grey == pytest.approx(235, abs=0.5)


@pytest.mark.parametrize("rig", ["perfect", "imperfect"])
@pytest.mark.parametrize("belt", ["dark", "grey", "white", "rollers"])
def test_the_simulators_boards_are_judged_on_each_of_its_belts(belt, rig):
    settings = small(simulation={"belt": belt, "rig": rig})
    made = [board(decor, 1, (), settings) for decor in ("black", "white", "oak", "grey")]
    made.append(board("grey", 2, [("edge_chip", "gross")], settings))
    captures = list(captures_of(settings, [each.stretch for each in made]))
    results = [Inspector().inspect(each.image, whole_in_view=True).result for each in captures]
    assert [each.fault for each in results] == [None] * 5
    assert [each.verdict for each in results] == ["accept"] * 4 + ["reject"]
    for capture, result in zip(captures, results, strict=True):
        assert not {Seam.BROKEN, Seam.BARE, Seam.RESUMED, Seam.DOUBTFUL} & set(capture.seams)
        assert result.length_mm == pytest.approx(settings.simulation.board_length_mm, abs=2)


def test_rollers_do_not_fool_the_seams_of_a_belt_that_runs_fast():
    settings = small(simulation={"belt": "rollers", "speed_error": 0.015})
    boards = [board("oak", seed, (), settings).stretch for seed in range(6)]
    lengths_mm = [
        find_outline(each.image).size_mm(Pitch())[1] for each in captures_of(settings, boards)
    ]
    assert lengths_mm == pytest.approx([settings.simulation.board_length_mm] * 6, abs=3)


def test_a_lost_trigger_on_rollers_is_noticed():
    settings = small(simulation={"belt": "rollers"})
    (capture,) = captures_of(settings, [board("oak", 0, (), settings).stretch], travel={2: 2})
    assert {Seam.BROKEN, Seam.DOUBTFUL} & set(capture.seams)


@pytest.mark.parametrize("belt", [238, 76, "rollers"])
def test_a_file_that_shows_its_belt_is_a_stretch_of_belt(tmp_path, belt):
    sound, stretches = np.full((400, 300), 170.0), []
    for pixels in sound, cv2.circle(sound.copy(), (0, 200), 26, np.nan, -1):
        write_image(tmp_path / "board.png", lay(pixels, conveyor(belt, (480, 380))))
        stretches.append(file_board(SETTINGS, tmp_path / "board.png").stretch)
    results = [
        Inspector().inspect(each.image, True).result for each in captures_of(SETTINGS, stretches)
    ]
    assert [(each.verdict, each.fault) for each in results] == [("accept", None), ("reject", None)]
    assert (results[0].width_mm, results[0].length_mm) == pytest.approx((159, 212), abs=1.5)


def test_a_file_whose_board_has_its_belts_grey_gets_its_fault(tmp_path):
    write_image(tmp_path / "board.png", lay(np.full((400, 300), 231.0), conveyor(235, (480, 380))))
    stretch = file_board(SETTINGS, tmp_path / "board.png").stretch
    scene = belt_of(18, 6)
    scene[300 : 300 + len(stretch)] = stretch
    assert [each.fault for each in watch(scene)[0]] == ["no_board"]
