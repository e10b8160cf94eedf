"""`inspector run`"""

import logging
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Event

from inspector.acquisition.rig import gige_rig
from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.cli.recipes import line_inspector
from inspector.client import Client, Delivery
from inspector.config import load_settings
from inspector.protocol.messages import Status, Verdict
from inspector.service.loop import Service
from inspector.simulation.line import SimulatedLine, simulated_line
from inspector.simulation.plc.controller import Linked, PlcNews
from inspector.simulation.plc.gate import SimulatedGate
from inspector.simulation.rig.belt import Finished, Load, Notice, Truth

log = logging.getLogger(__name__)

Happening = Verdict | Status | Truth | Notice | Finished | PlcNews


def run_service(config: Path | None) -> None:
    output.start_logging(logging.INFO)
    settings = load_settings(config)
    inspector = line_inspector(settings)
    compile_once()
    if settings.cameras.serials:
        service = Service(settings, gige_rig(settings), inspector)
        _stop_on_signals(service)
        service.run()
        return
    log.warning(
        "No cameras are configured (cameras.serials), so this runs on pylon's emulator with a "
        "simulated belt. Every verdict is marked simulated."
    )
    with simulated_line(settings, Load()) as line:
        run_simulated(Service(line.settings, line.rig, inspector), line, lambda _: True)


def run_simulated(
    service: Service,
    line: SimulatedLine,
    carry_on: Callable[[Happening], bool],
    gate: SimulatedGate | None = None,
) -> None:
    """Run the service here, and beside it an operator who starts the belt and watches."""
    _stop_on_signals(service)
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


def _stop_on_signals(service: Service) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: service.stop())
