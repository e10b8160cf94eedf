"""Accept or reject: the one place where a line decides.

Cameras, scoring and tracking only report what they found. After this, `Verdict.refusal` is all
that anyone need read.
"""

from typing import NamedTuple

from inspector.config import Settings
from inspector.protocol.messages import Bar, Fault, Result
from inspector.records.learning_boards import TO_LOOK_OVER
from inspector.service.tracking.announcements import Pairing
from inspector.service.tracking.travel import Travel
from inspector.vision.recipe import UNTAUGHT


class Decision(NamedTuple):
    result: Result
    barred: Bar | None
    plc_board_id: int | None


def decide(inspected: Result, travel: Travel, pairing: Pairing, barred: Bar | None) -> Decision:
    """`inspected` has the fault of a board that was not scored. An accept stands only if nothing
    speaks against it. Otherwise the first objection is named, and the defects are kept.
    """
    objections = (
        # First, since a board in pieces is likely to have other faults because of that.
        (Fault.BELT_TRAVEL if travel.broken else None, travel.broken),
        (inspected.fault, inspected.reason),
        (Fault.BELT_TRAVEL if travel.unproven else None, travel.unproven),
        (pairing.fault, pairing.reason),
    )
    for fault, reason in objections:
        if fault:
            result = inspected.with_fault(fault, reason)
            return Decision(result, barred, pairing.plc_board_id)
    return Decision(inspected, barred, pairing.plc_board_id)


def decide_later(inspected: Result, travel: Travel, is_lone: bool) -> Result:
    """Of a board that was diverted for learning. A person may release a lone one, so that is
    said only if nothing else speaks against it.
    """
    result = decide(inspected, travel, Pairing(), None).result
    if is_lone and result.verdict == "accept":
        return result.with_fault(Fault.UNTAUGHT_SURFACE, TO_LOOK_OVER)
    return result


def bar(settings: Settings, emulated: bool, recipe: str) -> Bar | None:
    """Why no accept by this recipe may open the gate."""
    line = settings.line
    if emulated or line.simulated:
        return None if line.simulated else "simulated"
    blind = recipe == UNTAUGHT and line.product == "panel" and line.mode == "live"
    return "untaught" if blind else None
