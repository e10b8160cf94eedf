"""What the frames that the cameras took on Line1 say about the trigger's hardware."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal

import numpy as np

from inspector.acquisition.camera import TRIGGER_COUNTS
from inspector.acquisition.snapshot import Line1Record
from inspector.acquisition.triggers.wired import SAME_TRIGGER_S
from inspector.config import Settings
from inspector.protocol.messages import Message

_STRIPS = 6
_LEAST_S, _MOST_S = 2.0, 120.0
_SPEED_TOLERANCE = 0.05
_MOST_INTERVAL_RATIO = 1.5  # a lost trigger doubles an interval, and a stray one at least halves it


class Check(Message):
    """One row of the doctor's table."""

    check: str
    state: Literal["ok", "warn", "fail"]
    finding: str
    remedy: str = ""


def checked(check: str, finding: str, remedy: str, warn: bool = False, fail: bool = False) -> Check:
    if not (warn or fail):
        return Check(check=check, state="ok", finding=finding)
    return Check(check=check, state="fail" if fail else "warn", finding=finding, remedy=remedy)


def listening_s(settings: Settings) -> float:
    return min(max(_STRIPS * settings.strip_period_s, _LEAST_S), _MOST_S)


def check_line1(
    settings: Settings, records: Sequence[Line1Record], start_s: float, end_s: float
) -> Check:
    """All the cameras listened from `start_s` to `end_s`."""
    wanted = f"one pulse for every {settings.strip_mm:.1f} mm of belt"
    for record in records:
        if record.problem:
            remedy = "Check its cable and cameras.packet_bytes, and the other findings here."
            return checked("Line1", f"camera {record.serial}: {record.problem}", remedy, fail=True)
        steps = ((b.triggers - a.triggers) % TRIGGER_COUNTS for a, b in pairwise(record.exposures))
        if (most := max(steps, default=1)) > 1:
            finding = f"camera {record.serial} had {most} triggers for one frame"
            remedy = (
                f"The camera cannot divide pulses: give it {wanted}. If the edge bounces, shield "
                "the cable, or set LineDebouncerTimeAbs in cameras.pfs."
            )
            return checked("Line1", finding, remedy, fail=True)
    times_s = {each.serial: np.array([at.time_s for at in each.exposures]) for each in records}
    heard_s = np.sort(np.concatenate([*times_s.values()]))
    triggers_s = heard_s[np.diff(heard_s, prepend=-np.inf) > SAME_TRIGGER_S]
    triggers_s = triggers_s[(start_s < triggers_s) & (triggers_s < end_s - SAME_TRIGGER_S)]
    if len(triggers_s) < 2:
        came = "only one" if len(triggers_s) else "no"
        remedy = (
            "Run the doctor with the belt moving forward. If it was, check the encoder, the "
            f"divider and the wiring: Line1 needs {wanted}."
        )
        finding = f"{came} trigger came in {end_s - start_s:.0f} s"
        return checked("Line1", finding, remedy, fail=True)
    for serial, own_s in times_s.items():
        if missed := sum(not (abs(own_s - at_s) <= SAME_TRIGGER_S).any() for at_s in triggers_s):
            finding = f"camera {serial} missed {missed} of {len(triggers_s)} triggers"
            remedy = "Check its wiring, and that the source can give each camera 15 mA."
            return checked("Line1", finding, remedy, fail=True)
    return _check_pace(settings, np.diff(triggers_s).tolist(), wanted)


def _check_pace(settings: Settings, intervals_s: list[float], wanted: str) -> Check:
    """Only warnings, since the belt may really have changed its speed."""
    if max(intervals_s) > _MOST_INTERVAL_RATIO * min(intervals_s):
        finding = f"triggers came {min(intervals_s):.2f} to {max(intervals_s):.2f} s apart"
        remedy = (
            "If the belt ran steadily, pulses are lost or added: check the encoder and its cable."
        )
        return checked("Line1", finding, remedy, warn=True)
    speed_m_s = settings.strip_mm / 1000 / float(np.median(intervals_s))
    finding = f"every camera had {len(intervals_s) + 1} triggers, as at {speed_m_s:.2f} m/s"
    remedy = (
        f"belt.speed_m_s is {settings.belt.speed_m_s:g}. If the belt ran at that speed, set the "
        f"divider to {wanted}."
    )
    off = abs(speed_m_s / settings.belt.speed_m_s - 1) > _SPEED_TOLERANCE
    return checked("Line1", finding, remedy, warn=off)
