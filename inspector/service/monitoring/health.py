"""The line's readiness, its alarms, and the heartbeat that tells of them."""

import logging
import time
from dataclasses import dataclass

from inspector.config import Settings
from inspector.protocol.messages import AlarmName, LineFault, Order, Status, time_now
from inspector.records.archive import Archive
from inspector.records.journal.verdicts import Journal
from inspector.service.changeover.runs import Changeover
from inspector.service.decision import bar
from inspector.service.monitoring.alarms import Alarms
from inspector.service.publisher import Publisher
from inspector.service.scoring_queue import ScoringQueue
from inspector.service.sockets import Sockets
from inspector.service.station import Station
from inspector.service.threads import ThreadWatch
from inspector.service.tracking.odometer import Odometer
from inspector.service.tracking.plcs import Plcs

log = logging.getLogger(__name__)

_JOURNAL_ALARM_S = 5.0  # so that a brief trouble is seen, and a flickering one is one alarm


@dataclass
class Health:
    settings: Settings
    sockets: Sockets
    publisher: Publisher
    journal: Journal
    stations: list[Station]
    scoring: ScoringQueue
    changeover: Changeover
    plcs: Plcs
    archive: Archive
    odometer: Odometer
    alarms: Alarms
    threads: ThreadWatch

    def __post_init__(self) -> None:
        self._heartbeats = 0
        self._due_s = 0.0
        self._told: tuple[LineFault | None, int, Order | None] = ("camera", 0, None)

    def beat(self, stopping: bool = False) -> Status | None:
        """Send a status if one is due, or if a PLC would want the news at once."""
        fault = self._fault()
        news = fault, self.changeover.number, self.changeover.order
        if time.monotonic() < self._due_s and news == self._told and not stopping:
            return None
        if fault is None and self._told[0] is not None:
            log.info("ready: publishing on %s", self.sockets.endpoint)
        self._told, self._due_s = news, time.monotonic() + self.settings.publish.heartbeat_s
        self._heartbeats += 1
        self._check()
        status = Status(
            boot_id=self.journal.boot_id,
            time=time_now(),
            heartbeat=self._heartbeats,
            heartbeat_s=self.settings.publish.heartbeat_s,
            sequence=self.publisher.sequence,
            ready=fault is None and not stopping,
            fault=fault,
            replay=self.sockets.replay_endpoint,
            mode=self.settings.line.mode,
            recipe=self.changeover.name,
            bottom_recipe=self.changeover.name_for("bottom") if self.stations[1:] else None,
            recipe_number=self.changeover.number,
            unreviewed=self.changeover.unreviewed,
            learning=self.changeover.learning,
            order=self.changeover.order,
            next_order=self.changeover.next_order,
            simulated=self.publisher.simulated,
            declared_simulated=self.settings.line.simulated,
            cameras=tuple(each for station in self.stations for each in station.cameras.status()),
            plcs=self.plcs.status(),
            alarms=self.alarms.active,
            belt_mm=round(max(0, self.odometer.furthest_mm() - self.settings.strip_mm), 1),
            boards_waiting=len(self.scoring.waiting),
            journal_backlog=self.journal.backlog,
            archive_bytes=self.archive.budget.size_bytes,
            disk_free_bytes=self.archive.budget.disk.free,
            disk_bytes=self.archive.budget.disk.total,
        )
        self.publisher.status(status)
        return status

    @property
    def _untaught(self) -> bool:
        return bar(self.settings, self.publisher.simulated, self.changeover.name) == "untaught"

    def _length_problem(self, station: Station) -> str:
        if self.changeover.learning:  # what the last recipe lacked says nothing of this one
            return ""
        return station.travel.problem(self.changeover.inspectors[station.face].recipe)

    def _fault(self) -> LineFault | None:
        if self.scoring.stalled or self.threads.fatal:
            return "stalled"
        if not all(station.cameras.all_grabbing for station in self.stations):
            return "camera"
        if self.changeover.problem:
            return "recipe"
        if self._untaught:
            return "untaught"
        return "length" if any(map(self._length_problem, self.stations)) else None

    def _check(self) -> None:
        missed_s = self.publisher.unjournalled_s
        lately = missed_s is not None and time.monotonic() - missed_s < _JOURNAL_ALARM_S
        why = self.journal.problem or ("the disk was slow" if lately else "")
        lost = f"; {self.journal.lost} will never be" if self.journal.lost else ""
        blind = "no accept will reach the PLC: an untaught line cannot see a wrong decor"
        deaf = "the PLC says that the belt runs, but no trigger comes from the encoder"
        unlinked = (f"{plc.name} has no link" for plc in self.plcs.status() if not plc.connected)
        for station in self.stations:
            no_trigger = deaf if station.face == "top" and self.plcs.triggers_missing else ""
            own: dict[AlarmName, str] = {
                "camera": station.cameras.problem or no_trigger,
                "length": self._length_problem(station),
            }
            self.alarms.update(own, station.named_face)
        self.alarms.update(
            {
                "recipe": self.changeover.problem,
                "reload": self.changeover.reload_problem,
                "learning": self.changeover.learning_problem,
                "untaught": blind if self._untaught else "",
                "plc": ", ".join(unlinked),
                "journal": (why and f"verdicts are not journalled in time: {why}{lost}")
                or self.journal.incident,
                "archive": self.threads.death_of("archive") or self.archive.problem,
            }
        )
