"""The service's loop: strips in, one verdict per board out."""

import logging
import os
import time
import uuid
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from multiprocessing.connection import wait

from inspector.acquisition.assembler import Assembler
from inspector.acquisition.rig import Rig
from inspector.acquisition.slots import BoardSlots
from inspector.arrays import Image
from inspector.config import Settings
from inspector.line.cameras import Cameras
from inspector.line.judge import Judge, Outcome
from inspector.line.publisher import Publisher
from inspector.messages import Status, Verdict, time_now
from inspector.scoring.board import Inspector

log = logging.getLogger(__name__)

Onlooker = Callable[[Verdict, Image], None]
_TICK_S = 0.05


class Service:
    """`run` does everything but the scoring on the calling thread, so decisions cannot race.

    An onlooker is lent each board's image after its verdict, on a thread of its own. While it is
    busy it misses boards: it can never hold more than one slot.
    """

    def __init__(
        self, settings: Settings, rig: Rig, inspector: Inspector, onlooker: Onlooker | None = None
    ) -> None:
        self._settings = settings
        self._rig = rig
        self._inspector = inspector
        self._onlooker = onlooker
        self._looking: Future[None] | None = None
        self._onlooker_thread = ThreadPoolExecutor(1, "onlooker")
        self._slots = BoardSlots(settings.line.board_slots, settings.image_shape)
        self._publisher = Publisher(settings.publish.endpoint)
        self._boot_id = uuid.uuid4().hex
        self._simulated = rig.emulated or settings.line.simulated
        self._sequence = self._heartbeats = 0
        self._stopping = False
        self.endpoint = self._publisher.endpoint

    def stop(self) -> None:
        """May be called from any thread, or from a signal handler."""
        self._stopping = True

    def run(self) -> None:
        with ExitStack() as stack:
            stack.enter_context(self._onlooker_thread)
            stack.enter_context(closing(self._publisher))
            cameras = stack.enter_context(closing(Cameras(self._rig, self._settings.cameras)))
            self._serve(cameras)

    def _serve(self, cameras: Cameras) -> None:
        # A file object, so that it stays open for as long as a late scoring can still ring it.
        bell = os.fdopen(os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC), "rb", 0)
        judge = Judge(
            self._settings, self._inspector, self._slots, lambda: os.eventfd_write(bell.fileno(), 1)
        )
        assembler = Assembler(self._settings, self._slots)
        self._inspector.warm_up()
        heartbeat_s, was_ready = 0.0, False
        while not self._stopping:
            wait([bell.fileno(), *cameras.connections], _TICK_S)
            bell.read(8)
            for strip in cameras.strips():
                for capture in assembler.add(strip):
                    judge.submit(capture)
            for outcome in judge.outcomes(self._rig.pulses.latest()):
                self._publish(outcome)
            if time.monotonic() >= heartbeat_s or cameras.all_grabbing != was_ready:
                if cameras.all_grabbing and not was_ready:
                    log.info("ready: publishing on %s", self.endpoint)
                was_ready = cameras.all_grabbing
                heartbeat_s = time.monotonic() + self._settings.publish.heartbeat_s
                self._beat(cameras)
        for capture in assembler.abandon():
            judge.submit(capture)
        for outcome in judge.close(self._rig.pulses.latest()):
            self._publish(outcome)
        self._beat(cameras)

    def _publish(self, outcome: Outcome) -> None:
        self._sequence += 1
        verdict = Verdict(
            **dict(outcome.result),
            boot_id=self._boot_id,
            sequence=self._sequence,
            board_id=outcome.board_id,
            time=time_now(),
            simulated=self._simulated,
            latency_ms=round((time.monotonic() - outcome.capture.exposed_s) * 1000, 1),
            belt_mm=round(outcome.capture.leading_row * self._settings.image.mm_per_px_along, 1),
        )
        self._publisher.verdict(verdict, outcome.map_png)
        log.info("board %d: %s, %s", verdict.board_id, verdict.verdict, verdict.reason)
        if outcome.image is None:
            return
        if self._onlooker and (self._looking is None or self._looking.done()):
            self._looking = self._onlooker_thread.submit(
                self._lend, self._onlooker, verdict, outcome.image
            )
        else:
            self._slots.release(outcome.image)

    def _lend(self, onlooker: Onlooker, verdict: Verdict, image: Image) -> None:
        try:
            onlooker(verdict, image)
        except Exception as error:
            log.warning("the picture of board %d was not kept: %s", verdict.board_id, error)
        finally:
            self._slots.release(image)

    def _beat(self, cameras: Cameras) -> None:
        self._heartbeats += 1
        self._publisher.status(
            Status(
                boot_id=self._boot_id,
                time=time_now(),
                heartbeat=self._heartbeats,
                sequence=self._sequence,
                ready=cameras.all_grabbing and not self._stopping,
                fault=None if cameras.all_grabbing else "camera",
                simulated=self._simulated,
                declared_simulated=self._settings.line.simulated,
                cameras=cameras.status(),
            )
        )
