"""YOLO: a text file for each image, with a box or a polygon on each line, in shares of its size."""

from functools import partial
from pathlib import Path

import numpy as np
import yaml

from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.teaching.labelled.contents import Contents, Labels
from inspector.teaching.labelled.regions import Patch, Region, Size, box, is_turned_box, polygons
from inspector.teaching.labelled.text_files import read_names, read_text

Names = dict[str, str]  # by the class's number

_NAME_LISTS = ("classes.txt", "obj.names", "_darknet.labels")
_OTHER_TEXTS = ("classes.txt", "train.txt", "val.txt", "valid.txt", "test.txt")
_MOST_OVERHANG = 1  # in images. A turned box juts out a little; pixels would be far beyond this


def read_yolo(contents: Contents) -> Labels | None:
    texts = set(contents.ending(".txt")).difference(contents.named(*_OTHER_TEXTS))
    owners = {file: own for file in sorted(texts) if (own := contents.namesakes(file))}
    if not owners:
        return None
    if not (names_in := _names_by_folder(contents)):
        if contents.named("labels.csv"):  # the text files are then something else
            return None
        raise InputError(
            f"{contents.folder} has YOLO labels, but no names for their classes. Add the data.yaml "
            "or obj.names that came with them, or a classes.txt with one name on each line."
        )
    labels: Labels = {}
    for file, images in owners.items():
        nearest = next((folder for folder in file.parents if folder in names_in), min(names_in))
        labels |= dict.fromkeys(images, _read_regions(file, names_in[nearest]))
    folders = {file.parent for file in owners}
    strays = [file for file in texts if file.parent in folders and file not in owners]
    contents.leave_out(strays, "these labels fit no image. Name each after its image.")
    # Ultralytics writes no file for a sound image. Tools that save labels beside the images write
    # none for one that was never opened, and a stray file may be that of an image without one.
    complete = {
        contents.place(file).parent for file in owners if "labels" in contents.folders_of(file)
    }
    complete -= {contents.place(file).parent for file in strays}
    return {
        path: [] for path in contents.images if contents.place(path).parent in complete
    } | labels


def _names_by_folder(contents: Contents) -> dict[Path, Names]:
    found = {
        path.parent: names
        for path in contents.ending(".yaml", ".yml")
        if (names := _read_yaml_names(path))
    }
    return found or {
        path.parent: _numbered(read_names(path)) for path in contents.named(*_NAME_LISTS)
    }


def _numbered(names: list[str]) -> Names:
    return {str(number): name for number, name in enumerate(names)}


def _read_yaml_names(path: Path) -> Names | None:
    try:
        # This loader makes only text, so that a class named "no" or "010" keeps its name.
        settings = yaml.load(read_text(path, 1), yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        cause = " ".join(str(error).replace('in "<unicode string>",', "at").split())
        raise InputError(f"{path} is not valid YAML: {cause}. Correct it.") from error
    if not isinstance(settings, dict) or "names" not in settings:
        return None
    if "kpt_shape" in settings:
        raise InputError(f"{path} describes poses. Export boxes or polygons instead.")
    names = _numbered(listed) if isinstance(listed := settings["names"], list) else listed
    if not (isinstance(names, dict) and all(isinstance(name, str) for name in names.values())):
        raise InputError(f"{path} does not list its names. Write them as names: [knot, crack].")
    return {number: name.strip() for number, name in names.items()}


def _read_regions(file: Path, names: Names) -> list[Region]:
    regions = []
    for number, line in enumerate(read_text(file, 10).splitlines(), 1):
        if cells := line.partition("#")[0].split():
            source = f"{file}, line {number}"
            try:
                regions.append(_region(cells, names, source))
            except ValueError as error:
                raise InputError(f"{source}: {error}.") from error
    return regions


def _region(cells: list[str], names: Names, source: str) -> Region:
    if len(cells) % 2 == 0 and cells[-1].isdigit():  # CVAT's track number
        cells = cells[:-1]
    try:
        number, *shares = (float(cell.replace(",", ".")) for cell in cells)
        points = np.reshape(shares, (-1, 2))
    except ValueError:
        points = np.empty((0, 2))
    if len(points) < 2:
        raise ValueError(
            "it is neither a box nor a polygon. Write the class's number and then x y width "
            "height, or x y for each corner, with spaces between them and no confidence"
        )
    if (kind := names.get(f"{number:g}")) is None:
        raise ValueError(
            f"class {number:g} is not among the {len(names)} names, which count from 0. Add its "
            "name, or correct the line"
        )
    if not (np.abs(points - 0.5) <= 0.5 + _MOST_OVERHANG).all():
        raise ValueError("its numbers are not from 0 to 1. Divide pixels by the image's size")
    return Region(kind, source, partial(_patch, points), len(points) == 2 or is_turned_box(points))


def _patch(shares: Image, size: Size) -> Patch:
    points = shares * size[::-1]
    if len(points) > 2:
        return polygons([points], size)
    centre, extent = points
    return box([centre - extent / 2, centre + extent / 2], size)
