"""Pairing boards with the PLC's announcements, and following its belt."""

import math
import time
from types import SimpleNamespace

import pytest

from inspector.acquisition.triggers.clock import ClockTriggers
from inspector.config import PlcSettings, Settings
from inspector.protocol.requests import Announcement, PlcReport
from inspector.service.tracking.announcements import Tracking
from inspector.service.tracking.odometer import Odometer
from inspector.service.tracking.plcs import Plcs


class Triggers:
    def __init__(self):
        self.times_s = []
        self.time_s = self.times_s.__getitem__

    def latest(self):
        return len(self.times_s) - 1


def tracking(*announced_s, stop_at_s=99):
    """At 1 m/s with the eye 1 m ahead, a board announced at t seconds is at t + 1 metres."""
    triggers = Triggers()
    odometer = Odometer(triggers, 500, 0.0)
    triggers.times_s += [s / 2 + 100 * (s / 2 > stop_at_s) for s in range(1, 60)]
    odometer.update()
    tracker = Tracking(PlcSettings(photo_eye_mm=1000), odometer)
    for number, at_s in enumerate(announced_s, 1):
        earliest_s, latest_s = at_s if isinstance(at_s, tuple) else (at_s - 0.1, at_s)
        heard = Announcement(
            boot_id="", plc_board_id=number, earliest_s=earliest_s, latest_s=latest_s
        )
        tracker.announce(heard), tracker.announce(heard)
    return tracker


def pairs(tracker, *leading_mm):
    pairings = [tracker.pair(at_mm, at_mm + 2500, True) for at_mm in leading_mm]
    return [pairing.plc_board_id or pairing.fault for pairing in pairings]


def test_one_missed_board_shifts_no_id():
    tracker = tracking(2, 4.6, 7.2, 12.4)
    assert pairs(tracker, 3000, 8200, 10_800, 13_400) == [1, 3, "unannounced", 4]
    assert tracker.unseen(5000) == []
    assert [unseen.plc_board_id for unseen in tracker.unseen(20_000)] == [2]
    assert tracker.unseen(20_000) == []


@pytest.mark.parametrize("announced", [(2, 2.1), ((1.9, 4.7),)])
def test_two_candidates_are_a_fault(announced):
    tracker = tracking(*announced, 7.2)
    first, second, third = pairs(tracker, 3000, 5600, 8200)
    assert (first, third) == ("ambiguous", len(announced) + 1)
    assert second in ("ambiguous", "unannounced")
    assert tracker.unseen(20_000) == []


def test_an_announcement_from_before_the_start_pairs_with_nothing():
    assert pairs(tracking(-3), 1300) == ["ambiguous"]


@pytest.mark.parametrize("announced_s", [2.05, 102.45])
def test_a_belt_that_stops_between_triggers_keeps_its_pairs(announced_s):
    tracker = tracking(announced_s, 104.9, stop_at_s=2.2)
    assert pairs(tracker, 1000 + announced_s % 100 * 1000, 5900) == [1, 2]


def test_clock_triggers_follow_the_plcs_belt_and_spoil_the_board_under_them():
    settings = Settings()
    triggers = ClockTriggers(time.monotonic() - 10, settings.strip_period_s, 960)
    odometer = Odometer(triggers, settings.strip_mm, 0.0)
    plcs = Plcs(settings, "", triggers, odometer, SimpleNamespace(hear_plc=lambda *_: None))
    for speed_mm_s, period_s in (1005, 0.506), (0, math.inf), (500, 1.018):
        assert plcs.steady_under(9000, 11_500) == (speed_mm_s != 500)
        plcs.hear(PlcReport(name="plc", connected=True, speed_mm_s=speed_mm_s))
        plcs.pace_triggers()
        coming = triggers.latest() + 1
        if speed_mm_s:
            assert triggers.time_s(coming + 1) - triggers.time_s(coming) == pytest.approx(
                period_s, abs=0.001
            )
        else:
            assert triggers.time_s(coming) == period_s
    assert plcs.steady_under(5000, 7500)
    assert plcs.steady_under(13_000, 15_500)
