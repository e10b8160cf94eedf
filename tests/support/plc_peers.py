"""PLC ends that share no code with ours. tools/peers-setup installs them."""

import json
import os
import re
import select
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from inspector.plc.transports.link import TO_PLC, LinkError
from inspector.simulation.plc.ports import loopback_target
from tests.support.needs import need
from tests.support.paths import ROOT

SCRIPTS = Path(__file__).parent / "peers"
INSTALLED = ROOT / ".peers"
PATIENCE_S = 30


class Peer:
    """Reads TO_PLC and writes FROM_PLC, trying for `patience_s` while the adapter is away."""

    patience_s = PATIENCE_S

    def read(self):
        return self._persist(None)

    def write(self, words):
        self._persist(list(words))

    def close(self):
        """As a Link must; the peer itself ends with `independent_plc`."""

    def _persist(self, words):
        deadline = time.monotonic() + self.patience_s
        while isinstance(answer := self._exchange(words), str):
            if time.monotonic() > deadline:
                raise LinkError(answer)
            time.sleep(0.05)
        return tuple(answer)


class Mbpoll(Peer):
    def __init__(self, port):
        self._command = ["mbpoll", "-m", "tcp", "-p", port, "-a", "7", "-0", "-1"]
        self.read_from = ["-t", "3:hex", "-r", "0"]

    def _exchange(self, words):
        if words is None:
            request = [*self.read_from, "-c", str(len(TO_PLC.words)), "127.0.0.1"]
        else:
            request = ["-t", "4", "-r", "0", "127.0.0.1", *map(str, words)]
        done = subprocess.run(
            self._command + request, capture_output=True, text=True, timeout=PATIENCE_S
        )
        if done.returncode:
            return f"mbpoll: {done.stderr}"
        return words or [int(text, 16) for text in re.findall(r"\]:\s+(0x\w+)", done.stdout)]


class Script(Peer):
    def __init__(self, process):
        self._process = process

    def _exchange(self, words):
        print(json.dumps(words), file=self._process.stdin, flush=True)
        assert select.select([self._process.stdout], [], [], 2 * PATIENCE_S)[0], "the peer hangs"
        line = self._process.stdout.readline()
        assert line, "the peer ended: see its output"
        return json.loads(line)


@contextmanager
def running(command, **options):
    pipe = subprocess.PIPE
    with subprocess.Popen(command, stdin=pipe, stdout=pipe, text=True, **options) as process:
        try:
            yield process
        finally:
            process.kill()


@contextmanager
def independent_plc(protocol, certificates=None, options=()):
    """Yields the adapter's target, and the peer. A peer that is a server is already listening."""
    target = replace(loopback_target(protocol), certificates=certificates)
    port = target.address.rpartition(":")[2]
    advice = f"the independent {protocol} peer is not installed: run tools/peers-setup"
    if protocol == "modbus":
        need(shutil.which("mbpoll"), advice)
        yield target, Mbpoll(port)
    elif protocol == "opcua":
        need(shutil.which("node") and (INSTALLED / "installed-node").exists(), advice)
        with tempfile.TemporaryDirectory() as folder:
            command = ["node", SCRIPTS / "node_opcua.js", f"opc.tcp://{target.address}", folder]
            command += ["secure"] if certificates else []
            paths = {"NODE_PATH": str(INSTALLED / "node_modules"), "XDG_CONFIG_HOME": folder}
            with running(command, env=os.environ | paths) as process:
                yield target, Script(process)
    else:
        need((INSTALLED / "installed-python").exists(), advice)
        script = SCRIPTS / {"s7": "snap7_c.py", "ethernetip": "cpppo_logix.py"}[protocol]
        with running([INSTALLED / "venv/bin/python", script, port, *options]) as process:
            peer = Script(process)
            peer.read()
            yield target, peer
