"""Spoil chosen frames on their way into the emulated cameras, and the belt's travel."""

import random
from collections import Counter
from dataclasses import dataclass, field

from inspector.config import Settings
from inspector.runtime.arrays import Image

_BOARDS_PER_MISHAP = 12


@dataclass
class Troubles:
    """For a Load's `tamper`. The kinds are by trigger and camera."""

    kinds: dict[tuple[int, int], str]
    _last: dict[int, Image] = field(default_factory=dict)

    def __call__(self, trigger: int, camera: int, frame: Image) -> None:
        kind = self.kinds.get((trigger, camera))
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
        if self.kinds.get((trigger + 1, camera)) == "frozen":
            self._last[camera] = frame.copy()


def uneven_travel(
    settings: Settings, boards: int, seed: int
) -> tuple[dict[int, float], Counter[str]]:
    """For a Load's `travel`, and how often each mishap is in it."""
    dice, wanted = random.Random(f"{seed} travel"), settings.simulation
    board_strips = (wanted.board_length_mm + wanted.gap_mm) / settings.strip_mm
    travel, counts, trigger, strips = dict[int, float](), Counter[str](), 0, 0.0
    while True:
        calm = round(board_strips * dice.uniform(1, 2 * _BOARDS_PER_MISHAP - 1))
        spell = dice.randint(1, round(3 * board_strips))
        mishaps = {
            "trigger lost": [2.0],
            "three triggers lost": [4.0],
            "belt fast": [dice.uniform(1.01, 1.2)] * spell,
            "belt slow": [dice.uniform(0.8, 0.99)] * spell,
            "belt backed up": [-dice.random(), *[-1.0] * dice.randrange(4), dice.random()],
        }
        name = list(mishaps)[counts.total() % len(mishaps)]
        strips += calm + sum(mishaps[name])
        if strips > boards * board_strips:
            return travel, counts
        travel.update(enumerate(mishaps[name], trigger + calm))
        trigger += calm + len(mishaps[name])
        counts[name] += 1
