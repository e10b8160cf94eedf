"""LabelMe: a JSON file of shapes for each image, which may hold the image as well."""

import base64
import math
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path, PureWindowsPath
from tempfile import NamedTemporaryFile

from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.images import read_grey, read_mask
from inspector.teaching.labelled.contents import Contents, Labels, is_sound
from inspector.teaching.labelled.named_images import ImageFinder, Listed, gather
from inspector.teaching.labelled.regions import (
    Patch,
    Point,
    Region,
    Size,
    box,
    discs,
    laid_at,
    polygons,
    stated_size,
    stroke,
)
from inspector.teaching.labelled.text_files import Entry, read_json

_PEN_RADIUS_PX = 5  # of lines and points, as in LabelMe's own masks
_BOXES = ("rectangle", "oriented_rectangle")


class _Shape(Entry):
    label: str
    points: list[Point]
    shape_type: str | None = None  # the oldest files have only polygons
    mask: str | None = None


class _File(Entry):
    shapes: list[_Shape]
    imagePath: str | None = None
    imageData: str | None = None
    imageHeight: int | None = None
    imageWidth: int | None = None
    flags: dict[str, bool] | None = None


def read_labelme(contents: Contents) -> Labels | None:
    return gather(contents, _read(contents))


def _read(contents: Contents) -> Iterator[Listed]:
    finder = ImageFinder(contents)
    for file in contents.ending(".json"):
        if not (drawing := read_json(file, _File)):
            continue
        flags = [name for name, is_set in (drawing.flags or {}).items() if is_set]
        if not drawing.shapes and not all(map(is_sound, flags)):
            continue  # it says that there is a defect, but not where
        name = drawing.imagePath or file.stem
        # A file that was renamed with its image still states the old name.
        namesakes = contents.namesakes(file)
        stated = [path for path in namesakes if path.name == PureWindowsPath(name).name]
        path = next(iter(stated + namesakes), None) or finder.at(name, file)
        if not path and drawing.imageData:
            path, contents.embedded[file] = file, partial(_read_embedded, file)
        size = stated_size(drawing.imageHeight, drawing.imageWidth)
        regions = [
            Region(
                shape.label,
                f"{file}, shapes[{at}]",
                partial(_patch, shape),
                shape.shape_type in _BOXES,
                size,
            )
            for at, shape in enumerate(drawing.shapes)
        ]
        yield Listed(file, name, path or finder.by_name(name, file), regions)


def _patch(shape: _Shape, size: Size) -> Patch:
    match shape.shape_type or "polygon", shape.points:
        case "polygon" | "oriented_rectangle", [_, *_]:
            return polygons([shape.points], size)
        case "rectangle", [_, _, *_]:
            return box(shape.points, size)
        case "circle", [centre, rim]:
            return discs([centre], math.dist(centre, rim), size)
        case "line" | "linestrip", [_, _, *_]:
            return stroke(shape.points, _PEN_RADIUS_PX, size)
        case "point" | "points", [_, *_]:
            return discs(shape.points, _PEN_RADIUS_PX, size)
        case "mask", [(x, y), _] if shape.mask:
            return laid_at((int(x), int(y)), _decode(shape.mask, read_mask), size)
    raise ValueError(f"a {shape.shape_type!r} of {len(shape.points)} points is no shape of LabelMe")


def _read_embedded(file: Path) -> Image:
    """From the file again, since all the images of a folder may not fit in memory."""
    drawing = read_json(file, _File)
    try:
        return _decode((drawing and drawing.imageData) or "", read_grey)
    except ValueError as error:
        raise InputError(f"{file}, imageData: {error}. Put the image beside the file.") from error


def _decode(text: str, read: Callable[[Path], Image]) -> Image:
    with NamedTemporaryFile() as file:
        try:
            file.write(base64.b64decode(text))
            file.flush()
            return read(Path(file.name))
        except (InputError, ValueError) as error:
            raise ValueError("the picture that it holds cannot be read") from error
