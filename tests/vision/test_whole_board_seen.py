"""An accept needs evidence that all of the board was seen, and seen sharply."""

from dataclasses import replace
from functools import cache
from pathlib import Path

import cv2
import numpy as np
import pytest

from inspector.api import InputError, Inspector
from inspector.simulation.boards.noise import smooth_noise
from inspector.vision.grading.rules import Size, default_rules
from tests.support.helpers import inspector_of, on_belt, surface, taught_on

PAPER = 150 + 14 * smooth_noise((1200, 900), (40, 6), np.random.default_rng(1))


def printed(seed, shift_px=(0, 0), rows=700):
    right, down = 150 + np.random.default_rng(seed).integers(-4, 5, 2) + shift_px
    paper = PAPER[down : down + rows, right : right + 600]
    return on_belt(surface(paper, paper.shape, seed))


@cache
def print_inspector():
    return inspector_of(taught_on(map(printed, range(12))), default_rules())


@pytest.mark.parametrize("side_px", [3, 4, 6])
@pytest.mark.parametrize(
    ("shift_px", "places"),
    [((30, 0), [(200, 625), (500, 630)]), ((0, -30), [(45, 150), (52, 480)])],
)
def test_spots_are_found_on_paper_that_no_taught_board_showed(shift_px, places, side_px):
    pixels = printed(20, shift_px)
    assert print_inspector().inspect(pixels).result.grade == "A"
    for y, x in places:
        spotted = pixels.copy()
        spotted[y : y + side_px, x : x + side_px] -= 45
        result = print_inspector().inspect(spotted).result
        assert (result.verdict, result.fault) == ("reject", None)
        assert result.defects[0].box_px == pytest.approx((x, y, x + side_px, y + side_px), abs=1)


def test_a_scratch_along_the_strip_of_new_paper_is_found():
    pixels = printed(20, (30, 0))
    pixels[150:600, 628:630] -= 50
    assert print_inspector().inspect(pixels).result.grade == "C"


def test_a_board_that_reaches_far_beyond_the_template_is_a_fault():
    result = print_inspector().inspect(printed(21, rows=790)).result
    assert (result.verdict, result.fault) == ("reject", "untaught_surface")


@cache
def dark_lesson():
    return taught_on(on_belt(surface(55, seed=seed)) for seed in range(10))


def defocused(sigma_px, columns=np.s_[:]):
    sharp = np.pad(np.full((600, 800), 55.0), 40, constant_values=18)
    sharp[:, columns] = cv2.GaussianBlur(sharp, None, sigma_px)[:, columns]
    return surface(sharp, sharp.shape, seed=30)  # the sensor's noise stays


@pytest.mark.parametrize("taught", [False, True])
@pytest.mark.parametrize("columns", [np.s_[:], np.s_[300:570]])
def test_a_lens_out_of_focus_is_a_fault(taught, columns):
    inspector = inspector_of(dark_lesson()) if taught else Inspector()
    assert inspector.inspect(defocused(0.6, columns)).result.verdict == "accept"
    for sigma_px in (2, 4, 7):
        assert inspector.inspect(defocused(sigma_px, columns)).result.fault == "blurred"


def test_edges_that_were_soft_in_teaching_are_no_fault():
    def rounded(seed):
        return surface(
            cv2.GaussianBlur(np.pad(np.full((400, 400), 140.0), 40), None, 2.5) + 18,
            (480, 480),
            seed,
        )

    inspector = inspector_of(taught_on(map(rounded, range(10))))
    assert inspector.inspect(rounded(20)).result.verdict == "accept"


@pytest.mark.parametrize("part", [np.s_[:400], np.s_[:, 300:], np.s_[100:-100, 100:-100]])
@pytest.mark.parametrize("knows_by", ["teaching", "rules"])
def test_part_of_a_board_is_a_fault_for_a_recipe_of_whole_boards(part, knows_by):
    inspector = inspector_of(dark_lesson(), default_rules())
    if knows_by == "rules":
        rules = default_rules().model_copy(update={"size": Size(width_mm=424, length_mm=318)})
        inspector = Inspector(recipe=replace(Inspector().recipe, rules=rules))
    image = on_belt(surface(55, seed=40))
    assert inspector.inspect(image).result.verdict == "accept"
    assert inspector.inspect(image[part]).result.fault == "out_of_view"


def test_an_image_that_is_cropped_to_the_boards_size_is_whole():
    assert inspector_of(dark_lesson()).inspect(surface(55, seed=40)).result.verdict == "accept"


@pytest.mark.parametrize("lost", [np.s_[350:], np.s_[:200], np.s_[300:340], np.s_[:, 600:]])
@pytest.mark.parametrize("black", [0, 1])
def test_an_image_that_goes_blank_inside_the_board_is_a_fault(lost, black):
    image = on_belt(surface())
    image[lost] = black
    assert Inspector().inspect(image).result.fault == "out_of_view"


def test_a_file_that_ends_within_a_row_is_a_fault_without_belt_too():
    image = surface()
    image.ravel()[400 * 800 + 123 :] = 0
    assert Inspector().inspect(image).result.fault == "out_of_view"


def test_a_black_belt_and_blank_rows_past_the_belt_are_no_fault():
    for image in np.pad(surface(), 30), np.pad(on_belt(surface()), ((0, 200), (0, 0))):
        assert Inspector().inspect(image).result.verdict == "accept"


@pytest.mark.parametrize("not_pixels", ["x.png", Path("x.png"), None, [[1, 2]]])
def test_what_is_no_array_is_an_input_error(not_pixels):
    with pytest.raises(InputError, match="read_grey"):
        Inspector().inspect(not_pixels)


def test_a_dark_knot_at_the_frames_border_is_not_blur():
    """Only the sides are in view. The knot makes the leading border look like a soft edge."""

    def plank(seed):
        return on_belt(surface(170, (300, 560), seed))[40:-40]

    knotted = plank(50).astype(float)
    shade = np.zeros(knotted.shape)
    shade[:8, 420:600] = 1
    knotted = (knotted - (knotted - 18) * cv2.GaussianBlur(shade, None, 4) ** 0.3).astype(np.uint8)
    result = inspector_of(taught_on(map(plank, range(12)))).inspect(knotted).result
    assert (result.fault, result.verdict) == (None, "reject")
