import shutil
import tomllib
from pathlib import Path

import pytest

from inspector.recipes.shipped_rules import adopt_rules
from inspector.recipes.storage import load_recipe
from inspector.runtime.typed_toml import read_toml
from inspector.vision.grading.grades import BoardSize, grade_board
from inspector.vision.grading.rules import Rules, shipped_rules_text
from tests.support.helpers import run
from tests.support.planks import mark

STORED = Path(__file__).parents[1] / "stored"
CUTTING = '\n[cutting]\nkerf_mm = 4\n[[cutting.piece]]\nlength_mm = 620\ngrade = "A"\nvalue = 2.0\n'


def knots(kind, diameter_mm, *places_mm):
    return [mark(y, y + diameter_mm, kind, (40, 40 + diameter_mm)) for y in places_mm]


def grade(defects, rules, width_mm=150):
    return grade_board(defects, [[]] * len(defects), BoardSize(width_mm, 4000), rules).grade


@pytest.mark.parametrize(
    ("defects", "expected"),
    [
        (knots("live_knot", 24, *range(0, 3900, 400)), "A"),
        (knots("live_knot", 24, *range(0, 1000, 200)), "B"),
        (knots("live_knot", 5, *range(0, 1000, 20)), "A"),
        (knots("dead_knot", 24, 100), "B"),
        (knots("knot_missing", 24, 100), "C"),
        ([mark(0, 600, "crack", (40, 41))], "C"),
    ],
)
def test_the_timber_rules(defects, expected):
    rules = Rules.model_validate(tomllib.loads(shipped_rules_text("timber")))
    assert grade(defects, rules) == expected


def test_a_recipe_takes_the_timber_rules_and_keeps_its_own_settings(tmp_path):
    folder = shutil.copytree(STORED / "recipe-2", tmp_path / "pine")
    old = (folder / "rules.toml").read_text() + CUTTING
    assert "format = 1" in old
    (folder / "rules.toml").write_text(old)
    before = load_recipe(folder).rules
    done = run("rules", "timber", "--recipe", folder)
    assert (done.returncode, "pine@2" in done.stdout, "dead knot" in done.stderr) == (0, True, True)
    after = load_recipe(folder).rules
    assert (after.size, after.cutting, after.accept) == (before.size, before.cutting, before.accept)
    assert (folder / "v1/rules.toml").read_text() == old
    assert [grade(knots("spot", mm, 9), after.for_size(None, None)) for mm in (15, 25, 35)] == [
        *"ABC"
    ]
    adopt_rules("panel", folder)
    assert load_recipe(folder).rules.model_copy(update={"format": 1}) == before


def test_a_kind_that_the_timber_rules_do_not_know_is_not_let_through(tmp_path):
    folder = shutil.copytree(STORED / "recipe-2-labelled", tmp_path / "pine")
    _, notes = adopt_rules("timber", folder)
    recipe = load_recipe(folder)
    own = next(kind for kind in recipe.kinds if kind != "crack")
    assert own in notes[-1]
    assert grade(knots(own, 5, 100), recipe.rules.for_size(None, None)) == "C"


def test_stored_rules_of_format_2_open_whole():
    path = STORED / "rules-2.toml"
    rules = read_toml(path, Rules)
    assert rules.model_dump(exclude_unset=True) == tomllib.loads(path.read_text())
    assert [grade(knots("spot", 19, *at), rules) for at in ((0, 500), (0, 500, 900))] == [*"AB"]
    assert grade([], rules, width_mm=200) == "C"
