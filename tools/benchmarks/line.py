"""The running line, on the imperfect rig: start, latency, memory, and the speed that it holds."""

import json
import re
import subprocess
import tempfile
import time
from pathlib import Path

import numpy as np
import psutil

from inspector.client import Client
from inspector.simulation import DEMO_MODEL
from tools.benchmarks.measure import COMMAND, board, command, write_all

BOARDS, FAST_BOARDS = 60, 200


def at_one_metre_a_second(at: Path) -> None:
    good = write_all(at / "good", (board("rustic", 100 + seed) for seed in range(3)))
    command("teach", *good, "--out", at / "rustic", "--model", DEMO_MODEL)
    (at / "line.toml").write_text(
        f'line.recipe = "rustic"\npublish.endpoint = "ipc://{at}/line"\n'
        'records.folder = "records"\n'
        'simulation = {rig = "imperfect", decors = ["rustic"], seed = 2027}'
    )
    started_s, latencies_ms, most_mb = time.monotonic(), [], 0.0
    run = [*COMMAND, "run", "--config", at / "line.toml"]
    with (
        subprocess.Popen(run, stderr=subprocess.DEVNULL) as service,
        Client(f"ipc://{at}/line") as client,
    ):
        try:
            while not (client.status and client.status.ready):
                client.receive(1)
            print(f"service start to ready: {time.monotonic() - started_s:.1f} s")
            for verdict, _ in client:
                latencies_ms.append(verdict.latency_ms)
                pids = service.pid, *(camera.pid for camera in client.status.cameras)
                used_mb = sum(psutil.Process(pid).memory_full_info().pss for pid in pids) / 1e6
                most_mb = max(most_mb, used_mb)
                if len(latencies_ms) == BOARDS:
                    break
        finally:
            service.terminate()
    median, p99 = np.percentile(latencies_ms, [50, 99])
    print(
        f"last frame to verdict, {BOARDS} taught prints: {median:.0f} ms median, {p99:.0f} ms p99"
    )
    print(f"the first board: {latencies_ms[0]:.0f} ms")
    print(f"service and cameras: {most_mb:.0f} MB (PSS) at most")


def at_full_speed(at: Path, *options: str) -> None:
    demo = ["demo", "--json", "--seed", "2027", "--boards", str(FAST_BOARDS), *options]
    done = subprocess.run([*COMMAND, *demo], capture_output=True, text=True, cwd=at, check=True)
    verdicts = [json.loads(line) for line in done.stdout.splitlines()]
    faults = sum(verdict["fault"] is not None for verdict in verdicts)
    held = re.search(r"Belt speed held +(.*m/s)", done.stderr)[1]
    worst_ms = max(verdict["latency_ms"] for verdict in verdicts)
    print(f"{options}: {held}, {faults} faults in {len(verdicts)}, {worst_ms:.0f} ms at worst")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        at_one_metre_a_second(Path(folder))
        at_full_speed(Path(folder), "--speed", "10")
        at_full_speed(Path(folder), "--speed", "5", "--both-faces")
