"""Marks that several good boards have in the same place. They come from the press or a stamp,
and a recipe that took them for normal would accept such marks anywhere.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import Defect
from inspector.runtime.arrays import Floats
from inspector.vision.evidence import EDGE, Evidence, Limit
from inspector.vision.findings.defects import list_defects
from inspector.vision.findings.masks import keep_groups, mark_defects
from inspector.vision.thresholds.untaught import Untaught

_LEAST_BOARDS, _LEAST_SHARE = 3, 0.2
_STRONGEST = 30  # of each board's marks
_STANDS_OUT = 1.5
_SAME_PLACE_MM = 2.0  # plus a quarter of the mark's length
_SAME_SIZE = 2.5  # as a ratio of lengths
_HALO_MM = 3.0


@dataclass(frozen=True)
class RepeatedMark:
    shape: str
    box_mm: tuple[float, float, float, float]
    length_mm: float
    boards: int

    def describe(self, of_boards: int) -> str:
        x0, y0, x1, y1 = self.box_mm
        return (
            f"{self.boards} of the {of_boards} boards have a {self.shape} of "
            f"{self.length_mm:.0f} mm at x {(x0 + x1) / 2:.0f}, y {(y0 + y1) / 2:.0f} mm. It was "
            "left out of teaching, so such a mark is a defect. Check the press. If it is meant "
            "to be there, give it an ignored zone in the rules."
        )


def plain_marks(evidence: Evidence, pitch: Pitch) -> list[Defect]:
    """What stands out on a board by its own measure, a little under the untaught limits.

    There are none if the frame shows only some of its edges: its places are then unknown.
    """
    if len(evidence.edges.outline.sides) not in (0, 4):
        return []
    local = [each for each in evidence.channels if each.family in ("spot", "line")]
    if not local:
        return []
    evidence = replace(evidence, channels=local)
    limits = {
        name: Limit(limit.extent, limit.extent)
        for name, limit in Untaught().limits(evidence).items()
    }
    marks = mark_defects(evidence, limits | {EDGE: Limit(np.inf, np.inf)})
    keep_groups(marks, marks.scores > 1)
    return list_defects(marks, evidence.edges.outline, pitch)[0][:_STRONGEST]


def repeated_marks(boards: Sequence[Sequence[Defect]]) -> list[RepeatedMark]:
    marks = [mark for board in boards for mark in board]
    if not marks:
        return []
    owners = np.repeat(np.arange(len(boards)), [len(board) for board in boards])
    boxes_mm = np.array([mark.box_mm for mark in marks])
    middles_mm = (boxes_mm[:, :2] + boxes_mm[:, 2:]) / 2
    lengths_mm = np.hypot(*(boxes_mm[:, 2:] - boxes_mm[:, :2]).T) + 1
    scores = np.array([mark.score for mark in marks])
    groups, free = [], np.ones(len(marks), np.bool_)
    for at in np.argsort(-scores, kind="stable"):
        near = np.hypot(*(middles_mm - middles_mm[at]).T) <= _SAME_PLACE_MM + lengths_mm[at] / 4
        same = free & near & (np.abs(np.log(lengths_mm / lengths_mm[at])) <= np.log(_SAME_SIZE))
        if len(set(owners[same])) >= max(_LEAST_BOARDS, _LEAST_SHARE * len(boards)):
            free &= ~same
            groups.append((marks[at], same))
    # One that is no stronger than the surface's own marks blinds nothing, and may be its pattern.
    own = np.zeros(len(boards))
    np.maximum.at(own, owners[free], scores[free])
    return [
        RepeatedMark(mark.shape, _around_mm(boxes_mm[same]), mark.length_mm, len(set(owners[same])))
        for mark, same in groups
        if np.median(scores[same]) > _STANDS_OUT * np.median(own)
    ]


def _around_mm(boxes_mm: Floats) -> tuple[float, float, float, float]:
    (x0, y0), (x1, y1) = boxes_mm[:, :2].min(axis=0).tolist(), boxes_mm[:, 2:].max(axis=0).tolist()
    return x0 - _HALO_MM, y0 - _HALO_MM, x1 + _HALO_MM, y1 + _HALO_MM
