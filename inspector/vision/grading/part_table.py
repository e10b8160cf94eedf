"""A face's defects and the shapes in them as columns of whole numbers, for the limits to count.

A board and the pieces cut from it are graded from the same table, so they cannot disagree by
a rounding.
"""

from collections.abc import Iterable, Sequence

import numpy as np

from inspector.protocol.messages import Defect
from inspector.runtime.arrays import Flags, Floats, Ints
from inspector.vision.classification.classifier import UNKNOWN
from inspector.vision.findings.parts import Part
from inspector.vision.grading.rules import SHAPES, Measure, Rule, Rules, Scope

STEPS_PER_MM = 10  # places along a board count in these steps
METRE = 1000 * STEPS_PER_MM
UNIT = 10**7  # one defect, millimetre or square millimetre in an amount
_FAR = 2**40
_MOST_AMOUNT = 2**62


def to_steps(mm: float) -> int:
    return round(max(-_FAR, min(mm * STEPS_PER_MM, _FAR)))


def allowance(scope: Scope, most: float, area_mm2: Floats | float = 0.0) -> Ints:
    """The greatest amount that a limit allows on boards or pieces of these areas."""
    times = np.asarray(area_mm2) / 1e6 if scope == "m2" else np.ones_like(area_mm2)
    return np.asarray(np.minimum(min(most, _FAR) * UNIT * times, _MOST_AMOUNT).round(), np.int64)


def worst_metre(starts: Ints, ends: Ints, amounts: Ints) -> int:
    """The greatest sum over the defects that reach into one metre, wherever it lies."""
    by_start, by_end = np.argsort(starts), np.argsort(ends)
    passed = np.searchsorted(ends[by_end], starts[by_start] - METRE, "right")
    return int((amounts[by_start].cumsum() - np.r_[0, amounts[by_end].cumsum()][passed]).max())


class PartTable:
    """One row for each defect, then one for each further shape or kind that a defect holds.

    `starts` and `ends` are places along the board; a part has those of its defect.
    """

    def __init__(
        self,
        defects: Sequence[Defect],
        parts: Sequence[Sequence[Part]],
        width_mm: float,
        whole_width: bool,
        rules: Rules,
    ) -> None:
        self._rules = rules
        held = [(at, part) for at, each in enumerate(parts) for part in each[1:]]
        self.owners = np.array([*range(len(defects)), *(at for at, _ in held)], np.int64)
        self._whole = np.arange(len(self.owners)) < len(defects)
        self._numbers: dict[str, int] = {}
        shapes = [*(defect.shape for defect in defects), *(part.shape for _, part in held)]
        self._shapes = self._numbered(shapes)
        self._kinds = self._numbered(defect.kind for defect in defects)[self.owners]

        sizes = [(d.area_mm2, d.length_mm, _diameter_mm(d), True) for d in defects]
        sizes += [(p.area_mm2, p.length_mm, p.diameter_mm, p.counts) for _, p in held]
        columns = np.array(sizes, np.float64).reshape(-1, 4).T * UNIT
        area, length, diameter, count = columns.round().astype(np.int64)
        self.amounts: dict[Measure, Ints] = {
            "count": count,
            "area_mm2": area,
            "length_mm": length,
            "diameter_mm": diameter,
            "width_share": (diameter / width_mm).round().astype(np.int64),
        }

        boxes_mm = np.array([defect.box_mm for defect in defects]).reshape(-1, 4)[self.owners]
        self._left_mm, top_mm, self._right_mm, bottom_mm = boxes_mm.T
        # Outward, and a box that was clipped flat at the board's end still lies on the board.
        self.ends = np.maximum(np.ceil(bottom_mm * STEPS_PER_MM - 1e-6), 1).astype(np.int64)
        starts = np.floor(top_mm * STEPS_PER_MM + 1e-6).astype(np.int64)
        self.starts = np.minimum(starts, self.ends - 1)

        self._ignored = np.zeros(len(self.owners), np.bool_)
        if whole_width and (margin_mm := rules.edge_margin_mm):
            self._ignored |= (self._right_mm <= margin_mm) | (self._left_mm >= width_mm - margin_mm)
        for zone in rules.zone.values():
            if zone.ignore:
                low, high = np.transpose([zone.x_mm, zone.y_mm])
                self._ignored |= ((boxes_mm[:, :2] >= low) & (boxes_mm[:, 2:] <= high)).all(axis=1)
        # What has no name may be of any kind, unless the rules say what to do with it.
        self._wildcard = [] if any(UNKNOWN in rule.kinds for rule in rules.limit) else [UNKNOWN]

    def limited(self, rule: Rule) -> Flags:
        """The rows that the rule counts, if they reach into its `stretch`."""
        kinds = rule.kinds
        named = [kind for kind in kinds if kind not in SHAPES]
        named += self._wildcard if named else []
        by_shape = self._among([*kinds, *named])[self._shapes]
        as_whole = self._among(named)[self._kinds] | ("any" in kinds)
        if len(kinds) > 1:  # a patch, and the spot in it, are one defect
            as_whole |= by_shape[self.owners]
        rows = np.where(as_whole, self._whole, by_shape) & ~self._ignored
        least: dict[Measure, float] = {
            "area_mm2": rule.from_area_mm2,
            "length_mm": rule.from_length_mm,
            "diameter_mm": rule.from_diameter_mm,
        }
        for measure, amount in least.items():
            if amount:
                rows &= self.amounts[measure] >= allowance("each", amount)
        if rule.zone is not None:
            left_mm, right_mm = self._rules.zone[rule.zone].x_mm
            rows &= (self._left_mm <= right_mm) & (self._right_mm >= left_mm)
        return np.asarray(rows)

    def stretch(self, rule: Rule, lengths: Ints, has_ends: bool = True) -> tuple[Ints, Ints]:
        """On boards of these lengths, the rule counts what ends after the first place and starts
        before the second.
        """
        margin = to_steps(self._rules.edge_margin_mm) if has_ends else 0
        after, before = np.full_like(lengths, margin), lengths - margin
        if rule.zone is not None:  # touching it is enough
            first, last = map(to_steps, self._rules.zone[rule.zone].y_mm)
            after, before = np.maximum(after, first - 1), np.minimum(before, last + 1)
            after = np.where((first > lengths) | (last < 0), _FAR, after)  # it lies off the board
        return after, before

    def kinds_among(self, rule: Rule, rows: Ints) -> list[str]:
        """Of a rule that lists several kinds, those that these rows are of."""
        if len(rule.kinds) == 1:
            return rule.kinds
        present = {*self._shapes[rows], *self._kinds[rows[self._whole[rows]]]}
        kinds = [k for k in (*rule.kinds, *self._wildcard) if self._numbers.get(k) in present]
        return kinds or rule.kinds

    def _numbered(self, names: Iterable[str]) -> Ints:
        numbers = self._numbers
        return np.array([numbers.setdefault(name, len(numbers)) for name in names], np.int64)

    def _among(self, names: Sequence[str]) -> Flags:
        """For each name's number."""
        return np.array([name in names for name in self._numbers], np.bool_)


def _diameter_mm(defect: Defect) -> float:
    if defect.diameter_mm is None:
        return Part(defect.shape, defect.area_mm2, defect.length_mm).diameter_mm
    return defect.diameter_mm
