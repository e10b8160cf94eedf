"""Which mask files belong to which image, under the names that labelling tools give them."""

import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

_WORD = "(masks?|gt|ground_?truth|labels?|seg|segmentation|anno|annotation)"
_AFFIX = re.compile(rf"[-_. ]{_WORD}$|^{_WORD}[-_. ]", re.IGNORECASE)


def match_masks(
    images: Sequence[Path], image_folder: Path, masks: Sequence[Path], mask_folder: Path
) -> dict[Path, list[Path]]:
    """A mask has its image's name, with or without a word such as "_mask", or lies in a folder
    of that name. Masks that fit no image, or several, are left out.
    """
    by_place: dict[Path, list[Path]] = defaultdict(list)
    by_name: dict[str, list[Path]] = defaultdict(list)
    for image in images:
        for name in image.stem, image.name:
            by_place[image.parent.relative_to(image_folder) / name].append(image)
            by_name[name.casefold()].append(image)
    matched: dict[Path, list[Path]] = defaultdict(list)
    for mask in masks:
        within = mask.parent.relative_to(mask_folder)
        names = mask.stem, _AFFIX.sub("", mask.stem, count=1)
        same_place = (by_place.get(place) for place in (within, *(within / n for n in names)))
        elsewhere = (by_name.get(name.casefold(), []) for name in names)
        owners = next(filter(None, same_place), None)
        for image in owners or next((some for some in elsewhere if len(some) == 1), []):
            matched[image].append(mask)
    return dict(matched)
