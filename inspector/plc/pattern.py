"""The commissioning pattern: one reject whose board ID shows the order of words and bytes."""

import time
from collections.abc import Callable, Iterator
from contextlib import closing

from inspector.plc.adapter import POLL_S
from inspector.plc.codes import (
    REASON_CODES,
    FromPlc,
    ModeCode,
    ResultWords,
    ToPlc,
    VerdictCode,
    following,
)
from inspector.plc.plc_state import PlcState
from inspector.plc.transports.protocols import Target, check_target, open_link
from inspector.plc.transports.reconnecting import ReconnectingLink

PATTERN_ID = 0x1234_5678
MISREADINGS = {
    0x5678_1234: "the words are swapped: add or remove --low-word-first",
    0x3412_7856: "the bytes of each word are swapped: change that in the PLC",
    0x7856_3412: "both words and bytes are swapped",
}
_BEAT_S = 0.25
_CLEARING_S = 1.0  # for the PLC to see that the result is gone


def show_pattern(
    target: Target, low_word_first: bool, carry_on: Callable[[], bool]
) -> Iterator[FromPlc]:
    """Yields the PLC's words as the pattern is posted, and again as it is acknowledged."""
    check_target(target)
    plc, result, end_s = PlcState(), ResultWords(), float("inf")
    with closing(ReconnectingLink(lambda: open_link(target))) as link:
        while carry_on() and (now_s := time.monotonic()) < end_s:
            if (words := link.read()) is None:
                plc.lose()
            else:
                plc.hear(FromPlc.from_words(words, low_word_first), now_s, now_s)
            if plc.alive(now_s) and not result.sequence:
                sequence, reason = following(plc.words.acknowledged), REASON_CODES["test_pattern"]
                result = ResultWords(PATTERN_ID, VerdictCode.REJECT, 0, reason, sequence)
                yield plc.words
            elif result.verdict and plc.words.acknowledged == result.sequence:
                result, end_s = result._replace(verdict=VerdictCode.NONE), now_s + _CLEARING_S
                yield plc.words
            shown = ToPlc(following(int(now_s / _BEAT_S)), result=result, mode=ModeCode.TEST)
            shown = shown._replace(echo=plc.words.announcement)
            link.write(shown.words(low_word_first, target.orders))
            time.sleep(POLL_S)
        link.write(ToPlc().words(orders=target.orders))
