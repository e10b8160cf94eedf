"""The images that label files name, often by a path on the computer where they were labelled."""

import os
from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from inspector.runtime.errors import InputError
from inspector.teaching.labelled.contents import Contents, Labels
from inspector.teaching.labelled.regions import Region


class Listed(NamedTuple):
    file: Path
    name: str  # the image's, as the file states it
    image: Path | None
    regions: list[Region]


class ImageFinder:
    def __init__(self, contents: Contents) -> None:
        self._contents = contents
        self._listed = {os.path.normpath(path): path for path in contents.images}
        self._by_ending: dict[tuple[str, ...], list[Path]] = defaultdict(list)
        for path in contents.images:
            for ending in _endings(contents.name(path)):
                self._by_ending[ending].append(path)

    def at(self, name: str, file: Path) -> Path | None:
        """Where the name leads from the label file."""
        place = os.path.normpath(file.parent / name.replace("\\", "/"))
        return self._listed.get(place, Path(place) if os.path.isfile(place) else None)  # noqa: PTH113

    def by_name(self, name: str, file: Path) -> Path | None:
        """The image whose path ends most like it. Among equals, that of the file's own split."""
        images = next(filter(None, map(self._by_ending.get, _endings(name))), [])
        own = self._contents.name(file).casefold()
        shared = [sum(each in own for each in self._contents.folders_of(path)) for path in images]
        most = max(shared, default=0)
        best = [path for path, count in zip(images, shared, strict=True) if count == most]
        if len(best) > 1:
            raise InputError(
                f"{file} labels {name}, which may be {best[0]} or {best[1]}. Write its folder "
                "before its name, or move the file beside its images."
            )
        return next(iter(best), None)


def _endings(name: str) -> list[tuple[str, ...]]:
    """The longest first."""
    parts = name.casefold().replace("\\", "/").split("/")
    return [tuple(parts[at:]) for at in range(len(parts))]


def gather(contents: Contents, listed: Iterable[Listed]) -> Labels | None:
    found: dict[Path, Listed] = {}
    missing = []
    for each in listed:
        if not each.image:
            missing.append(each)
            continue
        # A file for the whole set may repeat those of its splits.
        first = found.setdefault(each.image, each)
        if sorted(one.kind for one in first.regions) != sorted(one.kind for one in each.regions):
            raise InputError(
                f"{each.image} is labelled twice, and differently: in {first.file} and in "
                f"{each.file}. Keep one of them."
            )
    if missing and not found:
        raise InputError(
            f"{missing[0].file} labels {missing[0].name}, but no labelled image is in "
            f"{contents.folder}. Copy the images there, or export them with the labels."
        )
    contents.leave_out(
        {Path(each.name) for each in missing}, "labelled, but not in the folder. Copy them there."
    )
    return {image: each.regions for image, each in found.items()} or None
