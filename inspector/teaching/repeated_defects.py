"""Masks that several good boards have in the same place. They come from the press or a stamp,
and a recipe that took them for normal would accept such marks anywhere.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import Defect
from inspector.runtime.arrays import Floats
from inspector.vision.detectors.lines import Lines
from inspector.vision.detectors.spots import Spots, Tone
from inspector.vision.detectors.texture import WIDESPREAD, Texture
from inspector.vision.evidence import Evidence, Limit, Limits
from inspector.vision.findings.defects import list_defects
from inspector.vision.findings.masks import keep_groups, mask_defects
from inspector.vision.thresholds.untaught import OwnThresholds

_LEAST_BOARDS, _LEAST_SHARE = 3, 0.2
_STRONGEST = 30  # of each board's marks
_STANDS_OUT = 1.5
_SAME_PLACE_MM = 2.0  # plus a quarter of the mark's length
_SAME_SIZE = 2.5  # as a ratio of lengths
_HALO_MM = 3.0


@dataclass(frozen=True)
class RepeatedDefect:
    shape: str
    box_mm: tuple[float, float, float, float]
    length_mm: float
    boards: int

    def overlaps(self, other: RepeatedDefect) -> bool:
        boxes_mm = np.array([self.box_mm, other.box_mm])
        return bool((boxes_mm[:, :2].max(axis=0) <= boxes_mm[:, 2:].min(axis=0)).all())

    def describe(self, of_boards: int) -> str:
        x0, y0, x1, y1 = self.box_mm
        return (
            f"{self.boards} of the {of_boards} boards have a {self.shape} of "
            f"{self.length_mm:.0f} mm at x {(x0 + x1) / 2:.0f}, y {(y0 + y1) / 2:.0f} mm. It was "
            "left out of teaching, so such a mark is a defect. Check the press. If it is meant "
            "to be there, give it an ignored zone in the rules."
        )


def are_many(boards: int, of_boards: int) -> bool:
    return boards >= max(_LEAST_BOARDS, _LEAST_SHARE * of_boards)


def evident_defects(evidence: Evidence, pitch: Pitch) -> list[Defect]:
    """What stands out on a board by its own measure, a little under the untaught limits.

    There are none if the frame shows only some of its edges: its places are then unknown.
    """
    if len(evidence.surface.outline.sides) not in (0, 4):
        return []
    limits = {key: Limit(at.extent, at.extent) for key, at in untaught_limits(evidence).items()}
    return defects_over(evidence, limits, pitch)[:_STRONGEST]


def untaught_limits(evidence: Evidence) -> Limits:
    """Of the channels that see single marks. A print's own knots are odd tiles, and no marks."""
    seeing = (Spots, Lines, Tone) if evidence.plain.placement else (Spots, Lines, Tone, Texture)
    local = [c for c in evidence.channels if c.id.detector in seeing and c.id.variant != WIDESPREAD]
    return OwnThresholds().limits(local)


def defects_over(evidence: Evidence, limits: Limits, pitch: Pitch) -> list[Defect]:
    if not limits:
        return []
    masks = mask_defects(evidence, limits)
    keep_groups(masks, masks.scores > 1)
    return list_defects(masks, evidence.surface.outline, pitch)[0]


def repeated_defects(boards: Sequence[Sequence[Defect]]) -> tuple[RepeatedDefect, ...]:
    defects = [defect for board in boards for defect in board]
    if not defects:
        return ()
    owners = np.repeat(np.arange(len(boards)), [len(board) for board in boards])
    boxes_mm = np.array([defect.box_mm for defect in defects])
    middles_mm = (boxes_mm[:, :2] + boxes_mm[:, 2:]) / 2
    lengths_mm = np.hypot(*(boxes_mm[:, 2:] - boxes_mm[:, :2]).T) + 1
    scores = np.array([defect.score for defect in defects])
    groups, free = [], np.ones(len(defects), np.bool_)
    for at in np.argsort(-scores, kind="stable"):
        near = np.hypot(*(middles_mm - middles_mm[at]).T) <= _SAME_PLACE_MM + lengths_mm[at] / 4
        same = free & near & (np.abs(np.log(lengths_mm / lengths_mm[at])) <= np.log(_SAME_SIZE))
        if are_many(len(set(owners[same])), len(boards)):
            free &= ~same
            groups.append((defects[at], same))
    # One that is no stronger than the surface's own defects blinds nothing, and may be its pattern.
    own = np.zeros(len(boards))
    np.maximum.at(own, owners[free], scores[free])
    return tuple(
        RepeatedDefect(
            defect.shape, around_mm(boxes_mm[same]), defect.length_mm, len(set(owners[same]))
        )
        for defect, same in groups
        if np.median(scores[same]) > _STANDS_OUT * np.median(own)
    )


def around_mm(boxes_mm: Floats) -> tuple[float, float, float, float]:
    (x0, y0), (x1, y1) = boxes_mm[:, :2].min(axis=0).tolist(), boxes_mm[:, 2:].max(axis=0).tolist()
    return x0 - _HALO_MM, y0 - _HALO_MM, x1 + _HALO_MM, y1 + _HALO_MM
