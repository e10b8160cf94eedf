"""`inspector run` as a process, and what it publishes."""

import json
import os
import subprocess
from contextlib import contextmanager

import zmq

from tests.support.helpers import (
    COMMAND,
    write_small_config,
)


@contextmanager
def service(folder, prefix=(), **changes):
    endpoint = f"ipc://{folder}/v"
    config = write_small_config(folder / "line.toml", publish={"endpoint": endpoint}, **changes)
    with (
        zmq.Context() as context,
        context.socket(zmq.SUB) as socket,
        (folder / "log").open("w") as log,
    ):
        socket.rcvtimeo, socket.linger = 60_000, 0
        socket.subscribe(b"")
        socket.connect(endpoint)
        process = subprocess.Popen(
            [*prefix, *COMMAND, "run", "--config", config],
            stderr=log,
            start_new_session=True,
            env=os.environ | {"TMPDIR": str(folder)},
        )
        try:
            yield process, socket
        finally:
            process.kill()
            process.wait()


def receive(socket, topic):
    while (frames := socket.recv_multipart())[0] != topic:
        pass
    return json.loads(frames[1]), *frames[2:]
