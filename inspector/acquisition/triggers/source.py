"""Numbered triggers that every camera shares. A frame's identity is its trigger's number."""

import math
from abc import ABC, abstractmethod
from collections.abc import Iterator
from typing import NamedTuple

from inspector.acquisition.camera import Camera, FrameLost
from inspector.runtime.arrays import Image

REMEMBERED = 1024  # triggers whose times are kept
_WAIT_S = 0.25


class Grab(NamedTuple):
    """A frame, if it has a time; a lost frame, if it has only a problem; else a sign of life."""

    trigger: int  # the camera will give nothing more for it, or for earlier ones
    exposed_s: float | None = None
    problem: str = ""


class Triggers(ABC):
    """Shared by the service and the cameras' processes."""

    most_skew_s = math.inf  # from a trigger to a frame that still counts as its own

    @abstractmethod
    def latest(self) -> int:
        """The newest trigger's number; -1 before the first."""

    @abstractmethod
    def time_s(self, trigger: int) -> float:
        """When it came, on the monotonic clock."""

    @abstractmethod
    def grabs(self, index: int, camera: Camera, frame: Image) -> Iterator[Grab]:
        """Fill `frame` at each trigger from now on. Yields at once, then four times a second."""

    def rows_late(self, trigger: int, exposed_s: float) -> int:
        """How far the belt had moved on when the frame was exposed."""
        return 0

    def pace(self, period_s: float) -> bool:
        """Follow a belt speed that the PLC reports. False if the triggers know better."""
        return False


class SoftwareTriggers(Triggers):
    """The host learns of each trigger first, and passes it on to the camera."""

    @abstractmethod
    def _wait(self, index: int, trigger: int, timeout_s: float) -> None:
        """Sleep until this trigger has come, or at most until the timeout."""

    def grabs(self, index: int, camera: Camera, frame: Image) -> Iterator[Grab]:
        grab = Grab(self.latest())
        while True:
            yield grab
            self._wait(index, grab.trigger + 1, _WAIT_S)
            if self.latest() <= grab.trigger:
                grab = Grab(grab.trigger)
                continue
            trigger = max(grab.trigger + 1, self.latest() - camera.backlog)
            try:
                grab = Grab(trigger, camera.capture(trigger, frame))
            except FrameLost as error:
                grab = Grab(trigger, problem=f"lost a frame: {error}")
