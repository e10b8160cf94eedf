"""An accept needs evidence that the whole board was seen, and each board gets one verdict."""

from functools import cache

import numpy as np
import pytest

from inspector.acquisition.assembly.strips import Seam
from inspector.config import Settings
from inspector.protocol.messages import Result
from inspector.service.tracking.travel import TravelCheck
from inspector.simulation.boards.maker import make_board
from inspector.vision.grading.rules import Size
from inspector.vision.recipe import Recipe
from tests.support.belts import captures_of
from tests.support.helpers import board, small, surface

LINE = small()
ROWS = LINE.cameras.strip_rows
NO_LENGTH, LENGTH = Size(), Size(length_mm=600)
SECOND_BOARD = range(6, 13)  # triggers, from the gap before it to the gap after it


@cache
def boards(decor="timber"):
    return [board(decor, seed).stretch for seed in range(3)]


def measured(length_mm, recipe=None):
    recipe = recipe or Recipe()
    return Result(recipe=recipe.name, rules=recipe.rules_digest, reason="", length_mm=length_mm)


def is_proven(capture, settings=LINE, size=NO_LENGTH, encoder=False):
    length_mm = (capture.trailing_row + 1 - capture.leading_row) * settings.image.mm_per_px_along
    travel = TravelCheck(settings, encoder).check(capture.seams, measured(length_mm), size)
    return not capture.fault and not any(travel)


def shows_exactly(capture, stretch):
    """A skewed corner's first rows are too narrow to count as the edge."""
    inner = capture.image[64 : len(stretch) - 72]
    return any(np.array_equal(inner, stretch[row : row + len(inner)]) for row in range(62, 72))


def faster(share, settings=LINE):
    return settings.changed(simulation={"speed_error": share})


@pytest.mark.parametrize("decor", ["white", "timber"])
@pytest.mark.parametrize("speed_error", [0, 0.02, -0.1])
def test_strips_that_overlap_are_joined_row_for_row(decor, speed_error):
    captures = captures_of(faster(speed_error), boards(decor))
    for capture, stretch in zip(captures, boards(decor), strict=True):
        assert is_proven(capture)
        assert shows_exactly(capture, stretch)


@pytest.mark.parametrize("decor", ["white", "timber"])
@pytest.mark.parametrize("size", [NO_LENGTH, LENGTH])
def test_a_belt_so_fast_that_the_frames_leave_gaps_proves_no_board(decor, size):
    captures = list(captures_of(faster(0.1), boards(decor)))
    assert [is_proven(each, size=size) for each in captures] == [False] * 3


@pytest.mark.parametrize("strips", [2, 4, 1.2])
@pytest.mark.parametrize("trigger", SECOND_BOARD)
def test_lost_triggers_and_a_slipping_encoder_hide_nothing(trigger, strips):
    captures = list(captures_of(LINE, boards(), travel={trigger: strips}))
    proven = [each for each in captures if is_proven(each, encoder=True)]
    assert proven
    assert all(any(shows_exactly(each, stretch) for stretch in boards()) for each in proven)


@pytest.mark.parametrize("back", [[0], [-0.4, 0.7], [-1, -1, 0.2], [-0.3, -1, -1, -1, 0.5]])
@pytest.mark.parametrize("trigger", SECOND_BOARD)
def test_a_belt_that_backs_up_gives_each_board_once(trigger, back):
    captures = captures_of(LINE, boards(), travel=dict(enumerate(back, trigger)))
    proven = 0
    for capture, stretch in zip(captures, boards(), strict=True):
        proven += is_proven(capture)
        assert shows_exactly(capture, stretch) or not is_proven(capture)
    assert proven >= 2


@pytest.mark.parametrize("trigger", [2, 4])
def test_strips_without_an_overlap_rest_on_the_encoder(trigger):
    line = small(cameras={"strip_overlap_px": 0})
    (whole,), (short,) = (
        captures_of(line, boards()[:1], lead_rows=650, travel=lost) for lost in ({}, {trigger: 2})
    )
    assert is_proven(whole, line, encoder=True)
    assert not is_proven(whole, line)
    assert not is_proven(short, line, encoder=True)


def test_a_board_whose_end_was_missed_does_not_wait_for_the_next():
    (capture,) = captures_of(LINE, boards()[:1], travel={5: 2})
    assert not is_proven(capture)
    assert capture.exposed_s == 7  # at the first strip after it


def test_a_print_that_repeats_with_the_strips_does_not_hide_a_lost_trigger():
    stretch = boards()[0].copy()
    stretch[100:-100] = np.resize(stretch[300 : 300 + ROWS], stretch[100:-100].shape)
    (steady,), (short,) = (captures_of(LINE, [stretch], travel=lost) for lost in ({}, {3: 2}))
    assert is_proven(steady, encoder=True)
    assert not is_proven(short, encoder=True)


def plain_captures(speed_error=0, **course):
    """Nothing on the board or the belt moves with them: all their detail is the sensor's noise."""

    def sense(frame, random):
        frame[:] = frame + random.normal(0.5, 2, frame.shape)

    stretch = np.pad(surface(shape=(1132, 790), noise=0), ((64, 64), (50, 50)), constant_values=18)
    line = faster(speed_error, small(simulation={"rig": "imperfect"}))  # whose belt is flat
    return list(captures_of(line, [stretch], sensor=sense, **course))


@pytest.mark.parametrize(
    ("course", "size", "encoder", "proven"),
    [
        ({}, NO_LENGTH, False, False),
        ({}, LENGTH, False, True),
        ({}, Size(length_mm=600, tolerance_mm=100), False, False),
        ({}, NO_LENGTH, True, True),
        ({"speed_error": 0.1}, LENGTH, False, False),
        ({"stops": [3]}, LENGTH, True, True),
        ({"travel": {3: 2}}, NO_LENGTH, True, False),
        ({"travel": {3: 4}}, NO_LENGTH, True, False),
        ({"travel": {3: 2}, "speeding_up": 1.15}, NO_LENGTH, True, False),
        ({"speeding_up": 1.15}, NO_LENGTH, True, True),
    ],
)
def test_a_plain_board_needs_its_length_or_a_steady_encoder(course, size, encoder, proven):
    (capture,) = plain_captures(**course)
    assert is_proven(capture, size=size, encoder=encoder) == proven


@pytest.mark.parametrize("decor", ["dark", "oak"])
def test_the_default_cameras_match_through_their_own_noise_and_optics(decor):
    wanted = {"rig": "imperfect", "board_length_mm": 1200, "repeat_mm": 1304.6}
    settings = Settings().changed(simulation=wanted)
    stretch = make_board(settings, decor, [], np.random.default_rng(0)).stretch
    (capture,) = captures_of(settings, [stretch], stops=[2], late=10)
    assert is_proven(capture, settings)


def test_a_line_that_can_prove_no_board_says_so_until_that_changes():
    check, recipe = TravelCheck(LINE, encoder=False), Recipe()
    check.check([Seam.MATCHED] + [Seam.DOUBTFUL] * 4, measured(600), NO_LENGTH)
    assert not check.problem(recipe)
    check.check([Seam.PLAIN] * 4, measured(600), NO_LENGTH)
    assert "gives no length" in check.problem(recipe)
    assert not check.problem(Recipe("white@2"))
    check.check([Seam.PLAIN] * 4, measured(600), LENGTH)
    assert not check.problem(recipe)


def test_every_allowed_length_proves_a_plain_board_while_nothing_speaks_against_the_speed():
    check = TravelCheck(LINE, encoder=False)
    sizes = Size(allowed=[{"length_mm": 2800}, {"length_mm": 5600}])

    def proven(length_mm, seam=Seam.PLAIN):
        return not any(check.check([Seam.PLAIN, seam], measured(length_mm), sizes))

    assert [proven(mm) for mm in (2800, 5600, 1900, 2800)] == [True, True, False, True]
    assert not proven(2800, Seam.DOUBTFUL)  # there was time to lose triggers
    # At twice the speed, the short boards give it away.
    assert [proven(mm) for mm in (1400, 2800, 2800, 5600, 2800)] == [False] * 3 + [True] * 2


def test_a_face_with_matching_seams_vouches_for_a_plain_one_of_its_length():
    check, plain = TravelCheck(LINE, encoder=False), [Seam.PLAIN] * 4
    assert not any(check.check(plain, measured(600), NO_LENGTH, proven_mm=601))
    assert check.check(plain, measured(560), NO_LENGTH, proven_mm=601).unproven
