"""Teaching learns neither what the rules ignore, nor a mark that the good boards share."""

import cv2
import numpy as np
import pytest

from inspector.runtime.images import write_image
from inspector.vision.grading.rules import Zone, default_rules, default_rules_text
from tests.support.helpers import (
    board,
    inspector_of,
    json_lines,
    on_belt,
    run,
    surface,
    taught_on,
)

ZONE = Zone(x_mm=[20, 150], y_mm=[20, 90], ignore=True)


def good(decor, seed):
    return (
        on_belt(surface(170, (500, 400), seed)) if decor == "plain" else board(decor, seed).stretch
    )


def corner_px(image):
    return np.argmax(image[len(image) // 5] > 50), np.argmax(image[:, image.shape[1] // 4] > 50)


def marked(image, x_px, y_px):
    left, top = corner_px(image)
    disc = cv2.circle(np.zeros_like(image), (int(left + x_px), int(top + y_px)), 5, 1, cv2.FILLED)
    return np.where(disc, image * 0.7, image).astype(np.uint8)


def stamped(image, seed):
    left, top = corner_px(image)
    at = int(left + 70), int(top + 115)
    return cv2.putText(
        image, f"{seed * 7919 % 100000:05}", at, cv2.FONT_HERSHEY_SIMPLEX, 1.5, 40, 4
    )


@pytest.mark.parametrize(
    ("decor", "boards"), [("plain", 4), ("plain", 6), ("plain", 10), ("oak", 7)]
)
def test_a_press_mark_is_named_and_still_found(decor, boards):
    images = [good(decor, seed) for seed in range(10)]
    lesson = taught_on([marked(each, 100, 120) for each in images[:boards]] + images[boards:])
    (mark,) = lesson.repeated_defects
    assert (mark.boards, lesson.left_out) == (boards, {})
    assert np.reshape(mark.box_mm, (2, 2)).mean(axis=0) == pytest.approx((53, 64), abs=2)
    assert f"{boards} of the 10 boards have a spot" in lesson.warnings[0]
    inspector = inspector_of(lesson)
    assert inspector.inspect(good(decor, 20)).result.verdict == "accept"
    for place in (100, 120), (250, 300):
        assert inspector.inspect(marked(good(decor, 21), *place)).result.verdict == "reject"


@pytest.mark.parametrize("decor", ["plain", "oak"])
def test_an_ignored_stamp_does_not_blind_the_recipe(decor):
    rules = default_rules().model_copy(update={"zone": {"stamp": ZONE}})
    lesson = taught_on((stamped(good(decor, seed), seed) for seed in range(12)), rules=rules)
    assert (lesson.left_out, lesson.repeated_defects) == ({}, ())
    inspector = inspector_of(lesson, rules)
    for seed in range(20, 26):
        image = stamped(good(decor, seed), seed)
        assert inspector.inspect(image).result.verdict == "accept"
        assert inspector.inspect(marked(image, 250, 350)).result.verdict == "reject"


def grained(seed, shape=(700, 600)):
    grain = cv2.GaussianBlur(np.random.default_rng(seed).normal(size=shape), None, 1.5, sigmaY=14)
    return 130 + 9 * grain / grain.std()


def test_a_stamps_mask_that_runs_along_the_grain_rejects_no_board():
    def image(seed):
        return stamped(on_belt(surface(grained(seed), (700, 600), seed)), seed)

    rules = default_rules().model_copy(update={"zone": {"stamp": ZONE}})
    inspector = inspector_of(taught_on(map(image, range(12)), rules=rules), rules)
    results = [inspector.inspect(image(seed)).result for seed in range(20, 40)]
    assert sum(result.verdict == "reject" for result in results) <= 1
    assert all(result.defects for result in results)
    reaching_out = image(20)
    reaching_out[150:260, 200:206] = 40
    assert inspector.inspect(reaching_out).result.verdict == "reject"


@pytest.mark.parametrize("boards", [5, 7, 11])
def test_a_press_mark_stays_out_of_the_template_of_a_print_that_hardly_moves(boards):
    paper = grained(1, (720, 620))

    def image(seed):
        y, x = np.random.default_rng(seed).integers(0, 8, 2)
        return on_belt(surface(paper[y : y + 700, x : x + 600], (700, 600), seed))

    teaching = taught_on(
        marked(image(at), 200, 300) if at < boards else image(at) for at in range(12)
    )
    assert [mark.boards for mark in teaching.repeated_defects] == [boards]
    assert inspector_of(teaching).inspect(image(20)).result.verdict == "accept"
    assert inspector_of(teaching).inspect(marked(image(20), 200, 300)).result.verdict == "reject"


def test_a_rough_patch_that_the_boards_share_is_not_learnt():
    def image(seed, at=None):
        pixels = surface(170, (700, 600), seed)
        if at:
            pixels[at : at + 90, at : at + 90] = surface(170, (90, 90), seed, noise=7)
        return on_belt(pixels)

    teaching = taught_on(image(seed, 200 if seed % 2 else None) for seed in range(12))
    assert teaching.repeated_defects
    assert inspector_of(teaching).inspect(image(20, 400)).result.verdict == "reject"


def test_the_edge_margin_is_not_learnt():
    def ragged(seed):
        pixels = surface(170, (500, 400), seed)
        pixels[40 * seed :][:30, 4:16] = 80
        return on_belt(pixels)

    rules = default_rules().model_copy(update={"edge_margin_mm": 12.0})
    inspector = inspector_of(taught_on(map(ragged, range(10)), rules=rules), rules)
    assert inspector.inspect(ragged(11)).result.verdict == "accept"
    assert inspector.inspect(marked(ragged(11), 200, 300)).result.verdict == "reject"


def test_the_command_teaches_by_the_rules_that_are_in_the_folder(tmp_path):
    for seed in range(10):
        write_image(tmp_path / f"good/{seed}.png", stamped(good("plain", seed), seed))
    write_image(tmp_path / "new.png", marked(stamped(good("plain", 20), 20), 250, 350))
    (tmp_path / "mine").mkdir()
    zone = "[zone.stamp]\nx_mm = [20, 150]\ny_mm = [20, 90]\nignore = true\n"
    (tmp_path / "mine/rules.toml").write_text(default_rules_text() + zone)
    taught = run("teach", "good", "--out", "mine", cwd=tmp_path)
    assert (taught.returncode, "boards have a" in taught.stderr) == (0, False)
    (result,) = json_lines(run("inspect", "new.png", "--recipe", "mine", "--json", cwd=tmp_path))
    assert result["verdict"] == "reject"
