"""The service's loop: strips in, one verdict per board out."""

import logging
import os
import time
from collections.abc import Callable, Mapping
from contextlib import ExitStack, closing
from functools import partial
from multiprocessing.connection import wait
from pathlib import Path

from inspector.acquisition.assembly.strips import Seam
from inspector.acquisition.rig import Rig
from inspector.config import Settings
from inspector.protocol.messages import Face, Fault, Verdict
from inspector.protocol.requests import Command, PlcReport
from inspector.records.archive import Archive
from inspector.records.journal.verdicts import Journal
from inspector.runtime.arrays import Image
from inspector.runtime.errors import LineError
from inspector.runtime.files import scratch_folder
from inspector.runtime.systemd import Watchdog
from inspector.service.changeover.runs import Changeover
from inspector.service.decision import bar, decide, decide_later
from inspector.service.learning.kept_boards import KeptBoard
from inspector.service.learning.learner import FaceToKeep, Learner
from inspector.service.monitoring.alarms import Alarms
from inspector.service.monitoring.health import Health
from inspector.service.monitoring.metrics import Metrics
from inspector.service.monitoring.patterns import RejectsInARow
from inspector.service.publisher import Publisher
from inspector.service.request_server import OrderToSet, RequestServer
from inspector.service.scoring import Scored, board_result
from inspector.service.scoring_queue import Outcome, ScoringQueue
from inspector.service.sockets import Sockets
from inspector.service.station import Station
from inspector.service.threads import ThreadWatch
from inspector.service.tracking.announcements import Pairing, Unseen
from inspector.service.tracking.faces import Board, FacePairing, SeenFace
from inspector.service.tracking.next_board import NextBoard
from inspector.service.tracking.odometer import Odometer
from inspector.service.tracking.plcs import Plcs
from inspector.service.tracking.travel import Travel, TravelCheck, check_faces
from inspector.service.warming import warmed_up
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
        on_images: Callable[[Verdict, Mapping[Face, Image]], None] = lambda *_: None,
    ) -> None:
        """`on_images` is called on the loop, with the faces that were seen."""
        self.settings, self._rig, self._on_images = settings, rig, on_images
        self._stopping = False
        # A file object, so that it stays open for as long as a late scoring can still ring it.
        self._bell = os.fdopen(os.eventfd(0, os.EFD_NONBLOCK | os.EFD_CLOEXEC), "rb", 0)
        self._odometer = Odometer(rig.triggers, settings.strip_mm, time.monotonic())
        with ExitStack() as stack:
            self._threads = stack.enter_context(closing(ThreadWatch()))
            self._sockets = stack.enter_context(closing(Sockets(settings.publish)))
            self._metrics = stack.enter_context(
                closing(Metrics(settings.metrics.address, settings.faces))
            )
            self.records = Path(
                settings.records.folder or stack.enter_context(scratch_folder("records"))
            )
            self._journal = stack.enter_context(
                closing(Journal(self.records, settings.records.maps))
            )
            self._stations = {
                face: Station(settings, face, rig, self._journal) for face in settings.faces
            }
            self._archive = stack.enter_context(
                closing(Archive(self.records, settings.records, settings.image.pitch))
            )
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
        self._rejects = RejectsInARow(settings)
        self._faces = FacePairing(settings, self._stations[settings.faces[-1]].discard)
        self._bar = partial(bar, settings, rig.emulated)
        slots = {face: station.slots for face, station in self._stations.items()}
        self._scoring = ScoringQueue(settings, self._changeover, slots, self._wake)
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
            for station in (stations := list(self._stations.values())):
                station.start()
                stack.callback(station.close)
            speed_m_s, router = self.settings.belt.speed_m_s, self._sockets.router
            requests = RequestServer(router, self._journal, self._odometer, speed_m_s, self._wake)
            stack.callback(requests.close)
            health = Health(
                self.settings,
                self._sockets,
                self._publisher,
                self._journal,
                stations,
                self._scoring,
                self._changeover,
                self._plcs,
                self._archive,
                self._odometer,
                self._alarms,
                self._threads,
            )
            stack.enter_context(warmed_up(self.settings, self._changeover.inspector))
            watchdog = Watchdog()
            watchdog.ready()
            while not self._stopping and not self._threads.fatal:
                news = [pipe for station in stations for pipe in station.cameras.connections]
                wait([self._bell.fileno(), *news], _TICK_S)
                self._bell.read(8)
                self._turn(requests)
                for station in stations:
                    recipe = self._changeover.inspectors[station.face].recipe
                    problem = station.belt_check.problem(recipe)
                    self._alarms.update({"belt": problem}, station.named_face)
                if status := health.beat():
                    self._metrics.status(status)
                    watchdog.say(f"{status.fault or 'ready'}, {status.mode}, {status.recipe}")
                if not self._scoring.stalled:
                    watchdog.feed()
            watchdog.stopping()
            for station in stations:
                self._take(station, station.abandon())
            self._pair_faces()
            for outcome in self._scoring.close(self._odometer.furthest_mm()):
                self._publish(outcome)
            health.beat(stopping=True)
            if death := self._threads.fatal:
                raise LineError(f"The line has stopped: {death}. Report it, with the log.")

    def _wake(self) -> None:
        os.eventfd_write(self._bell.fileno(), 1)

    def _turn(self, requests: RequestServer) -> None:
        self._odometer.update()
        while requests.reports:
            self._hear(requests.reports.popleft())
        self._plcs.pace_triggers()
        self._learner.tend()
        self._changeover.tend(self._unseen_id())
        for station in self._stations.values():
            for strip, faces in station.strips():
                self._faces.note(station.face, strip)
                self._take(station, faces)
        self._pair_faces()
        for outcome in self._scoring.outcomes(self._odometer.furthest_mm()):
            self._publish(outcome)
        for board, judged in self._learner.judged():
            self._publish_judgement(board, *judged)
        settled_mm = min(
            self._faces.unplaced_mm,
            *(station.settled_mm for station in self._stations.values()),
            *(board.ends_mm[0] for board in self._scoring.waiting),
        )
        for unseen in self._plcs.tracking.unseen(settled_mm):
            self._publish_unseen(unseen)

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
        return self._queued_id() + int(self._stations["top"].sees_board)

    def _take(self, station: Station, faces: list[SeenFace]) -> None:
        for seen in faces:
            if not self._plcs.steady_under(*station.own_ends_mm(seen.capture)):
                seen.capture.spoil(Fault.BELT_SPEED, "the belt's speed changed under the cameras")
            if board := self._faces.add(station.face, seen):
                self._submit(board)

    def _pair_faces(self) -> None:
        settled_mm = {face: station.settled_mm for face, station in self._stations.items()}
        for board in self._faces.settle(settled_mm):
            self._submit(board)

    def _submit(self, board: Board) -> None:
        self._scoring.submit(board, self._changeover.for_board(board.ends_mm[0], self._queued_id()))

    def _next_end_mm(self, ends_mm: tuple[float, float]) -> float:
        """At the last station, since no verdict can come before that."""
        settled_mm = self._stations["top"].settled_mm
        seen_end_mm = next((board.ends_mm[1] for board in self._scoring.waiting), None)
        end_mm = self._next_board.earliest_end_mm(ends_mm, settled_mm, seen_end_mm)
        return end_mm + self.settings.last_station_mm

    def _publish(self, outcome: Outcome) -> None:
        faces, ends_mm = outcome.faces, outcome.board.ends_mm
        captures = {face: seen.capture for face, seen in outcome.board.faces.items()}
        checks = {face: station.travel for face, station in self._stations.items()}
        travel = check_faces(checks, {face: each.seams for face, each in captures.items()}, faces)
        result, pairing = outcome.result, self._plcs.pair(*ends_mm)
        verdict = self._publisher.verdict(
            decide(result, travel, pairing, self._bar(result.recipe)),
            faces["top"].map_png,
            ends_mm,
            outcome.exposed_s,
            self._next_end_mm(ends_mm),
            outcome.run.order,
            _bottom_png(faces),
        )
        if verdict.verdict == "accept":
            self._next_board.add_accepted(ends_mm)
        self._count(verdict, outcome.stages_s(time.monotonic()))
        for face, capture in captures.items():
            station = self._stations[face]
            messages = station.watch(verdict, capture, faces[face], whole=not travel.broken)
            self._alarms.update(messages, station.named_face)
        if verdict.fault == Fault.LEARNING:
            self._keep_for_learning(verdict, outcome)
        if images := outcome.images:
            self._archive.offer(verdict, images)
            self._on_images(verdict, images)

    def _keep_for_learning(self, verdict: Verdict, outcome: Outcome) -> None:
        faces = {}
        for face, choice in outcome.run.choice.faces.items():
            assert choice.found
            recipe, seen = choice.new_decor or choice.found.folder, outcome.board.faces[face]
            faces[face] = FaceToKeep(recipe, seen.capture.seams, outcome.images[face])
        self._learner.keep(verdict, faces)

    def _publish_unseen(self, unseen: Unseen) -> None:
        run = self._changeover.for_board(unseen.leading_mm, self._journal.coming_board_id)
        objection = Fault.NOT_SEEN, "announced, but the cameras saw no board"
        faces = {face: self._scoring.refuse(run, face, *objection) for face in self._stations}
        result = board_result(faces).with_fault(*objection)
        decision = decide(result, Travel(), Pairing(unseen.plc_board_id), self._bar(result.recipe))
        ends_mm = unseen.leading_mm, unseen.leading_mm
        verdict = self._publisher.verdict(
            decision, faces["top"].map_png, ends_mm, time.monotonic(), order=run.order
        )
        self._count(verdict, {})

    def _publish_judgement(
        self, board: KeptBoard, faces: dict[Face, Scored], is_lone: bool
    ) -> None:
        """By the same rules as a verdict: a board that was not seen whole is not released."""
        seams = {face: [Seam[name] for name in kept.seams] for face, kept in board.faces.items()}
        checks = {face: TravelCheck(self.settings, self._rig.encoder) for face in faces}
        travel = check_faces(checks, seams, faces)
        result = decide_later(board_result(faces), travel, is_lone)
        self._publisher.judgement(board.board_id, result, faces["top"].map_png, _bottom_png(faces))

    def _count(self, verdict: Verdict, stages_s: dict[str, float]) -> None:
        self._metrics.verdict(verdict, stages_s, verdict.gate_mm - self._odometer.furthest_mm())
        self._alarms.update(self._rejects.add(verdict))


def _bottom_png(faces: Mapping[Face, Scored]) -> bytes:
    return faces["bottom"].map_png if "bottom" in faces else b""
