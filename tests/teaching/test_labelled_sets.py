"""Labelled sets as public data sets and labelling tools lay them out."""

import cv2
import numpy as np
import pytest
from PIL import Image

from inspector.runtime.errors import InputError
from inspector.runtime.images import write_image
from inspector.teaching.labelled.sets import GOOD, class_folders, find_sets
from tests.support.helpers import json_lines, on_belt, run, surface

BOARD = on_belt(surface(170, (160, 200)), 20)
FIRST, SECOND = np.zeros((2, *BOARD.shape), np.uint8)
FIRST[50:61, 60:73] = SECOND[130:141, 150:163] = 1
BOTH = (FIRST | SECOND) > 0


def make_set(folder, masks, images=("test/good/0.png", "test/spot/0.png")):
    for name in images:
        write_image(folder / name, BOARD)
    for name, pixels in masks.items():
        write_image(folder / "ground_truth" / name, pixels)
    return folder


def defects(folder):
    (labelled,) = find_sets(folder)
    return [case.mask(BOARD.shape) for case in labelled.test if case.label != GOOD]


@pytest.mark.parametrize(
    "pixels",
    [
        FIRST + SECOND,
        FIRST + 2 * SECOND,
        FIRST + 255 * SECOND,
        FIRST + 300 * SECOND.astype(np.uint16),
        np.dstack([0 * FIRST, 255 * FIRST, 255 * SECOND]),
        np.dstack([0 * FIRST, 0 * FIRST, FIRST + 2 * SECOND]),
        np.dstack([*[np.full_like(FIRST, 255)] * 3, 255 * (FIRST + SECOND)]),
    ],
    ids=["ones", "classes", "far apart", "16 bits", "colours", "one channel", "transparent"],
)
def test_every_value_in_a_mask_is_a_label(tmp_path, pixels):
    np.testing.assert_array_equal(defects(make_set(tmp_path, {"spot/0_mask.png": pixels})), [BOTH])


def test_ringing_and_soft_edges_are_no_labels(tmp_path):
    make_set(tmp_path, {"spot/0.jpg": 255 * FIRST + 100 * SECOND})
    np.testing.assert_array_equal(defects(tmp_path), [BOTH])
    jpeg = tmp_path / "ground_truth/spot/0.jpg"
    Image.open(jpeg).save(jpeg.with_suffix(".png"))
    jpeg.unlink()
    np.testing.assert_array_equal(defects(tmp_path), [BOTH])
    make_set(tmp_path, {"spot/0.png": cv2.GaussianBlur(255 * (FIRST + SECOND), (0, 0), 1)})
    assert np.count_nonzero(defects(tmp_path)[0] != BOTH) <= 8  # the corners


@pytest.mark.parametrize(
    "name", ["0.bmp", "0_GT.png", "0_label.png", "0-Mask.tif", "mask_0.png", "0.png.png"]
)
def test_masks_are_found_under_their_usual_names(tmp_path, name):
    make_set(tmp_path, {f"spot/{name}": FIRST + SECOND})
    np.testing.assert_array_equal(defects(tmp_path), [BOTH])


def test_a_folder_of_masks_labels_one_image(tmp_path):
    masks = {"spot/000/000.png": FIRST, "spot/000/001.png": SECOND, "spot/001/000.png": FIRST}
    make_set(tmp_path, masks, ["test/good/0.png", "test/spot/000.png", "test/spot/001.png"])
    np.testing.assert_array_equal(defects(tmp_path), [BOTH, FIRST > 0])


def test_like_named_images_keep_their_own_masks(tmp_path):
    masks = {"spot/a/0_mask.png": FIRST, "spot/b/0_mask.png": SECOND}
    make_set(tmp_path, masks, ["test/good/0.png", "test/spot/a/0.png", "test/spot/b/0.png"])
    np.testing.assert_array_equal(defects(tmp_path), [FIRST > 0, SECOND > 0])


def test_a_label_for_a_mistyped_image_is_not_dropped_in_silence(tmp_path, caplog):
    rows = ["image,class,x0,y0,x1,y1", "test/spot/0.png,a,1,1,9,9", "test/spot/O.png,a,20,20,29,29"]
    (make_set(tmp_path, {}) / "labels.csv").write_text("\n".join(rows))
    find_sets(tmp_path)
    assert "do not exist: 1, such as" in caplog.text
    assert "O.png" in caplog.text


def test_evaluate_counts_the_images_that_have_no_label(tmp_path):
    masks = {"ko/0.png": FIRST + 2 * SECOND, "ko/1.png": 0 * FIRST, "ko/two.png": FIRST}
    make_set(tmp_path, masks, ["test/ok/0.png", *(f"test/ko/{n}.png" for n in range(3))])
    done = run("evaluate", tmp_path, "--untaught", "--json", cwd=tmp_path)
    (figures,) = json_lines(done)
    assert (figures["unlabelled_images"], figures["kinds"]["ko"]["defects"]) == (2, 2)
    assert "2 of 3 defective images have no label" in done.stderr
    assert "two.png" in done.stderr


@pytest.mark.parametrize("name", ["ok", "OK", "Good", "normal"])
def test_good_boards_may_have_another_usual_name(tmp_path, name):
    make_set(tmp_path, {}, [f"train/{name}/0.png", f"test/{name}/0.png", "test/ko/0.png"])
    (labelled,) = find_sets(tmp_path)
    assert (len(labelled.train), {case.label for case in labelled.test}) == (1, {GOOD, "ko"})
    assert class_folders(tmp_path) is None


def test_with_no_good_folder_the_message_says_what_to_rename(tmp_path):
    with pytest.raises(InputError, match=r"only io, nio\. Rename .* test/good"):
        find_sets(make_set(tmp_path, {}, ["test/io/0.png", "test/nio/0.png"]))


def test_a_box_beside_its_image_is_named(tmp_path):
    rows = "image,class,x0,y0,x1,y1\ntest/spot/0.png,spot,900,1,930,40\n"
    (make_set(tmp_path, {}) / "labels.csv").write_text(rows)
    with pytest.raises(InputError, match="not in the image"):
        defects(tmp_path)
