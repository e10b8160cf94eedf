"""A simulated line: emulated cameras, and the process that moves a belt under them."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from multiprocessing.connection import Connection, wait
from typing import cast

from inspector.acquisition.basler.emulator import emulated_device
from inspector.acquisition.calibration.storage import save_calibration
from inspector.acquisition.rig import Rig
from inspector.config import Settings
from inspector.runtime.errors import LineError
from inspector.runtime.files import scratch_folder
from inspector.runtime.processes import SPAWN, end, spawn
from inspector.simulation.boards.maker import check_fit
from inspector.simulation.plc.sensors import Sensors
from inspector.simulation.rig.belt import Finished, Load, Notice, Truth, run_belt
from inspector.simulation.rig.commissioning import calibrate_rig
from inspector.simulation.rig.encoder import SimulatedTriggers
from inspector.simulation.rig.feed import feed_folders
from inspector.simulation.rig.optics import Optics


@dataclass
class SimulatedLine:
    settings: Settings  # for the service: they name the rig's calibration
    rig: Rig
    sensors: Sensors
    _start: Connection
    _news: list[Connection]
    _moving: bool = False

    def start_belt(self) -> None:
        if not self._moving:
            self._moving = True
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
    triggers = SimulatedTriggers(settings.cameras.count)
    sensors = Sensors(settings, triggers)
    with feed_folders(settings.cameras) as folders:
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
            with _calibrated(settings) as given:  # while the belt's process starts
                yield SimulatedLine(given, rig, sensors, start, list(ours))
        finally:
            end(belt)


@contextmanager
def _calibrated(settings: Settings) -> Iterator[Settings]:
    if settings.simulation.rig == "perfect" or settings.cameras.calibration:
        yield settings
        return
    with scratch_folder("calibration") as folder:
        path = folder / "calibration.json"
        save_calibration(calibrate_rig(settings, Optics(settings)), path)
        cameras = settings.cameras.model_copy(update={"calibration": str(path)})
        yield settings.model_copy(update={"cameras": cameras})
