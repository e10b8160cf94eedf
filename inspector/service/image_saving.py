"""Lend board images to slow work, such as saving them, after their verdicts."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from inspector.acquisition.assembly.slots import BoardSlots
from inspector.protocol.messages import Verdict
from inspector.runtime.arrays import Image

log = logging.getLogger(__name__)

Onlooker = Callable[[Verdict, Image], None]


class Lender:
    """While the onlookers are busy they miss boards: they can never hold more than one slot."""

    def __init__(self, onlookers: list[Onlooker], slots: BoardSlots) -> None:
        self._onlookers, self._slots = onlookers, slots
        self._looking: Future[None] | None = None
        self._thread = ThreadPoolExecutor(1, "onlooker")

    def pass_on(self, verdict: Verdict, slot: Image) -> None:
        if self._onlookers and (self._looking is None or self._looking.done()):
            self._looking = self._thread.submit(self._lend, verdict, slot)
        else:
            self._slots.release(slot)

    def close(self) -> None:
        self._thread.shutdown()

    def _lend(self, verdict: Verdict, slot: Image) -> None:
        try:
            for onlooker in self._onlookers:
                onlooker(verdict, slot)
        except Exception as error:
            log.warning("the picture of board %d was not kept: %s", verdict.board_id, error)
        finally:
            self._slots.release(slot)
