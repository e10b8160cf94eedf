"""Clocks, and boards to time. Their seeds are not those of the tests or the demo."""

import os
import resource
import subprocess
import sys
import time
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import numpy as np

from inspector.config import DecorName, Settings
from inspector.runtime.arrays import Image
from inspector.runtime.images import write_image
from inspector.simulation.boards.defects import KINDS
from inspector.simulation.boards.maker import make_board, order

COMMAND = [sys.executable, "-m", "inspector"]
SETTINGS = Settings()


class Took(NamedTuple):
    clock_s: float
    cpu_s: float


def cpu_ms(work: Callable[[], object], repeats: int = 5, clock=time.process_time) -> float:
    times = []
    for _ in range(repeats):
        started = clock()
        work()
        times.append(clock() - started)
    return 1000 * float(np.median(times))


def command(
    *arguments: object, cores: str = "", cwd: Path | None = None, **environment: str
) -> Took:
    def now() -> Took:
        return Took(time.monotonic(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]))

    before, pinned = now(), ["taskset", "-c", cores] * bool(cores)
    done = subprocess.run(
        [*pinned, *COMMAND, *map(str, arguments)],
        capture_output=True,
        cwd=cwd,
        env=os.environ | environment,
    )
    if done.returncode:
        raise RuntimeError(done.stderr.decode())
    return Took(*np.subtract(now(), before))


def board(decor: DecorName, seed: int, defects: int = 0, settings: Settings = SETTINGS) -> Image:
    random = np.random.default_rng([seed, 2027])
    orders = [
        order(kind, "clear", settings, random) for kind in random.choice(list(KINDS), defects)
    ]
    stretch = make_board(settings, decor, orders, random).stretch
    return np.pad(stretch, ((0, settings.image.length_px - len(stretch)), (0, 0)))


def write_all(folder: Path, images: Iterable[Image]) -> list[Path]:
    files = []
    for number, image in enumerate(images):
        files.append(folder / f"{number}.bmp")
        write_image(files[-1], image)
    return files
