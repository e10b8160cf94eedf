import json
import shutil
import zipfile

import numpy as np
import pytest
from skimage.feature import local_binary_pattern as their_lbp
from sklearn.svm import SVC

from inspector.config import Settings
from inspector.recipes.model_file import load_model, save_model
from inspector.runtime.errors import InputError
from inspector.runtime.images import write_image
from inspector.runtime.workers import Workers
from inspector.simulation import DEMO_MODEL
from inspector.teaching.classifier import train
from inspector.teaching.classifier.crops import class_crops
from inspector.vision.classification.histograms import Histograms
from inspector.vision.classification.kinds import MOST_NAMED
from inspector.vision.classification.svm import vote
from inspector.vision.kernels.circular_lbp import METHODS, local_binary_pattern
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe
from tests.support.helpers import board, json_lines, on_belt, run, surface
from tests.support.paths import STORED

MELAMINE = ("detached", "stained", "wrinkled", "attached", "folded")


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("points", [8, 13, 18])
@pytest.mark.parametrize("radius", [1, 2.5, 3, 8, 28])
def test_lbp_equals_scikit_images_ties_included(method, points, radius):
    image = surface(shape=(83, 131), noise=1)
    image[20:70, 30:100] = 201  # flat, so that every comparison is a tie
    for each in (image, image[:9, :5].copy()):
        ours = local_binary_pattern(each, points, radius, method)
        np.testing.assert_array_equal(ours, their_lbp(each, points, radius, method))


@pytest.mark.parametrize("interval", [8, 32])
def test_the_papers_features_are_two_histograms(interval):
    crop = surface(120, (40, 50), noise=40)
    both = crop, their_lbp(crop, 8, 3)
    expected = [np.histogram(each, 256 // interval, (0, 256))[0] / crop.size for each in both]
    np.testing.assert_allclose(
        Histograms("default", 8, 3, interval).describe([crop])[0], np.ravel(expected)
    )


@pytest.mark.parametrize("kernel", ["linear", "rbf", "poly"])
@pytest.mark.parametrize("classes", [2, 4])
def test_our_svm_decides_as_scikit_learns(kernel, classes):
    random = np.random.default_rng(0)
    labels = np.arange(200) % classes
    features = random.normal(size=(200, 5)) + np.eye(5)[labels] * 2
    svm = train._fit(features, labels, np.eye(5), kernel, 0.2, 2, None)
    points = (features - svm.centre) / svm.spread
    theirs = SVC(C=2, kernel=kernel, gamma=0.2, decision_function_shape="ovo")
    decisions = theirs.fit(points.astype(np.float16), labels).decision_function(points)
    margins = svm.margins(features)[0]
    pairs = margins[:, *np.triu_indices(classes, 1)]
    np.testing.assert_allclose(pairs, -decisions[:, None] if classes == 2 else decisions, atol=1e-3)
    assert np.mean(vote(margins)[0] == theirs.predict(points)) > 0.98  # tied votes aside


@pytest.mark.parametrize(
    ("name", "macro_f", "accuracy"), [("wood_vsb_crops", 0.86, 0.88), ("steel_neu", 0.98, 0.98)]
)
def test_the_default_on_real_crops(shared, tmp_path, name, macro_f, accuracy):
    folder = shared / "data" / name
    assert run("train", folder / "train", "--out", tmp_path / "m").returncode == 0
    (figures,) = json_lines(run("evaluate", folder, "--model", "m", "--json", cwd=tmp_path))
    assert figures["macro_f"] >= macro_f
    assert figures["accuracy"] >= accuracy
    assert "data:image/jpeg" in (tmp_path / "evaluation.html").read_text()

    classifier, crops = load_model(tmp_path / "m"), class_crops(folder / "val", pytest.fail)
    namings = classifier.name_defects([crop.pixels for crop in crops])
    assert np.mean([naming.kind == "unknown" for naming in namings]) < 0.02
    assert "clear" not in {naming.kind for naming in namings}
    namings = classifier.classify([crop.pixels for crop in crops])
    right = np.array(
        [naming.kind == crop.kind for naming, crop in zip(namings, crops, strict=True)]
    )
    confidence = np.array([naming.confidence for naming in namings])
    for part in np.array_split(np.argsort(confidence), 5):
        assert confidence[part].mean() == pytest.approx(right[part].mean(), abs=0.07)

    chequers = (np.indices((48, 48)).sum(axis=0) // 3 % 2 * 255).astype(np.uint8)
    assert classifier.name_defects([chequers])[0].kind == "unknown"
    assert classifier.classify([chequers])[0].kind in classifier.kinds


def write_classes(folder, count=12):
    for number in range(count):
        clear, spot, line = (
            surface(shape=(40, 44 + number), seed=3 * number + k) for k in range(3)
        )
        spot[15:25, 15 : 22 + number // 2] -= 60
        line[:, 18 : 20 + number % 2] -= 60
        for kind, pixels in ("clear", clear), ("пятно", spot), ("crack", line):
            write_image(folder / kind / f"{number:02d}.png", pixels)
    return folder


@pytest.mark.parametrize(
    "options", [(), ("--preset", "paper", "--points", 8, "--radius", 3, "--radius", 28)]
)
def test_train_and_classify_skip_strays_aloud(tmp_path, options):
    folder = write_classes(tmp_path / "in")
    (folder / "empty").mkdir()
    for name in ("notes.txt", "crack/Thumbs.db", "crack/broken.png"):
        (folder / name).write_text("?")
    trained = run("train", folder, "--out", tmp_path / "m", *options)
    assert trained.returncode == 0
    assert all(name in trained.stderr for name in ("empty", "notes.txt", "Thumbs.db", "broken.png"))
    assert all(words in trained.stdout for words in ("macro F", "Precision", "Confusion matrix"))
    named = run("classify", folder / "crack", "--model", tmp_path / "m", "--json")
    lines = json_lines(named)
    assert (named.returncode, len(lines), set(lines[0])) == (
        2,
        12,
        {"source", "kind", "confidence"},
    )
    assert [line["kind"] for line in lines].count("crack") >= 11


def test_one_class_or_too_few_crops_is_refused_and_no_other_file_is_overwritten(tmp_path):
    folder = write_classes(tmp_path / "in", 3)
    done = run("train", folder, "--out", tmp_path / "m")
    assert (done.returncode, "4 or more crops" in done.stderr) == (2, True)
    shutil.rmtree(folder / "crack"), shutil.rmtree(folder / "clear")
    done = run("train", folder, "--out", tmp_path / "m")
    assert (done.returncode, "two or more classes" in done.stderr) == (2, True)
    assert "is not a model" in run("train", folder, "--out", folder / "пятно/00.png").stderr


def rewrite(path, **changes):
    with np.load(DEMO_MODEL) as arrays, path.open("wb") as file:
        np.savez(file, **dict(arrays) | changes)


@pytest.mark.parametrize(
    ("harm", "message"),
    [
        (lambda path: path.write_bytes(DEMO_MODEL.read_bytes()[:90_000]), "damaged"),
        (lambda path: path.write_bytes(b""), "damaged"),
        (lambda path: zipfile.ZipFile(path, "w").close(), "not a model of ours"),
        (lambda path: rewrite(path, header=np.array({"a": 1})), "not a model of ours"),
        (lambda path: rewrite(path, centre=np.zeros(3)), "damaged"),
        (lambda path: rewrite(path, spread=np.array(np.nan)), "NaN"),
        (
            lambda path: rewrite(
                path, header=json.dumps({"product": "panel-inspector classifier", "format": 9})
            ),
            "newer",
        ),
    ],
)
def test_a_damaged_or_foreign_model_is_refused(tmp_path, harm, message):
    harm(tmp_path / "m")
    with pytest.raises(InputError, match=message):
        load_model(tmp_path / "m")


def test_a_saved_model_names_as_the_trained_one_for_any_workers(tmp_path):
    crops = class_crops(write_classes(tmp_path / "in"), pytest.fail)
    trained = train.train_default(crops, Workers(2)).classifier
    save_model(trained, tmp_path / "m")
    odd = [surface(shape=shape) for shape in ((4, 4), (4, 3000), (900, 700))]
    pixels = [crop.pixels for crop in crops] + odd + [np.zeros((30, 30), np.uint8)]
    assert load_model(tmp_path / "m").classify(pixels) == trained.classify(pixels, Workers(3))


def test_the_demos_model_names_the_five_melamine_defects():
    inspector, right = Inspector(recipe=Recipe(classifier=load_model(DEMO_MODEL))), []
    for seed, decor in enumerate(Settings().simulation.decors):
        for kind in MELAMINE:
            defects = inspector.inspect(
                board(decor, seed, [(kind, "gross")], Settings()).stretch
            ).result.defects
            right.append(max(defects, key=lambda defect: defect.area_mm2).kind == kind)
    assert np.mean(right) >= 0.9


def test_naming_dismisses_nothing_however_many_defects():
    pixels = surface(shape=(1500, 1500))
    for offset in np.ndindex(4, 4):
        pixels[20 + offset[0] :: 40, 20 + offset[1] :: 40] = 40
    plain = Inspector().inspect(on_belt(pixels)).result
    named = (
        Inspector(recipe=Recipe(classifier=load_model(DEMO_MODEL))).inspect(on_belt(pixels)).result
    )
    assert len(plain.defects) > 1000
    assert [each.box_px for each in named.defects] == [each.box_px for each in plain.defects]
    assert named.verdict == "reject"
    assert sum(each.confidence is not None for each in named.defects) == MOST_NAMED


@pytest.fixture(scope="module")
def labelled(tmp_path_factory):
    folder = tmp_path_factory.mktemp("boards")
    for seed in range(12):
        write_image(folder / f"train/good/{seed}.png", board("grey", seed).stretch)
        write_image(folder / f"test/good/{seed}.png", board("grey", 50 + seed).stretch)
    rows = ["image,class,x0,y0,x1,y1"]
    for seed in range(100, 140):
        kind = ("detached", "crack")[seed % 2]
        made = board("grey", seed, [(kind, "clear")])
        write_image(folder / f"test/{kind}/{seed}.png", made.stretch)
        write_image(folder / f"ground_truth/{kind}/{seed}_mask.png", made.mask())
        rows.append(f"test/{kind}/{seed}.png,{kind},{','.join(map(str, made.defects[0].box_px))}")
    (folder / "labels.csv").write_text("\n".join(rows))
    assert run("train", folder, "--out", folder / "m").returncode == 0
    return folder


@pytest.mark.parametrize("scoring", ["fmcd", "svm"])
def test_from_labelled_boards_to_a_recipe_that_names_and_grades_by_kind(
    labelled, tmp_path, scoring
):
    options = "--model", labelled / "m", "--scoring", scoring
    assert (
        run("teach", labelled / "train/good", "--out", "r", *options, cwd=tmp_path).returncode == 0
    )
    for at, defects in enumerate([[], [("crack", "clear")], [("detached", "clear")]]):
        write_image(tmp_path / f"new/{at}.png", board("grey", 200 + at, defects).stretch)
    rules = tmp_path / "r/rules.toml"
    rules.write_text(
        rules.read_text().replace(
            "[[limit]]\n", '[[limit]]\ngrade = "B"\nkind = "crack"\nmax_count = 0\n[[limit]]\n', 1
        )
    )
    for command in ("inspect", "new"), ("demo", "--images", "new"):
        results = json_lines(run(*command, "--recipe", "r", "--json", cwd=tmp_path))
        assert [each["verdict"] for each in results] == ["accept", "reject", "reject"]
        assert [each["defects"][0]["kind"] for each in results[1:]] == ["crack", "detached"]
        assert "crack defect" in results[1]["reason"]
    assert run("teach", labelled / "train/good", "--out", "r", cwd=tmp_path).returncode == 0
    again = json_lines(run("inspect", "new", "--recipe", "r", "--json", cwd=tmp_path))
    assert (again[1]["recipe"], again[1]["defects"][0]["kind"]) == ("r@2", "crack")


def test_boxes_alone_will_do_and_evaluate_scores_the_defects_kinds(labelled, tmp_path):
    boxes = shutil.copytree(
        labelled, tmp_path / "boxes", ignore=shutil.ignore_patterns("ground_truth")
    )
    assert run("train", boxes, "--out", tmp_path / "m").returncode == 0
    assert load_model(tmp_path / "m").kinds == ("clear", "crack", "detached")
    (figures,) = json_lines(run("evaluate", boxes, "--model", "m", "--json", cwd=tmp_path))
    assert figures["naming"]["accuracy"] > 0.9


def test_a_model_of_format_one_still_names_as_it_did(tmp_path):
    classifier = load_model(STORED / "classifier-1.model")
    crops = class_crops(write_classes(tmp_path, 5), pytest.fail)
    pixels = [crop.pixels for crop in crops]
    assert [each.kind for each in classifier.classify(pixels)] == [crop.kind for crop in crops]
    assert "unknown" not in [each.kind for each in classifier.name_defects(pixels)]


def test_a_model_that_cannot_see_this_decor_does_not_score_it(labelled, tmp_path):
    for kind, grey in ("clear", 250), ("spot", 10):
        for number in range(4):
            write_image(tmp_path / f"in/{kind}/{number}.png", surface(grey, (40, 40), noise=0))
    assert run("train", "in", "--out", "m", cwd=tmp_path).returncode == 0
    options = "--out", "r", "--model", "m", "--scoring", "svm"
    done = run("teach", labelled / "train/good", *options, cwd=tmp_path)
    assert (done.returncode, "takes these good boards for defects" in done.stderr) == (2, True)
