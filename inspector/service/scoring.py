"""Score one board of the line, in the form that is published."""

from typing import NamedTuple

from inspector.protocol.messages import Fault, Result
from inspector.runtime.arrays import Image
from inspector.runtime.images import png_bytes
from inspector.vision.grading.rules import Size
from inspector.vision.pipeline import Inspection, Inspector


class Scored(NamedTuple):
    result: Result
    map_png: bytes
    tone_share: float
    size: Size  # that its recipe asks for
    scored_s: tuple[float, float] | None = None  # from and until


def score(inspector: Inspector, image: Image) -> Scored:
    return _encoded(inspector.inspect(image, whole_in_view=True), inspector)


def refused(inspector: Inspector, shape: tuple[int, int], fault: Fault, reason: str) -> Scored:
    return _encoded(inspector.refuse(shape, fault, reason), inspector)


def _encoded(inspection: Inspection, inspector: Inspector) -> Scored:
    map_png, size = png_bytes(inspection.defect_map), inspector.recipe.rules.size
    return Scored(inspection.result, map_png, inspection.tone_share, size)
