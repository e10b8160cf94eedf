"""Save board images, which is slow, after their verdicts."""

import logging
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor

from inspector.acquisition.assembly.slots import BoardSlots
from inspector.protocol.messages import Verdict
from inspector.runtime.arrays import Image

log = logging.getLogger(__name__)

ImageSaver = Callable[[Verdict, Image], None]


class ImageSaving:
    """While the savers are busy they miss boards: they can never hold more than one slot."""

    def __init__(self, savers: list[ImageSaver], slots: BoardSlots) -> None:
        self._savers, self._slots = savers, slots
        self._saving: Future[None] | None = None
        self._thread = ThreadPoolExecutor(1, "saver")

    def pass_on(self, verdict: Verdict, slot: Image) -> None:
        if self._savers and (self._saving is None or self._saving.done()):
            self._saving = self._thread.submit(self._save, verdict, slot)
        else:
            self._slots.release(slot)

    def close(self) -> None:
        self._thread.shutdown()

    def _save(self, verdict: Verdict, slot: Image) -> None:
        try:
            for saver in self._savers:
                saver(verdict, slot)
        except Exception as error:
            log.warning("the picture of board %d was not kept: %s", verdict.board_id, error)
        finally:
            self._slots.release(slot)
