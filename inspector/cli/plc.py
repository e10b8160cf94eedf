"""`inspector plc`"""

import logging
import signal
from collections.abc import Callable
from threading import Event

import typer

from inspector.cli import output
from inspector.plc.adapter import Adapter
from inspector.plc.pattern import MISREADINGS, PATTERN_ID, show_pattern
from inspector.plc.transports.protocols import Target


def run_adapter(adapter: Adapter) -> None:
    output.start_logging(logging.INFO)
    adapter.run(_until_signalled())


def run_pattern(target: Target, low_word_first: bool) -> None:
    output.start_logging(logging.INFO)
    steps = show_pattern(target, low_word_first, _until_signalled())
    say = output.out.print
    say("Waiting for the PLC's heartbeat. The gate will fire once: keep clear of it.")
    if words := next(steps, None):
        say(f"The PLC's words read: {words}")
        say(f"Posted a reject for board {PATTERN_ID} (hex {PATTERN_ID:X}). If the PLC shows")
        for number, meaning in MISREADINGS.items():
            say(f"  {number} (hex {number:X}), {meaning}")
    if not list(steps):
        output.aside.print("Stopped before the PLC acknowledged the pattern.")
        raise typer.Exit(1)
    say("The PLC acknowledged it.")


def _until_signalled() -> Callable[[], bool]:
    stopped = Event()
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: stopped.set())
    return lambda: not stopped.is_set()
