"""The real service with two stations, on pylon's emulator, and boards of several lengths."""

from pathlib import Path

import numpy as np
import pytest

from inspector.client import Delivery
from inspector.protocol.messages import Fault
from inspector.recipes.catalogue import catalogue
from inspector.records.archive import find_image
from inspector.records.journal.reader import Reader
from inspector.service.scoring import for_board
from inspector.simulation.rig.belt import Load
from inspector.vision.grading.rules import Cutting, Size, WantedPiece, default_rules
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe
from tests.support.helpers import small
from tests.support.lines import CLEAN, run_line
from tools.shift_run import running_line, shift_settings
from tools.troubles import Troubles

TWO = {"distance_mm": 1000.0}


def press_marks(number, face, stretch):
    """Under boards 1 to 3, and on top of board 4: 100 px from the left of the image's board."""
    if (face, number) in {("bottom", 1), ("bottom", 2), ("bottom", 3), ("top", 4)}:
        left = np.flatnonzero(stretch[400] > 60)[0]
        stretch[394:406, left + 94 : left + 106] = 40


def test_the_worse_face_decides_and_all_records_know_of_both(tmp_path):
    settings = small(
        bottom=TWO,
        image={"longest_board_mm": 1200.0},
        simulation=CLEAN
        | {"decors": ["white"], "bottom_decors": ["grey"], "other_lengths_mm": [1200.0, 350.0]},
        records={"folder": str(tmp_path)},
    )
    run = run_line(settings, 6, mark=press_marks)
    assert [each.verdict for each in run.verdicts] == ["accept", *["reject"] * 4, "accept"]
    assert [each.length_mm for each in run.verdicts] == pytest.approx([600, 1200, 350] * 2, abs=1)
    (below,), (above,) = run.verdicts[1].defects, run.verdicts[4].defects
    assert (below.face, above.face) == ("bottom", "top")
    assert (below.x_mm, above.x_mm) == pytest.approx((420 - 53, 53), abs=2)
    assert below.y_mm == pytest.approx(above.y_mm, abs=2)
    assert run.alarms["press"].startswith("bottom: 3 of the last")
    assert [alarm.face for alarm in run.status.alarms if alarm.name == "press"] == ["bottom"]
    assert [each.face for each in run.status.cameras] == ["top"] * 3 + ["bottom"] * 3
    assert run.status.bottom_recipe == "untaught"
    for images in run.images, run.bottom_images:  # each is as long as its own board
        rows = [len(images[board_id]) for board_id in (1, 2, 3)]
        assert rows == pytest.approx([mm / 0.53 + 3 * 64 for mm in (600, 1200, 350)], abs=8)
    assert run.images[1][300, 400] > run.bottom_images[1][300, 400] + 30
    reader = Reader(tmp_path)
    assert b"" != reader.map_png(2, "bottom") != reader.map_png(2)
    assert find_image(tmp_path, 2, "bottom") != find_image(tmp_path, 2) is not None


def test_a_face_that_was_not_seen_is_a_fault_of_that_board_alone():
    """The bottom station is upstream here, and each of its cameras has a calibration."""
    settings = small(
        bottom={"distance_mm": -500.0},
        simulation=CLEAN | {"rig": "imperfect", "decors": ["timber"]},
    )
    blind = {(trigger, camera): "incomplete" for trigger in (7, 8) for camera in (3, 4, 5)}
    run = run_line(settings, 4, tamper=Troubles(blind))
    assert run.faults == [None, "missing_frame", None, None]
    assert run.verdicts[1].reason.startswith("bottom: no frame from camera 1")
    assert run.alarms["camera"].startswith("bottom: camera 1")


def test_both_faces_get_the_size_and_the_cutting_that_only_one_recipe_states():
    cutting = Cutting(kerf_mm=4, piece=[WantedPiece(length_mm=200, grade="A", value=1)])

    def with_rules(**changes):
        return Inspector(recipe=Recipe(rules=default_rules().model_copy(update=changes)))

    top = with_rules(cutting=cutting, size=Size(length_mm=600))
    bottom = for_board({"top": top, "bottom": with_rules(size=Size(length_mm=900))}, None)["bottom"]
    assert (bottom.recipe.rules.cutting, bottom.recipe.rules.size.length_mm) == (cutting, 600)
    assert for_board({"top": top}, None)["top"] is top


def test_a_new_decor_is_learnt_on_each_face_and_its_boards_are_judged_whole(tmp_path):
    settings = shift_settings(
        tmp_path,
        belt={"gate_distance_mm": 200_000, "speed_m_s": 1.5},
        line={"board_slots": 24},
    ).changed(bottom=TWO, simulation=CLEAN | {"decors": ["white"], "bottom_decors": ["dark"]})
    verdicts, reader = [], Reader(Path(settings.records.folder))
    with running_line(settings, Load(5, mark=spot_under_the_fifth)) as (line, client):
        assert client.set_order(1, "W1").learning
        line.start_belt()
        while len(verdicts) < 5 or len(reader.judgements([1, 2, 3])) < 3:
            list(line.news())
            if isinstance(message := client.receive(0.1), Delivery):
                verdicts.append(message.verdict)
    assert list(catalogue(settings)) == ["W1", "W1-bottom"]
    assert [each.fault for each in verdicts] == [Fault.LEARNING] * 3 + [None] * 2
    assert [each.verdict for each in verdicts[3:]] == ["accept", "reject"]
    for said in (*verdicts[3:], *reader.judgements([1, 2, 3]).values()):
        assert (said.recipe, said.bottom_recipe) == ("W1@1", "W1-bottom@1")
    assert {each.verdict for each in reader.judgements([1, 2, 3]).values()} == {"accept"}
    assert reader.judgement_map_png(1, "bottom")


def spot_under_the_fifth(number, face, stretch):
    if (number, face) == (4, "bottom"):
        stretch[394:406, 300:312] = 200
