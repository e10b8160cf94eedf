"""Which order and recipe each board gets, whoever asks and whenever the service restarts."""

import gc
import shutil
from concurrent.futures import Future
from contextlib import closing, contextmanager
from pathlib import Path

import pytest

from inspector.protocol.requests import PlcReport, SetOrder
from inspector.records.journal.verdicts import Journal
from inspector.runtime.errors import InputError
from inspector.service.changeover.runs import Changeover
from inspector.service.learning.learner import Learner
from inspector.service.learning.process import TeachingProcess
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe
from tests.support.helpers import small, until
from tests.support.paths import STORED


@pytest.fixture
def settings(tmp_path, monkeypatch):
    monkeypatch.setattr(Inspector, "warm_up", lambda _: None)
    monkeypatch.setattr("inspector.service.changeover.choice.SEARCH_S", 0.0)
    for name, codes in ("oak", "H1180"), ("ash", "12"):
        folder = shutil.copytree(STORED / "recipe-1", tmp_path / "recipes" / name)
        (folder / "codes.txt").write_text(codes)
    return small(
        line={"recipes": str(tmp_path / "recipes")},
        recipes={"4": str(tmp_path / "recipes/oak")},
        records={"folder": str(tmp_path / "records")},
    )


class Belt:
    """Boards of a metre, the first with ID 1 at position 1000."""

    def __init__(self, changeover, next_id):
        self.changeover, self.next_id = changeover, next_id

    def until(self, condition):
        return until(lambda: self.changeover.tend(self.next_id) or condition(), 20)

    def order(self, number=None, decor=None, **more):
        order = {"number": number, "decor": decor, **more} if number else None
        receipt = Future()
        self.changeover.set_order(SetOrder(order=order, set_by="mes"), self.next_id, receipt)
        self.until(receipt.done)
        return receipt.result()

    def plc(self, boards_ahead=0, **words):
        from_mm = 1000 * (self.next_id + boards_ahead)
        self.changeover.hear_plc(PlcReport(name="gate", **words), from_mm)

    def run(self):
        run = self.changeover.for_board(1000 * self.next_id, self.next_id)
        self.next_id += 1
        self.until(lambda: run.tend() or run.choice.settled)
        return run

    def boards(self, count=1):
        runs = [self.run() for _ in range(count)]
        return [(run.order and run.order.number, run.inspectors["top"].recipe.name) for run in runs]


@contextmanager
def started(settings, next_id=1):
    with (
        closing(Journal(Path(settings.records.folder), 9)) as journal,
        closing(Learner(settings, lambda: None)) as learner,
        closing(Changeover(settings, Inspector(), journal, learner, lambda: None)) as changeover,
    ):
        yield Belt(changeover, next_id)


def test_an_order_begins_with_the_board_that_its_receipt_names(settings):
    with started(settings) as belt:
        first = belt.order("A", "h1180")
        assert (first.from_board_id, first.recipe, first.order.set_by) == (1, "oak@1", "mes")
        assert belt.order("B", "ash", from_board_id=3).from_board_id == 3
        assert (belt.changeover.order.number, belt.changeover.next_order.number) == ("A", "B")
        assert belt.boards(3) == [("A", "oak@1"), ("A", "oak@1"), ("B", "ash@1")]
        assert belt.order("B", "ash").from_board_id == 3  # as when an answer was lost
        assert belt.order().from_board_id == 4
        assert belt.boards() == [(None, "ash@1")]


@pytest.mark.parametrize("board_id", [4, 5_000_000])
def test_an_order_for_a_board_that_has_passed_or_will_never_come_changes_nothing(
    settings, board_id
):
    with started(settings, 5) as belt:
        belt.order("A", "oak")
        with pytest.raises(InputError, match="the next to reach the cameras is 5"):
            belt.order("B", "ash", from_board_id=board_id)
        assert belt.boards() == [("A", "oak@1")]


def test_the_orders_size_replaces_the_recipes_for_that_order_only(settings):
    with started(settings) as belt:
        belt.order("A", "oak", size={"width_mm": 2070, "length_mm": 2800})
        (only,) = belt.run().inspectors["top"].recipe.rules.size.choices
        assert (only.width_mm, only.length_mm) == (2070, 2800)
        belt.order("B", "oak")
        assert only not in belt.run().inspectors["top"].recipe.rules.size.choices


def test_both_orders_outlast_a_restart_though_the_plc_still_shows_its_old_request(settings):
    with started(settings) as belt:
        belt.plc(recipe_number=4)
        order = belt.order("A", "ash").order
        belt.order("B", "oak", from_board_id=3)
    with started(settings, 2) as belt:
        belt.plc(recipe_number=4)
        assert belt.changeover.order == order
        assert belt.boards(2) == [("A", "ash@1"), ("B", "oak@1")]


def test_an_order_ends_only_when_another_decors_recipe_is_asked_for(settings):
    with started(settings) as belt:
        belt.order("A", "H1180")
        belt.plc(recipe_number=4)
        assert belt.boards() == [("A", "oak@1")]
        belt.changeover.activate("ash")
        assert belt.boards() == [(None, "ash@1")]
        belt.changeover.activate("oak")
        assert belt.boards() == [(None, "oak@1")]


def test_a_plcs_order_begins_at_its_photo_eye_and_outlasts_a_restart(settings):
    words = {"recipe_number": 4, "order_number": 70_000, "order_length_mm": 2800}
    with started(settings) as belt:
        belt.plc(recipe_number=12)
        belt.plc(1, recipe_number=12, order_number=65_536)  # read while it was half written
        belt.plc(1.02, **words)
        assert belt.boards(3) == [(None, "ash@1"), *[("70000", "oak@1")] * 2]
        order = belt.changeover.order
        assert (order.set_by, order.from_board_id, order.size.length_mm) == ("PLC gate", 2, 2800)
    with started(settings, 4) as belt:
        assert belt.boards() == [("70000", "oak@1")]
        belt.plc(**words)
        assert belt.changeover.order == order
        belt.plc(recipe_number=4)
        assert belt.boards() == [(None, "oak@1")]


def test_a_missing_recipe_is_explained_and_then_found_with_no_restart(settings, tmp_path):
    with started(settings) as belt:
        receipt = belt.order("A", "H9")
        assert (receipt.recipe, receipt.learning) == (None, False)
        assert "Teach one named H9" in receipt.problem
        assert belt.run().choice.problem == belt.changeover.problem == receipt.problem
        shutil.copytree(STORED / "recipe-1", tmp_path / "recipes/H9")
        belt.until(lambda: not belt.changeover.problem)
        assert belt.boards() == [("A", "H9@1")]


def test_of_300_recipes_only_those_on_the_belt_are_in_memory(settings, tmp_path):
    def held():
        gc.collect()
        return {each.name for each in gc.get_objects() if type(each) is Recipe}

    for number in range(300):
        shutil.copytree(STORED / "recipe-1", tmp_path / f"recipes/D{number}")
    before = held()
    with started(settings) as belt:
        assert held() - before <= {"untaught"}
        for number in range(290, 300):
            belt.order(number, f"d{number}")
            assert belt.boards() == [(str(number), f"D{number}@1")]
        assert held() - before - {"untaught"} == {"D299@1"}


def test_the_order_in_a_stored_journal_of_format_2_goes_on(settings, tmp_path):
    shutil.copytree(STORED / "records-2", tmp_path / "records")
    with started(settings, 3) as belt:
        assert belt.boards() == [("PO-4711", "oak@1")]


def test_no_board_gets_the_old_recipe_after_a_restart_in_the_middle_of_learning(
    settings, monkeypatch
):
    monkeypatch.setattr(TeachingProcess, "prepare", lambda _: None)
    settings = settings.changed(line={"learn_decors": True})
    with started(settings) as belt:
        belt.plc(recipe_number=4)
        assert belt.boards() == [(None, "oak@1")]
        belt.plc(recipe_number=9)
        belt.until(lambda: belt.changeover.learning)
        assert (belt.changeover.name, belt.changeover.number, belt.changeover.problem) == (
            "9",
            9,
            "",
        )
    with started(settings, 2) as belt:
        assert belt.run().choice.new_decor.code == "9"


def both_faces(settings, **bottom):
    recipes = Path(settings.line.recipes)
    for name in "backer", "kraft":
        shutil.copytree(STORED / "recipe-1", recipes / name)
    return settings.changed(bottom={"distance_mm": 500.0} | bottom)


def recipes_of(run):
    return [inspector.recipe.name for inspector in run.inspectors.values()]


def test_the_underside_has_the_tops_recipe_until_one_is_taught_for_it(settings):
    with started(both_faces(settings)) as belt:
        assert belt.order("A", "ash").bottom_recipe == "ash@1"
        shutil.copytree(STORED / "recipe-1", Path(settings.line.recipes, "ash-bottom"))
        belt.until(lambda: belt.changeover.name_for("bottom") == "ash-bottom@1")
        assert recipes_of(belt.run()) == ["ash@1", "ash-bottom@1"]


def test_an_order_a_plcs_number_or_the_settings_name_the_undersides_recipe(settings):
    folder = settings.line.recipes
    settings = both_faces(settings, recipe=f"{folder}/backer", recipes={"4": f"{folder}/kraft"})
    with started(settings) as belt:
        belt.order("A", "ash")
        assert recipes_of(belt.run()) == ["ash@1", "backer@1"]
        belt.plc(recipe_number=4)
        assert recipes_of(belt.run()) == ["oak@1", "kraft@1"]
        belt.order("B", "ash", bottom_decor="ASH")
        assert recipes_of(belt.run()) == ["ash@1", "ash@1"]
        assert "for the bottom face" in belt.order("C", "ash", bottom_decor="teak").problem
        belt.order("D", "ash", bottom_decor="H1180")
        belt.plc(recipe_number=12)  # the same decor again, so the order goes on
        assert recipes_of(belt.run()) == ["ash@1", "oak@1"]
    with started(settings, 9) as belt:
        assert recipes_of(belt.run()) == ["ash@1", "oak@1"]


def test_a_line_with_one_station_refuses_an_order_for_an_underside(settings):
    with started(settings) as belt, pytest.raises(InputError, match="no station for the underside"):
        belt.order("A", "ash", bottom_decor="oak")
