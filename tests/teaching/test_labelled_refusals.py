import os

import pytest

from inspector.runtime.errors import InputError
from inspector.teaching.labelled.folder import read_labelled
from tests.teaching.labelled_drawing import IMAGE, OUTLINED, SIZE, coco, labelme, read, write

BOX = "0 0.5 0.5 0.2 0.2\n"
DOT = ("knot", "point", [(9, 9)])
KNOT = {"knot": {"bbox": [1, 1, 5, 5]}}


def yolo(text):
    return {"a.txt": text, "classes.txt": "knot\n"}


def knot(**fields):
    return {"c.json": coco({"knot": fields})}


def drawn(*shapes, **fields):
    return {"a.json": labelme(*shapes, **fields)}


REFUSALS = {
    "has no labels that fit": {"other.json": "{broken"},
    "has no labelled defect": yolo(""),
    "no names for their classes": {"a.txt": BOX},
    r"a.txt, line 2: class 1 is not among": yolo(BOX + "1 0.5 0.5 0.2 0.2"),
    r"a.txt, line 1: .* not from 0 to 1": yolo("0 30 20 10 10"),
    r"line 1: its numbers": yolo("0 nan 0.5 0.1 0.1"),
    "no confidence": yolo("0 0.5 0.5 0.2 0.2 0.93"),
    "neither a box nor a polygon": yolo("knot 0.5 0.5 0.2 0.2"),
    "a.txt is not UTF-8": yolo(BOX.encode("utf-16")),
    "has 5,001 labels; the limit": yolo(BOX * 5001),
    "classes.txt has an empty line": {"a.txt": BOX, "classes.txt": "knot\n\ncrack"},
    "data.yaml is not valid YAML.*line 1": {"a.txt": BOX, "data.yaml": "names: [knot"},
    "does not list its names": {"a.txt": BOX, "data.yaml": "names: knot"},
    "describes poses": {"a.txt": BOX, "data.yaml": "names: [knot]\nkpt_shape: [2, 3]"},
    "c.json is not valid JSON.*line 1": {"c.json": '{"images": [{"id"'},
    r"c.json, annotations\[0\].bbox\[1\]: .*number": knot(bbox=[1, "top", 2, 2]),
    r"annotations\[0\] has no shape": knot(segmentation=[]),
    "an x without a y": knot(segmentation=[[1, 1, 5, 5, 9]]),
    "category_id 9 is not listed": knot(category_id=9),
    "image_id 9 is not listed": knot(image_id=9),
    "do not add up": knot(segmentation={"size": SIZE, "counts": [5, 10**12]}),
    "run lengths are damaged": knot(segmentation={"size": SIZE, "counts": "o" * 99}),
    "lies outside its image of 60 x 40": knot(bbox=[70, 0, 5, 5]),
    "outside any image": knot(bbox=[0, 0, 1e30, 5]),
    "labels b.png, but no labelled image": {"c.json": coco(KNOT, "b.png")},
    "labelled twice": {"c.json": coco(KNOT), "d.json": coco({})},
    "b.png, which may be": {"c.json": coco(KNOT, "b.png"), "x/b.png": IMAGE, "y/b.png": IMAGE},
    r"a.json, shapes\[0\]: it is for an image of 120 x 40": drawn(DOT, imageWidth=120),
    "'cuboid' of 1 points is no shape": drawn(("knot", "cuboid", [(1, 1)])),
    "'' cannot name a kind": drawn((" ", *DOT[1:])),
    "labels 51 kinds": drawn(*((f"kind {at}", *DOT[1:]) for at in range(51))),
    "b.json, imageData": {"b.json": labelme(DOT, imagePath="b.png", imageData="AAAA")},
    "may be the masks' value 0 or 1": {"masks/a.png": OUTLINED, "classes.txt": "a\nb\nc"},
    "has the value 6": {"masks/a.png": OUTLINED * 3, "classes.txt": "sound\na\nb"},
    "a.png: it is for an image of 60 x 39": {"masks/a.png": OUTLINED[1:]},
    "line 2: confirmed is 'maybe'": {
        "labels.csv": "image,class,x0,y0,x1,y1,confirmed\na.png,knot,1,1,5,5,maybe"
    },
}


@pytest.mark.parametrize("message", REFUSALS)
def test_bad_labels_are_refused_with_their_place_and_cause(tmp_path, message):
    with pytest.raises(InputError, match=message):
        read(tmp_path, {"a.png": IMAGE} | REFUSALS[message])


def test_a_huge_file_is_refused_unread(tmp_path):
    os.truncate(write(tmp_path, {"c.json": ""}) / "c.json", 201 * 10**6)
    with pytest.raises(InputError, match="over the limit of 200 MB"):
        read_labelled(tmp_path)


def test_a_zip_file_must_be_unpacked(tmp_path):
    with pytest.raises(InputError, match="unpack"):
        read_labelled(write(tmp_path, {"set.zip": ""}) / "set.zip")
