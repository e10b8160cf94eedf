"""From defects and rules to a grade, with a reason that an operator understands."""

from collections.abc import Sequence
from typing import NamedTuple

from inspector.config import Pitch
from inspector.protocol.messages import Defect
from inspector.vision.classification.classifier import UNKNOWN
from inspector.vision.findings.parts import Part
from inspector.vision.geometry.outline import Outline
from inspector.vision.grading.rules import SHAPES, Grade, Rule, Rules, Size, Zone

_WORDS = {
    "any": ("defect", "defects"),
    "patch": ("patch", "patches"),
    "edge": ("damaged edge", "damaged edges"),
}


class BoardSize(NamedTuple):
    width_mm: float
    length_mm: float
    whole_width: bool = True  # both of its edges are in view
    whole_length: bool = True
    out_of_square_degrees: float = 0.0

    @classmethod
    def of(cls, outline: Outline, pitch: Pitch) -> "BoardSize":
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

    counted = [
        (defect, [Part(defect.shape, defect.area_mm2, defect.length_mm), *held[1:]])
        for defect, held in zip(defects, parts, strict=True)
        if not _ignored(defect, size, rules)
    ]
    area_m2 = size.width_mm * size.length_mm / 1e6
    breaches: dict[str, list[_Breach]] = {"A": [], "B": []}
    # What has no name may be of any kind, unless the rules say what to do with it.
    wildcard = None if any(rule.kind == UNKNOWN for rule in rules.limit) else UNKNOWN
    for rule in rules.limit:
        mine = [
            (defect, part)
            for defect, held in counted
            if rule.zone is None or _reaches(defect, rules.zone[rule.zone])
            for part in _limited_parts(rule, defect, held, wildcard)
            if part.area_mm2 >= rule.from_area_mm2
        ]
        if mine and (breach := _breach(rule, [part for _, part in mine], area_m2)):
            largest = max(mine, key=lambda pair: pair[1].area_mm2)[0]
            within = rule.kind in SHAPES and largest.shape != rule.kind
            if within:
                breach += f", counting what lies in a {_words(largest.shape)[0]}"
            breaches[rule.grade].append(_Breach(breach, largest.shape, within))
    grade: Grade = "C" if breaches["B"] else "B" if breaches["A"] else "A"
    accepted = grade in rules.accept
    if grade == "A" or (accepted and grade == "B"):
        reason = f"{_some('any', len(defects))} within grade {grade}" if defects else "no defects"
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


def _ignored(defect: Defect, size: BoardSize, rules: Rules) -> bool:
    x0, y0, x1, y1 = defect.box_mm
    margin = rules.edge_margin_mm
    if margin and (
        (size.whole_width and (x1 <= margin or x0 >= size.width_mm - margin))
        or (size.whole_length and (y1 <= margin or y0 >= size.length_mm - margin))
    ):
        return True
    return any(
        zone.x_mm[0] <= x0 and x1 <= zone.x_mm[1] and zone.y_mm[0] <= y0 and y1 <= zone.y_mm[1]
        for zone in rules.zone.values()
        if zone.ignore
    )


def _limited_parts(
    rule: Rule, defect: Defect, held: list[Part], wildcard: str | None
) -> list[Part]:
    if rule.kind in SHAPES:
        return [part for part in held if part.shape == rule.kind]
    if rule.kind == "any" or defect.kind in (rule.kind, wildcard):
        return held[:1]
    return [part for part in held if part.shape in (rule.kind, wildcard)]


def _reaches(defect: Defect, zone: Zone) -> bool:
    x0, y0, x1, y1 = defect.box_mm
    return x0 <= zone.x_mm[1] and zone.x_mm[0] <= x1 and y0 <= zone.y_mm[1] and zone.y_mm[0] <= y1


def _breach(rule: Rule, parts: list[Part], area_m2: float) -> str | None:
    one, many = _words(rule.kind)
    where = f" in zone {rule.zone}" if rule.zone else ""
    areas, lengths = [part.area_mm2 for part in parts], [part.length_mm for part in parts]
    count = sum(part.counts for part in parts)
    if rule.max_count is not None and count > rule.max_count:
        size = f"{'up to ' if count > 1 else ''}{_figure(max(areas))} mm²"
        return f"{_some(rule.kind, count)} of {size}{where}, {rule.max_count or 'none'} allowed"
    for what, amount, unit, allowed, per in (
        (f"{one} of", max(areas), "mm²", rule.max_area_mm2, 1),
        (f"{one} of", max(lengths), "mm", rule.max_length_mm, 1),
        (many, sum(areas), "mm²", rule.area_mm2_per_m2, area_m2),
        (many, sum(lengths), "mm", rule.length_mm_per_m2, area_m2),
    ):
        if allowed is not None and amount > allowed * per:
            limit = f"{_figure(allowed * per)} {unit}"
            return f"{what} {_figure(amount)} {unit}{where} over the {limit} allowed"
    return None


def _words(kind: str) -> tuple[str, str]:
    return _WORDS.get(
        kind, (kind, f"{kind}s") if kind in SHAPES else (f"{kind} defect", f"{kind} defects")
    )


def _some(kind: str, count: int) -> str:
    return f"{count} {_words(kind)[count != 1]}"


def _figure(value: float) -> str:
    return f"{value:.0f}" if value >= 100 else f"{value:.3g}" if value >= 1 else f"{value:.2g}"
