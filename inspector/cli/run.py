"""`inspector run`"""

import logging
import signal
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from pathlib import Path
from threading import Event

from inspector.acquisition.rig import gige_rig
from inspector.cli import output
from inspector.cli.recipes import line_inspector
from inspector.config import Settings
from inspector.line.service import Service
from inspector.line.subscriber import Subscriber
from inspector.messages import Status, Verdict
from inspector.simulation.belt import Finished, Load, Notice, Truth
from inspector.simulation.line import SimulatedLine, simulated_line
from inspector.typed_toml import read_toml

log = logging.getLogger(__name__)

Happening = Verdict | Status | Truth | Notice | Finished


def run_service(config: Path | None) -> None:
    output.start_logging(logging.INFO)
    settings = read_toml(config, Settings) if config else Settings()
    recipe = settings.line.recipe
    inspector = line_inspector(settings, config.parent / recipe if config and recipe else None)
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
        run_simulated(Service(settings, line.rig, inspector), line, lambda _: True)


def run_simulated(
    service: Service, line: SimulatedLine, carry_on: Callable[[Happening], bool]
) -> None:
    """Run the service here, and beside it an operator who starts the belt and watches."""
    _stop_on_signals(service)
    stopped = Event()

    def operate() -> None:
        try:
            for happening in _happenings(service.endpoint, line, stopped):
                if isinstance(happening, Status) and happening.ready:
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


def _happenings(endpoint: str, line: SimulatedLine, stopped: Event) -> Iterator[Happening]:
    with closing(Subscriber(endpoint.replace("//0.0.0.0:", "//127.0.0.1:"))) as subscriber:
        while (message := subscriber.receive(0.05)) or not stopped.is_set():
            yield from line.news()  # first, so that a board's truth precedes its verdict
            if message:
                yield message


def _stop_on_signals(service: Service) -> None:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: service.stop())
