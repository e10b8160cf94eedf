import json
import subprocess
import sys
import time
from functools import partial

import numpy as np

from inspector.config import Pitch, Settings
from inspector.recipes.taught_rules import first_rules
from inspector.runtime.workers import Workers
from inspector.simulation.boards.maker import make_board, order
from inspector.teaching.good_boards import teach
from inspector.teaching.samples import Sample
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe

COMMAND = [sys.executable, "-m", "inspector"]

# A line a quarter of the real size, so that a test sees many boards.
SMALL = {
    "belt": {"speed_m_s": 1.5, "gate_distance_mm": 20_000},
    "cameras": {"width_px": 320, "height_px": 256, "overlap_px": 35, "strip_overlap_px": 16},
    "image": {"length_px": 1400},
    "publish": {"endpoint": "tcp://127.0.0.1:*", "heartbeat_s": 0.1},
    "simulation": {"board_width_mm": 420, "board_length_mm": 600},
}


def small_values(**changes):
    return {name: SMALL.get(name, {}) | changes.get(name, {}) for name in SMALL | changes}


def small(**changes):
    return Settings.model_validate(small_values(**changes))


def write_small_config(path, **changes):
    sections = (
        f"[{name}]\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in keys.items())
        for name, keys in small_values(**changes).items()
    )
    path.write_text("".join(sections))
    return path


def board(decor="oak", seed=0, defects=(), settings=None):
    settings = settings or small()
    random = np.random.default_rng(seed)
    orders = [order(kind, severity, settings, random) for kind, severity in defects]
    return make_board(settings, decor, orders, random)


def surface(grey=160, shape=(600, 800), seed=0, noise=2.0):
    return np.random.default_rng(seed).normal(grey, noise, shape).round().clip(0, 255).astype("u1")


def on_belt(pixels, margin=40):
    belt = surface(18, np.add(pixels.shape, 2 * margin), seed=99)
    belt[margin:-margin, margin:-margin] = pixels
    return belt


def taught_on(images, workers=2, **options):
    samples = [Sample(str(at), partial(np.copy, each)) for at, each in enumerate(images)]
    return teach(samples, Pitch(), workers=Workers(workers), **options)


def inspector_of(teaching, rules=None):
    return Inspector(recipe=Recipe("test", teaching.model, rules or first_rules(teaching)))


def run(*arguments, cwd=None):
    command = [*COMMAND, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, cwd=cwd, timeout=280)


def json_lines(completed):
    return [json.loads(line) for line in completed.stdout.splitlines()]


def until(condition, timeout_s=60):
    deadline = time.monotonic() + timeout_s
    while not (value := condition()):
        assert time.monotonic() < deadline, "timed out"
        time.sleep(0.02)
    return value
