"""A first look at each board that is offered for teaching."""

import hashlib
from collections.abc import Sequence
from typing import NamedTuple

from inspector.config import Pitch
from inspector.runtime.errors import InputError
from inspector.runtime.workers import Workers
from inspector.teaching.few_boards import is_plain
from inspector.teaching.samples import KEPT_BYTES, Sample
from inspector.vision.detectors.tiling import suited_tiles
from inspector.vision.geometry.focus import edge_blur_px
from inspector.vision.geometry.in_view import check_not_blank
from inspector.vision.geometry.silhouette import NotInspectable
from inspector.vision.geometry.surface import find_surface
from inspector.vision.grading.grades import BoardSize


class Survey(NamedTuple):
    digest: bytes
    tile_px: int
    grey_step: int
    size: BoardSize
    edge_blur_px: float | None
    area_px: int
    plain: bool


def survey_all(
    samples: Sequence[Sample], pitch: Pitch, workers: Workers
) -> tuple[dict[Sample, Survey], dict[str, str], list[str]]:
    """The usable boards, why others are left out, and the errors of unreadable files."""

    def survey(sample: Sample) -> Survey | Exception:
        try:
            surface = find_surface(image := sample.read())
            check_not_blank(image, surface.outline)
        except (InputError, NotInspectable) as error:
            return error
        digest, outline = hashlib.sha256(surface.pixels.data).digest(), surface.outline
        surface = sample.left_out.cover(surface)
        if surface.pixels.size * len(samples) <= KEPT_BYTES:
            sample.kept = surface
        size = BoardSize.of(outline, pitch)
        return Survey(
            digest,
            *suited_tiles(surface),
            size,
            edge_blur_px(image, outline),
            surface.pixels.size,
            is_plain(surface),
        )

    surveys, left_out, unreadable = {}, {}, []
    first: dict[bytes, Sample] = {}
    for sample, found in zip(samples, workers.map(survey, samples), strict=True):
        if isinstance(found, InputError):
            named = sample.name in str(found)
            unreadable.append(str(found) if named else f"{sample.name}: {found}")
        elif isinstance(found, Exception):
            left_out[sample.name] = str(found)
        elif first.setdefault(found.digest, sample) is not sample:
            # A copy would be scored by a model that has seen it.
            left_out[sample.name] = f"a copy of {first[found.digest].name}"
        else:
            surveys[sample] = found
    return surveys, left_out, unreadable
