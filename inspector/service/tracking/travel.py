"""Whether a board's seams, its length or the encoder show that all of it was seen, just once."""

from collections.abc import Mapping, Sequence
from itertools import combinations
from typing import NamedTuple

from inspector.acquisition.assembly.strips import Seam
from inspector.config import Settings
from inspector.protocol.messages import Face, Result
from inspector.service.scoring import Scored
from inspector.vision.grading.rules import Size
from inspector.vision.recipe import Recipe

_UNPROVEN_SEAMS = 4  # in a row, before the line is not ready; a belt that stops explains three
_CHECK = "check belt.speed_m_s, or the encoder and its wire"


class Travel(NamedTuple):
    """In words; both are empty for a board that was seen whole."""

    broken: str = ""  # why it was not
    unproven: str = ""  # why nobody can tell


def vouching_length_mm(
    size: Size, overlap_mm: float, width_mm: float | None = None
) -> float | None:
    """The length that proves a board of this width to have been seen whole.

    A strip must slip by its whole overlap to hide anything, and a looser length could miss that.
    Of several lengths it is the longest, since a long board that slipped can pass for a short.
    """
    lengths_mm = [each.length_mm for each in size.matching(width_mm, None) or size.choices]
    if size.tolerance_mm > overlap_mm or None in lengths_mm:
        return None
    return max(filter(None, lengths_mm), default=None)


class TravelCheck:
    """Takes the boards in order. Belongs to the service's loop."""

    def __init__(self, settings: Settings, encoder: bool) -> None:
        self._overlap_mm = settings.strip_overlap_mm
        self._encoder = encoder
        self._unproven_seams = 0  # of the last boards, none of whose seams was proven
        self._recipe = "", ""  # that judged those, and its rules
        self._speed_in_doubt = False  # until a board proves it right again

    def check(
        self, seams: Sequence[Seam], result: Result, size: Size, proven_mm: float | None = None
    ) -> Travel:
        """`proven_mm` is the board's length, if the seams of its other face vouch for that."""
        if Seam.RESUMED in seams:
            return Travel(f"the belt backed up or stood while the triggers went on: {_CHECK}")
        if Seam.BROKEN in seams or Seam.BARE in seams:
            return Travel(f"two strips do not join, so part of the board is unseen: {_CHECK}")
        if not seams or result.length_mm is None:
            return Travel()
        wanted_mm = vouching_length_mm(size, self._overlap_mm, result.width_mm)
        unproven = self._unproven(seams)
        if proven_mm and abs(result.length_mm - proven_mm) <= self._overlap_mm / 2:
            unproven = 0
        self._count(result, unproven if unproven == len(seams) and not wanted_mm else 0)
        if not unproven or (wanted_mm and abs(result.length_mm - wanted_mm) <= size.tolerance_mm):
            self._speed_in_doubt = False
            return Travel()
        if wanted_mm and self._shorter_length_vouches(seams, result, size):
            return Travel()
        length = f"it measures {result.length_mm:.0f} mm" if wanted_mm else "no length is set"
        if wanted_mm and size.matching(result.width_mm, result.length_mm):
            length += f", as a slipped board of {wanted_mm:g} mm could (an order's size tells)"
        unmatched = f"{unproven} of its {len(seams)} seams do not match, and {length}"
        return Travel(unproven=f"part of the board may be unseen: {unmatched}; {_CHECK}")

    def problem(self, recipe: Recipe) -> str:
        """Why no board can be accepted with this recipe, as the last ones have shown."""
        same = self._recipe == (recipe.name, recipe.rules_digest)
        if not same or self._unproven_seams < _UNPROVEN_SEAMS:
            return ""
        return (
            f"the strips do not match, and {recipe.name} gives no length to within "
            f"{self._overlap_mm:.0f} mm: nothing shows that the boards are seen whole"
        )

    def proves(self, seams: Sequence[Seam]) -> bool:
        """Whether the seams alone show that the whole face was seen."""
        return not self._unproven(seams)

    def _shorter_length_vouches(self, seams: Sequence[Seam], result: Result, size: Size) -> bool:
        """With no time for a lost trigger, a long board can pass for a short one only on a belt
        that runs fast by just their ratio. Such a belt shrinks the other lengths by as much.
        """
        assert result.length_mm
        if size.matching(result.width_mm, result.length_mm):
            return not (self._speed_in_doubt or Seam.DOUBTFUL in seams)
        allowed = size.matching(result.width_mm, None)
        lengths_mm = sorted({each.length_mm for each in allowed if each.length_mm})
        self._speed_in_doubt |= any(
            size.matching(result.width_mm, result.length_mm * longer_mm / shorter_mm)
            for shorter_mm, longer_mm in combinations(lengths_mm, 2)
        )
        return False

    def _unproven(self, seams: Sequence[Seam]) -> int:
        proven = {Seam.MATCHED, Seam.FAINT}
        if self._encoder:
            proven.add(Seam.ALIKE)
            if Seam.MATCHED not in seams:  # or the board is not plain, and the encoder has slipped
                proven.add(Seam.PLAIN)
        return sum(seam not in proven for seam in seams)

    def _count(self, result: Result, unproven: int) -> None:
        recipe, self._recipe = self._recipe, (result.recipe, result.rules)
        before = self._unproven_seams if recipe == self._recipe else 0
        self._unproven_seams = before + unproven if unproven else 0


def check_faces(
    checks: Mapping[Face, TravelCheck],
    seams: Mapping[Face, Sequence[Seam]],
    scored: Mapping[Face, Scored],
) -> Travel:
    """Of a whole board. `seams` has the faces that were seen."""
    lengths_mm = (
        scored[f].result.length_mm for f in seams if seams[f] and checks[f].proves(seams[f])
    )
    proven_mm = next(filter(None, lengths_mm), None)
    broken = unproven = ""
    for face, own in seams.items():
        travel = checks[face].check(own, scored[face].result, scored[face].size, proven_mm)
        where = f"{face}: " if len(checks) > 1 else ""
        broken = broken or (travel.broken and where + travel.broken)
        unproven = unproven or (travel.unproven and where + travel.unproven)
    return Travel(broken, unproven)
