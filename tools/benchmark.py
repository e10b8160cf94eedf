"""See tools/bench. Boards are simulated; times are CPU times."""

import itertools
import platform
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from inspector.arrays import Image
from inspector.config import DecorName, Settings
from inspector.images import write_image
from inspector.naming.histograms import Histograms
from inspector.recipes.model_file import load_model
from inspector.scoring.board import Inspector
from inspector.scoring.face import find_face
from inspector.scoring.kinds import name_defects
from inspector.scoring.mcd import fit_mcd
from inspector.scoring.recipe import Recipe
from inspector.simulation import DEMO_MODEL
from inspector.simulation.boards import make_board, order
from inspector.simulation.flaws import KINDS
from inspector.texture import tiles
from inspector.texture.circular_lbp import METHODS
from inspector.texture.workers import Workers
from tools import peers

SETTINGS = Settings()
FILES = 12


def cpu_ms(work: Callable[[], object], repeats: int = 5) -> float:
    times = []
    for _ in range(repeats):
        started = time.process_time()
        work()
        times.append(time.process_time() - started)
    return 1000 * float(np.median(times))


def command_cpu_ms(*arguments: object) -> float:
    def used_s() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    before = used_s()
    command = [sys.executable, "-m", "inspector", *map(str, arguments)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return 1000 * (used_s() - before)


def inspect_ms(images: list[Image], *options: object) -> float:
    """Per BMP file through the real command, start-up aside: many files less one."""
    with tempfile.TemporaryDirectory() as folder:
        files = [Path(folder, f"{number}.bmp") for number in range(len(images))]
        for file, image in zip(files, images, strict=True):
            write_image(file, image)
        command_cpu_ms("inspect", *files, "--json", *options)  # anything left to compile
        one = min(command_cpu_ms("inspect", files[0], "--json", *options) for _ in range(2))
        many = command_cpu_ms("inspect", files[0], *files * 3, "--json", *options)
    return (many - one) / (3 * len(files))


def board(decor: DecorName, seed: int, defects: int = 0) -> Image:
    random = np.random.default_rng([seed, 2027])
    kinds = random.choice(list(KINDS), defects)
    orders = [order(kind, "clear", SETTINGS, random) for kind in kinds]
    stretch = make_board(SETTINGS, decor, orders, random).stretch
    return np.pad(stretch, ((0, SETTINGS.image.length_px - len(stretch)), (0, 0)))


def naming_rows() -> list[tuple[str, float, float]]:
    """Also prints what has no peer: naming a board's findings."""
    workers, rows = Workers(), []
    wood = board("timber", 1)
    for count, side in (300, 38), (12, 200):
        crops = [wood[at : at + side, 200 : 200 + side].copy() for at in range(200, 200 + count)]
        grid = [Histograms(*each) for each in itertools.product(METHODS, (8, 13, 18), (3, 8))]
        ours = cpu_ms(lambda crops=crops, grid=grid: [each.describe(crops) for each in grid], 3)
        theirs = cpu_ms(
            lambda crops=crops, grid=grid: [peers.histograms(crops, each) for each in grid], 1
        )
        rows.append((f"The melamine paper's features, {count} crops of {side} px", ours, theirs))

    named = Inspector(workers=workers, recipe=Recipe(classifier=load_model(DEMO_MODEL)))
    image = board("grey", 2, 100)
    outline, found = find_face(image)[0], Inspector().inspect(image).result.defects[:50]
    times = []
    for _ in range(9):
        started = time.monotonic()
        name_defects(list(found), image, outline, named.recipe.classifier, workers)
        times.append(time.monotonic() - started)
    print(f"naming {len(found)} findings: {1000 * np.median(times):.1f} ms on the clock")
    for y, x in np.ndindex(4, 4):
        image[200 + y : 4600 : 60, 200 + x : 3400 : 60] = 60
    started = time.monotonic()
    count = len(named.inspect(image).result.defects)
    print(
        f"a board with {count} findings: {1000 * (time.monotonic() - started):.0f} ms on the clock"
    )
    return rows


def main() -> None:
    # The peers have no outline, so for the kernels both sides get an image full of timber.
    wood = np.pad(board("timber", 0)[100:4700, 100:-100], ((0, 1170), (0, 200)), mode="wrap")
    corners = peers.corners_of(wood)

    def features() -> np.ndarray:
        return tiles.tile_features(wood, corners, peers.SIDE_PX, 4)

    matrix = features()[:, tiles.GLDM].copy()
    our_features, our_mcd = cpu_ms(features), cpu_ms(lambda: fit_mcd(matrix).distance_sq(matrix))
    their_features = cpu_ms(lambda: (peers.gldm(wood), peers.lbp(wood)), 3)
    their_mcd = cpu_ms(lambda: peers.mcd(matrix), 3)
    theirs = their_features + their_mcd

    rows = [
        (f"GLDM + LBP, {len(corners):,} tiles", our_features, their_features),
        (f"MCD, {len(corners):,} x 15", our_mcd, their_mcd),
        ("GLDM + LBP + MCD", our_features + our_mcd, theirs),
    ]
    cases: list[tuple[DecorName, int]] = [("white", 0), ("oak", 2), ("timber", 100)]
    for decor, defects in cases:
        images = [board(decor, seed, defects) for seed in range(FILES)]
        rows.append((f"inspect, untaught, {decor}, {defects} defects", inspect_ms(images), theirs))

    with tempfile.TemporaryDirectory() as folder:
        for decor in ("white", "rustic"):
            good, recipe = Path(folder, f"{decor} boards"), Path(folder, decor)
            for seed in range(20):
                write_image(good / f"{seed}.bmp", board(decor, 100 + seed))
            started = time.monotonic()
            command_cpu_ms("teach", good, "--out", recipe)
            peak_mb = resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024
            print(
                f"teach, 20 {decor}: {time.monotonic() - started:.1f} s, at most {peak_mb:.0f} MB"
            )
            images = [board(decor, seed, 2) for seed in range(FILES)]
            ours = inspect_ms(images, "--recipe", recipe)
            rows.append((f"inspect, taught, {decor}, 2 defects", ours, theirs))

    rows += naming_rows()
    table = Table("CPU time", "Ours, ms", "Peers, ms", "Ratio", title=platform.machine())
    for name, ours, peer in rows:
        table.add_row(name, f"{ours:.1f}", f"{peer:.0f}", f"{peer / ours:.0f}x")
    Console(width=100).print(table)


if __name__ == "__main__":
    main()
