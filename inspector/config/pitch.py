"""The size of a pixel on the board."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from inspector.runtime.errors import InputError

DEFAULT_MM_PER_PX = 0.53
MIN_MM_PER_PX, MAX_MM_PER_PX = 0.001, 100.0


class Pitch(NamedTuple):
    """Millimetres per pixel."""

    across: float = DEFAULT_MM_PER_PX
    along: float = DEFAULT_MM_PER_PX

    @classmethod
    def read(cls, given: float | str | Sequence[float]) -> Pitch:
        """One number for square pixels; or across and along, as a pair or as ACROSSxALONG."""
        try:
            parts = re.split("[xX\u00d7]", given) if isinstance(given, str) else given
            sides = [float(side) for side in (parts if isinstance(parts, Iterable) else [parts])]
        except TypeError, ValueError:
            sides = []
        if len(sides) not in (1, 2) or not all(MIN_MM_PER_PX <= s <= MAX_MM_PER_PX for s in sides):
            raise InputError(
                f"the pixel size (--mm-per-px, mm_per_px) must be from {MIN_MM_PER_PX:g} to "
                f"{MAX_MM_PER_PX:g}, not {given!r}. Write 0.5 for square pixels, or 0.25x0.5 "
                "for across and along."
            )
        return cls(sides[0], sides[-1])

    def is_like(self, other: Pitch) -> bool:
        return all(abs(mine / its - 1) <= 0.02 for mine, its in zip(self, other, strict=True))

    @property
    def words(self) -> str:
        """As `read` takes it."""
        return "x".join(dict.fromkeys(f"{side:g}" for side in self))
