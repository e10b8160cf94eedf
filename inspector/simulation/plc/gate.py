"""An adapter and a simulated PLC beside a simulated line, each in its own process."""

import logging
from collections.abc import Iterator
from dataclasses import dataclass
from multiprocessing.process import BaseProcess

from inspector.config import Settings
from inspector.plc.adapter import Adapter
from inspector.plc.transports.protocols import Target
from inspector.runtime.errors import LineError
from inspector.runtime.processes import SPAWN, end, spawn
from inspector.simulation.plc.controller import PlcNews, run_plc
from inspector.simulation.plc.sensors import Sensors


@dataclass
class SimulatedGate:
    settings: Settings
    target: Target
    service: str
    sensors: Sensors

    def __post_init__(self) -> None:
        self._news, self._theirs = SPAWN.Pipe(duplex=False)
        self.processes: dict[str, BaseProcess] = {}
        self.start("adapter")
        self.start("plc")

    def start(self, part: str) -> None:
        if part == "adapter":
            adapter = Adapter(self.target, self.service, self.target.protocol)
            self.processes[part] = spawn(part, _run_quietly, adapter)
        else:
            arguments = self.settings, self.target, self.sensors, self._theirs
            self.processes[part] = spawn(part, run_plc, *arguments)

    def news(self) -> Iterator[PlcNews]:
        while self._news.poll():
            yield self._news.recv()

    def check(self) -> None:
        for part, process in self.processes.items():
            if not process.is_alive():
                raise LineError(f"the simulated line's {part} stopped; see any error above")

    def close(self) -> None:
        for process in self.processes.values():
            end(process)


def _run_quietly(adapter: Adapter) -> None:
    logging.disable(logging.WARNING)
    adapter.run()
