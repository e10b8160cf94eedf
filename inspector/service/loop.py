"""The service's loop: strips in, one verdict per board out."""

import logging
import os
import time
from collections.abc import Callable
from contextlib import ExitStack, closing
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

from inspector.acquisition.assembly.assembler import Assembler, Capture
from inspector.acquisition.assembly.slots import BoardSlots
from inspector.acquisition.assembly.stitcher import Stitcher
from inspector.acquisition.assembly.strips import Seam
from inspector.acquisition.rig import Rig
from inspector.acquisition.supervision import Cameras
from inspector.config import Settings
from inspector.protocol.messages import Fault, Verdict
from inspector.protocol.requests import Command, PlcReport
from inspector.records.archive import Archive
from inspector.records.journal.verdicts import Journal
from inspector.runtime.arrays import Image
from inspector.runtime.errors import LineError
from inspector.runtime.files import scratch_folder
from inspector.runtime.systemd import Watchdog
from inspector.service.changeover.runs import Changeover
from inspector.service.decision import bar, decide
from inspector.service.learning.kept_boards import KeptBoard
from inspector.service.learning.learner import Learner
from inspector.service.monitoring.alarms import Alarms
from inspector.service.monitoring.belt_check import BeltCheck
from inspector.service.monitoring.drift import Drift
from inspector.service.monitoring.health import Health
from inspector.service.monitoring.metrics import Metrics
from inspector.service.monitoring.patterns import Patterns
from inspector.service.publisher import Publisher
from inspector.service.request_server import OrderToSet, RequestServer
from inspector.service.scoring import Scored
from inspector.service.scoring_queue import Outcome, ScoringQueue
from inspector.service.sockets import Sockets
from inspector.service.threads import ThreadWatch
from inspector.service.tracking.announcements import Pairing
from inspector.service.tracking.next_board import NextBoard
from inspector.service.tracking.odometer import Odometer
from inspector.service.tracking.plcs import Plcs
from inspector.service.tracking.travel import Travel, TravelCheck
from inspector.vision.pipeline import Inspector

log = logging.getLogger(__name__)

_TICK_S = 0.05


class Service:
    """`run` takes every decision on the calling thread, so they cannot race.

    Settings that name no records folder get a temporary one.
    """

    def __init__(
        self,
        settings: Settings,
        rig: Rig,
        inspector: Inspector,
        on_image: Callable[[Verdict, Image], None] = lambda *_: None,
    ) -> None:
        """`on_image` is called on the loop, and must copy the image to keep it."""
        self.settings, self._rig, self._on_image = settings, rig, on_image
        self._stopping = False
        # A file object, so that it stays open for as long as a late scoring can still ring it.
        self._bell = os.fdopen(os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC), "rb", 0)
        self._slots = BoardSlots(settings.line.board_slots, settings.image_shape)
        self._odometer = Odometer(rig.triggers, settings.strip_mm, time.monotonic())
        with ExitStack() as stack:
            self._threads = stack.enter_context(closing(ThreadWatch()))
            self._sockets = stack.enter_context(closing(Sockets(settings.publish)))
            self._metrics = stack.enter_context(closing(Metrics(settings.metrics.address)))
            self.records = Path(
                settings.records.folder or stack.enter_context(scratch_folder("records"))
            )
            self._journal = stack.enter_context(
                closing(Journal(self.records, settings.records.maps))
            )
            self._archive = stack.enter_context(closing(Archive(self.records, settings.records)))
            placed = settings.changed(records={"folder": str(self.records)})
            self._learner = stack.enter_context(closing(Learner(placed, self._wake)))
            self._changeover = Changeover(
                placed, inspector, self._journal, self._learner, self._wake
            )
            stack.callback(self._changeover.close)
            self._parts = stack.pop_all()
        self.endpoint = self._sockets.local_endpoint
        self._publisher = Publisher(settings, self._sockets.publisher, self._journal, rig.emulated)
        self._alarms = Alarms(self._publisher.alarm)
        self._patterns, self._drift = Patterns(settings), Drift(settings, self._journal)
        self._stitcher, self._assembler = Stitcher(settings), Assembler(settings, self._slots)
        self._belt_check = BeltCheck(self._stitcher.empty_view)
        self._travel = TravelCheck(settings, rig.encoder)
        self._bar = partial(bar, settings, rig.emulated)
        self._scoring = ScoringQueue(settings, self._changeover, self._slots, self._wake)
        self._next_board = NextBoard()
        self._plcs = Plcs(
            settings, self._journal.boot_id, rig.triggers, self._odometer, self._changeover
        )

    def stop(self) -> None:
        """May be called from any thread, or from a signal handler."""
        self._stopping = True

    def run(self) -> None:
        log.info("the journal is in %s", self.records)
        with self._parts as stack:
            cameras = stack.enter_context(closing(Cameras(self._rig, self.settings)))
            speed_m_s, router = self.settings.belt.speed_m_s, self._sockets.router
            requests = RequestServer(router, self._journal, self._odometer, speed_m_s, self._wake)
            stack.callback(requests.close)
            health = Health(
                self.settings,
                self._sockets,
                self._publisher,
                self._journal,
                cameras,
                self._scoring,
                self._changeover,
                self._plcs,
                self._archive,
                self._odometer,
                self._alarms,
                self._travel,
                self._threads,
            )
            self._changeover.inspector.warm_up()
            self._assembler.warm_up()
            watchdog = Watchdog()
            watchdog.ready()
            while not self._stopping and not self._threads.fatal:
                wait([self._bell.fileno(), *cameras.connections], _TICK_S)
                self._bell.read(8)
                self._turn(cameras, requests)
                recipe = self._changeover.inspector.recipe
                self._alarms.update({"belt": self._belt_check.problem(recipe)})
                if status := health.beat():
                    self._metrics.status(status)
                    watchdog.say(f"{status.fault or 'ready'}, {status.mode}, {status.recipe}")
                if not self._scoring.stalled:
                    watchdog.feed()
            watchdog.stopping()
            for capture in self._assembler.abandon():
                self._submit(capture)
            for outcome in self._scoring.close(self._odometer.furthest_mm()):
                self._publish(outcome)
            health.beat(stopping=True)
            if death := self._threads.fatal:
                raise LineError(f"The line has stopped: {death}. Report it, with the log.")

    def _wake(self) -> None:
        os.eventfd_write(self._bell.fileno(), 1)

    def _turn(self, cameras: Cameras, requests: RequestServer) -> None:
        self._odometer.update()
        while requests.reports:
            self._hear(requests.reports.popleft())
        self._plcs.pace_triggers()
        self._learner.tend()
        self._changeover.tend(self._unseen_id())
        for strip in cameras.strips():
            for capture in self._assembler.add(self._stitcher.join(strip)):
                if not self._plcs.steady_under(*self._ends_mm(capture)):
                    capture.spoil(Fault.BELT_SPEED, "the belt's speed changed under the cameras")
                self._submit(capture)
        for outcome in self._scoring.outcomes(self._odometer.furthest_mm()):
            self._publish(outcome)
        for board, scored in self._learner.judged():
            self._publish_judgement(board, scored)
        rows = [self._assembler.settled_row, *(each.leading_row for each in self._scoring.waiting)]
        for unseen in self._plcs.tracking.unseen(min(rows) * self.settings.image.mm_per_px_along):
            run = self._changeover.for_board(unseen.leading_mm, self._journal.coming_board_id)
            refusal = self._scoring.refuse(
                run, Fault.NOT_SEEN, "announced, but the cameras saw no board"
            )
            pairing, barred = Pairing(unseen.plc_board_id), self._bar(refusal.result.recipe)
            decision = decide(refusal.result, Travel(), pairing, barred)
            ends_mm = unseen.leading_mm, unseen.leading_mm
            verdict = self._publisher.verdict(
                decision, refusal.map_png, ends_mm, time.monotonic(), order=run.order
            )
            self._count(verdict, {})

    def _hear(self, news: PlcReport | Command | OrderToSet) -> None:
        if isinstance(news, PlcReport):
            self._plcs.hear(news)
        elif isinstance(news, OrderToSet):
            self._changeover.set_order(news.request, self._unseen_id(), news.receipt)
        elif news.recipe:
            self._changeover.activate(news.recipe)
        elif news.keep_all:
            self._archive.keep_all()

    def _queued_id(self) -> int:
        """The ID of the next board to be captured, unless an announced one fails to come first."""
        return self._journal.coming_board_id + len(self._scoring.waiting)

    def _unseen_id(self) -> int:
        """And that of the next to reach the cameras."""
        return self._queued_id() + int(self._assembler.sees_board)

    def _submit(self, capture: Capture) -> None:
        run = self._changeover.for_board(self._ends_mm(capture)[0], self._queued_id())
        self._scoring.submit(capture, run)

    def _ends_mm(self, capture: Capture) -> tuple[float, float]:
        mm_per_row = self.settings.image.mm_per_px_along
        return capture.leading_row * mm_per_row, capture.trailing_row * mm_per_row

    def _next_end_mm(self, ends_mm: tuple[float, float]) -> float:
        settled_mm = self._assembler.settled_row * self.settings.image.mm_per_px_along
        seen_end_mm = next((self._ends_mm(each)[1] for each in self._scoring.waiting), None)
        return self._next_board.earliest_end_mm(ends_mm, settled_mm, seen_end_mm)

    def _publish(self, outcome: Outcome) -> None:
        capture, scored, ends_mm = outcome.capture, outcome.scored, self._ends_mm(outcome.capture)
        travel = self._travel.check(capture.seams, scored.result, scored.size)
        pairing, barred = self._plcs.pair(*ends_mm), self._bar(scored.result.recipe)
        decision = decide(scored.result, travel, pairing, barred)
        verdict = self._publisher.verdict(
            decision,
            scored.map_png,
            ends_mm,
            capture.exposed_s,
            self._next_end_mm(ends_mm),
            outcome.run.order,
        )
        if verdict.verdict == "accept":
            self._next_board.add_accepted(ends_mm)
        self._count(verdict, outcome.stages_s(time.monotonic()))
        if (image := outcome.image) is not None:
            if scored.result.fault is None and not travel.broken:
                self._alarms.update(self._drift.add(image, verdict.recipe, scored.tone_share))
            if verdict.fault == Fault.LEARNING and (decor := outcome.run.choice.new_decor):
                self._learner.keep(decor, verdict, capture.seams, image)
            self._archive.offer(verdict, {"top": image})
            self._on_image(verdict, image)
            self._slots.release(image)

    def _publish_judgement(self, board: KeptBoard, scored: Scored) -> None:
        """By the same rules as a verdict: a board that was not seen whole is not released."""
        seams = [Seam[name] for name in board.seams]
        travel = TravelCheck(self.settings, self._rig.encoder).check(
            seams, scored.result, scored.size
        )
        result = decide(scored.result, travel, Pairing(), None).result
        self._publisher.judgement(board.board_id, result, scored.map_png)

    def _count(self, verdict: Verdict, stages_s: dict[str, float]) -> None:
        self._metrics.verdict(verdict, stages_s, verdict.gate_mm - self._odometer.furthest_mm())
        self._alarms.update(self._patterns.add(verdict))
        self._belt_check.add(verdict)
