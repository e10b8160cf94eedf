"""Boards in files, on belts of any tone and on rollers; and files that show no belt."""

import cv2
import numpy as np
import pytest

from inspector.runtime.images import read_grey
from inspector.vision.geometry.outline import find_outline
from inspector.vision.pipeline import Inspector
from tests.support.conveyors import cloud, conveyor, lay, noisy
from tests.support.helpers import board, inspector_of, surface, taught_on

BOARD, VIEW = (400, 300), (500, 400)
PAIRS = [
    *[(238, grey, 0) for grey in (10, 170, 222)],
    *[(76, grey, 0) for grey in (10, 60, 170)],
    *[(18, grey, 0) for grey in (8, 29)],
    *[
        (belt, grey, 0)
        for belt in ("mottled", "worn", "spliced", "vignetted")
        for grey in (10, 155)
    ],
    *[(belt, grey, 0) for belt in ("rollers", "steel rollers") for grey in (8, 80, 155)],
    *[(belt, grey, 0.5) for belt in (238, "mottled", "rollers") for grey in (40, 185)],
]


def judge(image, **options):
    return Inspector().inspect(image, **options).result


def scene(belt, grey, shadow=0, seed=0, damage=None, **options):
    pixels = np.full(BOARD, float(grey))
    if damage == "chip":
        cv2.circle(pixels, (0, 200), 26, np.nan, -1)
    elif damage == "corner":
        pixels[-45:, -45:] = np.nan
    elif damage == "hole":
        cv2.circle(pixels, (150, 200), 30, np.nan, -1)
    elif damage == "spot at the edge":
        pixels[100:112, 3:15] += 45
    return lay(pixels, conveyor(belt, VIEW, seed), shadow, seed=seed, **options)


@pytest.mark.parametrize(("belt", "grey", "shadow"), PAIRS)
def test_a_sound_board_is_measured_and_accepted(belt, grey, shadow):
    for seed in range(5):
        result = judge(scene(belt, grey, shadow, seed, degrees=0.5 * seed - 1), whole_in_view=True)
        assert (result.verdict, result.reason) == ("accept", "no defects"), seed
        assert (result.width_mm, result.length_mm) == pytest.approx((159, 212), abs=1.5), seed


@pytest.mark.parametrize(("belt", "grey", "shadow"), PAIRS)
def test_damage_is_found(belt, grey, shadow):
    for damage in "chip", "corner", "hole", "spot at the edge":
        result = judge(scene(belt, grey, shadow, 1, damage))
        assert (result.verdict, result.fault) == ("reject", None), damage


@pytest.mark.parametrize("belt", [238, 76, "rollers"])
def test_a_chip_is_edge_damage_of_its_true_depth(belt):
    assert judge(scene(belt, 170, damage="chip")).edge_damage_mm == pytest.approx(14, abs=1.5)


@pytest.mark.parametrize("belt", [238, "mottled", "steel rollers"])
def test_a_recipe_is_taught_on_any_belt(belt):
    inspector = inspector_of(taught_on([scene(belt, 160, seed=seed) for seed in range(12)]))
    assert inspector.inspect(scene(belt, 160, seed=20)).result.verdict == "accept"
    damaged = inspector.inspect(scene(belt, 160, seed=21, damage="spot at the edge")).result
    assert (damaged.verdict, damaged.fault) == ("reject", None)


@pytest.mark.parametrize("belt", [238, 76, "steel rollers"])
@pytest.mark.parametrize("decor", ["oak", "walnut"])
def test_grain_is_no_edge_damage(belt, decor):
    wood = board(decor).stretch[100:500, 100:400].astype(float)
    result = judge(lay(wood, conveyor(belt, VIEW)), whole_in_view=True)
    assert result.fault is None
    assert result.edge_damage_mm < 1.5


@pytest.mark.parametrize(("belt", "grey"), [(235, 231), (228, 232), (120, 124), (18, 14)])
def test_a_board_of_the_belts_grey_is_a_fault_with_a_remedy(belt, grey):
    result = judge(scene(belt, grey))
    assert result.fault == "no_board"
    assert "another shade" in result.reason


@pytest.mark.parametrize("grey", [38, 77, 130])
def test_rollers_that_lie_askew_never_shorten_a_board(grey):
    results = [judge(scene("askew rollers", grey, seed=seed)) for seed in range(6)]
    lengths_mm = [result.length_mm for result in results if result.fault is None]
    assert len(lengths_mm) >= 4
    assert lengths_mm == pytest.approx([212] * len(lengths_mm), abs=3)


@pytest.mark.parametrize("belt", [238, "mottled", "rollers"])
def test_an_empty_belt_from_the_line_is_a_fault(belt):
    empty = np.pad(noisy(conveyor(belt, VIEW), np.random.default_rng(0)), ((0, 200), (0, 0)))
    assert judge(empty, whole_in_view=True).fault in ("no_board", "out_of_view")


@pytest.mark.parametrize("belt", [238, 76, "rollers"])
def test_blur_is_noticed(belt):
    assert judge(scene(belt, 170, blur_px=3)).fault == "blurred"


@pytest.mark.parametrize("belt", [238, 76])
def test_an_end_of_nearly_the_belts_grey_is_still_board(belt):
    pixels = np.full(BOARD, 160.0)
    pixels[:70] = belt - 12
    result = judge(lay(pixels, conveyor(belt, VIEW)))
    assert result.verdict == "reject"
    assert result.length_mm == pytest.approx(212, abs=1.5)


def test_paper_that_sticks_out_is_edge_damage():
    pixels = np.full((400, 340), 160.0)
    pixels[:, :20] = pixels[:, -20:] = np.nan
    pixels[150:200, :20] = 160
    assert judge(lay(pixels, conveyor(238, VIEW))).edge_damage_mm == pytest.approx(10.6, abs=1)


@pytest.mark.parametrize("turned", [False, True])
def test_an_endless_plank_has_belt_on_two_sides(turned):
    image = scene(238, 150)[100:-100]
    result = judge(image.T if turned else image)
    assert result.verdict == "accept"
    assert (result.length_mm if turned else result.width_mm) == pytest.approx(159, abs=1)


@pytest.mark.parametrize("grey", [60, 110, 240])
@pytest.mark.parametrize(
    "part", [np.s_[:40], np.s_[:, -25:], np.s_[200:380, 300:500], np.s_[:, 300:420]]
)
def test_with_no_belt_a_band_or_a_patch_is_a_defect(part, grey):
    pixels = surface(170)
    pixels[part] = surface(grey)[part]
    assert not find_outline(pixels).sides
    assert judge(pixels).verdict == "reject"


@pytest.mark.parametrize("grey", [38, 50, 60])
def test_dark_grain_at_the_border_is_not_belt(grey):
    for seed in range(10):
        grain = cv2.resize(cloud((12, 400), 9, seed), (400, 500), interpolation=cv2.INTER_CUBIC)
        assert not find_outline(noisy(grey * (1 + 0.16 * grain), np.random.default_rng(0))).sides


def test_real_timber_stained_dark_stays_all_board(shared):
    paths = sorted((shared / "data" / "wood_vsb").glob("train/good/*"))[:30]
    assert len(paths) == 30
    for path in paths:
        wood = read_grey(path)
        wood = wood[:, wood.shape[1] // 4 : -wood.shape[1] // 4]
        dark = (56 * (wood / np.median(wood)) ** 1.5).clip(1, 255).astype(np.uint8)
        assert not find_outline(dark).sides, path.name
