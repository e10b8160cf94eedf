"""Changes of recipe, through the console's pages. Their trials run in the test's own process."""

import html
import json
import re
from contextlib import closing

import numpy as np
import pytest
from starlette.testclient import TestClient

from inspector.config import load_settings
from inspector.console.backend import Backend
from inspector.console.draft_runner import DraftRunner
from inspector.console.drafts import BUSY, Drafts
from inspector.console.rules_form import to_fields
from inspector.console.server import make_app
from inspector.console.trial import work_on
from inspector.protocol.messages import Order, OrderSize, time_now
from inspector.recipes.kept_boards import kept_samples
from inspector.recipes.storage import existing_rules
from inspector.recipes.versions import history
from inspector.teaching.screening import TooFewBoards
from inspector.vision.faces import join_faces
from tests.support.consoles import PASSWORD, Plant, panel
from tests.support.helpers import until
from tests.support.paths import STORED


class Operator:
    def __init__(self, plant, backend, name):
        self.plant, self.backend = plant, backend
        self.client = TestClient(make_app(backend, 1), "http://localhost")
        login = {"name": name, "password": PASSWORD}
        self.token = self.client.post("/api/session", json=login).json()["token"]

    def read(self, path):
        return words(self.client.get(path))

    def post(self, path, **fields):
        return self.client.post(path, data=fields | {"token": self.token})

    def start(self, path, **fields):
        answer = self.post(path, **fields)
        assert answer.is_success, words(answer)
        return int(answer.url.path.rpartition("/")[2])

    def tried(self, number):
        drafts = self.backend.changes.drafts
        until(lambda: drafts.get(number).state not in BUSY)
        return drafts.get(number)

    def rules_form(self, name):
        fields = to_fields(existing_rules(self.plant.records / "recipes" / name))
        return fields | {"base": self.backend.changes.digest(name)}

    def try_rules(self, name, changes):
        return self.tried(self.start(f"/recipes/{name}/rules", **self.rules_form(name) | changes))

    def save(self, draft):
        ticks = {f"use.{b.board_id}": "on" for b in draft.collected if b.used and not b.left_out}
        self.start(f"/changes/{draft.number}", action="save", trials=draft.trials, **ticks)


def words(answer):
    return " ".join(html.unescape(re.sub("<[^>]*>", " ", answer.text)).split())


@pytest.fixture
def plant(tmp_path):
    with Plant(tmp_path) as plant:
        plant.add_recipe("grey")
        plant.run("grey")
        yield plant


@pytest.fixture
def ann(plant, monkeypatch):
    settings = load_settings(plant.config, plant.records)
    monkeypatch.setattr(DraftRunner, "_try", lambda _, number, __: work_on(settings, number, 0))
    monkeypatch.setattr("inspector.console.recipe_changes._SWITCH_S", 0)
    backend = Backend(settings, {"ann": PASSWORD, "bob": PASSWORD})
    until(lambda: backend.line.running)
    with closing(backend.changes):
        yield Operator(plant, backend, "ann")


def switches(plant):
    return [each.recipe for each in plant.requests.reports if getattr(each, "recipe", None)]


def test_a_trial_takes_this_decors_boards_with_good_ones_among_them(plant, ann, monkeypatch):
    monkeypatch.setattr("inspector.console.trial.REPLAYED", 4)
    good = [plant.inspect(panel(seed)).board_id for seed in range(2)]
    flawed = [plant.inspect(panel(seed, spot_px=9)).board_id for seed in range(5)]
    others = [plant.inspect(panel(seed, grey=110, noise=9)) for seed in range(5)]
    assert {board.cause for board in others} <= {"wrong_decor", "wrong_tone"}
    draft = ann.try_rules("grey", {"size.tolerance_mm": "6"})
    assert {board.board_id for board in draft.replayed} == {*good, *flawed[-2:]}


def test_with_no_stored_board_a_trial_still_shows_good_boards_lost(ann):
    draft = ann.try_rules("grey", {"allowed.0.width_mm": "900"})
    expected = "Of 5 boards that it was taught from, 0 would be accepted, and 5 before."
    assert expected in ann.read(f"/changes/{draft.number}")


def test_a_trial_holds_a_board_to_the_size_of_its_order(plant, ann):
    size = OrderSize(width_mm=191)
    plant.inspect(panel(1), Order(number="7", size=size, set_by="", set_at=time_now()))
    plant.inspect(panel(2))
    draft = ann.try_rules("grey", {"allowed.0.width_mm": "900"})
    assert [(board.board_id, board.flipped) for board in draft.replayed] == [(2, True), (1, False)]


def test_an_undersides_own_recipe_is_tried_and_taught_on_undersides(plant, ann):
    plant.add_recipe("backer")
    number = ann.start("/teach", name="backer", boards=1, adds="yes")
    images = {"top": panel(1, spot_px=9), "bottom": panel(2)}
    faces = plant.running.inspect(images["top"]), plant.inspector("backer").inspect(panel(2))
    plant.publish(join_faces(*faces), images)
    draft = ann.tried(number)
    assert [(board.was, board.verdict) for board in draft.replayed] == [("accept", "accept")]
    ann.backend.settings = ann.backend.settings.changed(bottom={"distance_mm": 500})
    assert "other face may still reject it" in ann.read(f"/changes/{number}")
    ann.save(draft)
    np.testing.assert_array_equal(
        kept_samples(plant.records / "recipes/backer")[10].read(), panel(2)
    )


def test_saving_and_switching_are_separate_acts(plant, ann):
    plant.add_recipe("white")
    draft = ann.try_rules("white", {"size.tolerance_mm": "2,5"})
    assert "Saving does not switch the line, which runs grey@1" in ann.read("/changes/1")
    Operator(plant, ann.backend, "bob").save(draft)
    assert existing_rules(plant.records / "recipes/white").size.tolerance_mm == 2.5
    assert switches(plant) == []
    assert re.search(r"5 → 2\.5 ann [-\d: ]+ saved by bob", ann.read("/recipes"))
    assert history(plant.records / "recipes/white")[2].user == "ann, saved by bob"

    assert "white@2 replaces grey@1" in ann.read("/recipes/white/switch")
    assert "changed to grey@1" in words(ann.post("/recipes/white/switch", replaces="oak@4"))
    ann.start("/recipes/white/switch", replaces="grey@1")
    assert switches(plant) == ["white"]
    for name, said in ("white", "The line runs it now."), ("grey", "The line now runs grey@1."):
        plant.run(name)
        until(lambda said=said: said in ann.read("/changes/1"))


def test_a_stale_form_keeps_what_was_typed_and_says_what_it_would_undo(ann):
    typed = ann.rules_form("grey") | {"limit.1.area_mm2_per_m2": "7,5"}
    ann.save(ann.try_rules("grey", {"size.tolerance_mm": "9"}))
    slip = ann.post("/recipes/grey/rules", **typed | {"edge_margin_mm": "x"})
    hidden = dict(re.findall(r'name="(base|stale)" value="(\w*)"', slip.text))
    answer = ann.post("/recipes/grey/rules", **typed | hidden)
    assert 'name="limit.1.area_mm2_per_m2" value="7,5"' in answer.text
    assert "“Tolerance, ± mm” 9 → 5" in words(answer)
    hidden = dict(re.findall(r'name="(base|stale)" value="(\w*)"', answer.text))
    assert ann.tried(ann.start("/recipes/grey/rules", **typed | hidden)).state == "ready"


def test_boards_that_a_refused_teaching_names_are_unticked(plant, ann):
    number = ann.start("/teach", name="mixed", boards=12)
    boards = [plant.inspect(panel(at, noise=4 * 1.5**at if at < 5 else 2)) for at in range(12)]
    draft = ann.tried(number)
    named = {int(at) for at in re.findall(r"board (\d+)", draft.progress)}
    assert (draft.state, boards[0].board_id in named) == ("failed", True)
    page = ann.client.get(f"/changes/{number}").text
    ticked = {int(at) for at in re.findall(r'name="use\.(\d+)" checked', page)}
    assert ticked == {board.board_id for board in boards} - named
    assert page.count('<figure class="bad">') == len(named)


def test_teaching_collects_more_boards_where_the_decor_needs_them(plant, ann, monkeypatch):
    from inspector.console.draft_teaching import teach

    def teach_from_eleven(samples, *more, **options):
        if len(samples) < 11:
            raise TooFewBoards("too few", 11)
        return teach(samples, *more, **options)

    monkeypatch.setattr("inspector.console.draft_teaching.teach", teach_from_eleven)
    number = ann.start("/teach", name="pine", boards=10)
    for seed in range(10):
        plant.inspect(panel(seed))
    until(lambda: "10 of 11 boards have passed" in ann.read(f"/changes/{number}"))
    plant.inspect(panel(10))
    assert ann.tried(number).what == "Taught from 11 boards"


def test_improving_learns_false_rejects_as_good(plant, ann):
    assert "No stored board of grey has a mark" in words(ann.post("/recipes/grey/improve"))
    rejects = [plant.inspect(panel(seed, noise=2.9)) for seed in range(3)]
    holed = plant.inspect(panel(7, spot_px=9))
    for board in rejects:
        assert board.verdict == "reject"
        ann.post(f"/boards/{board.board_id}/corrections", mistake="false_reject")
    draft = ann.tried(ann.start("/recipes/grey/improve"))
    review = ann.read(f"/changes/{draft.number}")
    assert "3 of 3 marked boards come out right" in review, review
    assert "Finds dark spots" in review
    assert "2% asked for" in review
    assert [b.verdict for b in draft.replayed if b.board_id == holed.board_id] == ["reject"]
    ann.save(draft)
    assert plant.inspector("grey").inspect(panel(50, noise=2.9)).result.verdict == "accept"
    assert len(kept_samples(plant.records / "recipes/grey")) == 10


def test_more_boards_join_those_that_a_recipe_has(plant, ann):
    number = ann.start("/teach", name="grey", boards=2, adds="yes")
    for seed in range(2):
        plant.inspect(panel(seed))
    ann.save(ann.tried(number))
    assert len(kept_samples(plant.records / "recipes/grey")) == 12


def test_a_hole_that_is_marked_as_good_does_not_blind_the_recipe(plant, ann):
    holed = plant.inspect(panel(7, spot_px=9))
    ann.post(f"/boards/{holed.board_id}/corrections", mistake="false_reject")
    review = ann.read(f"/changes/{ann.tried(ann.start('/recipes/grey/improve')).number}")
    assert "Still wrong : it rejects this good board" in review
    assert "loosen a limit in the rules" in review


def test_an_own_board_that_was_marked_since_is_no_longer_learnt_as_good(plant, ann, monkeypatch):
    offered = []

    def teach(samples, *_, method, **__):
        offered.extend([len(samples), method.training.labelled.kinds])
        raise TooFewBoards("enough was seen", 99)

    monkeypatch.setattr("inspector.console.draft_teaching.teach", teach)
    mark = {"mistake": "missed_defect", "box_px": "90,90,120,120", "kind": "Dull  Patch"}
    for image, kind in (panel(1003), "dull_patch"), (panel(5), "Dull  Patch"):
        ann.post(f"/boards/{plant.inspect(image).board_id}/corrections", **mark | {"kind": kind})
    ann.tried(ann.start("/recipes/grey/improve"))
    assert offered == [9, ("dull_patch",)]


def test_a_change_of_format_1_no_longer_says_that_the_line_runs_it(plant, ann):
    stored = json.loads((STORED / "records-1/drafts/1/draft.json").read_text())
    (folder := Drafts(plant.records).folder(1)).mkdir(parents=True)
    (folder / "draft.json").write_text(
        json.dumps(stored | {"progress": "The line runs oak@2.", "activated_by": "eve"})
    )
    assert re.search(r"Saved as oak@2 by eve, .* The line now runs grey@1", ann.read("/changes/1"))
