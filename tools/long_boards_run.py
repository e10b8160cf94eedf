"""See tools/long-boards. The service is a process of its own, on imperfect, calibrated rigs."""

import argparse
import logging
import sys
import time
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path

import numpy as np
import psutil

from inspector.acquisition.rig import Rig
from inspector.client import Client, Delivery
from inspector.config import Settings
from inspector.protocol.messages import Face
from inspector.recipes.storage import save_recipe
from inspector.runtime.arrays import Image
from inspector.runtime.files import scratch_folder
from inspector.runtime.processes import end, spawn, tune_process
from inspector.runtime.workers import Workers
from inspector.service.loop import Service
from inspector.service.startup import line_inspector
from inspector.simulation.boards.maker import belt_board
from inspector.simulation.line import simulated_line
from inspector.simulation.rig.belt import Finished, Load
from inspector.simulation.rig.offline import OfflineRig
from inspector.simulation.rig.stations import simulated_station
from inspector.teaching.good_boards import Method, teach
from inspector.teaching.network.training import Training
from inspector.teaching.samples import Sample

MOST_BYTES = 2e9
SPOILT: tuple[Face | None, ...] = None, "top", None, "bottom"  # in turn
_GOOD_BOARDS = range(10**6, 10**6 + 3)  # for teaching; the belt never gets that far


def press_line(folder: Path, length_mm: float, speed_m_s: float) -> Settings:
    return Settings.model_validate(
        {
            "line": {"recipe": str(folder / "top")},
            "belt": {"speed_m_s": speed_m_s, "gate_distance_mm": 13_000},
            "image": {"longest_board_mm": 5600},
            "bottom": {"distance_mm": 1500, "recipe": str(folder / "bottom")},
            "publish": {"endpoint": f"ipc://{folder}/line"},
            "records": {"folder": str(folder / "records"), "images_gb": 0.3},
            "simulation": {
                "decors": ["oak"],
                "bottom_decors": ["white"],
                "board_length_mm": length_mm,
                "defective_share": 0,
                "rig": "imperfect",
            },
        }
    )


def teach_faces(settings: Settings) -> None:
    for face in settings.faces:
        station, random = simulated_station(settings, face), np.random.default_rng(0)
        rig = OfflineRig(station)
        images = (rig.image_of(belt_board(station, at).stretch, random) for at in _GOOD_BOARDS)
        samples = [Sample(str(at), partial(np.asarray, each)) for at, each in enumerate(images)]
        method = Method(training=Training(steps=0))
        teaching = teach(samples, station.image.pitch, workers=Workers(), method=method)
        save_recipe(teaching, Path(station.line.recipe))


def spoil(number: int, face: Face, stretch: Image) -> None:
    """A spot of 8 mm, anywhere on the board."""
    if SPOILT[number % len(SPOILT)] == face:
        row, column = np.random.default_rng(number).integers(200, np.subtract(stretch.shape, 200))
        stretch[row : row + 15, column : column + 15] //= 3


def serve(settings: Settings, rig: Rig) -> None:
    tune_process()
    logging.disable(logging.INFO)
    Service(settings, rig, line_inspector(settings)).run()


def use_of(process: psutil.Process) -> tuple[float, float]:
    """Bytes (PSS) and CPU seconds, with all its children."""
    family = [process, *process.children(recursive=True)]
    return (
        sum(each.memory_full_info().pss for each in family),
        sum(sum(each.cpu_times()[:2]) for each in family),
    )


def run(boards: int, length_mm: float, speed_m_s: float) -> bool:
    with ExitStack() as stack:
        settings = press_line(stack.enter_context(scratch_folder("long")), length_mm, speed_m_s)
        spawn("teaching", teach_faces, settings).join()  # so that its memory is not the line's
        line = stack.enter_context(simulated_line(settings, Load(boards, mark=spoil)))
        service = spawn("service", serve, line.settings, line.rig, leaf=False)
        stack.callback(end, service)
        client = stack.enter_context(Client(line.settings.publish.endpoint))
        verdicts, uses, finished, end_s = [], [], None, float("inf")
        while service.is_alive() and len(verdicts) < boards and time.monotonic() < end_s:
            if isinstance(message := client.receive(0.25), Delivery):
                verdicts.append(message.verdict)
            for news in line.news():
                if isinstance(news, Finished):
                    finished, end_s = news, time.monotonic() + 20
            if client.status and client.status.ready:
                line.start_belt()
                with suppress(psutil.Error):
                    own, whole = map(use_of, (psutil.Process(service.pid), psutil.Process()))
                    uses.append((time.monotonic(), *own, *whole))
    expected = [SPOILT[number % len(SPOILT)] for number in range(boards)]
    right = sum(
        each.fault is None and (each.defects[0].face if each.verdict == "reject" else None) == face
        for each, face in zip(verdicts, expected, strict=False)
    )
    times_s, own_bytes, own_s, all_bytes, all_s = np.transpose(uses)
    latencies_ms = [each.latency_ms for each in verdicts]
    print(f"boards: {boards}; verdicts: {len(verdicts)}; right, on the right face: {right}")
    print(f"faults: {[each.reason for each in verdicts if each.fault]}; {finished}")
    print(f"latency: {np.median(latencies_ms):.0f} ms median, {max(latencies_ms):.0f} ms at worst")
    for name, memory, cpu_s in (
        ("the line", own_bytes, own_s),
        ("with the simulator", all_bytes, all_s),
    ):
        print(
            f"{name}: {np.median(memory) / 1e6:.0f} MB median, {memory.max() / 1e6:.0f} MB at most "
            f"(PSS); {np.ptp(cpu_s) / np.ptp(times_s):.2f} cores"
        )
    return bool(right == boards and own_bytes.max() < MOST_BYTES)


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/long-boards", description=__doc__)
    parser.add_argument("--boards", type=int, default=24)
    parser.add_argument("--length", type=float, default=5600, help="mm, up to 5600")
    parser.add_argument("--speed", type=float, default=1, help="m/s")
    options = parser.parse_args()
    passed = run(options.boards, options.length, options.speed)
    print("passed" if passed else "FAILED")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
