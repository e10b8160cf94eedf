"""Where the next board can end at the earliest. A PLC that announces nothing could take any
result that comes after that for the next board's.
"""

from collections import deque

_BOARDS_REMEMBERED = 100


class NextBoard:
    def __init__(self) -> None:
        self._lengths_mm: deque[float] = deque(maxlen=_BOARDS_REMEMBERED)

    def add_accepted(self, ends_mm: tuple[float, float]) -> None:
        """Only accepted boards tell what the line makes: one offcut must not cost the next ones."""
        self._lengths_mm.append(ends_mm[1] - ends_mm[0])

    def earliest_end_mm(
        self, ends_mm: tuple[float, float], settled_mm: float, seen_end_mm: float | None
    ) -> float:
        """For the board between `ends_mm`. No later one that is still to end begins before
        `settled_mm`; `seen_end_mm` is the next one's trailing edge, if the cameras have seen it.
        """
        if seen_end_mm is not None:
            return seen_end_mm
        leading_mm, trailing_mm = ends_mm
        return max(trailing_mm, settled_mm) + min([trailing_mm - leading_mm, *self._lengths_mm])
