"""What the line asks of a camera, whatever its make."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from inspector.config import CameraSettings
from inspector.runtime.arrays import Image

TRIGGER_COUNTS = 2**32  # where a camera's counter wraps


class CameraError(Exception):
    """The camera must be opened anew. Stands in for a library's errors, which may not pickle."""


class CameraMissing(CameraError):
    """It could not be reached at all."""


class FrameLost(Exception):
    """One frame is unusable; the camera is still sound."""


class Exposure(NamedTuple):
    time_s: float  # on the host's monotonic clock
    triggers: int = 0  # that Line1 has had, including any that the camera was too busy for
    frames_lost: int = 0  # on the network, since the last that arrived


class Camera(Protocol):
    """Open and grabbing. `out` is 8-bit grey, of `height_px` by `width_px`."""

    backlog: int  # triggers by which `capture` may lag: 0 over a real belt, which does not wait

    def capture(self, trigger: int, out: Image) -> float:
        """Trigger now and copy the frame to `out`. Return the monotonic time of its exposure."""

    def receive(self, out: Image, timeout_ms: int) -> Exposure | None:
        """Copy the next frame to `out`, if one comes in time."""

    def check(self) -> None:
        """Call between frames. Raises CameraError if no more will come."""

    def facts(self) -> dict[str, str]:
        """Its `model`; on a network also the host's `interface` and its buffer, `socket_kb`."""

    def close(self) -> None: ...


class Device(NamedTuple):
    """A camera that is yet to be opened, in a process of its own."""

    serial: str
    open: Callable[[str, CameraSettings, int], Camera]  # given the serial and place from the left
    emulated: bool = False
