"""The good boards of one teaching. They are read several times, so as many as fit are kept."""

from collections.abc import Callable
from dataclasses import dataclass

from inspector.arrays import Image
from inspector.scoring.face import Face, find_face
from inspector.scoring.outline import Outline

KEPT_BYTES = 450_000_000


@dataclass(eq=False)
class Sample:
    name: str
    read: Callable[[], Image]
    kept: tuple[Outline, Face] | None = None

    def load(self) -> tuple[Outline, Face]:
        return self.kept or find_face(self.read())
