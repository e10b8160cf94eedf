"""labels.csv, as the console exports it too, and MVTec's layout with or without it."""

from collections.abc import Sequence
from functools import partial
from pathlib import Path

from inspector.teaching.labelled.boxes import read_boxes
from inspector.teaching.labelled.class_masks import mask_regions
from inspector.teaching.labelled.contents import Contents, Labels
from inspector.teaching.labelled.regions import Region, box
from inspector.teaching.labelled.sets import GOOD, has_labels, labelled_boards
from inspector.vision.classification.classifier import Box


def read_mvtec(contents: Contents) -> Labels | None:
    """From the set's own folder, or from its test/ alone."""
    folder = contents.folder
    is_test = folder.resolve().name == "test" and not has_labels(folder)
    root = folder.resolve().parent if is_test else folder
    by_kind = [each for each in root.glob("test/*/") if each.name not in ("images", "labels")]
    if not (has_labels(root) and by_kind):
        return None
    labels = Labels()
    contents.images[:] = [
        path for path in contents.images if "ground_truth" not in contents.folders_of(path)
    ]
    for case in labelled_boards(root):
        if is_test and not case.path.is_relative_to(root / "test"):
            continue
        path = folder / case.path.relative_to(root / "test") if is_test else case.path
        regions = mask_regions(case.mask_paths, case.label, case.boxes)
        regions = regions or box_regions(case.boxes, root / "labels.csv", path)
        if regions or case.label == GOOD:
            labels[path] = regions
    return labels


def read_box_table(contents: Contents) -> Labels | None:
    """An image without a row is sound, as for `train`, unless the console calls it defective."""
    if not (table := contents.folder / "labels.csv").is_file():
        return None
    labels: Labels = {
        path: [] for path in contents.images if "defective" not in contents.folders_of(path)
    }
    listed = {path.resolve(): path for path in contents.images}  # a row may spell it otherwise
    for path, boxes in read_boxes(contents.folder, only_confirmed=True).items():
        image = listed.get(path.resolve(), path)
        labels.setdefault(image, []).extend(box_regions(boxes, table, image))
    return labels


def box_regions(boxes: Sequence[tuple[str, Box]], file: Path, image: Path) -> list[Region]:
    return [
        Region(kind, f"{file}, the box {at} of {image.name}", partial(box, [at[:2], at[2:]]), True)
        for kind, at in boxes
    ]
