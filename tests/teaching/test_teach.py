import shutil
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from inspector.recipes.storage import load_recipe, save_recipe
from inspector.runtime.errors import InputError
from inspector.runtime.images import read_grey, write_image
from inspector.simulation.boards.noise import smooth_noise
from inspector.teaching.threshold import fit_threshold
from inspector.vision.geometry.registration import Register
from inspector.vision.geometry.warp import Warp
from inspector.vision.grading.rules import default_rules
from inspector.vision.pipeline import Inspector
from tests.support.helpers import (
    board,
    inspector_of,
    json_lines,
    on_belt,
    run,
    small,
    surface,
    taught_on,
)
from tests.support.paths import STORED


def image(decor, seed, *defects):
    return board(decor, seed, defects).stretch


@cache
def lesson(decor):
    return taught_on(image(decor, seed) for seed in range(12))


def judge(decor, pixels):
    return inspector_of(lesson(decor)).inspect(pixels).result


def lit(pixels, gain):
    return np.clip(pixels * gain + 0.5, 0, 255).astype(np.uint8)


@pytest.mark.parametrize(
    ("decor", "printed"),
    [("white", False), ("dark", False), ("timber", False), ("oak", True), ("rustic", True)],
)
def test_a_print_is_noticed_and_good_boards_pass_in_drifting_light(decor, printed):
    assert (lesson(decor).model.template is not None) == printed
    assert lesson(decor).left_out == {}
    for seed, gain in enumerate(np.linspace(0.9, 1.1, 12), 100):
        assert judge(decor, lit(image(decor, seed), gain)).verdict == "accept"


@pytest.mark.parametrize(
    ("taught", "shown", "kind"),
    [
        ("white", "grey", "wrong_tone"),
        ("oak", "rustic", "wrong_decor"),
        ("oak", "timber", "wrong_decor"),
        ("oak", "grey", "wrong_decor"),
        ("grey", "rustic", "wrong_decor"),
        ("timber", "grey", "wrong_decor"),
    ],
)
def test_another_decor_is_rejected_as_such(taught, shown, kind):
    result = judge(taught, image(shown, 77))
    assert (result.verdict, result.fault, result.defects[0].kind) == ("reject", None, kind)
    assert result.score > 1
    assert result.reason.startswith(kind.replace("_", " "))


@pytest.mark.parametrize("decor", ["grey", "oak"])
def test_the_wrong_tone_and_a_bare_board_are_rejected_as_such(decor):
    assert "darker" in judge(decor, lit(image(decor, 77), 0.75)).reason
    assert "no paper" in judge(decor, on_belt(surface(140, (1132, 792), noise=13))).reason


@pytest.mark.parametrize("decor", ["grey", "oak", "timber"])
@pytest.mark.parametrize("share", [0.3, 0.6])
def test_a_largely_defective_board_is_rejected(decor, share):
    pixels = image(decor, 78)
    part = pixels[75 : 75 + int(share * 1120), 85:-85]
    part[:] = lit(part, 0.75)
    assert judge(decor, pixels).verdict == "reject"


PRINT = lit(150 + 14 * smooth_noise((1000, 900), (40, 6), np.random.default_rng(1)), 1)
cv2.circle(PRINT, (450, 500), 25, (50,), cv2.FILLED)


def printed(seed, shift_px=None):
    """A print with a knot: shifted, turned against its board and unevenly stretched."""
    random = np.random.default_rng(seed)
    y, x = np.indices((700, 600), np.float32)
    right, down = 150 + (random.uniform(-37, 37, 2) if shift_px is None else np.array(shift_px))
    turn, stretch, bow = random.uniform(-1, 1, 3) * (0.01, 0.003, 4e-6)
    columns = x * (1 + stretch) + turn * y + bow * (y - 350) ** 2 + right
    rows = y * (1 - stretch) - turn * x + down
    paper = cv2.remap(PRINT, columns.astype("f4"), rows.astype("f4"), cv2.INTER_LINEAR)
    return on_belt(surface(paper, paper.shape, seed))


@cache
def print_inspector():
    return inspector_of(taught_on(map(printed, range(14))))


def test_a_printed_knot_passes_and_a_spot_beside_it_does_not():
    assert all(
        print_inspector().inspect(printed(seed)).result.grade == "A" for seed in range(50, 70)
    )
    pixels = printed(71, (0, 0))
    pixels[387:393, 378:384] -= 45
    result = print_inspector().inspect(pixels).result
    assert (result.verdict, [defect.box_px for defect in result.defects]) == (
        "reject",
        [(378, 387, 384, 393)],
    )


@pytest.mark.parametrize("shift_px", [(75, 0), (0, -80), (140, 140)])
def test_displaced_paper_is_rejected(shift_px):
    result = print_inspector().inspect(printed(72, shift_px)).result
    assert result.verdict == "reject"
    assert "place" in result.reason


def test_paper_that_is_displaced_in_part_is_rejected():
    pixels = printed(73)
    pixels[500:700, 300:600] = pixels[500:700, 292:592].copy()
    assert print_inspector().inspect(pixels).result.verdict == "reject"


@pytest.mark.parametrize("decor", ["white", "oak"])
def test_bad_boards_among_the_good_are_named_and_do_no_harm(decor):
    images = [image(decor, seed) for seed in range(14)]
    images[0] = image(decor, 0, ("detached", "gross"))
    images[5] = image("dark", 5)
    images[9] = image(decor, 9, ("spot", "clear"))
    taught = taught_on([*images, images[2], images[3] * 0])
    assert taught.left_out.keys() == {"0", "5", "9", "14", "15"}
    assert inspector_of(taught).inspect(image(decor, 30)).result.grade == "A"
    assert inspector_of(taught).inspect(image(decor, 31, ("spot", "faint"))).result.defects


def test_too_few_boards_and_mixed_decors_are_refused():
    with pytest.raises(InputError, match="3 or more"):
        taught_on([image("white", seed % 2) for seed in range(20)])
    with pytest.raises(InputError, match="10 or more"):
        taught_on([image("timber", seed % 9) for seed in range(20)])
    with pytest.raises(InputError, match="one decor at a time"):
        taught_on([image("white" if seed % 5 < 3 else "grey", seed) for seed in range(15)])


@pytest.mark.parametrize("boards", [3, 5, 10, 20, 300])
@pytest.mark.parametrize("asked", [0.01, 0.1])
def test_the_threshold_keeps_its_promise_on_gaussian_sigmas(boards, asked):
    random = np.random.default_rng(0)
    future = np.sort(random.normal(size=100_000))
    fits = [fit_threshold(random.normal(size=boards), asked) for _ in range(300)]
    shares = 1 - np.searchsorted(future, [fit.sigmas for fit in fits]) / len(future)
    assert (asked / 3 if boards >= 10 else 0) < shares.mean() < 2.5 * asked
    low, high = np.array([fit.false_rejects for fit in fits]).T
    assert np.mean((low <= shares) & (shares <= high)) >= 0.8


def test_teaching_does_not_depend_on_the_workers():
    images = [image("oak", seed) for seed in range(12)]
    assert taught_on(images, 1).model.thresholds == lesson("oak").model.thresholds


@pytest.mark.parametrize("decor", ["timber", "rustic"])
def test_a_stored_recipe_scores_as_the_taught_one(tmp_path, decor):
    assert save_recipe(lesson(decor), tmp_path / "mine") == "mine@1"
    pixels = image(decor, 40, ("scratch", "clear"), ("knot", "clear"))
    stored = Inspector(recipe=load_recipe(tmp_path / "mine")).inspect(pixels).result
    assert stored.defects
    assert stored.model_copy(update={"recipe": "test"}) == judge(decor, pixels)


def test_teaching_again_keeps_old_versions_and_edited_rules(tmp_path):
    folder = tmp_path / "oak"
    save_recipe(lesson("oak"), folder)
    before = load_recipe(folder).rules_digest
    rules = folder / "rules.toml"
    assert "width_mm = 420  # as taught" in rules.read_text()
    rules.write_text(rules.read_text().replace('["A", "B"]', '["A"]'))
    assert save_recipe(lesson("white"), folder) == "oak@2"
    newest, first = load_recipe(folder), load_recipe(tmp_path / "oak@1")
    assert (newest.name, newest.rules.accept, newest.model.template) == ("oak@2", ["A"], None)
    assert newest.rules_digest != before
    assert first.model.template is not None


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda v: (v / "print.png").unlink(), "damaged"),
        (lambda v: (v / "model.json").write_text("{"), "damaged"),
        (lambda v: write_image(v / "print.png", surface()), "damaged"),
        (lambda v: (v / "model.json").write_text('{"format": 99}'), "newer release"),
        (lambda v: (v.parent / "rules.toml").unlink(), "rules.toml"),
        (shutil.rmtree, "not a recipe"),
    ],
)
def test_a_damaged_recipe_is_refused(tmp_path, harm, message):
    save_recipe(lesson("oak"), tmp_path)
    harm(tmp_path / "v1")
    with pytest.raises(InputError, match=message):
        load_recipe(tmp_path)


def test_a_recipe_of_format_one_still_judges_as_it_did():
    inspector = Inspector(recipe=load_recipe(STORED / "recipe-1"))
    good = read_grey(STORED / "good.png").copy()
    assert inspector.inspect(good).result.grade == "A"
    good[100:104, 100:104] -= 30
    assert [defect.box_px for defect in inspector.inspect(good).result.defects] == [
        (100, 100, 104, 104)
    ]


def test_a_recipe_of_format_two_still_knows_its_boards_edges():
    inspector = Inspector(recipe=load_recipe(STORED / "recipe-2"))
    good = on_belt(surface(170, (300, 240), 50))
    assert inspector.inspect(good).result.grade == "A"
    assert inspector.inspect(good[:250]).result.fault == "out_of_view"
    assert inspector.inspect(cv2.GaussianBlur(good, None, 1.3)).result.fault == "blurred"
    good[100:104, 100:104] -= 30
    assert inspector.inspect(good).result.defects[0].box_px == (100, 100, 104, 104)


def test_a_recipe_with_a_detector_that_this_release_lacks_is_refused(tmp_path):
    save_recipe(lesson("white"), tmp_path)
    file = tmp_path / "v1/model.json"
    file.write_text(file.read_text().replace('"tone"', '"gloss"'))
    with pytest.raises(InputError, match="newer release"):
        load_recipe(tmp_path)


def test_a_channel_without_a_threshold_is_a_fault_unless_the_image_is_larger():
    taught = lesson("white")
    norms = taught.model.thresholds

    def without(unwanted):
        kept = {key: norm for key, norm in norms.channels.items() if not unwanted(key)}
        model = replace(taught.model, thresholds=replace(norms, channels=kept))
        return inspector_of(replace(taught, model=model)).inspect(image("white", 30)).result

    assert without(lambda key: key.detector.name == "tone").fault == "scoring_error"
    assert without(lambda key: key.scale > 4).verdict == "accept"


def test_from_files_to_a_recipe_and_the_same_verdicts_through_the_cameras(tmp_path):
    for seed in range(10):
        write_image(tmp_path / f"good/{seed}.png", image("rustic", seed))
    (tmp_path / "good/broken.png").write_text("?")
    taught = run("teach", "good", "--out", "rustic", cwd=tmp_path)
    assert (taught.returncode, "broken.png" in taught.stderr) == (2, True)
    assert all(words in taught.stdout for words in ("rustic@1", "share a print", "90% interval"))
    assert run("teach", "good", "--out", "good", cwd=tmp_path).returncode == 2

    defects = [(), (("spot", "faint"),), (("crack", "clear"),), (), (("edge_chip", "clear"),)]
    for seed, some in enumerate(defects, 20):
        write_image(tmp_path / f"new/{seed}.png", board("rustic", seed, some, small()).stretch)
    files = json_lines(run("inspect", "new", "--recipe", "rustic", "--json", cwd=tmp_path))
    line = json_lines(
        run("demo", "--images", "new", "--recipe", "rustic", "--speed", 2, "--json", cwd=tmp_path)
    )
    assert [each["verdict"] for each in files] == ["accept", "reject", "reject", "accept", "reject"]
    for key in ("source", "recipe", "verdict", "grade"):
        assert [each[key] for each in line] == [each[key] for each in files]


@pytest.mark.parametrize("width_px", [5, 20])
def test_a_dark_strip_along_an_edge_is_not_taken_for_blur(width_px):
    taught = inspector_of(taught_on(on_belt(surface(seed=seed)) for seed in range(10)))
    pixels = surface(seed=20)
    pixels[:, :width_px] -= 45
    assert taught.inspect(on_belt(pixels)).result.verdict == "reject"


def test_long_skewed_planks_pass_a_recipe_of_short_ones():
    def plank(length_mm, seed):
        wanted = {"board_width_mm": 230, "board_length_mm": length_mm}
        return board("timber", seed, settings=small(simulation=wanted)).stretch

    inspector = inspector_of(taught_on(plank(600, seed) for seed in range(30)), default_rules())
    assert sum(inspector.inspect(plank(6000, seed)).result.score > 1 for seed in range(50, 66)) <= 2


def test_a_fifth_of_bad_boards_does_not_blind_the_recipe():
    images = [surface(seed=seed) for seed in range(20)]
    for pixels in images[3::5]:
        pixels[200:230, 300:330] -= 80
    assert taught_on(images).left_out.keys() == {"3", "8", "13", "18"}


@pytest.mark.parametrize(
    "light", [1 + 0.08 * np.linspace(-1, 1, 680), 1 - 0.1 * np.linspace(-1, 1, 780)[:, None] ** 2]
)
def test_uneven_light_on_a_print_is_no_defect(light):
    assert print_inspector().inspect(lit(printed(74), light)).result.grade == "A"


@pytest.mark.parametrize(
    "broken",
    [
        {"likeness": np.nan},
        {"to_surface": Warp(np.full((10, 2), np.nan), np.ones(2), np.ones(2))},
        {"gain": np.nan},
        {"light": Warp(np.full((10, 1), np.nan), np.ones(2), np.ones(2))},
    ],
)
def test_a_nan_in_finding_the_print_is_a_fault(monkeypatch, broken):
    inspector, place = print_inspector(), Register.place
    monkeypatch.setattr(Register, "place", lambda *given: replace(place(*given), **broken))
    result = inspector.inspect(printed(75)).result
    assert (result.verdict, result.fault) == ("reject", "scoring_error")
