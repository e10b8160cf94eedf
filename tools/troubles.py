"""Spoil chosen frames on their way into the emulated cameras."""

from dataclasses import dataclass, field

from inspector.arrays import Image


@dataclass
class Troubles:
    """For a Load's `tamper`. The kinds are by pulse and camera."""

    kinds: dict[tuple[int, int], str]
    _last: dict[int, Image] = field(default_factory=dict)

    def __call__(self, pulse: int, camera: int, frame: Image) -> None:
        kind = self.kinds.get((pulse, camera))
        file = frame
        while isinstance(file.base, type(frame)):
            file = file.base
        file[0] = 0 if kind == "incomplete" else ord("B")  # a file that is no BMP fails the grab
        if kind == "dark":
            frame //= 64
        elif kind == "saturated":
            frame[:] = 255
        elif kind == "frozen":
            frame[:] = self._last[camera]
        elif kind == "dirt":
            frame[100:108, 150:158] //= 3
        if self.kinds.get((pulse + 1, camera)) == "frozen":
            self._last[camera] = frame.copy()
