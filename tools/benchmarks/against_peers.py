"""CPU time for each simulated board, beside scikit-image and scikit-learn in the same run."""

import itertools
import platform
import tempfile
import time
from pathlib import Path

import numpy as np
from rich.console import Console
from rich.table import Table

from inspector.config import DecorName
from inspector.recipes.model_file import load_model
from inspector.runtime.arrays import Image
from inspector.runtime.compiling import REGISTER_BYTES
from inspector.runtime.workers import Workers
from inspector.simulation import DEMO_MODEL
from inspector.vision.classification.histograms import Histograms
from inspector.vision.classification.kinds import name_defects
from inspector.vision.detectors.mcd import fit_mcd
from inspector.vision.geometry.surface import find_surface
from inspector.vision.kernels import tiles
from inspector.vision.kernels.circular_lbp import METHODS
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe
from tools.benchmarks import peers
from tools.benchmarks.measure import SETTINGS, board, command, cpu_ms, write_all

FILES, AVX2_BYTES = 12, 32


def inspect_ms(images: list[Image], *options: object, **environment: str) -> float:
    """Per BMP file through the real command, start-up aside: many files less one."""
    with tempfile.TemporaryDirectory() as folder:
        files, inspect = write_all(Path(folder), images), ["inspect", "--json", *options]
        one_s = min(command(*inspect, files[0], **environment).cpu_s for _ in range(2))
        many_s = command(*inspect, files[0], *files * 4, **environment).cpu_s
    return 1000 * (many_s - one_s) / (4 * len(files))


def naming_rows() -> list[tuple[str, float, float]]:
    """Also prints what has no peer: naming a board's defects."""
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
    outline, found = find_surface(image).outline, Inspector().inspect(image).result.defects[:50]
    times = []
    for _ in range(9):
        started = time.monotonic()
        name_defects(list(found), image, outline, named.recipe.classifier, workers)
        times.append(time.monotonic() - started)
    print(f"naming {len(found)} defects: {1000 * np.median(times):.1f} ms on the clock")
    for y, x in np.ndindex(4, 4):
        image[200 + y : 4600 : 60, 200 + x : 3400 : 60] = 60
    started = time.monotonic()
    count = len(named.inspect(image).result.defects)
    print(
        f"a board with {count} defects: {1000 * (time.monotonic() - started):.0f} ms on the clock"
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
        # Numba then compiles for a processor that has AVX2 and nothing newer.
        avx2 = {"NUMBA_CPU_NAME": "x86-64-v3", "NUMBA_CPU_FEATURES": "+avx,+avx2"}
        processors: dict[str, dict[str, str]] = {"": {}}
        if REGISTER_BYTES > AVX2_BYTES:
            processors[", no AVX-512"] = avx2 | {"NUMBA_CACHE_DIR": folder}
        in_register = SETTINGS.changed(simulation={"paper": "in_register"})
        for name, decor, settings, boards in (
            ("plain", "white", SETTINGS, 3),
            ("print in register", "rustic", in_register, 3),
            ("endless print", "rustic", SETTINGS, 3),
            ("learned detector", "timber", SETTINGS, 12),
        ):
            good, recipe = Path(folder, f"{name} boards"), Path(folder, name)
            write_all(good, (board(decor, 100 + seed, 0, settings) for seed in range(boards)))
            command("teach", good, "--out", recipe, "--model", DEMO_MODEL, "--training-steps", 500)
            images = [board(decor, seed, 2, settings) for seed in range(FILES)]
            for without, environment in processors.items():
                ours = inspect_ms(images, "--recipe", recipe, **environment)
                rows.append((f"inspect, taught, {name}, 2 defects{without}", ours, theirs))

    rows += naming_rows()
    title = f"{platform.machine()}, with vectors of {8 * REGISTER_BYTES} bits"
    table = Table("CPU time", "Ours, ms", "Peers, ms", "Ratio", title=title)
    for name, ours, peer in rows:
        table.add_row(name, f"{ours:.1f}", f"{peer:.0f}", f"{peer / ours:.0f}x")
    Console(width=100).print(table)
