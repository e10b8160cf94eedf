"""Faces are paired by belt position, and never across boards."""

import itertools
from dataclasses import replace

import numpy as np
import pytest

from inspector.acquisition.assembly.assembler import Capture
from inspector.acquisition.assembly.strips import Band, Cover, Seam, Strip
from inspector.protocol.messages import Fault
from inspector.service.tracking.faces import FacePairing, SeenFace
from tests.support.helpers import small

PITCH_MM, LENGTH_MM = 700, 600
SOUND = Strip(0, np.ones((1, 1), np.uint8), 0.0, cover=Cover(np.ones(1, np.int64), True))
LOST = {"bands": {0: Band(Fault.MISSING_FRAME)}}


def paired(tops, bottoms, distance_mm=2000, share=1.0, troubles=()):
    """Each station's {board: the belt's position as it comes into that view}. Gives each verdict's
    top and bottom, or the fault that stands for it, in the order of the belt.
    """
    settings = small(bottom={"distance_mm": float(distance_mm)})
    discarded, boards = [], []
    pairing = FacePairing(settings, discarded.append)
    coming = {"top": dict(tops), "bottom": dict(bottoms)}
    offsets_mm = {"top": 0, "bottom": distance_mm}
    for face in coming:
        pairing.note(face, SOUND)
    for face, at_mm, changes in troubles:
        pairing.note(face, replace(SOUND, trigger=int(at_mm // settings.strip_mm), **changes))
    for belt_mm in range(0, 40_000, 100):
        settled_mm = {}
        for face, own in coming.items():
            for number in [n for n, at_mm in own.items() if at_mm + LENGTH_MM < belt_mm]:
                leading_mm = own.pop(number) - offsets_mm[face]
                seen = SeenFace(
                    Capture(number, 0, None), (leading_mm, leading_mm + LENGTH_MM), share
                )
                boards += filter(None, [pairing.add(face, seen)])
            settled_mm[face] = min(belt_mm, *own.values(), np.inf) - offsets_mm[face]
        boards += pairing.settle(settled_mm)
    assert not any(board.awaits_bottom for board in boards)
    assert len(discarded) + sum("bottom" in board.faces for board in boards) == len(bottoms)
    return [
        tuple(
            board.faces[face].capture.leading_row if face in board.faces else board.fault(face)[0]
            for face in coming
        )
        for board in sorted(boards, key=lambda board: board.ends_mm)
    ]


def passing(offset_mm=0, but=(), slip_mm=0, slip_at_mm=0):
    """Twelve boards. The count jumps by `slip_mm`, and a board that passes meanwhile is lost."""
    places = {n: 5000 + n * PITCH_MM + offset_mm for n in range(12) if n not in but}
    return {
        number: at_mm + (slip_mm if at_mm > slip_at_mm else 0)
        for number, at_mm in places.items()
        if not slip_at_mm < at_mm < slip_at_mm - slip_mm
    }


WHOLE = [(number, number) for number in range(12)]


@pytest.mark.parametrize("distance_mm", [1, 300, 700, 2000, 9000, -300, -2000])
@pytest.mark.parametrize("off_mm", [0, 140, -140])
def test_each_board_gets_its_own_faces_wherever_the_station_is(distance_mm, off_mm):
    assert paired(passing(), passing(distance_mm + off_mm), distance_mm) == WHOLE


def test_a_belt_at_another_speed_than_believed_is_allowed_for():
    assert paired(passing(), passing(2000 / 0.85), share=0.85) == WHOLE


@pytest.mark.parametrize("face", ["top", "bottom"])
def test_a_face_that_a_dead_camera_missed_costs_that_board_alone(face):
    tops, bottoms = passing(but=[4] * (face == "top")), passing(2000, [4] * (face == "bottom"))
    at_mm = passing(2000 * (face == "bottom"))[4] + 300
    lacking = ("not_seen", 4) if face == "top" else (4, "not_seen")
    assert paired(tops, bottoms, troubles=[(face, at_mm, LOST)]) == [
        *WHOLE[:4],
        lacking,
        *WHOLE[5:],
    ]


def test_boards_that_were_between_the_stations_at_the_start_cost_no_others():
    verdicts = paired(passing(-6500, but=[0, 1, 2]), passing(-4500))
    assert verdicts == [("not_seen", 0), ("not_seen", 1), ("not_seen", 2), *WHOLE[3:]]


def test_a_wrong_distance_gives_each_board_one_fault():
    assert paired(passing(), passing(2250)) == [(number, "belt_travel") for number in range(12)]


def test_a_belt_that_stands_unnoticed_for_any_time_never_mixes_boards():
    """Among these is a stop of just one board's time, which puts every face in another's place."""
    for slip_mm, at_mm in itertools.product(range(0, 2900, 70), range(7010, 7710, 140)):
        slip = {"slip_mm": slip_mm, "slip_at_mm": at_mm}
        verdicts = paired(passing(**slip), passing(2000, **slip))
        assert [top for top, _ in verdicts] == list(range(12)), slip
        assert all(bottom in (top, "not_seen", "belt_travel") for top, bottom in verdicts), slip
        assert verdicts[-3:] == WHOLE[-3:], slip


@pytest.mark.parametrize(
    "troubles",
    [[("top", 7500, {"seam": Seam.BROKEN})], [("top", 7500, LOST), ("bottom", 7500, LOST)]],
)
def test_triggers_lost_for_just_one_board_never_mix_boards(troubles):
    slip = {"slip_mm": -PITCH_MM, "slip_at_mm": 7500}
    verdicts = paired(passing(**slip), passing(2000, **slip), troubles=troubles)
    whole = [pair for pair in verdicts if not any(isinstance(each, str) for each in pair)]
    assert all(top == bottom for top, bottom in whole)
    assert whole[-4:] == WHOLE[-4:]


@pytest.mark.parametrize("lost_mm", range(50, 700, 50))
def test_bottoms_that_come_early_give_no_board_a_second_verdict(lost_mm):
    tops = {n: at_mm - lost_mm * (n > 3) for n, at_mm in passing().items()}
    bottoms = {n: at_mm - lost_mm * (n > 0) for n, at_mm in passing(2000).items()}
    verdicts = paired(tops, bottoms, troubles=[("top", 7300, {"seam": Seam.BROKEN})])
    assert [top for top, _ in verdicts] == list(range(12))
    assert all(bottom in (top, "not_seen", "belt_travel") for top, bottom in verdicts)
