"""Inspect or classify many image files, on all cores. One that is unusable stops no other."""

from collections.abc import Iterator
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import NamedTuple, cast

from inspector.protocol.messages import Classification, Result
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.images import find_images, printable, read_grey, write_image
from inspector.runtime.processes import in_parallel
from inspector.runtime.workers import ALONE, Workers
from inspector.teaching.classifier.crops import read_crop
from inspector.vision.classification.classifier import Classifier
from inspector.vision.findings.pictures import annotate
from inspector.vision.pipeline import Inspector

_BATCH = 16


class Judged(NamedTuple):
    """A file whose maps cannot be written has both a result and a problem."""

    path: Path | None
    result: Result | None
    problem: InputError | None


def inspect_files(paths: list[Path], inspector: Inspector, maps: Path | None) -> Iterator[Judged]:
    files, count = list(_named(paths, maps)), inspector.workers.count
    # Workers that each take a whole board never wait for each other.
    if len(files) > 1:
        inspector = replace(inspector, workers=ALONE)

    def judge(named: tuple[Path | InputError, str]) -> Judged:
        (path, name), result = named, None
        if isinstance(path, InputError):
            return Judged(None, None, path)
        try:
            image = read_grey(path)
            inspection = inspector.inspect(image)
            result = inspection.result.model_copy(update={"source": printable(path)})
            if maps:
                write_image(maps / f"{name}.map.png", inspection.defect_map)
                write_image(maps / f"{name}.marked.jpg", annotate(image, result))
        except InputError as error:
            return Judged(path, result, error)
        return Judged(path, result, None)

    return in_parallel(judge, files, count)


def _named(paths: list[Path], maps: Path | None) -> Iterator[tuple[Path | InputError, str]]:
    """Each image, with a name for its maps that no other image has."""
    taken: set[str] = set()
    for root in paths:
        for path in find_images([root]):
            if isinstance(path, InputError):
                yield path, ""
                continue
            if maps and path != root and path.name.endswith((".map.png", ".marked.jpg")):
                continue  # our own output, from a run with the maps among the images
            name = stem = str(
                (path.relative_to(root) if path != root else Path(path.name)).with_suffix("")
            )
            while name.casefold() in taken:
                name = f"{stem}-{len(taken)}" if name == stem else f"{name}+"
            taken.add(name.casefold())
            yield path, name


def classify_files(paths: list[Path], model: Classifier) -> Iterator[Classification | InputError]:
    def classify(paths: list[Path | InputError]) -> list[Classification | InputError]:
        crops = [_read(path) for path in paths]
        usable = [crop for crop in crops if not isinstance(crop, InputError)]
        namings = iter(model.classify(usable) if usable else ())
        return [
            crop
            if isinstance(crop, InputError)
            else Classification(source=printable(cast(Path, path)), **next(namings)._asdict())
            for path, crop in zip(paths, crops, strict=True)
        ]

    found = list(find_images(paths))
    batches = [found[at : at + _BATCH] for at in range(0, len(found), _BATCH)]
    return chain.from_iterable(in_parallel(classify, batches, Workers().count))


def _read(path: Path | InputError) -> Image | InputError:
    try:
        return path if isinstance(path, InputError) else read_crop(path)
    except InputError as error:
        return error
