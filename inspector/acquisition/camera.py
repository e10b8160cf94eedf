"""What can go wrong with a camera, in place of pylon's own exceptions."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any


class CameraError(Exception):
    """The camera must be opened anew. Stands in for pylon's exceptions, which cannot be pickled."""


class CameraMissing(CameraError):
    """It could not be reached at all."""


class FrameLost(Exception):
    """One frame is unusable; the camera is still sound."""


@contextmanager
def translated(
    pylon: Any, kind: type[CameraError] = CameraError, about: str = ""
) -> Iterator[None]:
    try:
        yield
    except pylon.GenericException as error:
        raise kind(about + summary(error)) from error


def summary(error: Exception) -> str:
    """Without the source file and line that pylon appends."""
    return str(error).partition(" : ")[0]
