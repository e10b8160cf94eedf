"""Single marks, each with its author, and the training set that they make."""

import shutil

import pytest

from inspector.records.archive import image_path
from inspector.records.corrections import Corrections
from inspector.records.marks import Claim, Correction
from inspector.records.replay import unmet_marks
from inspector.records.training_set import marked_images, write_folder
from inspector.runtime.errors import InputError
from inspector.runtime.images import write_image
from inspector.runtime.workers import ALONE
from inspector.teaching.classifier.crops import training_crops
from tests.support.helpers import surface
from tests.support.verdicts import defect, verdict

BOXES = [(20, 20, 40, 40), (60, 20, 80, 40), (100, 20, 120, 40)]
BOARD = verdict(image_px=(200, 200), defects=tuple(map(defect, BOXES)))


def drawn(box_px, kind="scuff", **more):
    return Claim(mistake="missed_defect", box_px=box_px, kind=kind, **more)


def marked(*claims):
    correction = Correction(board_id=1)
    for claim in claims:
        correction = correction.with_mark(claim, BOARD, "ann")
    return correction


def test_drawing_a_defect_again_moves_its_mark():
    first = marked(drawn((100, 100, 160, 160)), drawn((120, 120, 130, 150), "crack"))
    again = first.with_mark(drawn((104, 97, 163, 158)), BOARD, "bob")
    elsewhere = again.with_mark(drawn((5, 150, 30, 190), replaces=first.marks[0].id), BOARD, "ann")
    assert [(m.kind, m.box_px[0], m.user, m.first_user) for m in again.marks] == [
        ("scuff", 104, "bob", "ann"),
        ("crack", 120, "ann", ""),
    ]
    assert [(m.box_px[0], m.first_user) for m in elsewhere.marks] == [(5, ""), (120, "")]
    assert len(marked(drawn(BOXES[0]), drawn(BOXES[0], face="bottom")).marks) == 2


def test_a_new_mark_never_takes_the_place_of_several_or_of_a_much_smaller_one():
    assert len(marked(*map(drawn, BOXES), drawn((0, 0, 200, 60))).marks) == 4
    halves = drawn((0, 100, 50, 150)), drawn((50, 100, 120, 150))
    assert [m.box_px[2] for m in marked(*halves, drawn((0, 100, 121, 150))).marks] == [50, 121]
    nested = marked(drawn((100, 100, 160, 160)), drawn((110, 110, 140, 140), "crack"))
    renamed = drawn(nested.marks[0].box_px, "crack", replaces=nested.marks[0].id)
    assert len(nested.with_mark(renamed, BOARD, "bob").marks) == 2


def test_a_finding_has_one_mark_at_a_time():
    confirmed = marked(Claim(mistake="confirmed", defect=0))
    renamed = confirmed.with_mark(Claim(mistake="confirmed", defect=0, kind="glue"), BOARD, "bob")
    assert [(m.mistake, m.kind) for m in confirmed.marks] == [("confirmed", "spot")]
    assert [(m.mistake, m.kind, m.user) for m in renamed.marks] == [("wrong_kind", "glue", "bob")]


@pytest.mark.parametrize(
    ("claims", "why"),
    [
        ([drawn(BOXES[0]), Claim(mistake="false_reject")], "cannot be good and"),
        ([drawn((0, 0, 9, 201))], "outside the image"),
        ([drawn(BOXES[0], "OK")], "means that there is no defect"),
        ([drawn(BOXES[0], replaces="gone")], "deleted that mark"),
        ([Claim(mistake="confirmed", defect=3)], "has 3 defects"),
    ],
)
def test_a_mark_that_makes_no_sense_is_refused(claims, why):
    with pytest.raises(InputError, match=why):
        marked(*claims)


def test_deleting_a_mark_leaves_the_others_and_the_image(tmp_path):
    write_image(image_path(tmp_path, 1), surface(shape=(200, 200)))
    corrections = Corrections(tmp_path)
    corrections.add(BOARD, drawn(BOXES[0]), "ann")
    ann, bob = corrections.add(BOARD, drawn(BOXES[1]), "bob").marks
    shutil.rmtree(tmp_path / "images")
    assert corrections.delete(1, ann.id).marks == corrections.of(1).marks == (bob,)
    corrections.delete(1, bob.id)
    assert corrections.board_ids() == []
    assert corrections.image(1)


def test_only_what_people_confirmed_is_learnt(tmp_path):
    write_image(image_path(tmp_path, 1), surface(shape=(200, 200)))
    correction = marked(
        Claim(mistake="wrong_kind", defect=0, kind="glue"), Claim(mistake="false_defect", defect=1)
    )
    lost = verdict(board_id=2), marked(Claim(mistake="false_reject"))
    (image,) = marked_images(Corrections(tmp_path), [(BOARD, correction), lost])
    assert image.labels == [("glue", BOXES[0], True), ("spot", BOXES[2], False)]
    write_folder([image], tmp_path / "set")
    crops = training_crops(tmp_path / "set", ALONE, pytest.fail)
    assert {crop.kind for crop in crops} == {"glue", "clear"}


def test_a_result_is_held_against_each_mark():
    correction = marked(
        Claim(mistake="wrong_kind", defect=0, kind="glue"),
        Claim(mistake="false_defect", defect=1),
        drawn((150, 150, 190, 190)),
    )
    assert list(unmet_marks(BOARD, correction, BOARD)) == [
        "calls the glue spot",
        "finds what is not a defect",
        "misses the scuff",
    ]
    found = defect(BOXES[0], kind="glue"), defect((160, 160, 180, 180), kind="scuff")
    assert not list(unmet_marks(verdict(defects=found), correction, BOARD))
    assert list(unmet_marks(verdict(defects=found, verdict="accept"), correction, BOARD)) == [
        "finds the defect, but the rules accept it"
    ]
