"""The learned detector, in short trainings. tools/quality runs the long ones."""

import json
import subprocess
import sys
from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest

from inspector.config import Pitch
from inspector.recipes.model_file import load_model
from inspector.recipes.storage import continued, load_recipe, recipe_kinds, save_recipe
from inspector.runtime.errors import InputError
from inspector.runtime.images import write_image
from inspector.runtime.workers import ALONE, Workers
from inspector.teaching.good_boards import Method
from inspector.teaching.labelled.folder import LabelledFolder, LabelledImage, read_labelled
from inspector.teaching.network import training
from inspector.teaching.network.batches import Batches
from inspector.teaching.network.pieces import UNSURE, cut_pieces, surface_kinds
from inspector.teaching.network.training import Training
from inspector.vision.detectors import u_net
from inspector.vision.detectors.learned import Learned
from inspector.vision.geometry.surface import find_surface
from inspector.vision.grading.rules import Rules
from inspector.vision.pipeline import Inspector
from tests.support.helpers import board, inspector_of, json_lines, run, surface, taught_on
from tests.support.materials import stone, with_crack, with_smear
from tests.support.needs import need
from tests.support.paths import STORED

SHORT = Method(training=Training(700))


@pytest.fixture
def jax():
    need(training.can_train(), "the learn extra is not installed")


@cache
def on_stone():
    return taught_on(map(stone, range(24)), method=SHORT)


def boxes_meet(defect, mask):
    x0, y0, x1, y1 = defect.box_px
    return mask[y0:y1, x0:x1].any()


def found(inspector, draw):
    cases = [draw(stone(seed), seed) for seed in range(100, 120)]
    return np.mean(
        [
            any(boxes_meet(each, mask) for each in inspector.inspect(pixels).result.defects)
            for pixels, mask in cases
        ]
    )


def test_it_finds_what_the_cheap_detectors_miss(jax):
    cheap, learned = inspector_of(taught_on(map(stone, range(24)))), inspector_of(on_stone())
    assert found(cheap, with_smear) <= 0.5
    assert min(found(learned, with_smear), found(learned, with_crack)) >= 0.9
    assert sum(learned.inspect(stone(seed)).result.score > 1 for seed in range(200, 260)) <= 2
    assert "The learned detector is on." in on_stone().summary()[0]


def test_its_outline_is_about_as_large_as_the_defect(jax):
    inspector = inspector_of(on_stone())
    cases = [with_smear(stone(seed), seed) for seed in range(100, 110)]
    ratios = [
        sum(each.area_mm2 for each in inspector.inspect(pixels).result.defects)
        / (mask.sum() * 0.53**2)
        for pixels, mask in cases
    ]
    assert 0.6 < np.median(ratios) < 1.5


@pytest.mark.parametrize("decor", ["white", "dark", "oak", "rustic"])
def test_panels_do_without_it(decor):
    teaching = taught_on((board(decor, seed).stretch for seed in range(12)), method=SHORT)
    assert teaching.self_test.passed
    assert teaching.model.network is None


def test_a_stored_one_scores_the_same_and_needs_no_training_library(jax, tmp_path):
    save_recipe(on_stone(), tmp_path / "stone")
    pixels, _ = with_smear(stone(100), 100)
    write_image(tmp_path / "in.png", pixels)
    program = (
        "import sys; sys.modules['jax'] = sys.modules['optax'] = None\n"
        "from inspector.cli.app import main; main()"
    )
    command = sys.executable, "-c", program, "inspect", "in.png", "--recipe", "stone", "--json"
    done = subprocess.run(command, capture_output=True, cwd=tmp_path, check=True)
    taught = inspector_of(on_stone()).inspect(pixels).result
    assert json.loads(done.stdout)["score"] == taught.score > 1


def test_the_stored_sample_opens():
    inspector = Inspector(recipe=load_recipe(STORED / "recipe-2-labelled"))
    assert inspector.inspect(stone(300)).result.grade == "A"
    for draw, kind in (with_crack, "crack"), (with_smear, "smear"):
        assert inspector.inspect(draw(stone(301), 301)[0]).result.defects[0].kind == kind


@pytest.mark.parametrize("name", ["weights_0", "biases_4", "weights_8", "head", "head_biases"])
def test_a_nan_in_the_network_is_a_fault(name):
    recipe = load_recipe(STORED / "recipe-2-labelled")
    recipe.model.network.weights[name].flat[0] = np.nan
    result = Inspector(recipe=recipe).inspect(stone(300)).result
    assert (result.verdict, result.fault) == ("reject", "scoring_error")


def test_a_forbidden_kind_cannot_hide_in_an_allowed_one():
    limit = {"grade": "A", "kind": "crack", "max_count": 0}
    rules = Rules.model_validate({"format": 1, "accept": ["A"], "limit": [limit]})
    inspector = Inspector(recipe=load_recipe(STORED / "recipe-2-labelled", rules))
    for seed in range(400, 406):
        pixels = stone(seed)
        pixels[70:130, 60:120] = cv2.GaussianBlur(pixels, None, 7)[70:130, 60:120]
        assert inspector.inspect(pixels).result.verdict == "accept"
        cv2.line(pixels, (115, 110), (160, 150), (100,), 2)
        assert inspector.inspect(pixels).result.verdict == "reject"


def test_a_labelled_kind_with_a_shapes_name_still_meets_its_limit():
    limit = {"grade": "A", "kind": "edge", "max_count": 0}
    recipe = load_recipe(STORED / "recipe-2-labelled")
    renamed = Learned(recipe.model.network._replace(kinds=("crack", "edge")))
    others = recipe.model.for_second_look().detectors
    recipe = replace(
        recipe,
        model=replace(recipe.model, detectors=(renamed, *others)),
        rules=Rules.model_validate({"format": 1, "accept": ["A"], "limit": [limit]}),
    )
    assert Inspector(recipe=recipe).inspect(with_smear(stone(301), 301)[0]).result.grade == "B"


@pytest.mark.parametrize("radius_px", [15, 30, 45])
def test_a_large_hole_is_masked_whole(radius_px):
    hole = cv2.circle(np.zeros((400, 400), np.uint8), (200, 200), radius_px, (1,), cv2.FILLED)
    inspector = Inspector(recipe=load_recipe(STORED / "recipe-2-labelled"))
    inspection = inspector.inspect(np.where(hole, np.uint8(10), stone(301, hole.shape)))
    assert inspection.defect_map[25, 25] >= 128
    assert 0.9 < inspection.result.defects[0].area_mm2 / (hole.sum() * 0.53**2) < 1.5


def test_teaching_again_keeps_what_it_does_not_replace():
    folder, classifier = STORED / "recipe-2-labelled", load_model(STORED / "classifier-1.model")
    method, _ = continued(replace(SHORT, classifier=classifier), folder, Pitch())
    assert (method.classifier, method.training.kept.kinds) == (classifier, ("crack", "smear"))
    method, notes = continued(Method(), folder, Pitch())
    assert (method.training.kept, "is not kept" in notes[0]) == (None, True)
    with pytest.raises(InputError, match=r"taught at 0\.53 mm"):
        continued(SHORT, folder, Pitch(0.1, 0.1))


def test_several_folders_of_labels_are_one_set(tmp_path):
    for folder, kinds in ("old", ["Knot", "resin"]), ("new", ["crack", "knot"]):
        write_image(tmp_path / folder / "a.png", stone(0))
        rows = "".join(f"a.png,{kind},{at}0,0,{at}9,9\n" for at, kind in enumerate(kinds, 1))
        (tmp_path / folder / "labels.csv").write_text("image,class,x0,y0,x1,y1\n" + rows)
    read = read_labelled(tmp_path / "old", tmp_path / "new")
    assert [kind.lower() for kind in read.kinds] == ["crack", "knot", "resin"]
    assert [each.labels((224, 224))[0][5, [15, 25]].tolist() for each in read.images] == [
        [2, 3],
        [1, 2],
    ]


def test_labelled_images_of_another_print_are_left_out(jax):
    stranger = board("walnut", 0).stretch
    marked = np.ones(stranger.shape, np.uint8), np.zeros(stranger.shape, np.bool_)
    labelled = LabelledFolder(("a",), [LabelledImage("b.png", stranger.copy, lambda _: marked)], [])
    boards = (board("oak", seed).stretch for seed in range(10))
    with pytest.raises(InputError, match=r"b\.png: it does not show the good boards' print"):
        taught_on(boards, method=Method(training=Training(1, labelled)))


@pytest.mark.parametrize("shape", [(96, 96), (2300, 64), (32, 208)])
def test_the_kernels_compute_what_was_trained(jax, shape):
    from inspector.teaching.network.fitting import outputs

    random = np.random.default_rng(0)
    weights = {
        name: random.normal(0, 0.09, each).astype(np.float32)
        for name, each in u_net.weight_shapes(2).items()
    }
    pixels, network = stone(0, shape), u_net.Network(0.2, ("a", "b"), weights)
    ours = network.outputs(pixels, ALONE)
    assert np.array_equal(ours, network.outputs(pixels, Workers(2)))
    inputs = u_net.squashed(u_net.log_greys(pixels) / 0.2)[pixels]
    inputs = np.pad(inputs, [(0, -size % 16) for size in shape], "symmetric")
    theirs = np.moveaxis(outputs(weights, inputs[None])[0], 2, 0)[:, : ours.shape[1]]
    assert theirs.std(axis=(1, 2)).min() > 0.01
    assert np.allclose(ours, theirs, atol=1e-4)


def test_training_is_seeded(jax):
    from inspector.teaching.network.fitting import fit_weights

    pieces = cut_pieces(stone(0), None, 1e6)
    first, second = (fit_weights(Batches(pieces, []), 3, 0, print) for _ in range(2))
    assert all(np.array_equal(first[name], second[name]) for name in first)


def test_without_the_extra_teaching_says_when_it_would_help(monkeypatch):
    monkeypatch.setattr(training, "find_spec", lambda _: None)
    teaching = taught_on(map(stone, range(12)), method=SHORT)
    assert teaching.model.network is None
    assert "learn extra" in teaching.warnings[-1]
    assert not taught_on((surface(seed=seed) for seed in range(12)), method=SHORT).warnings
    with pytest.raises(InputError, match="needs the learn extra"):
        taught_on([], method=Method(training=Training(1, LabelledFolder(("a",), [], []))))


def test_a_large_board_keeps_its_labels_within_the_memory_allowed():
    pixels, kinds = surface(shape=(3000, 2100)), np.zeros((3000, 2100), np.uint8)
    kinds[2900:2910, 40:50] = kinds[100:110, 2000:2010] = 1
    pixels[1500:1510, 1000:1010] = 60
    pieces = cut_pieces(pixels, kinds, 1.3e6)
    assert sum(piece.pixels.size for piece in pieces) <= 1.4e6
    assert sum(len(list(piece.defects())) for piece in pieces) == 2
    assert min(piece.pixels.min() for piece in pieces) == 60


def test_a_box_around_a_crack_teaches_the_crack_and_not_the_box():
    pixels, crack = with_crack(surface(shape=(224, 224)), 1)
    rows, columns = np.nonzero(crack)
    boxed = np.zeros_like(crack)
    boxed[rows.min() : rows.max() + 1, columns.min() : columns.max() + 1] = True
    kinds = surface_kinds(find_surface(pixels), pixels, boxed.astype(np.uint8), boxed)
    assert (kinds[crack] == 1).mean() > 0.9
    assert (kinds == 1).sum() < 2 * crack.sum()
    assert np.array_equal(np.isin(kinds, (1, UNSURE)), boxed)


def write_labelled_stone(folder):
    for seed in range(20):
        write_image(folder / f"good/{seed}.png", stone(seed))
    for seed in range(30, 60):
        pixels, mask = (with_crack, with_smear)[seed // 2 % 2](stone(seed), seed)
        write_image(folder / f"labelled/images/{seed}.png", pixels)
        write_image(folder / f"labelled/masks/{seed}.png", mask.astype("u1") * (1 + seed // 2 % 2))
    (folder / "labelled/classes.txt").write_text("sound\ncrack\nsmear\n")


def test_labels_teach_kinds_and_the_rules_decide_on_them(jax, tmp_path):
    write_labelled_stone(tmp_path)
    (tmp_path / "labelled/images/59.png").write_bytes(b"cut short")
    options = "--labelled", "labelled", "--training-steps", 100
    done = run("teach", "good", "--out", "stone", *options, cwd=tmp_path)
    assert (done.returncode, "59.png" in done.stderr) == (2, True)
    assert "names crack, smear" in done.stdout

    rules = 'format = 1\naccept = ["A"]\n[[limit]]\ngrade = "A"\nkind = "crack"\nmax_count = 0\n'
    (tmp_path / "stone/rules.toml").write_text(rules)
    ink = stone(103)
    ink[100:112, 60:72] = 250
    cases = [with_crack(stone(100), 100)[0], with_smear(stone(101), 101)[0], stone(102), ink]
    for number, pixels in enumerate(cases):
        write_image(tmp_path / f"in/{number}.png", pixels)

    def verdicts():
        lines = json_lines(run("inspect", "in", "--recipe", "stone", "--json", cwd=tmp_path))
        return [(line["verdict"], [each["kind"] for each in line["defects"]]) for line in lines]

    expected = [
        ("reject", ["crack"]),
        ("accept", ["smear"]),
        ("accept", []),
        ("reject", ["unknown"]),
    ]
    assert verdicts() == expected

    again = run("teach", "good", "--out", "stone", "--training-steps", 100, cwd=tmp_path)
    assert (again.returncode, "learned detector is kept" in again.stderr) == (0, True)
    assert recipe_kinds(tmp_path / "stone") == ["crack", "smear", "unknown"]
    assert verdicts() == expected
