"""A line restarts on the rules that it last ran, whatever has been done to the file since."""

import shutil
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from inspector.protocol.requests import PlcReport
from inspector.recipes.storage import RULES
from inspector.recipes.versions import Change, check_in, check_out
from inspector.records.journal.verdicts import Journal
from inspector.runtime.errors import InputError
from inspector.service.changeover.runs import Changeover
from inspector.service.learning.learner import Learner
from inspector.service.startup import line_inspector
from inspector.vision.pipeline import Inspector
from tests.support.helpers import small, until
from tests.support.paths import STORED


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setattr(Inspector, "warm_up", lambda _: None)
    monkeypatch.setattr("inspector.service.changeover.choice._LOOK_S", 0.0)
    for name in "oak", "ash", "records/recipes/elm":
        shutil.copytree(STORED / "recipe-1", tmp_path / name)
    return small(
        line={"recipe": str(tmp_path / "oak")},
        recipes={"2": str(tmp_path / "ash")},
        records={"folder": str(tmp_path / "records")},
    )


@contextmanager
def started(settings):
    inspector = line_inspector(settings)
    with (
        closing(Journal(Path(settings.records.folder), 9)) as journal,
        closing(Learner(settings, lambda: None)) as learner,
        closing(Changeover(settings, inspector, journal, learner, lambda: None)) as changeover,
    ):
        yield changeover


def wait_for(changeover, name, accept):
    def runs():
        changeover.tend(1)
        recipe = changeover.inspector.recipe
        return (recipe.name, recipe.rules.accept) == (name, accept)

    until(runs)


def accept_only_a(folder):
    rules = (STORED / "recipe-1" / RULES).read_text()
    (folder / RULES).write_text(rules.replace('["A", "B"]', '["A"]'))


@pytest.mark.parametrize("damage", [lambda file: file.write_text("accept = ["), Path.unlink])
@pytest.mark.parametrize("place", ["oak", "ash", "records/recipes/elm"])
def test_a_line_restarts_on_its_last_good_rules_with_the_alarm(settings, tmp_path, place, damage):
    folder = tmp_path / place
    with started(settings) as changeover:
        if place == "ash":
            changeover.hear_plc(PlcReport(name="plc", recipe_number=2), 0.0)
        elif place != "oak":
            changeover.activate("elm")
        accept_only_a(folder)
        wait_for(changeover, f"{folder.name}@1", ["A"])
        ran = changeover.inspector.recipe.rules_digest
    damage(folder / RULES)
    untouched = sorted(folder.rglob("*"))
    with started(settings) as changeover:
        run = changeover.for_board(0.0, 1)
        wait_for(changeover, f"{folder.name}@1", ["A"])
        assert run.inspectors["top"].recipe.rules_digest == ran
        assert str(folder / RULES) in changeover.reload_problem
        assert (changeover.problem, sorted(folder.rglob("*"))) == ("", untouched)
        shutil.copy(STORED / "recipe-1" / RULES, folder)
        wait_for(changeover, f"{folder.name}@1", ["A", "B"])
        assert not changeover.reload_problem


def test_rules_that_the_console_saved_later_are_the_last_good_ones(settings, tmp_path):
    with started(settings):
        check_out(tmp_path / "oak", None, tmp_path / "form")
    accept_only_a(tmp_path / "form")
    check_in(tmp_path / "form", tmp_path / "oak", Change(time="", user="grader", what="Stricter"))
    (tmp_path / "oak" / RULES).write_text("?")
    recipe = line_inspector(settings).recipe
    assert (recipe.name, recipe.rules.accept) == ("oak@2", ["A"])


def test_last_good_rules_of_format_1_still_start_a_line(settings, tmp_path):
    shutil.copytree(STORED / "last-good-rules-1", tmp_path / "records/last-good-rules")
    (tmp_path / "oak" / RULES).write_text("?")
    recipe = line_inspector(settings).recipe
    assert (recipe.name, recipe.rules.accept) == ("oak@1", ["A"])


def test_rules_that_never_ran_have_nothing_to_fall_back_on(settings, tmp_path):
    (tmp_path / "oak" / RULES).write_text("?")
    with pytest.raises(InputError, match="not valid TOML"):
        line_inspector(settings)
