"""A simulated line: emulated cameras, and the process that moves a belt under them."""

from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from threading import Event
from typing import cast

from inspector.acquisition.basler.emulator import emulated_device
from inspector.acquisition.calibration.storage import save_calibration
from inspector.acquisition.rig import Rig
from inspector.client import Client, Delivery
from inspector.config import Settings
from inspector.protocol.messages import Status, Verdict
from inspector.runtime.errors import LineError
from inspector.runtime.processes import SPAWN, end, spawn
from inspector.service.loop import Service
from inspector.service.startup import stop_on_signals
from inspector.simulation.boards.maker import check_fit
from inspector.simulation.plc.controller import Linked, PlcNews
from inspector.simulation.plc.gate import SimulatedGate
from inspector.simulation.plc.sensors import Sensors
from inspector.simulation.rig.belt import Finished, Load, Notice, Truth, run_belt
from inspector.simulation.rig.commissioning import calibrate_rig
from inspector.simulation.rig.encoder import SimulatedTriggers
from inspector.simulation.rig.feed import feed_folders
from inspector.simulation.rig.optics import Optics
from inspector.simulation.rig.stations import simulated_station
from inspector.vision.pipeline import Inspector

Happening = Verdict | Status | Truth | Notice | Finished | PlcNews


@dataclass
class SimulatedLine:
    settings: Settings  # for the service: they name the rig's calibration
    rig: Rig
    sensors: Sensors
    _start: Connection
    _news: list[Connection]
    _moving: bool = False
    before_start: Callable[[], object] = lambda: None

    def start_belt(self) -> None:
        if not self._moving:
            self._moving = True
            self.before_start()
            self._start.send(True)

    def news(self) -> Iterator[Truth | Notice | Finished]:
        """What has happened since the last call. The belt stalls if this is never called."""
        try:
            while readable := wait(self._news, 0):
                yield cast(Connection, readable[0]).recv()
        except EOFError as error:
            raise LineError("the simulator stopped unexpectedly; see its error above") from error


@contextmanager
def simulated_line(settings: Settings, load: Load) -> Iterator[SimulatedLine]:
    if not load.files:
        check_fit(settings)
    triggers = SimulatedTriggers(settings.cameras.count * len(settings.faces))
    sensors = Sensors(settings, triggers)
    with feed_folders(settings.cameras, len(settings.faces)) as folders:
        started, start = SPAWN.Pipe(duplex=False)
        # Two pipes, because two of the belt's threads write.
        ours, theirs = zip(SPAWN.Pipe(duplex=False), SPAWN.Pipe(duplex=False), strict=True)
        belt = spawn("belt", run_belt, settings, load, folders, triggers, sensors, started, *theirs)
        for connection in theirs:
            connection.close()
        devices = tuple(emulated_device(index, folder) for index, folder in enumerate(folders))
        # A belt's speed can be wrong only where a clock times the triggers.
        rig = Rig(devices, triggers, load.encoder and not settings.simulation.speed_error)
        try:
            for face, section in zip(settings.faces, ("cameras", "bottom"), strict=False):
                station = simulated_station(settings, face)
                if settings.simulation.rig == "imperfect" and not station.cameras.calibration:
                    path = folders[0].with_name(f"calibration-{face}.json")
                    # While the belt's process starts.
                    save_calibration(calibrate_rig(station, Optics(station)), path)
                    settings = settings.changed(**{section: {"calibration": str(path)}})
            yield SimulatedLine(settings, rig, sensors, start, list(ours))
        finally:
            end(belt)


def run_endless(settings: Settings, inspector: Inspector) -> None:
    with simulated_line(settings, Load()) as line:
        run_simulated(Service(line.settings, line.rig, inspector), line, lambda _: True)


def run_simulated(
    service: Service,
    line: SimulatedLine,
    carry_on: Callable[[Happening], bool],
    gate: SimulatedGate | None = None,
) -> None:
    """Run the service here, and beside it an operator who starts the belt and watches."""
    stop_on_signals(service)
    stopped = Event()

    def operate() -> None:
        try:
            for happening in _happenings(service, line, gate, stopped):
                ready = isinstance(happening, Status) and happening.ready
                if isinstance(happening, Linked) if gate else ready:
                    line.start_belt()
                if not carry_on(happening):
                    service.stop()
        finally:
            service.stop()

    with ThreadPoolExecutor(1, "operator") as thread:
        operator = thread.submit(operate)
        try:
            service.run()
        finally:
            stopped.set()
        operator.result()


def _happenings(
    service: Service, line: SimulatedLine, gate: SimulatedGate | None, stopped: Event
) -> Iterator[Happening]:
    with Client(service.endpoint, keys=service.settings.publish.keys) as client:
        while (message := client.receive(0.05)) or not stopped.is_set():
            yield from line.news()  # first, so that a board's truth precedes its verdict
            if message:
                yield message.verdict if isinstance(message, Delivery) else message
            if gate:
                gate.check()
                yield from gate.news()
