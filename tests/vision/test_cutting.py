import json
from functools import cache

import numpy as np
import pytest

from inspector.config import Pitch
from inspector.protocol.messages import Fault, Result
from inspector.runtime.errors import InputError
from inspector.service.decision import decide
from inspector.service.tracking.announcements import Pairing
from inspector.service.tracking.travel import Travel
from inspector.vision.cutting.cut_list import cut_list
from inspector.vision.cutting.yields import CutYield
from inspector.vision.faces import join_faces
from inspector.vision.findings.pictures import annotate
from inspector.vision.grading.grades import BoardSize, GradedFace, grade_board
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe
from tests.support.planks import cutting, mark, rules_of

CLEAR = rules_of("max_count = 0", cutting=cutting(4, (620, "A", 2.0), (300, "A", 0.5)))
GRID_MM = 50  # every measure of the random cases is a multiple, and so is some best list
LIMITS = (
    "max_count = 2",
    'grade = "A", max_count = 1, from_length_mm = 100',
    'grade = "A", worst_metre_count = 1',
    "worst_metre_count = 2",
    "worst_metre_diameter_mm = 150",
    'kind = ["line", "edge"], worst_metre_length_mm = 300',
    'kind = "edge", max_length_mm = 60',
    "area_mm2_per_m2 = 20000",
    'grade = "A", kind = "line", length_mm_per_m2 = 1500',
    'grade = "A", max_width_share = 0.5',
    'zone = "end", max_count = 0',
    'zone = "far", worst_metre_count = 1',
)
# A zone holds what touches it, so these end just short of the grid.
ZONES = {
    "end": {"y_mm": [0, 199.9], "x_mm": [0, 55]},
    "far": {"y_mm": [400.1, 1599.9]},
    "side": {"x_mm": [75, 100], "ignore": True},
}


def face(defects, length_mm, rules, **size):
    return GradedFace(defects, [[]] * len(defects), BoardSize(100, length_mm, **size), rules)


def spans(pieces):
    return [(piece.from_mm, piece.to_mm) for piece in pieces]


def grade_of_piece(whole, from_mm, to_mm):
    """Saw it off, and grade it as any board."""
    own = []
    for defect in whole.defects:
        x0, y0, x1, y1 = defect.box_mm
        if y0 < to_mm and y1 > from_mm:
            box_mm = x0, max(y0, from_mm) - from_mm, x1, min(y1, to_mm) - from_mm
            own.append(defect.model_copy(update={"box_mm": box_mm}))
    size = whole.size._replace(length_mm=to_mm - from_mm)
    return grade_board(own, [[]] * len(own), size, whole.rules).grade


def brute_force(faces, saw):
    @cache
    def best_from(at_mm):
        if at_mm >= faces[0].size.length_mm:
            return 0
        return max(
            [best_from(at_mm + GRID_MM)]
            + [
                piece.value + best_from(end_mm + saw.kerf_mm)
                for piece in saw.piece
                if (end_mm := at_mm + piece.length_mm) <= faces[0].size.length_mm
                and all(grade_of_piece(each, at_mm, end_mm) <= piece.grade for each in faces)
            ]
        )

    return best_from(0)


@pytest.mark.parametrize("seed", range(120))
def test_a_cut_list_equals_the_best_that_brute_force_finds(seed):
    random = np.random.default_rng(seed)

    def some_mm(least, most):
        return GRID_MM * int(random.integers(least, most))

    length_mm, faces = some_mm(20, 70), []
    sorts = [
        (mm := some_mm(2, 32), str(random.choice([*"AABBBC"])), mm * random.uniform(0.5, 2) // 1)
        for _ in range(random.integers(1, 5))
    ]
    for _ in range(random.integers(1, 3)):
        limits = random.choice(LIMITS, random.integers(1, 4), replace=False)
        saw = cutting(some_mm(0, 3), *sorts)
        rules = rules_of(*limits, zone=ZONES, edge_margin_mm=0, cutting=saw)
        defects = []
        for _ in range(random.integers(0, 10)):
            y0, x0 = some_mm(0, length_mm // GRID_MM), int(random.integers(0, 90))
            kind = str(random.choice(["spot", "line", "edge"]))
            defects.append(mark(y0, min(y0 + some_mm(1, 6), length_mm), kind, (x0, x0 + 10)))
        whole = face(defects, length_mm, rules, whole_width=False)
        margin = {"edge_margin_mm": float(some_mm(0, 3))}
        faces.append(whole._replace(rules=rules.model_copy(update=margin)))
    pieces = cut_list(faces, rules.cutting)
    assert sum(piece.value for piece in pieces) == brute_force(faces, rules.cutting)
    free_mm = 0
    for piece in pieces:
        assert free_mm <= piece.from_mm < piece.to_mm <= length_mm
        assert (piece.to_mm - piece.from_mm, piece.grade, piece.value) in sorts
        assert all(grade_of_piece(f, piece.from_mm, piece.to_mm) <= piece.grade for f in faces)
        free_mm = piece.to_mm + rules.cutting.kerf_mm


@pytest.mark.parametrize(
    ("gap_mm", "expected"), [(620, [(100.3, 720.3)]), (619.9, [(100.3, 400.3), (404.3, 704.3)])]
)
def test_a_piece_fits_between_two_defects_to_a_tenth_of_a_millimetre(gap_mm, expected):
    defects = [mark(0, 100.3), mark(100.3 + gap_mm, 800)]
    assert spans(cut_list([face(defects, 800, CLEAR)], CLEAR.cutting)) == expected


def test_the_ends_need_no_kerf_unless_they_are_out_of_square():
    assert spans(cut_list([face([], 1244, CLEAR)], CLEAR.cutting)) == [(0, 620), (624, 1244)]
    skewed = face([], 640, CLEAR, out_of_square_degrees=5)
    assert spans(cut_list([skewed], CLEAR.cutting)) == [(8.8, 628.8)]


def test_a_wrong_length_is_cut_and_a_wrong_width_is_not():
    assert cut_list([face([], 700, CLEAR.for_size(100, 3000))], CLEAR.cutting)
    assert not cut_list([face([], 700, CLEAR.for_size(150, 700))], CLEAR.cutting)


def test_an_ignored_zone_stays_on_the_board_and_hides_nothing_elsewhere():
    zone = {"stamp": {"y_mm": [100, 200], "ignore": True}}
    rules = rules_of("max_count = 0", zone=zone, cutting=cutting(4, (620, "A", 1)))
    defects = [mark(120, 180), mark(800, 820)]
    assert spans(cut_list([face(defects, 1400, rules)], rules.cutting)) == [(0, 620)]


def test_an_absurd_length_is_refused():
    with pytest.raises(InputError, match="up to 30 m"):
        cut_list([face([], 3e6, CLEAR)], CLEAR.cutting)


def plank(*holes_mm):
    """100 x 2000 mm, in pixels of 0.5 x 1 mm."""
    board = np.random.default_rng(0).normal(160, 2, (2000, 200)).astype(np.uint8)
    for x, y in holes_mm:
        board[y : y + 12, 2 * x : 2 * x + 24] = 70
    return np.pad(board, 40, constant_values=18)


def inspect(image, rules=CLEAR):
    return Inspector(Pitch(0.5, 1), recipe=Recipe(rules=rules)).inspect(image)


def test_a_rejected_plank_lists_its_pieces_and_shows_them():
    result = inspect(image := plank((20, 700))).result
    assert result.verdict == "reject"
    assert json.loads(result.model_dump_json())["pieces"] == [
        {"from_mm": 0, "to_mm": 620, "grade": "A", "value": 2},
        {"from_mm": 712, "to_mm": 1332, "grade": "A", "value": 2},
        {"from_mm": 1336, "to_mm": 1956, "grade": "A", "value": 2},
    ]
    assert CutYield.of(result).words == "3 pieces worth 6, a yield of 93.0%"
    picture = annotate(image, result)
    lit = ((picture.min(axis=2) > 140) & (picture.max(axis=2) < 180)).mean(axis=1) > 0.5
    rows = np.count_nonzero(np.diff(lit.astype(int)) == 1)
    assert rows > 1 and lit.sum() / rows > 100  # the plank's width, in each row


def test_a_plank_with_a_fault_is_cropped_from_a_wide_image_and_so_is_a_bottom():
    def width_px(picture):
        lit = ((picture.min(axis=2) > 140) & (picture.max(axis=2) < 180)).mean(axis=1) > 0.5
        return lit.sum() / max(np.count_nonzero(np.diff(lit.astype(int)) == 1), 1)

    left, right = (
        np.pad(plank(), ((0, 0), at), constant_values=18) for at in ((300, 2900), (2900, 300))
    )
    joined = join_faces(inspect(left), inspect(right))
    assert width_px(annotate(right, joined, face="bottom")) > 100
    left[1000:1900, :1200] = 0
    assert width_px(annotate(left, Inspector().refuse(left.shape, "missing_frame", "").result)) > 80


def test_without_cutting_there_is_no_list():
    result = inspect(plank(), rules_of("max_count = 0")).result
    assert "pieces" not in json.loads(result.model_dump_json())


def test_a_fault_leaves_no_pieces_whenever_it_is_found():
    assert inspect(np.full((400, 400), 255, np.uint8)).result.pieces == ()
    result = inspect(plank()).result
    late = decide(result, Travel(broken="slipped"), Pairing(), None).result
    assert result.pieces and late.pieces == () and CutYield.of(late) == CutYield()
    with pytest.raises(ValueError, match="no pieces"):
        Result(**dict(late) | {"pieces": result.pieces})


def test_the_worse_face_decides_and_pieces_must_be_good_on_both():
    top, bottom = inspect(plank()), inspect(plank((20, 300)), rules_of("max_count = 0"))
    joined = join_faces(top, bottom)
    assert (joined.verdict, joined.grade, joined.cause) == ("reject", "C", "spot")
    assert joined.reason == f"bottom: {bottom.result.reason}"
    assert spans(joined.pieces) == [(0, 300), (312, 612), (616, 1236), (1240, 1860)]
    (defect,) = joined.defects
    assert (defect.face, defect.box_mm, defect.x_mm) == ("bottom", (68, 300, 80, 312), 74)
    assert join_faces(top, bottom, mirrored=False).defects[0].x_mm == 26
    assert join_faces(bottom, top).pieces == joined.pieces
    assert join_faces(top, top).verdict == "accept"


def test_a_fault_of_either_face_is_the_boards():
    seen = inspect(plank())
    unseen = Inspector().refuse((8, 8), Fault.NOT_SEEN, "not seen")
    for joined in join_faces(seen, unseen), join_faces(unseen, seen):
        assert (joined.verdict, joined.fault, joined.grade) == ("reject", Fault.NOT_SEEN, None)
        assert joined.pieces == ()
