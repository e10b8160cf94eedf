"""The running line, on the imperfect rig: start, latency, memory, and the speed that it holds."""

import bisect
import json
import os
import re
import subprocess
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from inspector.client import Client
from inspector.simulation import DEMO_MODEL
from tools.benchmarks.measure import COMMAND, board, command, write_all

BOARDS, FAST_BOARDS, TRIAL_BOARDS = 60, 200, 30
SETTLING_BOARDS, LAST_BOARDS = 6, 6  # left out of the CPU time: the simulator works that far ahead
SPEEDS_M_S = (2, 3, 4, 5, 6, 7, 8, 9, 10, 12, 14, 16, 18, 20, 24)  # the cameras' limit is 25
HELD_SHARE = 0.99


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


class Trial(NamedTuple):
    speed_m_s: float
    trouble: str  # empty if the speed was held
    cpu_ms: dict[str, float]  # for each board, by part; only if it was held

    def __str__(self) -> str:
        return f"{self.speed_m_s:g} m/s: {self.trouble or 'held'}"


def cpu_s(demo: psutil.Process) -> Counter[str]:
    """So far, by part. The belt is the demo's child that has mapped the cameras' files."""
    used = Counter[str]()
    for thread in demo.threads():
        with suppress(ProcessLookupError):
            lowered = os.getpriority(os.PRIO_PROCESS, thread.id) > demo.nice()
            part = "archive and pictures" if lowered else "scoring"
            used["loop" if thread.id == demo.pid else part] += thread.user_time + thread.system_time
    for child in demo.children():
        mapped = Path(f"/proc/{child.pid}/maps").read_text()
        part = "cameras" if "pypylon" in mapped else "console"
        used["simulator" if "memfd:frame" in mapped else part] += sum(child.cpu_times()[:2])
    return used


def try_speed(at: Path, speed_m_s: float, boards: int, options: list[str]) -> Trial:
    """It ends at the first fault."""
    demo = ["demo", "--json", "--seed", "2027", "--boards", str(boards), "--speed", str(speed_m_s)]
    first, last, used = min(SETTLING_BOARDS, boards // 2), boards - LAST_BOARDS, []
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, *demo, *options], cwd=at, **pipes) as running:
        count = 0
        for count, line in enumerate(running.stdout, 1):
            if fault := json.loads(line)["fault"]:
                running.terminate()
                running.communicate()
                return Trial(speed_m_s, f"{fault} at board {count}", {})
            if count in (first, last):
                used.append(cpu_s(psutil.Process(running.pid)))
        said = running.stderr.read()
    if running.returncode:
        raise RuntimeError(said)
    reached_m_s = float(re.search(r"Belt speed held +(.*) m/s", said)[1])
    if count != boards or reached_m_s < HELD_SHARE * speed_m_s:
        return Trial(speed_m_s, f"{count} verdicts, with the belt at {reached_m_s:g} m/s", {})
    each_ms = {part: 1000 * s / (last - first) for part, s in (used[1] - used[0]).most_common()}
    return Trial(speed_m_s, "", each_ms)


def highest_speed(at: Path, *options: str, boards: int = FAST_BOARDS) -> None:
    """Short trials halve the range. Then all the boards run at its top, and slower if need be."""
    name = " ".join(["demo", *options])

    def trial(speed_m_s: float, count: int) -> Trial:
        print(
            f"  {name}, {count} boards at {(done := try_speed(at, speed_m_s, count, [*options]))}"
        )
        return done

    def fails(speed_m_s: float) -> bool:
        return bool(trial(speed_m_s, min(TRIAL_BOARDS, boards)).trouble)

    for speed_m_s in reversed(SPEEDS_M_S[: bisect.bisect(SPEEDS_M_S, False, key=fails)]):
        if not (held := trial(speed_m_s, boards)).trouble:
            parts = ", ".join(f"{part} {ms:.0f}" for part, ms in held.cpu_ms.items())
            print(f"{name}: holds {speed_m_s:g} m/s for {boards} boards")
            print(f"{name}: {sum(held.cpu_ms.values()):.0f} ms of CPU for each board ({parts})")
            return
    print(f"{name}: does not hold {SPEEDS_M_S[0]:g} m/s")


def main() -> None:
    with tempfile.TemporaryDirectory() as folder:
        at_one_metre_a_second(Path(folder))
        highest_speed(Path(folder))
        highest_speed(Path(folder), "--both-faces")
