"""From defects and rules to a grade, with a reason that an operator understands."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import Defect
from inspector.runtime.arrays import Ints
from inspector.vision.findings.parts import Part
from inspector.vision.geometry.outline import Outline
from inspector.vision.grading.part_table import UNIT, PartTable, allowance, to_steps, worst_metre
from inspector.vision.grading.rules import SHAPES, Grade, Rule, Rules, Size

_WORDS = {
    "any": ("defect", "defects"),
    "spot": ("spot", "spots"),
    "line": ("line", "lines"),
    "patch": ("patch", "patches"),
    "edge": ("damaged edge", "damaged edges"),
}
_UNITS = {
    "area_mm2": (1, " mm²", ""),
    "length_mm": (1, " mm", ""),
    "diameter_mm": (1, " mm", " in diameter"),
    "width_share": (100, "%", " of the width"),
}


class BoardSize(NamedTuple):
    width_mm: float
    length_mm: float
    whole_width: bool = True  # both of its edges are in view
    whole_length: bool = True
    out_of_square_degrees: float = 0.0

    @classmethod
    def of(cls, outline: Outline, pitch: Pitch) -> BoardSize:
        whole = outline.whole_width, outline.whole_length
        return cls(*outline.size_mm(pitch), *whole, outline.out_of_square_degrees(pitch))

    @property
    def measured_mm(self) -> tuple[float | None, float | None]:
        """The width and the length; None for one that lacks an edge."""
        return (
            self.width_mm if self.whole_width else None,
            self.length_mm if self.whole_length else None,
        )


class Grading(NamedTuple):
    grade: Grade
    accepted: bool
    reason: str
    cause: str | None = None  # of a reject, in one word


class GradedFace(NamedTuple):
    """What one face of a board was graded on, so that pieces of it can be graded too."""

    defects: Sequence[Defect]
    parts: Sequence[Sequence[Part]]
    size: BoardSize
    rules: Rules


class _Breach(NamedTuple):
    reason: str
    cause: str
    within_another_shape: bool


def grade_board(
    defects: Sequence[Defect], parts: Sequence[Sequence[Part]], size: BoardSize, rules: Rules
) -> Grading:
    """`parts` has the shapes that each defect holds, beginning with its own."""
    if reason := _wrong_size(size, rules.size):
        return Grading("C", False, reason, "size")
    if (degrees := size.out_of_square_degrees) > (most := rules.size.square_degrees):
        reason = f"a corner is {degrees:.1f}° out of square, {most:g}° allowed"
        return Grading("C", False, reason, "square")

    breaches = _breaches(defects, parts, size, rules)
    grade: Grade = "C" if breaches["B"] else "B" if breaches["A"] else "A"
    accepted = grade in rules.accept
    if grade == "A" or (accepted and grade == "B"):
        reason = f"{_some(['any'], len(defects))} within grade {grade}" if defects else "no defects"
        if accepted:
            return Grading(grade, True, reason)
        return Grading(grade, False, f"grade {grade} is not accepted", "grade")
    broken = breaches["B"] or breaches["A"]
    broken = [each for each in broken if not each.within_another_shape] or broken
    reason = "; ".join(each.reason for each in broken[:3])
    return Grading(grade, accepted, reason, None if accepted else broken[0].cause)


def _wrong_size(size: BoardSize, allowed: Size) -> str | None:
    measured_mm, choices = size.measured_mm, allowed.choices
    if not choices or allowed.matching(*measured_mm):
        return None
    nearest = min(choices, key=lambda choice: choice.off_mm(*measured_mm))
    among = f"; the nearest allowed size is {nearest.words}" if len(choices) > 1 else ""
    return next(
        f"{word} {mm:.1f} mm is outside {wanted:g} ± {allowed.tolerance_mm:g} mm{among}"
        for word, mm, wanted in zip(
            ("width", "length"), measured_mm, (nearest.width_mm, nearest.length_mm), strict=True
        )
        if mm and wanted and abs(mm - wanted) > allowed.tolerance_mm
    )


def _breaches(
    defects: Sequence[Defect], parts: Sequence[Sequence[Part]], size: BoardSize, rules: Rules
) -> dict[str, list[_Breach]]:
    breaches: dict[str, list[_Breach]] = {"A": [], "B": []}
    if not defects:
        return breaches
    table = PartTable(defects, parts, size.width_mm, size.whole_width, rules)
    length = np.array(max(to_steps(size.length_mm), table.starts.max() + 1))
    for rule in rules.limit:
        after, before = table.stretch(rule, length, size.whole_length)
        rows = np.flatnonzero(table.limited(rule) & (table.ends > after) & (table.starts < before))
        if rows.size and (breach := _breach(rule, table, rows, size)):
            largest = defects[table.owners[rows[table.amounts["area_mm2"][rows].argmax()]]]
            within = set(rule.kinds) <= set(SHAPES) and largest.shape not in rule.kinds
            if within:
                breach += f", counting what lies in a {_words([largest.shape])[0]}"
            breaches[rule.grade].append(_Breach(breach, largest.shape, within))
    return breaches


def _breach(rule: Rule, table: PartTable, rows: Ints, size: BoardSize) -> str | None:
    for measure, scope, most in rule.limits:
        amounts = table.amounts[measure][rows]
        if scope == "metre":
            total = worst_metre(table.starts[rows], table.ends[rows], amounts)
        else:
            total = int(amounts.max() if scope == "each" else amounts.sum())
        allowed = int(allowance(scope, most, size.width_mm * size.length_mm))
        if total <= allowed:
            continue
        kinds = table.kinds_among(rule, rows[amounts == total] if scope == "each" else rows)
        one, many = _words(kinds)
        where = f" in zone {rule.zone}" if rule.zone else ""
        if scope == "metre":
            where += " in the worst metre"
        if measure == "count":
            count, largest = total // UNIT, table.amounts["area_mm2"][rows].max() / UNIT
            area = f"{'up to ' if count > 1 else ''}{_figure(largest)} mm²"
            return f"{_some(kinds, count)} of {area}{where}, {int(most) or 'none'} allowed"
        factor, unit, meaning = _UNITS[measure]
        found, limit = (f"{_figure(each * factor / UNIT)}{unit}" for each in (total, allowed))
        what = f"{one} of" if scope == "each" else many
        return f"{what} {found}{meaning}{where} over the {limit} allowed"
    return None


def _words(kinds: Sequence[str]) -> tuple[str, str]:
    """For one, and for several."""
    if len(kinds) == 1 and kinds[0] in _WORDS:
        return _WORDS[kinds[0]]
    return f"{' or '.join(kinds)} defect", f"{' or '.join(kinds)} defects"


def _some(kinds: Sequence[str], count: int) -> str:
    return f"{count} {_words(kinds)[count != 1]}"


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"
