"""What is wrong on the line just now, with its remedy."""

import logging
from collections.abc import Callable

from inspector.messages import Alarm, AlarmName, time_now

log = logging.getLogger(__name__)


class Alarms:
    """Belongs to the service's loop. Only a raising or a clearing is logged and published."""

    def __init__(self, publish: Callable[[Alarm], None]) -> None:
        self._publish = publish
        self._active: dict[str, Alarm] = {}

    @property
    def active(self) -> tuple[Alarm, ...]:
        return tuple(self._active.values())

    def set(self, name: AlarmName, message: str, remedy: str) -> None:
        """An empty message clears the alarm."""
        old = self._active.get(name)
        if message:
            since = old.since if old else time_now()
            alarm = self._active[name] = Alarm(
                name=name, since=since, message=message, remedy=remedy
            )
            if old is None:
                log.warning("alarm %s: %s. %s", name, message.rstrip("."), remedy)
                self._publish(alarm)
        elif old:
            log.info("alarm %s is over", name)
            self._publish(self._active.pop(name).model_copy(update={"active": False}))
