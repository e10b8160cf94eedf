"""The service's real journal, sockets and request server, with verdicts and triggers on demand: for
tests and benchmarks of whatever listens to a line.
"""

import threading
import time
from pathlib import Path

from inspector.config import Settings
from inspector.protocol.messages import Result, Status, Verdict, time_now
from inspector.records.journal.verdicts import Journal
from inspector.service.decision import Decision, bar
from inspector.service.publisher import Publisher
from inspector.service.request_server import RequestServer
from inspector.service.sockets import Sockets
from inspector.service.tracking.odometer import Odometer
from inspector.simulation.rig.encoder import SimulatedTriggers


class ScriptedLine:
    def __init__(
        self, folder: Path, endpoint: str = "", keys: str = "", maps_kept: int = 99, **line: object
    ) -> None:
        publish = {"endpoint": endpoint or f"ipc://{folder}/line", "keys": keys}
        self.settings = Settings.model_validate(
            {"line": {"simulated": True} | line, "publish": publish}
        )
        self.triggers = SimulatedTriggers(0)
        self.sockets = Sockets(self.settings.publish)
        self.endpoint = self.sockets.local_endpoint
        self.journal = Journal(folder / "records", maps_kept)
        self.odometer = Odometer(self.triggers, self.settings.strip_mm, 0.0)
        self.requests = RequestServer(
            self.sockets.router, self.journal, self.odometer, 1.0, lambda: None
        )
        self.publisher = Publisher(self.settings, self.sockets.publisher, self.journal, True)
        self.status: dict[str, object] | None = {}  # changes to it; None for silence
        self._sending, self._closed = threading.Lock(), threading.Event()
        self._heart = threading.Thread(target=self._beat, daemon=True)
        self._heart.start()

    def __enter__(self) -> ScriptedLine:
        return self

    def __exit__(self, *_: object) -> None:
        self._closed.set()
        self._heart.join()
        for part in self.requests, self.journal, self.sockets:
            part.close()

    def board(self, verdict: str = "accept", plc_board_id: int | None = None, **more) -> Verdict:
        fields = {"recipe": "oak@1", "rules": "", "reason": "", "grade": "A", "score": 0.5} | more
        result, at_mm = Result(verdict=verdict, **fields), self.odometer.furthest_mm()
        decision = Decision(result, bar(self.settings, True, result.recipe), plc_board_id)
        with self._sending:
            return self.publisher.verdict(
                decision, b"map", (at_mm, at_mm + 2500), time.monotonic(), at_mm + 5000
            )

    def run_past_the_gate(self) -> None:
        for _ in range(int(self.settings.belt.gate_distance_mm / self.settings.strip_mm) + 1):
            self.triggers.send()

    def _beat(self) -> None:
        beats = 0
        while not self._closed.wait(0.05):
            if (changes := self.status) is None:
                continue
            beats += 1
            with self._sending:
                status = Status(
                    boot_id=self.journal.boot_id,
                    time=time_now(),
                    heartbeat=beats,
                    heartbeat_s=0.05,
                    sequence=self.publisher.sequence,
                    ready=True,
                    fault=None,
                    replay=self.sockets.replay_endpoint,
                    mode=self.settings.line.mode,
                    recipe="oak@1",
                    recipe_number=3,
                    simulated=True,
                    declared_simulated=self.settings.line.simulated,
                    cameras=(),
                )
                self.publisher.status(status.model_copy(update=changes))
