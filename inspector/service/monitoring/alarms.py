"""What is wrong on the line just now, with its remedy."""

import logging
from collections.abc import Callable, Mapping

from inspector.config import station_words
from inspector.protocol.messages import Alarm, AlarmName, Face, time_now
from inspector.service.monitoring.belt_check import BELT_REMEDY

log = logging.getLogger(__name__)

REMEDIES: dict[AlarmName, str] = {
    "camera": "Check the lamps, and the camera's power, cables and serial number.",
    "recipe": "Boards are rejected until that recipe can be used, or another is asked for.",
    "reload": "The recipe runs on as it last loaded. Mend the edit, or roll it back.",
    "untaught": 'Teach a recipe and set line.recipe, or set line.mode = "shadow".',
    "length": "Check belt.speed_m_s. For a plain surface, set length_mm in the rules, or fit an "
    "encoder.",
    "plc": "Check that the adapter runs, that the PLC runs, and the cable between them.",
    "journal": "Check the disk of records.folder and what else writes there. Keep the service up.",
    "archive": "Verdicts are not affected. Free the disk, or use a faster one.",
    "light": "Clean the belt, and clean or replace the lamps. For a new paper, teach again.",
    "focus": "Clean the lens and refocus it. If it is as sharp as it can be, teach again.",
    "press": "Look for dirt or damage at that place on the press plate.",
    "lens": "Clean that camera's lens and window.",
    "belt": BELT_REMEDY,
    "rejects": "Look at the last boards, and check that the recipe is the right one.",
    "learning": "Its boards are diverted meanwhile. Check the disks of the records and recipes.",
}


class Alarms:
    """Belongs to the service's loop. Only a raising or a clearing is logged and published."""

    def __init__(self, publish: Callable[[Alarm], None]) -> None:
        self._publish = publish
        self._active: dict[tuple[AlarmName, Face | None], Alarm] = {}

    @property
    def active(self) -> tuple[Alarm, ...]:
        return tuple(self._active.values())

    def update(self, messages: Mapping[AlarmName, str], face: Face | None = None) -> None:
        """An empty message clears its alarm. Each face has alarms of its own."""
        for name, message in messages.items():
            old, extra = self._active.get((name, face)), {"fields": {"alarm": name}}
            if message:
                said = f"{face}: {station_words(message, face)}" if face else message
                since, remedy = old.since if old else time_now(), REMEDIES[name]
                alarm = Alarm(name=name, face=face, since=since, message=said, remedy=remedy)
                self._active[name, face] = alarm
                if old is None:
                    log.warning("alarm %s: %s. %s", name, said.rstrip("."), remedy, extra=extra)
                    self._publish(alarm)
            elif old:
                log.info("alarm %s is over%s", name, f" on the {face}" if face else "", extra=extra)
                self._publish(self._active.pop((name, face)).model_copy(update={"active": False}))
