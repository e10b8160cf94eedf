"""Pair each board's two faces by belt position, never by order. Where the position cannot tell
which board a face belongs to, the board gets a fault and the face is left out.
"""

import math
from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

from inspector.acquisition.assembly.assembler import Capture
from inspector.acquisition.assembly.strips import Row, Seam, Strip
from inspector.config import Settings
from inspector.protocol.messages import Face, Fault

_REMEMBERED = 4096  # triggers with something wrong, of each kind
_BOARDS_REMEMBERED = 512
_MOST_WINDOW_SHARE = 0.25  # of a board's length, so that no window reaches the next board
_UNSEEN = "its cameras saw no board there"


class SeenFace(NamedTuple):
    capture: Capture
    ends_mm: tuple[float, float]  # the belt's positions when they reach the top's view
    travel_share: float = 1.0  # of the belt's true travel to that which the triggers count


@dataclass(eq=False)
class Board:
    """One board on its way to a verdict."""

    ends_mm: tuple[float, float]
    faces: dict[Face, SeenFace]
    awaits_bottom: bool = False
    lacking: dict[Face, tuple[Fault, str]] = field(default_factory=dict)  # and why
    has_verdict: bool = False

    def fault(self, face: Face) -> tuple[Fault, str] | None:
        if face not in self.faces:
            return self.lacking.get(face)
        capture = self.faces[face].capture
        return (capture.fault, capture.reason) if capture.fault else None

    def spoil(self, face: Face, fault: Fault, reason: str) -> None:
        if face in self.faces:
            self.faces[face].capture.spoil(fault, reason)
        else:
            self.lacking.setdefault(face, (fault, reason))


class FacePairing:
    """Belongs to the service's loop. With one station, each face is a whole board."""

    def __init__(self, settings: Settings, discard: Callable[[Capture], None]) -> None:
        """`discard` gets each bottom face that joins no board."""
        self._settings, self._discard = settings, discard
        self._distance_mm = settings.bottom.distance_mm
        self._views = {face: _View() for face in settings.faces}
        self._open: deque[Board] = deque()  # that await their bottoms
        self._closed_mm: deque[tuple[float, float]] = deque(maxlen=_BOARDS_REMEMBERED)
        self._bottoms: deque[SeenFace] = deque()
        self._overdue = 0  # bottoms of boards that have had their fault, which may yet come
        self._doubt_until_mm = -math.inf

    @property
    def unplaced_mm(self) -> float:
        """Where the first face begins that belongs to no board yet."""
        return self._bottoms[0].ends_mm[0] if self._bottoms else math.inf

    def note(self, face: Face, strip: Strip) -> None:
        """Call with every stitched strip."""
        self._views[face].note(strip)

    def add(self, face: Face, seen: SeenFace) -> Board | None:
        """A top face begins a board."""
        if face == "bottom":
            self._bottoms.append(seen)
            return None
        board = Board(seen.ends_mm, {face: seen}, awaits_bottom="bottom" in self._views)
        if board.awaits_bottom:
            self._open.append(board)
        return board

    def settle(self, settled_mm: Mapping[Face, float]) -> list[Board]:
        """Every face that begins before these positions has been added. Gives the boards that only
        the bottom station saw.
        """
        without_top = []
        while self._bottoms:
            bottom = self._bottoms[0]
            fitting = [board for board in self._open if self._fits(board.faces["top"], bottom)]
            if not fitting and settled_mm["top"] < bottom.ends_mm[1]:
                break  # its top may still be under the cameras
            self._bottoms.popleft()
            if len(fitting) == 1:
                self._pair(fitting[0], bottom)
            elif board := self._place_misfit(bottom):
                without_top.append(board)
        while self._open and (
            min(settled_mm["bottom"], self.unplaced_mm) > self._latest_mm(self._open[0])
        ):
            self._give_up()
        return without_top

    def _lag_mm(self, seen: SeenFace) -> float:
        """How much later than by the settings a bottom comes, if the belt went on as under this."""
        return self._distance_mm / seen.travel_share - self._distance_mm

    def _latest_mm(self, board: Board) -> float:
        return sum(board.ends_mm) / 2 + max(self._lag_mm(board.faces["top"]), 0)

    def _window_mm(self, top: SeenFace) -> float:
        return min(self._settings.bottom.window_mm, _MOST_WINDOW_SHARE * _length_mm(top.ends_mm))

    def _fits(self, top: SeenFace, bottom: SeenFace) -> bool:
        lags_mm, window_mm = sorted(map(self._lag_mm, (top, bottom))), self._window_mm(top)
        return (
            lags_mm[0] - window_mm <= bottom.ends_mm[0] - top.ends_mm[0] <= lags_mm[1] + window_mm
            and abs(_length_mm(top.ends_mm) - _length_mm(bottom.ends_mm)) <= window_mm
        )

    def _pair(self, board: Board, bottom: SeenFace) -> None:
        self._close(board)
        if doubt := self._doubt(board, bottom):
            self._leave_out(board, bottom, f"it may be another board's, since {doubt}")
        elif board.has_verdict:
            self._discard(bottom.capture)
        else:
            board.faces["bottom"], self._overdue = bottom, 0

    def _doubt(self, board: Board, bottom: SeenFace) -> str:
        """A belt that slips by just one board puts the next face where this one should be."""
        between = self._between(board.faces["top"], bottom)
        if self._slipped(between):
            return "the belt slipped or backed up while the board was between the stations"
        if set(between).intersection(*(view.blind for view in self._views.values())):
            return "both stations lost frames while the board was between them"
        if board.ends_mm[0] < self._doubt_until_mm:
            return "a face just before it was not found where it should be"
        return ""

    def _place_misfit(self, bottom: SeenFace) -> Board | None:
        """It gets a verdict of its own only if no board that has one can account for it."""
        if board := next((b for b in self._open if _overlap(b.ends_mm, bottom.ends_mm)), None):
            self._close(board)
            late_mm = bottom.ends_mm[0] - board.ends_mm[0]
            self._leave_out(
                board,
                bottom,
                f"it came after {self._distance_mm + late_mm:.0f} mm of belt and is "
                f"{_length_mm(bottom.ends_mm):.0f} mm long, where the top is "
                f"{_length_mm(board.ends_mm):.0f} mm: check bottom.distance_mm, and for slipping",
            )
            return None
        while self._open and self._open[0].ends_mm[0] < bottom.ends_mm[0]:
            self._give_up()
        if self._overdue:
            self._overdue -= 1
        else:
            if not (bottom.capture.fault or self._was_blind("top", bottom.ends_mm)):
                self._doubt_after(bottom.ends_mm)
            if not self._may_have_a_top(bottom):
                lacking: dict[Face, tuple[Fault, str]] = {"top": (Fault.NOT_SEEN, _UNSEEN)}
                return Board(bottom.ends_mm, {"bottom": bottom}, lacking=lacking)
        self._discard(bottom.capture)
        return None

    def _may_have_a_top(self, bottom: SeenFace) -> bool:
        """A top that was really missed leaves a gap among the others, on a belt that ran true."""
        tops_mm = [*self._closed_mm, *(board.ends_mm for board in self._open)]
        if any(_overlap(each, bottom.ends_mm, _MOST_WINDOW_SHARE) for each in tops_mm):
            return True
        return bool(self._open) and self._slipped(self._between(bottom, bottom))

    def _between(self, top: SeenFace, bottom: SeenFace) -> range:
        return self._triggers(top.ends_mm[0], bottom.ends_mm[0] + self._distance_mm)

    def _slipped(self, triggers: range) -> bool:
        return any(at in triggers for view in self._views.values() for at in view.slips)

    def _leave_out(self, board: Board, bottom: SeenFace, why: str) -> None:
        capture = bottom.capture
        capture.spoil(Fault.BELT_TRAVEL, why)
        board.spoil("bottom", capture.fault or Fault.BELT_TRAVEL, capture.reason)
        self._discard(capture)

    def _close(self, board: Board) -> None:
        """Boards do not overtake each other, so no bottom will come for an earlier one."""
        while self._open[0] is not board:
            self._give_up()
        self._open.popleft().awaits_bottom = False
        self._closed_mm.append(board.ends_mm)

    def _give_up(self) -> None:
        self._close(board := self._open[0])
        board.spoil("bottom", Fault.NOT_SEEN, _UNSEEN)
        leading_mm, trailing_mm = (at_mm + self._distance_mm for at_mm in board.ends_mm)
        if not self._was_blind("bottom", (leading_mm, trailing_mm)):
            self._overdue += 1
            self._doubt_after(board.ends_mm)

    def _doubt_after(self, ends_mm: tuple[float, float]) -> None:
        """Whatever moved this board moved those that were between the stations with it."""
        self._doubt_until_mm = max(self._doubt_until_mm, ends_mm[0] + abs(self._distance_mm))

    def _was_blind(self, face: Face, ends_mm: tuple[float, float]) -> bool:
        view, triggers = self._views[face], self._triggers(*ends_mm)
        return triggers.start <= view.first_trigger or any(at in triggers for at in view.blind)

    def _triggers(self, *positions_mm: float) -> range:
        first, last = sorted(int(at_mm // self._settings.strip_mm) for at_mm in positions_mm)
        return range(first + 1, last + 1)


class _View:
    """The triggers at which one station could not follow the belt."""

    def __init__(self) -> None:
        self.first_trigger = math.inf
        self.blind: deque[int] = deque(maxlen=_REMEMBERED)
        self.slips: deque[int] = deque(maxlen=_REMEMBERED)
        self._searching = False  # over bare belt, the stitcher repeats its last break

    def note(self, strip: Strip) -> None:
        self.first_trigger = min(self.first_trigger, strip.trigger)
        broken = strip.seam is Seam.BROKEN
        if strip.faults:
            self.blind.append(strip.trigger)
        elif (
            (broken and not self._searching) or strip.seam is Seam.RESUMED or not strip.pixels.size
        ):
            self.slips.append(strip.trigger)
        self._searching = broken and Row.BOARD not in strip.last_rows(len(strip.pixels))


def _length_mm(ends_mm: tuple[float, float]) -> float:
    return ends_mm[1] - ends_mm[0]


def _overlap(one: tuple[float, float], other: tuple[float, float], share: float = 0.5) -> bool:
    """By over this share of the shorter."""
    shared_mm = min(one[1], other[1]) - max(one[0], other[0])
    return shared_mm > share * min(_length_mm(one), _length_mm(other))
