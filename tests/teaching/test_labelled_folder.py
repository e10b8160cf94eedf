import io
import zipfile
from itertools import groupby

import numpy as np
import pytest
from PIL import Image as Pillow

from inspector.protocol.messages import Defect
from inspector.records import corrections
from inspector.records.archive import image_path
from inspector.records.corrections import Corrections
from inspector.records.marks import Claim
from inspector.records.training_set import marked_images, zipped
from inspector.runtime.errors import InputError
from tests.support.verdicts import verdict
from tests.teaching.labelled_drawing import (
    BOXED,
    BOXES,
    COLUMNS,
    IMAGE,
    KINDS,
    OUTLINED,
    OUTLINES,
    PACKED_RUNS,
    ROWS,
    SIZE,
    YOLO_BOXES,
    YOLO_OUTLINES,
    coco,
    embedded,
    labelme,
    read,
    write,
)


def pixels_of(kind):
    return ((OUTLINED == KINDS.index(kind) + 1) * 255).astype(np.uint8)  # noqa: SIM300


def runs(counts):
    return coco({kind: {"segmentation": {"size": SIZE, "counts": counts[kind]}} for kind in KINDS})


def mask_shape(kind):
    x0, y0, x1, y1 = BOXES[kind]
    return kind, "mask", [(x0, y0), (x1 - 1, y1 - 1)], embedded(pixels_of(kind)[y0:y1, x0:x1])


A = {"a.png": IMAGE}
NAMES = "crack\nknot\n"
TABLE = "image,class,x0,y0,x1,y1\n" + "".join(
    f"a.png,{kind},{','.join(map(str, at))}\n" for kind, at in BOXES.items()
)
POLYGONS = [(kind, "polygon", points) for kind, points in OUTLINES.items()]
COCO_POLYGONS = {kind: {"segmentation": [np.ravel(OUTLINES[kind]).tolist()]} for kind in KINDS}
COCO_BOXES = {
    kind: {"segmentation": [], "bbox": [x0, y0, x1 - x0, y1 - y0]}
    for kind, (x0, y0, x1, y1) in BOXES.items()
}
RUNS = {kind: [len([*run]) for _, run in groupby(pixels_of(kind).T.flat)] for kind in KINDS}
WITH_OUTLINES = {
    "class masks": {
        "images/a.png": IMAGE,
        "masks/a.png": OUTLINED,
        "classes.txt": f"sound\n{NAMES}",
    },
    "Roboflow masks": {
        "train/a.png": IMAGE,
        "train/a_mask.png": OUTLINED,
        "train/_classes.csv": "Pixel Value, Class,\n0, background,\n1, crack,\n2, knot,\n",
    },
    "masks named by boxes": A | {"masks/a.png": OUTLINED, "labels.csv": TABLE},
    "MVTec": {
        "test/mixed/a.png": IMAGE,
        "ground_truth/mixed/a_mask.png": OUTLINED,
        "labels.csv": TABLE.replace("a.png", "test/mixed/a.png"),
    },
    "Ultralytics": {
        "images/train/a.png": IMAGE,
        "labels/train/a.txt": YOLO_OUTLINES,
        "data.yaml": "train: images/train\nnames:\n  0: crack\n  1: knot\n",
    },
    "Label Studio YOLO": {
        "images/a.png": IMAGE,
        "labels/a.txt": YOLO_OUTLINES,
        "classes.txt": NAMES,
        "notes.json": {"categories": [], "info": {}},
    },
    "Label Studio COCO": {
        "images/a.png": IMAGE,
        "result.json": coco(COCO_POLYGONS, "C:\\media\\upload\\1\\A.png"),
    },
    "COCO runs": A | {"all.json": runs(RUNS)},
    "COCO packed runs": A | {"all.json": runs(PACKED_RUNS)},
    "LabelMe": A | {"a.json": labelme(*POLYGONS)},
    "LabelMe renamed": {"b.png": IMAGE, "b.json": labelme(*POLYGONS)},
    "LabelMe on Windows": {
        "photos/a.png": IMAGE,
        "drawn/a.json": labelme(*POLYGONS, imagePath="..\\photos\\a.png"),
    },
    "LabelMe alone": {"a.json": labelme(*POLYGONS, imageData=embedded(IMAGE))},
    "LabelMe masks": A | {"a.json": labelme(*map(mask_shape, KINDS))},
}
WITH_BOXES = {
    "labels.csv": A | {"labels.csv": TABLE, "a.txt": "exposure 200"},
    "Roboflow YOLO": {
        "valid/images/a.png": IMAGE,
        "valid/labels/a.txt": YOLO_BOXES,
        "data.yaml": "nc: 2\nnames: ['crack', 'knot']\n",
        "README.roboflow.txt": "Exported",
    },
    "CVAT YOLO with tracks": {
        "obj_train_data/a.png": IMAGE,
        "obj_train_data/a.txt": YOLO_BOXES.replace("\n", " 3\n"),
        "obj.names": NAMES,
        "train.txt": "data/obj_train_data/a.png\n",
    },
    "Roboflow COCO": {"train/a.png": IMAGE, "train/_annotations.coco.json": coco(COCO_BOXES)},
    "LabelMe rectangles": A
    | {"a.json": labelme(*((kind, "rectangle", [at[2:], at[:2]]) for kind, at in BOXES.items()))},
}


def on_windows(content):
    if isinstance(content, str):
        return "\ufeff" + content.replace("\n", " \r\n") + "\r\n"
    return content


@pytest.mark.parametrize("saved", [lambda content: content, on_windows], ids=["clean", "Windows"])
@pytest.mark.parametrize("form", [*WITH_OUTLINES, *WITH_BOXES])
def test_every_format_gives_the_same_mask(tmp_path, form, saved):
    files = (WITH_OUTLINES | WITH_BOXES)[form]
    found, masks = read(tmp_path, {name: saved(content) for name, content in files.items()})
    ((mask, from_box),) = masks.values()
    assert (found.kinds, found.notes) == (KINDS, [])
    np.testing.assert_array_equal(found.images[0].read(), IMAGE)
    np.testing.assert_array_equal(mask, BOXED if form in WITH_BOXES else OUTLINED)
    np.testing.assert_array_equal(from_box, (mask > 0) & (form in WITH_BOXES))


@pytest.mark.parametrize(
    ("layout", "more", "is_sound", "is_left_out"),
    [
        ("Ultralytics", {"images/train/b.png": IMAGE}, True, False),
        ("Ultralytics", {"images/test/b.png": IMAGE}, False, True),
        ("Ultralytics", {"images/train/b.png": IMAGE, "labels/train/b-1.txt": ""}, False, True),
        ("CVAT YOLO with tracks", {"obj_train_data/b.png": IMAGE}, False, True),
        ("CVAT YOLO with tracks", {"b.png": IMAGE, "b.txt": ""}, True, False),
        ("LabelMe", {"b.png": IMAGE}, False, True),
        ("LabelMe", {"good/b.png": IMAGE}, True, False),
        ("LabelMe", {"b.png": IMAGE, "b.json": labelme()}, True, False),
        ("LabelMe", {"b.png": IMAGE, "b.json": labelme(flags={"knot": True})}, False, True),
        ("Roboflow COCO", {"train/b.png": IMAGE}, False, True),
        ("Roboflow COCO", {"b.png": IMAGE, "b.json": coco({}, "b.png")}, True, False),
        ("Roboflow COCO", {"b.json": coco({}, "b.png")}, False, True),
        ("class masks", {"images/b.png": IMAGE}, False, True),
        ("MVTec", {"train/good/b.png": IMAGE}, True, False),
        ("labels.csv", {"b.png": IMAGE}, True, False),
    ],
)
def test_an_image_without_labels_is_sound_only_where_its_tool_means_that(
    tmp_path, layout, more, is_sound, is_left_out
):
    found, masks = read(tmp_path, (WITH_OUTLINES | WITH_BOXES)[layout] | more)
    assert [name[-5:] for name, (mask, _) in masks.items() if not mask.any()] == [
        "b.png"
    ] * is_sound
    assert any("b.png" in note for note in found.notes) == is_left_out


def test_splits_whose_images_share_names_keep_their_own_labels(tmp_path):
    files = {}
    for split, kind in ("Train", "knot"), ("Validation", "crack"):
        files[f"images/{split}/a.png"] = IMAGE
        files[f"annotations/instances_{split}.json"] = coco({kind: COCO_BOXES[kind]})
    _, masks = read(tmp_path, files)
    assert masks["images/Train/a.png"][0].max() == 2
    assert masks["images/Validation/a.png"][0].max() == 1


@pytest.mark.parametrize(
    "files",
    [
        {"a.txt": "0 0.4 0.15 0.7 0.6 0.6 0.75 0.3 0.3", "classes.txt": "knot"},
        {
            "a.json": labelme(
                ("knot", "oriented_rectangle", [(24, 6), (42, 24), (36, 30), (18, 12)])
            )
        },
        {"c.json": coco({"knot": {"bbox": [17, 14, 26, 8], "attributes": {"rotation": 45}}})},
    ],
)
def test_a_turned_box_is_drawn_turned_and_known_as_a_box(tmp_path, files):
    mask, from_box = read(tmp_path, A | files)[1]["a.png"]
    assert (mask[10, 22], mask[26, 38], mask[10, 38], mask[26, 22]) == (1, 1, 0, 0)
    np.testing.assert_array_equal(from_box, mask > 0)


@pytest.mark.parametrize(
    ("shape", "points", "extent"),
    [
        ("circle", [(30, 20), (36, 28)], (20, 10, 40, 30)),
        ("point", [(2, 20)], (0, 15, 7, 25)),
        ("line", [(10, 20), (50, 20)], (5, 15, 55, 25)),
        ("linestrip", [(10, 10), (50, 10), (50, 30)], (5, 5, 55, 35)),
    ],
)
def test_labelme_draws_with_a_pen_of_ten_pixels(tmp_path, shape, points, extent):
    mask, _ = read(tmp_path, A | {"a.json": labelme(("knot", shape, points))})[1]["a.png"]
    rows, columns = np.nonzero(mask)
    assert (columns.min(), rows.min(), columns.max(), rows.max()) == extent


@pytest.mark.parametrize(("counts", "area"), [([2400], 0), ([0, 2400], 2400), ([2399, 1, 0], 1)])
def test_runs_may_be_empty_or_fill_the_image(tmp_path, counts, area):
    files = {"c.json": coco({"knot": {"segmentation": {"size": SIZE, "counts": counts}}})}
    assert read(tmp_path, A | files)[1]["a.png"][0].sum() == area


def test_a_small_label_lies_on_a_large_one_and_spellings_are_one_kind(tmp_path):
    shapes = [
        ("crack", "rectangle", [(5, 5), (8, 8)]),
        ("Knot", "rectangle", [(0, 0), (20, 20)]),
        ("knot ", "rectangle", [(30, 0), (40, 9)]),
    ]
    found, masks = read(tmp_path, A | {"a.json": labelme(*shapes)})
    assert found.kinds == ("crack", "Knot")
    assert masks["a.png"][0][6, [6, 15, 35]].tolist() == [1, 2, 2]


def test_labels_belong_to_the_image_as_its_exif_data_turns_it(tmp_path):
    exif, file = Pillow.Exif(), io.BytesIO()
    exif[0x0112] = 6  # shown a quarter turn clockwise
    Pillow.fromarray(np.rot90(IMAGE)).save(file, "PNG", exif=exif)
    found, masks = read(tmp_path, {"a.png": file.getvalue(), "c.json": coco(COCO_POLYGONS)})
    np.testing.assert_array_equal(found.images[0].read(), IMAGE)
    np.testing.assert_array_equal(masks["a.png"][0], OUTLINED)
    with pytest.raises(InputError, match=r"40 x 60 px, but its image has 60 x 40.*EXIF"):
        read(tmp_path, {"c.json": coco(COCO_POLYGONS, height=COLUMNS, width=ROWS)})


def test_of_the_consoles_export_only_what_a_person_said_is_a_label(tmp_path, monkeypatch):
    doubted = (2, 30, 8, 36)
    sizes = {"score": 2, "box_mm": doubted, "x_mm": 0, "y_mm": 0, "area_mm2": 1, "length_mm": 1}
    defects = [
        Defect(kind="stain", shape="spot", box_px=at, **sizes) for at in (BOXES["knot"], doubted)
    ]
    board = verdict(defects=defects).model_copy(update={"image_px": SIZE[::-1]})
    monkeypatch.setattr(
        corrections.Reader, "board", lambda _, at: board.model_copy(update={"board_id": at})
    )
    image, records = IMAGE.copy(), Corrections(tmp_path / "records")
    image[30:36, 2:8] = 0
    for board_id, claim in (
        (1, Claim(mistake="wrong_kind", defect=0, kind="knot")),
        (1, Claim(mistake="missed_defect", box_px=BOXES["crack"], kind="crack")),
        (2, Claim(mistake="false_reject")),
    ):
        write(tmp_path, {image_path(records.records, board_id): image})
        records.add(board.model_copy(update={"board_id": board_id}), claim, "ann")
    zipfile.ZipFile(
        io.BytesIO(b"".join(zipped(list(marked_images(records, records.marked())))))
    ).extractall(tmp_path / "set")

    found, masks = read(tmp_path / "set", {})
    assert found.kinds == KINDS
    np.testing.assert_array_equal(masks["defective/1.png"][0], BOXED)
    assert not masks["good/2.png"][0].any()
    defective, good = (each.read() for each in found.images)
    np.testing.assert_array_equal(good, image)
    np.testing.assert_array_equal(defective[image > 0], image[image > 0])
    assert defective.min() > 50
    assert found.notes == ["Painted out the places that nobody confirmed as defects: 1."]
