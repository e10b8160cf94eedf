import numpy as np
import pytest

from inspector.api import open_inspector
from inspector.config import Pitch
from inspector.protocol.messages import Defect
from inspector.runtime.errors import InputError
from inspector.runtime.typed_toml import read_toml
from inspector.vision.findings.parts import solid_parts
from inspector.vision.grading import grades
from inspector.vision.grading.grades import BoardSize
from inspector.vision.grading.rules import Rules, default_rules, default_rules_text
from tests.support.planks import mark, rules_of

BOARD = BoardSize(1830, 2500)


def grade_board(defects, size, rules):
    return grades.grade_board(defects, [[]] * len(defects), size, rules)


def defect(kind="spot", area=2.0, length=2.0, x=900, y=1200):
    box_mm = x - length / 2, y - 1, x + length / 2, y + 1
    return Defect(
        kind=kind,
        shape=kind,
        score=2,
        box_px=(0, 0, 1, 1),
        box_mm=box_mm,
        x_mm=x,
        y_mm=y,
        area_mm2=area,
        length_mm=length,
    )


@pytest.fixture
def edited(tmp_path):
    def edit(old="", new="", more=""):
        path = tmp_path / "rules.toml"
        path.write_text(default_rules_text().replace(old, new, 1) + more)
        rules = read_toml(path, Rules)
        rules.check_kinds(["stained", "unknown"], "rules")
        return rules

    return edit


@pytest.mark.parametrize(
    ("defects", "expected"),
    [
        ([], ("A", True, "no defects")),
        ([defect()] * 4, ("B", True, "4 defects within grade B")),
        ([defect(area=7.1)] * 2, ("C", False, "spots 14.2 mm² over the 9.15 mm² allowed")),
        ([defect(area=10, x=1)], ("C", False, "spots 10 mm² over the 9.15 mm² allowed")),
        ([defect("line", length=90)], ("B", True, "1 defect within grade B")),
        ([defect("line", length=50)] * 2, ("C", False, "lines 100 mm over the 91.5 mm allowed")),
        ([defect("patch", 900)], ("C", False, "1 patch of 900 mm², none allowed")),
        ([defect("edge", length=9)], ("B", True, "1 defect within grade B")),
        ([defect("edge", length=11)], ("C", False, "damaged edge of 11 mm over the 10 mm allowed")),
    ],
)
def test_the_default_rules(defects, expected):
    assert grade_board(defects, BOARD, default_rules())[:3] == expected


def test_a_grade_that_is_not_accepted_has_its_reason(edited):
    graded = grade_board([defect()], BOARD, edited('["A", "B"]', '["A"]'))
    assert graded == ("B", False, "1 defect of 2 mm², none allowed", "spot")


def test_size_is_judged_only_where_both_edges_are_in_view(edited):
    rules = edited("# width_mm = 1830", "width_mm = 1820")
    assert grade_board([], BOARD, rules) == (
        "C",
        False,
        "width 1830.0 mm is outside 1820 ± 5 mm",
        "size",
    )
    assert grade_board([], BOARD._replace(whole_width=False), rules).accepted


def test_a_margin_ignores_only_what_is_wholly_within_it(edited):
    rules = edited("edge_margin_mm = 0", "edge_margin_mm = 20")
    assert grade_board([defect(area=50, length=8, x=1820)], BOARD, rules).grade == "A"
    assert grade_board([defect(area=50, length=8, x=1812)], BOARD, rules).grade == "C"


def test_zones_tighten_and_ignore(edited):
    rules = edited(
        more="[zone.front]\nx_mm = [0, 500]\n[zone.sink]\nx_mm = [800, 1000]\nignore = true\n"
        '[[limit]]\ngrade = "B"\nzone = "front"\nfrom_area_mm2 = 1\nmax_count = 0\n'
    )
    assert (
        grade_board([defect(x=400)], BOARD, rules).reason
        == "1 defect of 2 mm² in zone front, none allowed"
    )
    assert grade_board([defect(x=400, area=0.5), defect(x=600)], BOARD, rules).grade == "B"
    assert grade_board([defect(area=200)], BOARD, rules).grade == "A"
    assert grade_board([defect("line", length=300)], BOARD, rules).grade == "C"


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ('kind = "spot"', 'kind = "spots"', "limit 2: no defect is of kind 'spots'"),
        ('kind = "spot"', 'zone = "top"', "there is no [zone.top]"),
        ("area_mm2_per_m2 = 2", "area_mm_per_m2 = 2", "Did you mean limit.area_mm2_per_m2?"),
        ("area_mm2_per_m2 = 2", "", "limit 2 limits nothing"),
        ("area_mm2_per_m2 = 2", "area_mm2_per_m2 = -2", "must be greater than or equal to 0"),
        ('["A", "B"]', '["A", "D"]', "must be 'A', 'B' or 'C'"),
        ('accept = ["A", "B"]', "", "accept is missing"),
    ],
)
def test_a_mistake_in_the_rules_is_named(edited, old, new, message):
    with pytest.raises(InputError) as error:
        edited(old, new)
    assert message in str(error.value)


def test_what_has_no_name_counts_against_every_named_kind_unless_the_rules_name_it(edited):
    unknown = [defect().model_copy(update={"kind": "unknown"})]
    no_stains = '[[limit]]\ngrade = "B"\nkind = "stained"\nmax_count = 0\n'
    assert not grade_board(unknown, BOARD, edited(more=no_stains)).accepted
    some_unknown = '[[limit]]\ngrade = "B"\nkind = "unknown"\nmax_count = 3\n'
    assert grade_board(unknown, BOARD, edited(more=no_stains + some_unknown)).accepted


@pytest.mark.parametrize(
    ("limit", "passes", "fails", "reason"),
    [
        (
            "worst_metre_count = 2",
            [mark(0, 10), mark(500, 510), mark(1010, 1020)],
            [mark(0, 10), mark(500, 510), mark(1009.9, 1020), mark(2900, 2910)],
            "3 defects of up to 101 mm² in the worst metre, 2 allowed",
        ),
        (
            'kind = ["live", "dead"], worst_metre_diameter_mm = 30',
            [mark(0, 30, "live"), mark(50, 90, "resin"), mark(1500, 1530, "dead")],
            [mark(0, 30, "live"), mark(500, 530, "dead")],
            "live or dead defects 40 mm in diameter in the worst metre over the 30 mm allowed",
        ),
        (
            'kind = "line", from_length_mm = 50, max_count = 0',
            [mark(0, 49, "line")],
            [mark(0, 49, "line"), mark(100, 150, "line")],
            "1 line of 500 mm², none allowed",
        ),
        (
            'kind = ["live", "dead"], max_diameter_mm = 20',
            [mark(0, 30, "live")],
            [mark(0, 30, "live"), mark(50, 90, "dead")],
            "dead defect of 25 mm in diameter over the 20 mm allowed",
        ),
        (
            "max_width_share = 0.25",
            [mark(0, 40)],
            [mark(0, 42)],
            "defect of 26% of the width over the 25% allowed",
        ),
        (
            "from_diameter_mm = 10, max_diameter_mm = 20, max_count = 1",
            [mark(0, 30), mark(50, 55)],
            [mark(0, 32)],
            "defect of 21 mm in diameter over the 20 mm allowed",
        ),
    ],
)
def test_limits_for_timber(limit, passes, fails, reason):
    plank, rules = BoardSize(100, 3000), rules_of(limit)
    assert grade_board(passes, plank, rules).accepted
    assert grade_board(fails, plank, rules)[:3] == ("C", False, reason)


def test_a_defect_that_is_of_two_listed_kinds_counts_once():
    rules = rules_of('kind = ["spot", "patch"], max_count = 1')
    assert grades.grade_board([mark(0, 90, "patch")], [solid_parts(900, 90)], BOARD, rules).accepted


@pytest.mark.parametrize("pitch", [Pitch(0.5, 0.5), Pitch(0.25, 1), Pitch(1, 0.4)])
def test_a_knot_measures_the_same_in_pixels_of_any_shape(pitch):
    y, x = np.ogrid[0 : 500 : pitch.along, 0 : 200 : pitch.across]
    board = np.random.default_rng(0).normal(160, 2, (y.size, x.size)).astype(np.uint8)
    board[np.hypot((x - 80.1) / 10, (y - 300.1) / 15) < 1] = 70
    inspector = open_inspector(mm_per_px=f"{pitch.across}x{pitch.along}", workers=1)
    result = inspector.inspect(np.pad(board, 40, constant_values=18)).result
    (knot,) = result.defects
    assert (result.width_mm, result.length_mm) == pytest.approx((200, 500), abs=0.5)
    measured = knot.x_mm, knot.y_mm, knot.length_mm, knot.diameter_mm
    assert measured == pytest.approx((80, 300, 30, 25), abs=0.8)
    assert (knot.area_mm2, knot.width_share) == pytest.approx((471, 0.125), rel=0.03)


@pytest.mark.parametrize("given", ["", "x", "1x2x3", "0x1", "nan", "0,5", 0, (1,) * 3, [None]])
def test_an_unusable_pixel_size_is_refused(given):
    with pytest.raises(InputError, match=r"0\.25x0\.5"):
        Pitch.read(given)


@pytest.mark.parametrize("pitch", [(0.5, 0.5), (0.25, 1), (1, 0.25)])
def test_shapes_and_edge_damage_do_not_depend_on_the_pixels_shape(pitch):
    y, x = np.ogrid[0 : 400 : pitch[1], 0 : 300 : pitch[0]]
    board = np.random.default_rng(0).normal(160, 2, (y.size, x.size)).astype(np.uint8)
    for middle_mm, width_mm, length_mm in (80, 4, 16), (200, 16, 4):
        board[(abs(x - middle_mm + 0.1) < width_mm / 2) & (abs(y - 99.9) < length_mm / 2)] = 70
    board[(x < 6) & (abs(y - 300) < 10)] = 18
    inspector = open_inspector(mm_per_px=pitch, workers=1)
    result = inspector.inspect(np.pad(board, 40, constant_values=18)).result
    assert sorted(each.shape for each in result.defects) == ["edge", "spot", "spot"]
    assert result.edge_damage_mm == pytest.approx(6, abs=0.6)
