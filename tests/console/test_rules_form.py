"""Rules pass through the form whole, and its errors are in the form's own words."""

import tomllib

import pytest

from inspector.console.rules_edits import differences, edited_text
from inspector.console.rules_form import LIMITS, FormError, from_fields, to_fields
from inspector.console.typed_numbers import typed_number
from inspector.vision.grading.rules import Rule, Rules, default_rules, default_rules_text

GROWN = """format = 2
accept = ["B", "A"]
[size]
allowed = [{width_mm = 2070, length_mm = 2800}, {width_mm = 1300}]
[zone.sink]
x_mm = [600, 1200]
[[limit]]
grade = "A"
kind = ["spot", "knot"]  # as the buyer asks
from_diameter_mm = 10
worst_metre_count = 2
[[limit]]
grade = "B"
zone = "sink"
max_width_share = 0.25  # a quarter
[cutting]
kerf_mm = 4
[[cutting.piece]]
length_mm = 620  # a door
grade = "A"
value = 2.0
"""


def parsed(text):
    return Rules.model_validate(tomllib.loads(text))


def edit(text, changes):
    old = parsed(text)
    kinds = [kind for rule in old.limit for kind in rule.kinds]
    new = from_fields(to_fields(old) | changes, old, kinds)
    return edited_text(text, new), list(differences(old, new))


@pytest.mark.parametrize("text", [default_rules_text(), GROWN], ids=["default", "grown"])
def test_an_untouched_form_changes_no_letter(text):
    assert edit(text, {"limit.9.grade": "B", "piece.5.grade": "B"}) == (text, [])


def test_the_form_has_every_key_of_a_limit():
    assert {*LIMITS, "grade", "kind", "zone"} == set(Rule.model_fields)


def test_every_part_can_be_edited_and_comments_stay():
    changes = {"allowed.1.remove": "on", "allowed.2.width_mm": "1 830", "cutting.kerf_mm": "3,5"}
    changes |= {"limit.0.kind.line": "on", "limit.1.max_width_share": "0,5", "zone.0.y_mm.1": "90"}
    changes |= {"limit.2.grade": "B", "limit.2.worst_metre_area_mm2": "70"}
    changes |= {"piece.1.length_mm": "900", "piece.1.grade": "C", "piece.1.value": "1"}
    text, words = edit(GROWN, changes)
    rules = parsed(text)
    assert [size.width_mm for size in rules.size.choices] == [2070, 1830]
    assert rules.limit[0].kinds == ["spot", "knot", "line"]
    assert (rules.limit[1].max_width_share, rules.limit[2].worst_metre_area_mm2) == (0.5, 70)
    assert (rules.cutting.kerf_mm, rules.cutting.piece[1].length_mm) == (3.5, 900)
    assert rules.zone["sink"].y_mm[1] == 90
    assert all(comment in text for comment in ("as the buyer asks", "a quarter", "a door"))
    assert {"“Kerf, mm” 4 → 3.5", "added size 1830 mm wide", "changed zone sink"} <= set(words)


def test_parts_can_be_added_to_the_default_rules_and_removed_again():
    changes = {"allowed.0.width_mm": "1830", "allowed.1.length_mm": "2800", "limit.1.remove": "on"}
    changes |= {"zone.0.name": "the sink", "zone.0.x_mm.1": "600.5", "limit.0.zone": "the sink"}
    changes |= {"cutting.kerf_mm": "4", "piece.0.length_mm": "620"}
    text, _ = edit(default_rules_text(), changes | {"piece.0.grade": "A", "piece.0.value": "2"})
    rules = parsed(text)
    assert (len(rules.limit), len(rules.size.choices), len(rules.cutting.piece)) == (4, 2, 1)
    assert (rules.limit[0].zone, rules.zone["the sink"].x_mm[1]) == ("the sink", 600.5)
    gone = dict.fromkeys(("piece.0.remove", "zone.0.remove", "allowed.0.remove"), "on")
    rules = parsed(text := edit(text, gone | {"limit.0.zone": ""})[0])
    assert (rules.cutting, rules.zone, len(rules.size.choices)) == (None, {}, 1)
    assert "# Grading rules." in text


@pytest.mark.parametrize(
    ("text", "number"),
    [("2,5", 2.5), ("2.5", 2.5), (" 25 ", 25), ("0,125", 0.125), ("1\xa0830,5", 1830.5),
     ("1.830,5", 1830.5), ("1,830.5", 1830.5), (",5", 0.5), ("1e-05", 1e-5)],
)  # fmt: skip
def test_a_number_is_read_as_it_was_meant(text, number):
    assert typed_number(text) == number


@pytest.mark.parametrize(
    ("changes", "problem"),
    [
        ({"limit.2.max_area_mm2": "1,830"}, "Limit 3, “Largest, mm²”: 1,830 can be read in two"),
        ({"limit.2.max_count": "2,5"}, "Limit 3, “Most defects”: Type a whole number."),
        ({"limit.0.remove": "on", "limit.3.max_count": "-1"}, "Limit 4, “Most defects”: Type 0 or"),
        ({"limit.0.max_count": "nan"}, "Limit 1, “Most defects”: 'nan' is not a number."),
        ({"limit.1.area_mm2_per_m2": ""}, "Limit 2: It limits nothing."),
        ({"limit.1.zone": "sink"}, "Limit 2: There is no zone sink."),
        ({"limit.1.kind.knot": "on"}, "Limit 2: This recipe names no defect knot."),
        ({"size.tolerance_mm": "-1"}, "“Tolerance, ± mm”: Type 0 or more."),
        ({"zone.0.x_mm.0": "9"}, "Zone 1: Give it a name."),
        ({"zone.0.name": "a", "zone.0.x_mm.0": "9", "zone.0.x_mm.1": "2"}, "Zone 1, “Across to”:"),
        ({"cutting.kerf_mm": "4", "piece.0.length_mm": "90"}, "Piece 1, “Value”: Fill it in."),
    ],
)
def test_an_error_names_its_row_and_field(changes, problem):
    with pytest.raises(FormError) as error:
        from_fields(to_fields(default_rules()) | changes, default_rules())
    assert str(error.value).startswith(problem)
    assert len(error.value.fields) == 1
