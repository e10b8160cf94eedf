"""The labelled images that a recipe was taught on, kept so that more labels can join them."""

import shutil
import zipfile
from collections import defaultdict
from functools import partial
from itertools import chain, zip_longest
from pathlib import Path

import numpy as np

from inspector.runtime.arrays import Flags, Image
from inspector.runtime.errors import InputError, writing
from inspector.runtime.files import move, sync_tree
from inspector.teaching.labelled.folder import LabelledFolder, LabelledImage

_LABELS = "labelled"
_FORMAT = 1
_MOST_PIXELS = 250e6  # as many as a training uses, in about 200 MB


def keep_labels(recipe: Path, labelled: LabelledFolder) -> None:
    """In place of any earlier ones. If there are too many, each kind takes its turn."""
    by_kinds: dict[bytes, list[LabelledImage]] = defaultdict(list)
    for image in labelled.images:
        try:
            by_kinds[np.unique(image.labels(image.read().shape[:2])[0]).tobytes()].append(image)
        except InputError:
            continue  # teaching has named it
    draft, room_px = recipe / f".{_LABELS}", _MOST_PIXELS
    with writing(recipe):
        shutil.rmtree(draft, ignore_errors=True)
        draft.mkdir()
        for number, image in enumerate(filter(None, chain(*zip_longest(*by_kinds.values())))):
            if (room_px := room_px - (pixels := image.read()).size) < 0:
                break
            numbers, boxed = image.labels(pixels.shape[:2])
            np.savez_compressed(
                draft / f"{number:05}.npz",
                format=_FORMAT,
                kinds=labelled.kinds,
                pixels=pixels,
                numbers=numbers,
                boxed=boxed,
            )
        sync_tree(draft)
        shutil.rmtree(recipe / _LABELS, ignore_errors=True)
        move(draft, recipe / _LABELS)


def with_kept_labels(recipe: Path, new: LabelledFolder) -> LabelledFolder:
    if not (paths := sorted((recipe / _LABELS).glob("*.npz"))):
        return new
    kept = LabelledFolder(
        tuple(_array(paths[0], "kinds").tolist()),
        [
            LabelledImage(str(path), partial(_array, path, "pixels"), partial(_labels, path))
            for path in paths
        ],
        [],
    )
    # The rules know a kind by its earlier spelling.
    spellings = {kind.casefold(): kind for kind in (*new.kinds, *kept.kinds)}
    keys, images = sorted(spellings), []
    for part in kept, new:
        table = np.array([0, *(keys.index(kind.casefold()) + 1 for kind in part.kinds)], np.uint8)
        images += [
            LabelledImage(image.name, image.read, partial(_renumbered, image, table))
            for image in part.images
        ]
    return LabelledFolder(tuple(spellings[key] for key in keys), images, new.notes)


def _renumbered(image: LabelledImage, table: Image, shape: tuple[int, int]) -> tuple[Image, Flags]:
    numbers, boxed = image.labels(shape)
    return table[numbers], boxed


def _labels(path: Path, _: tuple[int, int]) -> tuple[Image, Flags]:
    return _array(path, "numbers"), _array(path, "boxed")


def _array(path: Path, name: str) -> Image:
    try:
        with np.load(path) as file:
            if file["format"] != _FORMAT:
                raise ValueError("it is from a newer release")
            return np.asarray(file[name])
    except (OSError, ValueError, KeyError, zipfile.BadZipFile) as error:
        raise InputError(f"{path} cannot be read ({error}). Restore it, or delete it.") from error
