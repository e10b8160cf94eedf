"""What the frames that the cameras took on Line1 say about the trigger's hardware."""

from collections.abc import Sequence
from itertools import pairwise
from typing import Literal, NamedTuple

import numpy as np

from inspector.acquisition.camera import TRIGGER_COUNTS
from inspector.acquisition.snapshot import Line1Record
from inspector.acquisition.triggers.wired import SAME_TRIGGER_S
from inspector.config import Settings

_STRIPS = 6
_LEAST_S, _MOST_S = 2.0, 120.0
_SPEED_TOLERANCE = 0.05
_MOST_INTERVAL_RATIO = 1.5  # a lost trigger doubles an interval, and a stray one at least halves it


class TriggerCheck(NamedTuple):
    state: Literal["ok", "warn", "fail"]
    finding: str
    remedy: str = ""


def listening_s(settings: Settings) -> float:
    return min(max(_STRIPS * settings.strip_period_s, _LEAST_S), _MOST_S)


def check_line1(
    settings: Settings, records: Sequence[Line1Record], start_s: float, end_s: float
) -> TriggerCheck:
    """All the cameras listened from `start_s` to `end_s`."""
    wanted = f"one pulse for every {settings.strip_mm:.1f} mm of belt"
    for record in records:
        if record.problem:
            remedy = "Check its cable and cameras.packet_bytes, and the other findings here."
            return TriggerCheck("fail", f"camera {record.serial}: {record.problem}", remedy)
        steps = ((b.triggers - a.triggers) % TRIGGER_COUNTS for a, b in pairwise(record.exposures))
        if (most := max(steps, default=1)) > 1:
            return TriggerCheck(
                "fail",
                f"camera {record.serial} had {most} triggers for one frame",
                f"The camera cannot divide pulses: give it {wanted}. If the edge bounces, shield "
                "the cable, or set LineDebouncerTimeAbs in cameras.pfs.",
            )
    times_s = {each.serial: np.array([at.time_s for at in each.exposures]) for each in records}
    heard_s = np.sort(np.concatenate([*times_s.values()]))
    triggers_s = heard_s[np.diff(heard_s, prepend=-np.inf) > SAME_TRIGGER_S]
    triggers_s = triggers_s[(start_s < triggers_s) & (triggers_s < end_s - SAME_TRIGGER_S)]
    if len(triggers_s) < 2:
        return TriggerCheck(
            "fail",
            f"{'only one' if len(triggers_s) else 'no'} trigger came in {end_s - start_s:.0f} s",
            "Run the doctor with the belt moving forward. If it was, check the encoder, the "
            f"divider and the wiring: Line1 needs {wanted}.",
        )
    for serial, own_s in times_s.items():
        if missed := sum(not (abs(own_s - at_s) <= SAME_TRIGGER_S).any() for at_s in triggers_s):
            return TriggerCheck(
                "fail",
                f"camera {serial} missed {missed} of {len(triggers_s)} triggers",
                "Check its wiring, and that the source can give each camera 15 mA.",
            )
    return _check_pace(settings, np.diff(triggers_s).tolist(), wanted)


def _check_pace(settings: Settings, intervals_s: list[float], wanted: str) -> TriggerCheck:
    """Only warnings, since the belt may really have changed its speed."""
    if max(intervals_s) > _MOST_INTERVAL_RATIO * min(intervals_s):
        return TriggerCheck(
            "warn",
            f"triggers came {min(intervals_s):.2f} to {max(intervals_s):.2f} s apart",
            "If the belt ran steadily, pulses are lost or added: check the encoder and its cable.",
        )
    speed_m_s = settings.strip_mm / 1000 / float(np.median(intervals_s))
    finding = f"every camera had {len(intervals_s) + 1} triggers, as at {speed_m_s:.2f} m/s"
    if abs(speed_m_s / settings.belt.speed_m_s - 1) <= _SPEED_TOLERANCE:
        return TriggerCheck("ok", finding)
    remedy = (
        f"belt.speed_m_s is {settings.belt.speed_m_s:g}. If the belt ran at that speed, set the "
        f"divider to {wanted}."
    )
    return TriggerCheck("warn", finding, remedy)
