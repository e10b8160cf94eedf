"""Which sizes the good boards come in."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import zip_longest

import numpy as np

from inspector.vision.grading.grades import BoardSize
from inspector.vision.grading.rules import MOST_SIZES, AllowedSize

_PLANK_SLENDERNESS = 6  # length over width; the slenderest usual panel, 4100 x 1300 mm, has 3.2
_SIZE_STEP_MM = 40
_MOST_LONE_SIZES = 4  # a decor has a few sizes, and each may have been shown just once
_MOST_PLANK_LENGTHS = 3  # timber comes in steps of 300 mm, so random lengths repeat too


def sizes_shown(boards: Sequence[BoardSize], tolerance_mm: float) -> list[AllowedSize]:
    """A width or a length is left out where it is random, or where an edge was out of view."""
    sizes: list[tuple[float | None, float | None]] = []
    widths = _groups(boards, "width", tolerance_mm)
    for width_mm, alike in [(None, list(boards))] if _scattered(widths) else widths:
        lengths = _groups(alike, "length", tolerance_mm)
        if _scattered(lengths) or _random_timber(lengths):
            sizes.append((width_mm, None))
        else:
            sizes += [(width_mm, length_mm) for length_mm, _ in lengths]
    if any(length_mm is None for _, length_mm in sizes) or len(sizes) > MOST_SIZES:
        # A width that one or two random planks show would otherwise be tied to their lengths.
        sizes = [(width_mm, None) for width_mm, _ in sizes]
    return [AllowedSize(width_mm=w, length_mm=n) for w, n in dict.fromkeys(sizes) if w or n]


def some_of_each_size(boards: Sequence[BoardSize], count: int) -> list[int]:
    """The numbers of this many boards, in order: a few of every size, and the rest evenly."""
    alike = defaultdict(list)
    for at, board in sorted(enumerate(boards), key=lambda each: -each[1].width_mm):
        alike[round(board.width_mm / _SIZE_STEP_MM), round(board.length_mm / _SIZE_STEP_MM)].append(
            at
        )
    turns = [at for turn in list(zip_longest(*alike.values()))[:3] for at in turn if at is not None]
    chosen = turns[: (count + 1) // 2]
    rest = [at for at in range(len(boards)) if at not in chosen]
    places = np.linspace(0, len(rest) - 1, min(len(rest), count - len(chosen))).astype(int)
    return sorted(chosen + [rest[at] for at in places])


_Groups = list[tuple[float | None, list[BoardSize]]]


def _groups(boards: Sequence[BoardSize], side: str, tolerance_mm: float) -> _Groups:
    """Each width or length, with the boards that have it. Empty if they fall into no groups."""
    if not boards or not all(getattr(board, f"whole_{side}") for board in boards):
        return []
    sides_mm = np.array([getattr(board, f"{side}_mm") for board in boards])
    order = np.argsort(sides_mm)
    groups = np.split(order, np.flatnonzero(np.diff(sides_mm[order]) > tolerance_mm) + 1)
    if any(np.ptp(sides_mm[group]) > tolerance_mm for group in groups):
        return []
    return [(round(np.median(sides_mm[group])), [boards[at] for at in group]) for group in groups]


def _lone(groups: _Groups) -> int:
    return sum(len(boards) == 1 for _, boards in groups)


def _scattered(groups: _Groups) -> bool:
    return not 0 < len(groups) <= MOST_SIZES or _lone(groups) > _MOST_LONE_SIZES


def _random_timber(lengths: _Groups) -> bool:
    longest = lengths[-1][1][-1]
    if len(lengths) == 1 or longest.length_mm < _PLANK_SLENDERNESS * longest.width_mm:
        return False
    return len(lengths) > _MOST_PLANK_LENGTHS or _lone(lengths) > 0
