"""One result for a board whose two faces were inspected apart."""

from inspector.protocol.messages import Defect, Result
from inspector.vision.cutting.cut_list import cut_list
from inspector.vision.pipeline import Inspection


def join_faces(top: Inspection, bottom: Inspection, mirrored: bool = True) -> Result:
    """The worse face decides, and a fault of either is the board's. Each has its own recipe.

    Both images have the leading edge at the top. A camera that looks up sees the board's left
    edge on its right, so a bottom defect's x becomes that face's measured width less its x, and
    its box's sides swap. Pass `mirrored=False` if the station has flipped its image already.
    y is the same on both faces. `box_px`, and the zones of the bottom's rules, stay as the bottom's
    image shows them. For a face that was not seen, pass `Inspector.refuse`'s result.

    The recipe and the size are the top's. The pieces are those of the top's `[cutting]`, or else
    of the bottom's, and each reaches its grade on both faces.
    """
    upper, lower = top.result, bottom.result
    name, worse = max(("top", upper), ("bottom", lower), key=lambda face: _badness(face[1]))
    below = [_from_below(defect, lower.width_mm if mirrored else None) for defect in lower.defects]
    defects = sorted([*upper.defects, *below], key=lambda defect: -defect.score)
    grades = [each.grade for each in (upper, lower) if each.grade]
    damage_mm = [each.edge_damage_mm for each in (upper, lower) if each.edge_damage_mm is not None]

    pieces = None if upper.pieces is None and lower.pieces is None else ()
    faces = [each.face for each in (top, bottom) if each.face and not worse.fault]
    cutting = next((face.rules.cutting for face in faces if face.rules.cutting), None)
    joined = {
        "bottom_recipe": lower.recipe,
        "bottom_rules": lower.rules,
        "bottom_corners_px": lower.corners_px,
        "verdict": worse.verdict,
        "fault": worse.fault,
        "grade": None if worse.fault else max(grades),
        "reason": f"{name}: {worse.reason}" if any(_badness(worse)) else worse.reason,
        "cause": worse.cause,
        "matches": worse.matches,
        "score": max(upper.score, lower.score),
        "width_mm": upper.width_mm or lower.width_mm,
        "length_mm": upper.length_mm or lower.length_mm,
        "edge_damage_mm": max(damage_mm, default=None),
        "defects": tuple(defects),
        "pieces": cut_list(faces, cutting) if cutting and len(faces) == 2 else pieces,
    }
    return upper.model_copy(update=joined)


def _badness(result: Result) -> tuple[bool, bool, int, int]:
    grade = "ABC".index(result.grade or "C")
    return result.fault is not None, result.verdict == "reject", grade, len(result.defects)


def _from_below(defect: Defect, width_mm: float | None) -> Defect:
    moved: dict[str, object] = {"face": "bottom"}
    if width_mm is not None:
        x0, y0, x1, y1 = defect.box_mm
        left, middle, right = (max(round(width_mm - x, 3), 0.0) for x in (x1, defect.x_mm, x0))
        moved |= {"x_mm": middle, "box_mm": (left, y0, right, y1)}
    return defect.model_copy(update=moved)
