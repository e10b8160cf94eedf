"""The two loops of a cut list. Places and lengths are whole steps along the board."""

import numpy as np

from inspector.runtime.arrays import Flags, Ints
from inspector.runtime.compiling import kernel

_NEVER = 2**60


@kernel
def forbid_starts(
    may_start: Flags,
    checks: Ints,
    starts: Ints,
    ends: Ints,
    by_start: Ints,
    by_end: Ints,
    amounts: Ints,
) -> None:
    """Clear the places from which a piece holds too much of these defects' amounts.

    Each row of `checks` has a row of `may_start`; the stretch that counts, as two distances from
    the piece's start; the length of a window that may lie anywhere in that stretch; and the most
    that the defects which reach into a window may add up to.
    """
    by_start, by_end = by_start[amounts[by_start] > 0], by_end[amounts[by_end] > 0]
    count, whole = len(by_start), amounts.sum()
    for check in checks:
        places, after, before = may_start[check[0]], check[1], check[2]
        window, allowed = check[3], check[4]
        # Slide the window along the board. Its sum changes only where a defect enters or leaves.
        entered = left = total = cleared = 0
        over_from = _NEVER
        while left < count and whole > allowed:
            entry = starts[by_start[entered]] - window + 1 if entered < count else _NEVER
            enters = entry < ends[by_end[left]]
            defect = by_start[entered] if enters else by_end[left]
            entered, left = entered + enters, left + (not enters)
            # Where margins overlap the window's length is negative, and a defect must span it.
            if starts[defect] - window + 1 >= ends[defect]:
                continue
            total += amounts[defect] if enters else -amounts[defect]
            if total > allowed:
                over_from = min(over_from, entry) if enters else over_from
            elif over_from != _NEVER:
                first = max(over_from + window - before, cleared)
                cleared = max(ends[defect] - after, cleared)
                places[first:cleared] = False
                over_from = _NEVER


@kernel
def best_pieces(may_start: Flags, strides: Ints, values: Ints) -> Ints:
    """The start of each piece and its row of `may_start`. A stride is a piece with its kerf."""
    sorts, places = may_start.shape
    # The most that can be had from pieces whose kerfs end by each place.
    best = np.zeros(places + strides.max(), np.int64)
    block = strides.min()  # pieces that start in one block end after it, so each loop vectorises
    for first in range(0, len(best), block):
        most = best[max(first - 1, 0)]
        ready = best[first : first + block]
        for at in range(len(ready)):
            most = max(most, ready[at])
            ready[at] = most
        for sort in range(sorts):
            free, value = may_start[sort, first : first + block], values[sort]
            target = best[first + strides[sort] :]
            for at in range(len(free)):
                target[at] = max(target[at], ready[at] + value if free[at] else 0)

    pieces = np.empty((len(best) // block + 1, 2), np.int64)
    count, end = 0, len(best) - 1
    while best[end]:
        end = int(np.searchsorted(best, best[end]))
        for sort in range(sorts):
            start = end - strides[sort]
            fits = 0 <= start < places and may_start[sort, start]
            if fits and best[start] + values[sort] == best[end]:
                pieces[count, 0], pieces[count, 1] = start, sort
                count, end = count + 1, start
                break
    return pieces[:count][::-1]
