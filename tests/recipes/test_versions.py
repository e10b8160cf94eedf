import shutil

import pytest

from inspector.config import Settings, load_settings
from inspector.recipes.catalogue import check_unpinned
from inspector.recipes.storage import RULES, load_recipe
from inspector.recipes.versions import Change, check_in, check_out, history
from inspector.runtime.errors import InputError
from tests.support.paths import STORED

CHANGE = Change(time="2027-01-02T06:00:00.000Z", user="grader", what="Something")


@pytest.fixture
def oak(tmp_path):
    stored = next(STORED.glob(f"*/{RULES}")).parent
    return shutil.copytree(stored, tmp_path / "oak")


def test_no_rules_are_lost_between_edits_by_hand_and_by_form(oak, tmp_path):
    first = (oak / RULES).read_text()
    check_out(oak, None, tmp_path / "form")
    (tmp_path / "form" / RULES).write_text(first + "# by form")
    assert check_in(tmp_path / "form", oak, CHANGE) == 2
    (oak / RULES).write_text("broken by hand")
    check_out(oak, 2, tmp_path / "back")
    assert check_in(tmp_path / "back", oak, CHANGE) == 4
    kept = [(oak / f"v{number}" / RULES).read_text() for number in (1, 2, 3, 4)]
    assert kept == [first, first + "# by form", "broken by hand", first + "# by form"]
    assert [change.user for change in history(oak).values()] == ["grader", "", "grader", ""]
    assert load_recipe(oak).name == "oak@4"


def test_a_pinned_recipe_is_left_alone(oak):
    with pytest.raises(InputError, match="remove @1"):
        check_unpinned(Settings.model_validate({"recipes": {"7": f"{oak}@1"}}), "oak")


def test_two_recipes_cannot_share_a_name(tmp_path):
    (tmp_path / "line.toml").write_text('[recipes]\n1 = "a/oak"\n2 = "a/oak@1"\n3 = "b/oak"')
    with pytest.raises(InputError, match="same name"):
        load_settings(tmp_path / "line.toml")
