"""Prints cut from an endless roll, taught on three boards."""

import json
from functools import cache

import cv2
import numpy as np
import pytest

from inspector.config import Settings
from inspector.recipes.kept_boards import kept_samples
from inspector.recipes.storage import load_recipe
from inspector.runtime.images import read_grey, write_image
from inspector.simulation.boards.defects import scratch_of, spot_of
from inspector.simulation.boards.maker import make_board
from inspector.simulation.rig.offline import OfflineRig
from inspector.teaching.screening import TooFewBoards
from inspector.vision.grading.rules import default_rules
from inspector.vision.pipeline import Inspector
from tests.support.helpers import inspector_of, json_lines, on_belt, run, small, surface, taught_on
from tests.support.needs import need
from tests.support.paths import SHARED, STORED
from tools.designs import timber_design
from tools.paper_quality import Roll

SHORT_MM, LONG_MM = 423.7, 741.3  # the boards are 600 mm long


@cache
def design(name, repeat_mm):
    if name != "timber":
        return None
    frames = SHARED / "data/wood_vsb_labelled/images"
    need(frames.is_dir(), "the labelled images are not in ../shared")
    return timber_design(frames, (round(repeat_mm / 0.53), 960), 1)


def sheet(name, repeat_mm, seed, stamps=(), size_mm=(420, 600), paper="endless"):
    wanted = {"repeat_mm": repeat_mm, "paper": paper}
    settings = small(
        simulation=wanted | {"board_width_mm": size_mm[0], "board_length_mm": size_mm[1]}
    )
    random = np.random.default_rng(seed)
    orders = [("", "", make(random)) for make in stamps]
    return make_board(settings, name, orders, random, design(name, repeat_mm))


@cache
def taught(name, repeat_mm, paper="endless"):
    return taught_on(sheet(name, repeat_mm, [0, at], paper=paper).stretch for at in range(3))


def judge(teaching, image):
    return inspector_of(teaching, default_rules()).inspect(image).result


def spot(random):
    return spot_of(2, 45, 0.53, random)


def hairline(random):
    return scratch_of(20, 1, 45, 0.53, random)


def stain(random):
    return spot_of(200, 25, 0.53, random)


DESIGNS = [("rustic", SHORT_MM), ("oak", LONG_MM), ("timber", SHORT_MM), ("timber", LONG_MM)]


@pytest.mark.parametrize(("name", "repeat_mm"), DESIGNS)
def test_three_boards_give_the_repeat_and_judge_any_sheet(name, repeat_mm):
    teaching = taught(name, repeat_mm)
    template = teaching.model.template
    assert template.paper.repeat_px * 0.53 == pytest.approx(repeat_mm, abs=2.5)
    assert (template.layout.in_register, teaching.self_test.passed) == (False, True)
    assert teaching.false_rejects[1] > 0.5
    found = []
    for seed, size_mm in enumerate([(420, 600), (300, 950), (200, 330)] * 2, 10):
        assert judge(teaching, sheet(name, repeat_mm, seed, (), size_mm).stretch).grade == "A"
        board = sheet(name, repeat_mm, seed, [spot, hairline, stain] * 2, size_mm)
        result = judge(teaching, board.stretch)
        assert (result.verdict, result.fault) == ("reject", None)
        found += [
            any(laid.touches(each.box_px) for each in result.defects) for laid in board.defects
        ]
    assert np.mean(found) >= 0.94


def test_a_board_turned_round_has_the_same_defects():
    image = sheet("rustic", SHORT_MM, 20, [spot, stain]).stretch
    one, other = (judge(taught("rustic", SHORT_MM), each) for each in (image, image[::-1, ::-1]))
    areas_mm2 = [sorted(defect.area_mm2 for defect in each.defects) for each in (one, other)]
    assert areas_mm2[0] == pytest.approx([2, 200], rel=0.2)
    assert areas_mm2[1] == pytest.approx(areas_mm2[0], rel=0.2)


@pytest.mark.parametrize("other", ["rustic-2", "oak", "grey"])
def test_another_design_is_the_wrong_decor(other):
    image = sheet(other, SHORT_MM, 21).stretch
    assert judge(taught("rustic", SHORT_MM), image).cause == "wrong_decor"


def test_the_same_design_in_another_tone_is_rejected():
    image = cv2.convertScaleAbs(sheet("rustic", SHORT_MM, 22).stretch, alpha=0.8)
    assert judge(taught("rustic", SHORT_MM), image).cause == "wrong_tone"


def test_a_board_that_is_much_wider_than_the_taught_paper_is_a_fault():
    narrow = taught_on(sheet("oak", SHORT_MM, at, (), (200, 600)).stretch for at in range(3))
    assert judge(narrow, sheet("oak", SHORT_MM, 9).stretch).fault == "untaught_surface"


def test_only_a_decor_in_register_can_be_displaced():
    teaching = taught("rustic", 1304.0, "in_register")
    assert teaching.model.template.layout.in_register
    for seed, size_mm in enumerate([(420, 600)] * 6 + [(300, 400)], 30):
        image = sheet("rustic", 1304.0, seed, (), size_mm, "in_register").stretch
        assert judge(teaching, image).grade == judge(teaching, image[::-1, ::-1]).grade == "A"
    wide = sheet("rustic", 1304.0, 40, (), (420, 800), "in_register").stretch
    assert judge(teaching, on_belt(wide[90:1200, 100:-100])).cause == "displaced"


def roll(top_px, seed, rows=900):
    """A sheet of a repeat of 700 px."""
    grain = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(700, 400)), None, 2, sigmaY=6)
    return cut(140 + 12 * grain / grain.std(), top_px, rows, seed)


def test_sheets_that_creep_along_the_repeat_are_not_taken_to_be_in_register():
    teaching = taught_on(roll(8 * at, at) for at in range(3))
    assert judge(teaching, roll(300, 9)).grade == "A"


def test_boards_that_do_not_reach_round_the_repeat_ask_for_more():
    images = [roll(top_px, top_px, 300) for top_px in (0, 140, 280, 500)]
    with pytest.raises(TooFewBoards, match="whole of their print's repeat") as raised:
        taught_on(images[:3])
    assert raised.value.needed == 4
    assert judge(taught_on(images), roll(600, 9)).grade == "A"


def test_a_part_of_a_design_that_repeats_sooner_is_not_its_repeat():
    paper = roll(0, 0, 700)[40:-40, 40:-40].copy()
    paper[350:, :300] = paper[:350, :300]

    assert (
        taught_on(cut(paper, at, 1000) for at in (0, 250, 420)).model.template.paper.repeat_px
        == 700
    )


def test_a_printed_knot_of_the_belts_grey_at_the_edge_is_no_chip():
    paper = roll(0, 0, 700)[40:-40, 40:-40].copy()
    cv2.circle(paper, (200, 350), 25, (20,), cv2.FILLED)

    teaching, image = taught_on(cut(paper, at) for at in (0, 250, 500)), cut(paper, 350)
    assert judge(teaching, image).grade == "A"
    cv2.circle(image, (120, 40), 25, (18,), cv2.FILLED)
    assert [defect.shape for defect in judge(teaching, image).defects] == ["edge"]


@pytest.mark.parametrize("name", ["white", "oak"])
def test_a_defect_on_one_of_three_boards_is_not_learnt(name):
    boards = [sheet(name, SHORT_MM, at, [stain, hairline] if at == 1 else ()) for at in range(3)]
    teaching = taught_on(board.stretch for board in boards)
    assert teaching.warnings[0].startswith("1 has a ")
    assert [judge(teaching, each.stretch).grade for each in boards] == ["A", "C", "A"]
    for seed in range(10, 14):
        assert judge(teaching, sheet(name, SHORT_MM, seed).stretch).grade == "A"
    assert judge(teaching, sheet(name, SHORT_MM, 14, [spot]).stretch).defects


def test_a_mark_that_stays_with_the_board_is_the_press():
    def marked(top_px):
        return cv2.circle(roll(top_px, top_px), (200, 300), 5, (70,), cv2.FILLED)

    teaching = taught_on(map(marked, (0, 250, 420)))
    assert [mark.boards for mark in teaching.repeated_defects] == [3]
    assert [judge(teaching, each).grade for each in (marked(90), roll(90, 1))] == ["C", "A"]


@pytest.mark.parametrize("foreign", ["grey", "walnut"])
def test_a_foreign_board_among_three_asks_for_a_fourth(foreign):
    images = [sheet(name, SHORT_MM, at).stretch for at, name in enumerate([foreign, *["oak"] * 3])]
    with pytest.raises(TooFewBoards) as raised:
        taught_on(images[:3])
    assert raised.value.needed == 4
    assert taught_on(images).left_out.keys() == {"0"}


@pytest.mark.parametrize("boards", [4, 5, 6, 9])
def test_any_number_of_plain_boards_teaches(boards):
    teaching = taught_on(surface(seed=seed) for seed in range(boards))
    assert teaching.self_test.passed
    assert judge(teaching, surface(seed=20)).grade == "A"


def cut(paper, top_px, rows=900, seed=0):
    taken = paper.take(range(top_px, top_px + rows), 0, mode="wrap")
    return on_belt(surface(taken, taken.shape, [top_px, seed]))


def terrazzo():
    paper, random = np.full((700, 500), 205, np.float32), np.random.default_rng(0)
    for x, y, radius in random.integers((0, 8, 2), (500, 692, 6), (200, 3)).tolist():
        cv2.circle(paper, (x, y), radius, (140,), cv2.FILLED)
    return cv2.GaussianBlur(paper, None, 0.8)


def stripes():
    across = cv2.GaussianBlur(np.random.default_rng(0).normal(size=(1, 500)), (0, 1), 3)
    return np.repeat(150 + 18 * across / across.std(), 700, axis=0)


@pytest.mark.parametrize("paper", [terrazzo, stripes])
def test_a_quiet_ground_and_mere_stripes_are_prints_too(paper):
    teaching, image = taught_on(cut(paper(), at) for at in (0, 250, 420)), cut(paper(), 90, 1500)
    assert judge(teaching, image).grade == "A"
    image[1300:1306, 200:206] -= 45
    assert [defect.box_px for defect in judge(teaching, image).defects] == [(200, 1300, 206, 1306)]


def test_a_stamp_on_three_plain_boards_is_no_print():
    def stamped(seed):
        pixels = on_belt(surface(170, (500, 400), seed))
        return cv2.putText(pixels, "A 1180", (80, 130), cv2.FONT_HERSHEY_SIMPLEX, 1.2, 60, 4)

    teaching = taught_on(map(stamped, range(3)))
    assert (teaching.model.template, bool(teaching.repeated_defects)) == (None, True)


def test_sheets_that_creep_along_a_longer_repeat_ask_for_more():
    with pytest.raises(TooFewBoards):
        taught_on(roll(675 * at, at, 660) for at in range(3))


def test_boards_that_are_their_own_only_reference_are_named():
    assert taught("timber", SHORT_MM).lone == []
    teaching = taught_on(roll(top_px, top_px, 340) for top_px in (0, 230, 460))
    assert teaching.lone == ["0", "1", "2"]
    assert "seen on one board only" in teaching.warnings[0]


def test_one_wide_board_among_many_keeps_its_paper():
    paper = terrazzo()
    images = [cut(paper[:, 150:350], 37 * at, 720) for at in range(26)]
    images[13] = cut(paper, 100)
    assert judge(taught_on(images), cut(paper, 300)).grade == "A"


def test_knots_at_the_end_of_straight_grain_do_not_bend_the_fit():
    paper = Roll(OfflineRig(Settings().changed(simulation={"rig": "imperfect"})), "rustic-7", None)
    teaching = paper.taught()
    assert [judge(teaching, paper.board(number)[1]).grade for number in (112, 120)] == ["A", "A"]


def test_natural_timber_needs_ten():
    random = np.random.default_rng(0)
    with pytest.raises(TooFewBoards) as raised:
        taught_on(make_board(small(), "timber", [], random).stretch for _ in range(3))
    assert raised.value.needed == 10


def test_boards_and_sizes_are_added_to_a_recipe(tmp_path):
    def write(folder, seeds, size_mm):
        for seed in seeds:
            image = sheet("oak", SHORT_MM, seed, (), size_mm).stretch
            write_image(tmp_path / f"{folder}/{seed}.png", image)

    write("wide", range(3), (420, 600))
    write("narrow", range(3, 6), (200, 500))
    write("one", [6], (420, 600))
    write("new", [7], (420, 600))
    write("new", [8], (200, 500))
    write("new", [9], (300, 500))
    assert (
        "no boards to add to" in run("teach", "one", "--out", "oak", "--add", cwd=tmp_path).stderr
    )
    for folder in "wide", "narrow", "one":
        assert run("teach", folder, "--out", "oak", cwd=tmp_path).returncode == 0
    assert len(kept_samples(tmp_path / "oak")) == 7
    results = json_lines(run("inspect", "new", "--recipe", "oak", "--json", cwd=tmp_path))
    assert [each["cause"] for each in results] == [None, None, "size"]


def test_a_recipe_of_format_three_still_knows_its_repeat():
    folder = STORED / "recipe-3"
    assert json.loads((folder / "v1/model.json").read_text())["format"] == 3
    inspector = Inspector(recipe=load_recipe(folder))
    image = read_grey(folder / "v1/boards/0001.png")[::-1, ::-1].copy()
    assert inspector.inspect(image).result.grade == "A"
    image[100:104, 100:104] -= 45
    assert inspector.inspect(image).result.defects[0].box_px == (100, 100, 104, 104)


def test_a_longer_board_is_held_to_a_higher_threshold():
    norms = taught("rustic", SHORT_MM).model.thresholds
    same, tenfold = (norms.for_area(times * 792 * 1132).threshold for times in (1, 10))
    assert same == norms.threshold < tenfold
