"""The doctor's reading of what came on Line1."""

import pytest

from inspector.acquisition.camera import Exposure
from inspector.acquisition.snapshot import Line1Record
from inspector.config import Settings
from inspector.service.monitoring.trigger_check import check_line1

STEADY = [1, 2, 3, 4, 5, 6]  # in strips' periods


def check(*cameras, triggers_per_frame=1):
    settings, records = Settings(), []
    for number, periods in enumerate(cameras):
        exposures = [
            Exposure(
                at * settings.strip_period_s + 0.002 * number,
                (2**32 - 2 + frame * triggers_per_frame) % 2**32,
                0,
            )
            for frame, at in enumerate(periods)
        ]
        records.append(Line1Record(f"no. {number}", exposures))
    return check_line1(settings, records, 0.1, 6.5 * settings.strip_period_s)


@pytest.mark.parametrize(
    ("cameras", "state", "words"),
    [
        ([STEADY, STEADY], "ok", "6 triggers, as at 1.00 m/s"),
        ([[-1, 0, *STEADY], [*STEADY, 7]], "ok", "6 triggers"),  # they opened at different times
        ([STEADY, [1, 2, 4, 5, 6]], "fail", "no. 1 missed 1 of 6"),
        ([[], []], "fail", "no trigger"),
        ([[1, 2, 4, 5, 6]] * 2, "warn", "0.51 to 1.02 s apart"),
        ([[1.1 * at for at in STEADY]] * 2, "warn", "as at 0.91 m/s"),
    ],
)
def test_each_trouble_is_named(cameras, state, words):
    found = check(*cameras)
    assert (found.state, words in found.finding) == (state, True), found
    assert bool(found.remedy) == (state != "ok")


def test_an_encoder_without_a_divider_fails():
    found = check(STEADY, triggers_per_frame=40)
    assert (found.state, "one pulse for every 508.8 mm" in found.remedy) == ("fail", True)
