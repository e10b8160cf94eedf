"""One drawing of a knot and a crack, and the pieces from which tests write it in each format."""

import base64
import json

import numpy as np

from inspector.runtime.images import png_bytes
from inspector.teaching.labelled.folder import read_labelled

SIZE = ROWS, COLUMNS = 40, 60
IMAGE = np.random.default_rng(0).integers(100, 200, SIZE, np.uint8)
KINDS = ("crack", "knot")
OUTLINES = {
    "knot": [(10, 5), (20, 5), (20, 15), (30, 15), (30, 20), (10, 20)],
    "crack": [(40, 25), (60, 25), (60, 27), (42, 27), (42, 35), (40, 35)],  # up to the far edge
}
BOXES = {"knot": (10, 5, 31, 21), "crack": (40, 25, 60, 36)}
PACKED_RUNS = {
    "knot": "e<`0h00000000000000000000:F000000000000000000iS1",
    "crack": "ib1;m00000H80000000000000000000000000000000WO",
}  # as pycocotools encodes them
OUTLINED, BOXED = np.zeros(SIZE, np.uint8), np.zeros(SIZE, np.uint8)
OUTLINED[5:21, 10:21] = OUTLINED[15:21, 10:31] = BOXED[5:21, 10:31] = 2
OUTLINED[25:36, 40:43] = OUTLINED[25:28, 40:] = BOXED[25:36, 40:] = 1
YOLO_BOXES = "".join(
    f"{KINDS.index(kind)} {(x0 + x1) / 120} {(y0 + y1) / 80} {(x1 - x0) / 60} {(y1 - y0) / 40}\n"
    for kind, (x0, y0, x1, y1) in BOXES.items()
)
YOLO_OUTLINES = "".join(
    f"{KINDS.index(kind)} {' '.join(f'{x / COLUMNS:.6f} {y / ROWS:.6f}' for x, y in points)}\n"
    for kind, points in OUTLINES.items()
)


def write(folder, files):
    for name, content in files.items():
        if isinstance(content, np.ndarray):
            content = png_bytes(content)
        elif isinstance(content, dict | list):
            content = json.dumps(content, indent=1)
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return folder


def read(folder, files):
    """The folder, and each image's mask and pixels from boxes, by its name."""
    found = read_labelled(write(folder, files))
    return found, {image.name: image.labels(image.read().shape) for image in found.images}


def embedded(pixels):
    return base64.b64encode(png_bytes(pixels)).decode()


def labelme(*shapes, **fields):
    """Each shape is a label, a type and points."""
    keys = "label", "shape_type", "points", "mask"
    drawn = [dict(zip(keys, shape, strict=False)) for shape in shapes]
    image = {"imagePath": "a.png", "imageData": None, "imageHeight": ROWS, "imageWidth": COLUMNS}
    return {"flags": {}, "shapes": drawn, **image, **fields}


def coco(shapes, name="a.png", **image):
    """`shapes` has each kind's fields."""
    return {
        "images": [{"id": 7, "file_name": name, "height": ROWS, "width": COLUMNS, **image}],
        "categories": [{"id": at, "name": kind} for at, kind in enumerate(["defects", *KINDS])],
        "annotations": [
            {"image_id": 7, "category_id": KINDS.index(kind) + 1, **fields}
            for kind, fields in shapes.items()
        ],
    }
