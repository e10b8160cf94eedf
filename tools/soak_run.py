"""See tools/soak. The service runs as a process of its own, on two imperfect, calibrated rigs."""

import argparse
import logging
import os
import random
import signal
import sys
import time
from collections import Counter
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil

from inspector.acquisition.rig import Rig
from inspector.client import Client, Delivery
from inspector.config import Settings
from inspector.runtime.arrays import Image
from inspector.runtime.files import scratch_folder
from inspector.runtime.processes import end, spawn, tune_process
from inspector.service.loop import Service
from inspector.service.startup import line_inspector
from inspector.simulation.line import simulated_line
from inspector.simulation.rig.belt import Finished, Load, Truth
from inspector.simulation.tally import Tally
from inspector.vision.pipeline import Inspection, Inspector
from tools.long_boards_run import teach_faces
from tools.troubles import Troubles

FAULT_EVERY = 150  # boards, for each kind
DECORS, RUN_BOARDS = ("oak", "white", "rustic"), 25


@dataclass(frozen=True)
class Unreliable(Inspector):
    dice: random.Random = field(default_factory=lambda: random.Random(0))

    def inspect(self, image: Image, whole_in_view: bool = False) -> Inspection:
        if self.dice.randrange(FAULT_EVERY) == 0:
            raise RuntimeError("a planted exception")
        return super().inspect(image, whole_in_view)


def serve(settings: Settings, rig: Rig) -> None:
    tune_process()
    logging.disable(logging.ERROR)
    Service(settings, rig, Unreliable(**vars(line_inspector(settings)))).run()


class Use(NamedTuple):
    memory_mb: float
    descriptors: float
    images_mb: float
    journal_mb: float


def use_of(pid: int, records: Path) -> Use:
    family = [psutil.Process(pid), *psutil.Process(pid).children()]

    def megabytes(pattern: str) -> float:
        return sum(path.stat().st_size for path in records.glob(pattern)) / 1e6

    return Use(
        sum(process.memory_full_info().pss for process in family) / 1e6,
        sum(process.num_fds() for process in family),
        megabytes("*/**/*.*") - megabytes("recipes/**/*.*"),
        megabytes("journal.*"),
    )


def soak(boards: int, speed_m_s: float, seed: int) -> bool:
    dice = random.Random(seed)
    kinds = ["dark", "saturated", "frozen", "incomplete"] * (boards // FAULT_EVERY + 1)
    troubles = Troubles(
        {(dice.randrange(9, 5 * boards), dice.randrange(6)): kind for kind in kinds}
    )
    touching = frozenset(range(FAULT_EVERY // 2, boards, FAULT_EVERY))
    with ExitStack() as stack:
        folder = stack.enter_context(scratch_folder("soak"))
        values: dict[str, dict[str, object]] = {
            "line": {"recipe": str(folder / "recipes" / DECORS[0])},
            "bottom": {"distance_mm": 1500},
            "belt": {"speed_m_s": speed_m_s, "gate_distance_mm": 13_600},
            "publish": {"endpoint": f"ipc://{folder}/line"},
            "records": {"folder": str(folder), "images_gb": 0.3, "maps": 100},
            "simulation": {"seed": seed, "rig": "imperfect", "stop_every": 333, "stop_s": 2},
        }
        values["simulation"]["decors"] = [each for each in DECORS for _ in range(RUN_BOARDS)]
        settings = Settings.model_validate(values)
        for decor in DECORS:
            one = settings.changed(
                line={"recipe": str(folder / "recipes" / decor)},
                bottom={"distance_mm": 0},
                simulation={"decors": [decor], "defective_share": 0},
            )
            spawn("teaching", teach_faces, one).join()
        load = Load(boards, touching=touching, tamper=troubles)
        line = stack.enter_context(simulated_line(settings, load))
        service = spawn("service", serve, line.settings, line.rig, leaf=False)
        stack.callback(end, service)
        client = stack.enter_context(Client(line.settings.publish.endpoint))
        tally, faults, uses = Tally(line.settings), Counter[str](), list[Use]()
        finished, end_s, changeovers = None, float("inf"), 0
        while service.is_alive() and time.monotonic() < end_s and (tally.awaited or not finished):
            message = client.receive(0.1)
            if client.status and client.status.ready:
                line.start_belt()
            for news in line.news():
                if isinstance(news, Truth):
                    tally.lay(news)
                elif isinstance(news, Finished):
                    finished, end_s = news, time.monotonic() + 10
            if not isinstance(message, Delivery):
                continue
            tally.count(verdict := message.verdict)
            faults[verdict.fault or "none"] += 1
            if len(tally.awaited) and (run := (tally.laid - 1) // RUN_BOARDS) > changeovers:
                changeovers = run  # as a person would, a board or two early or late
                client.set_order(str(run), DECORS[run % len(DECORS)])
            with suppress(psutil.Error, OSError):  # a camera or an image may just have gone
                if verdict.sequence % FAULT_EVERY == FAULT_EVERY - 1:
                    blow = dice.choice([signal.SIGKILL, signal.SIGSTOP])
                    if pid := dice.choice(client.status.cameras).pid:
                        os.kill(pid, blow)
                elif verdict.sequence % 10 == 0:
                    uses.append(use_of(service.pid, folder))
    print(f"boards: {tally.laid}; verdicts: {faults.total()}; {changeovers=}; {finished}")
    print(f"boards without a verdict: {len(tally.awaited)}; verdicts without one: {tally.surplus}")
    print(f"faults: { {str(fault): count for fault, count in faults.items()} }")
    # The first quarter fills the archive, the rings and the allocator's pools.
    _, early, _, late = (Use(*np.median(part, axis=0)) for part in np.array_split(uses, 4))
    for name, before, after in zip(Use._fields, early, late, strict=True):
        print(f"{name}: {before:.0f} in the second quarter, {after:.0f} in the last")
    rows_mb = 0.003 * boards / 2  # the journal keeps every verdict
    flat = all(after <= 1.05 * before for before, after in zip(early[:3], late[:3], strict=True))
    flat &= late.journal_mb <= 1.05 * early.journal_mb + rows_mb
    return flat and tally.laid == boards and not tally.awaited and not tally.surplus


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/soak", description=__doc__)
    parser.add_argument("--boards", type=int, default=3000)
    parser.add_argument("--speed", type=float, default=4, help="m/s")
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    passed = soak(options.boards, options.speed, options.seed)
    print("passed" if passed else "FAILED")
    sys.exit(not passed)


if __name__ == "__main__":
    main()
