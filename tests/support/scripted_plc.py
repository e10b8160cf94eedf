"""A PLC that does what a test tells it, and the real adapter command."""

import subprocess
import threading
from contextlib import closing, contextmanager

from inspector.plc.codes import FromPlc, ToPlc, following
from inspector.plc.transports.reconnecting import ReconnectingLink
from inspector.simulation.plc.ports import open_plc_end
from tests.support.helpers import COMMAND, until


class ScriptedPlc:
    def __init__(self, target, peer=None, **outputs):
        self.inputs, self.seen = ToPlc(), []
        self.beating = True
        self._outputs, self._orders = outputs, bool(target and target.orders)
        self._open = (lambda: peer) if peer else (lambda: open_plc_end(target))
        self._closed = threading.Event()
        self._thread = threading.Thread(target=self._scan, daemon=True)
        self._thread.start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._closed.set()
        self._thread.join()

    def _scan(self):
        heartbeat = 0
        with closing(ReconnectingLink(self._open)) as wire:
            while not self._closed.wait(0.01):
                if words := wire.read():
                    self.inputs = ToPlc.from_words(words)
                    if (result := self._new()) and result not in self.seen[-1:]:
                        self.seen.append(result)
                heartbeat = following(heartbeat) if self.beating else heartbeat
                wire.write(FromPlc(heartbeat, **self._outputs).words(orders=self._orders))

    def set(self, **outputs):
        self._outputs = self._outputs | outputs

    def _new(self):
        result = self.inputs.result
        fresh = result.sequence not in (0, self._outputs.get("acknowledged"))
        return result if fresh and result.verdict else None

    def result(self):
        """The next one that has not been acknowledged."""
        until(lambda: self._new() in self.seen[-1:], 20)
        return self.seen[-1]

    def take(self):
        result = self.result()
        self.set(acknowledged=result.sequence)
        return result

    def wait_beats(self, count=5):
        """Long enough for the adapter to have done whatever it would."""
        for _ in range(count):
            until(lambda before=self.inputs.heartbeat: self.inputs.heartbeat != before, 20)


@contextmanager
def adapter(target, *options, **popen):
    role = "--listen" if target.listens else "--connect"
    command = [*COMMAND, "plc", target.protocol, role, target.address, *map(str, options)]
    command += ["--orders"] if target.orders else []
    with subprocess.Popen(command, **popen) as process:
        try:
            yield process
        finally:
            process.kill()
