"""The real console command, beside a line."""

import socket
import subprocess
from contextlib import contextmanager

import httpx

from inspector.console.users import Users
from tests.support.helpers import COMMAND, until

NAME, PASSWORD = "operator", "correct horse battery"


@contextmanager
def console(config, records):
    Users(records).set_password(NAME, PASSWORD)
    with socket.create_server(("127.0.0.1", 0)) as probe:
        address = f"127.0.0.1:{probe.getsockname()[1]}"

    def answers():
        assert process.poll() is None
        try:
            return httpx.get(f"http://{address}/login", trust_env=False).is_success
        except httpx.TransportError:
            return False

    command = [*COMMAND, "console", "--config", config, "--records", records, "--listen", address]
    with subprocess.Popen(command) as process:
        try:
            until(answers)
            yield f"http://{address}", process
        finally:
            process.kill()
