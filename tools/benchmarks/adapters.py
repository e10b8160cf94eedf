"""From a verdict's publication to the PLC's register, through the real adapter command."""

import subprocess
import tempfile
import time
from multiprocessing.connection import Connection
from pathlib import Path

import numpy as np

from inspector.plc.codes import FromPlc, ToPlc, following
from inspector.plc.transports.protocols import PROTOCOLS, Target
from inspector.plc.transports.reconnecting import ReconnectingLink
from inspector.runtime.processes import SPAWN, end, spawn
from inspector.simulation.plc.ports import loopback_target, open_plc_end
from tools.benchmarks.measure import COMMAND
from tools.scripted_line import ScriptedLine

RESULTS = 500


def watch(target: Target, times: Connection) -> None:
    """A PLC that looks at its registers every half millisecond."""
    wire, acknowledged = ReconnectingLink(lambda: open_plc_end(target)), 0
    while True:
        if words := wire.read():
            result = ToPlc.from_words(words).result
            if result.verdict and result.sequence not in (0, acknowledged):
                times.send(time.monotonic())
                acknowledged = result.sequence
        wire.write(FromPlc(following(int(time.monotonic() * 20)), acknowledged).words())
        time.sleep(0.0005)


def delays_ms(target: Target) -> list[float]:
    role = "--listen" if target.listens else "--connect"
    with (
        tempfile.TemporaryDirectory() as folder,
        ScriptedLine(Path(folder), "tcp://127.0.0.1:*") as line,
    ):
        command = ["plc", target.protocol, role, target.address, "--service", line.endpoint]
        adapter = subprocess.Popen([*COMMAND, *command], stderr=subprocess.DEVNULL)
        times, theirs = SPAWN.Pipe(duplex=False)
        plc, delays = spawn("plc", watch, target, theirs), []
        try:
            for pause_s in np.random.default_rng(0).uniform(0.04, 0.06, RESULTS + 1):
                started_s = time.monotonic()  # so the journal's write counts too
                line.board()
                delays.append(1000 * (times.recv() - started_s))
                time.sleep(pause_s)
        finally:
            adapter.kill(), adapter.wait(), end(plc)
    return delays[1:]  # the first waits for both to start


def main() -> None:
    for protocol, traits in PROTOCOLS.items():
        for listens in (True, False) if traits.can_listen else (False,):
            median, p99 = np.percentile(delays_ms(loopback_target(protocol, listens)), [50, 99])
            role = "server" if listens else "client"
            print(
                f"verdict to register, {protocol} {role}: {median:.1f} ms median, {p99:.1f} ms p99"
            )
