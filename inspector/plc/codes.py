"""The numbers in the handshake's words. PLC programs depend on them: only ever add to these."""

from enum import IntEnum
from typing import NamedTuple, Self

from inspector.plc.transports.link import Words
from inspector.protocol.messages import Order, Status, Verdict


class VerdictCode(IntEnum):
    NONE = 0
    ACCEPT = 1
    REJECT = 2


class ModeCode(IntEnum):
    UNKNOWN = 0
    LIVE = 1
    SHADOW = 2
    SIMULATED = 3
    TEST = 4


class BeltCode(IntEnum):
    NOT_REPORTED = 0
    RUNNING = 1
    STOPPED = 2


FAULT_CODES = {
    "service": 1,
    "camera": 2,
    "recipe": 3,
    "untaught": 4,
    "simulated": 5,
    "stalled": 6,
    "plc": 7,
    "board": 8,
    "length": 9,
}
GRADE_CODES = {"A": 1, "B": 2, "C": 3}
REASON_CODES = {
    "spot": 1,
    "line": 2,
    "patch": 3,
    "edge": 4,
    "size": 5,
    "square": 6,
    "wrong_decor": 7,
    "wrong_tone": 8,
    "displaced": 9,
    "grade": 10,
    "simulated": 50,
    "untaught": 51,
    "test_pattern": 52,
    "shadow": 53,
    "other": 99,
    "no_board": 101,
    "saturated": 102,
    "out_of_view": 103,
    "missing_frame": 104,
    "overlong": 105,
    "overload": 106,
    "deadline": 107,
    "scoring_error": 108,
    "shutdown": 109,
    "not_seen": 110,
    "unannounced": 111,
    "ambiguous": 112,
    "recipe": 113,
    "belt_speed": 114,
    "dark_frame": 115,
    "frozen_frame": 116,
    "untaught_surface": 117,
    "blurred": 118,
    "belt_travel": 119,
    "learning": 120,
}


class ResultWords(NamedTuple):
    board_id: int = 0
    verdict: int = VerdictCode.NONE
    grade: int = 0
    reason: int = 0
    sequence: int = 0


class ToPlc(NamedTuple):
    heartbeat: int = 0
    ready: int = 0
    fault: int = 0
    recipe: int = 0
    result: ResultWords = ResultWords()
    mode: int = ModeCode.UNKNOWN
    echo: int = 0
    order: int = 0

    def words(self, low_word_first: bool = False, orders: bool = False) -> Words:
        board_id = _split(self.result.board_id, low_word_first)
        words = *self[:4], *board_id, *self.result[1:], self.mode, self.echo
        return (*map(int, words), *(_split(self.order, low_word_first) if orders else ()))

    @classmethod
    def from_words(cls, words: Words, low_word_first: bool = False) -> Self:
        result = ResultWords(_join(words[4:6], low_word_first), *words[6:10])
        order = _join(words[12:14], low_word_first) if words[12:] else 0
        return cls(words[0], words[1], words[2], words[3], result, words[10], words[11], order)


class FromPlc(NamedTuple):
    heartbeat: int = 0
    acknowledged: int = 0
    recipe: int = 0
    announcement: int = 0
    board_id: int = 0
    belt: int = BeltCode.NOT_REPORTED
    speed_mm_s: int = 0
    order: int = 0
    order_width_mm: int = 0
    order_length_mm: int = 0

    def words(self, low_word_first: bool = False, orders: bool = False) -> Words:
        words = *self[:4], *_split(self.board_id, low_word_first), self.belt, self.speed_mm_s
        order = *_split(self.order, low_word_first), self.order_width_mm, self.order_length_mm
        return (*map(int, words), *(order if orders else ()))

    @classmethod
    def from_words(cls, words: Words, low_word_first: bool = False) -> Self:
        board_id = _join(words[4:6], low_word_first)
        order = (_join(words[8:10], low_word_first), *words[10:12]) if words[8:] else ()
        return cls(words[0], words[1], words[2], words[3], board_id, *words[6:8], *order)


def following(sequence: int) -> int:
    """Counts from 1 to 65535, and round again."""
    return sequence % 0xFFFF + 1


def order_code(order: Order | None) -> int:
    """0 for none, and for one whose number a PLC cannot hold."""
    number = int(order.number) if order and order.number.isdecimal() else 0
    return number if number < 2**32 else 0


def mode_code(message: Status | Verdict) -> ModeCode:
    if message.mode == "shadow":
        return ModeCode.SHADOW
    return ModeCode.SIMULATED if message.simulated else ModeCode.LIVE


def result_words(
    verdict: Verdict, announcing: bool, sequence: int, shown_mode: ModeCode = ModeCode.LIVE
) -> ResultWords:
    """Translates `Verdict.refusal`. The PLC reads a result together with its ID and the mode word,
    so an accept that these would misrepresent goes out as a reject.
    """
    board_id = (verdict.board_id - 1) % 0xFFFF_FFFF + 1
    if announcing or verdict.plc_board_id or verdict.fault in ("unannounced", "ambiguous"):
        # Our own ID might be that of another of the PLC's boards.
        board_id = verdict.plc_board_id or 0
    misfit = _misrepresentation(verdict, board_id, shown_mode)
    ungraded = verdict.fault or verdict.barred or misfit
    grade = 0 if ungraded else GRADE_CODES.get(verdict.grade or "", 0)
    if (refusal := verdict.refusal or misfit) is None:
        return ResultWords(board_id, VerdictCode.ACCEPT, grade, 0, sequence)
    reason = REASON_CODES.get(refusal, REASON_CODES["other"])
    return ResultWords(board_id, VerdictCode.REJECT, grade, reason, sequence)


def _misrepresentation(verdict: Verdict, board_id: int, shown_mode: ModeCode) -> str | None:
    if (own_mode := mode_code(verdict)) not in (ModeCode.LIVE, shown_mode):
        return "shadow" if own_mode == ModeCode.SHADOW else "simulated"
    return None if board_id else "unannounced"


def _split(value: int, low_word_first: bool) -> Words:
    return divmod(value, 0x10000)[:: -1 if low_word_first else 1]


def _join(words: Words, low_word_first: bool) -> int:
    high, low = words[:: -1 if low_word_first else 1]
    return high << 16 | low
