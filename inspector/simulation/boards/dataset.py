"""Simulated boards as a labelled data set, in MVTec's layout."""

import csv
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from inspector.config import DecorName, Settings
from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.images import write_image
from inspector.runtime.workers import Workers
from inspector.simulation.boards.defects import KINDS, SEVERITIES
from inspector.simulation.boards.maker import check_fit, make_board, order
from inspector.simulation.rig.offline import OfflineRig

_PARTS = ("train", "test", "defective")


def write_dataset(
    settings: Settings, decor: DecorName, folder: Path, counts: tuple[int, int, int]
) -> Iterator[None]:
    """Write good boards to teach on, good ones to test on and defective ones; yield after each."""
    check_fit(settings)
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise InputError(f"{folder} already holds something. Choose a new or empty folder.")
    rig = OfflineRig(settings)

    def write(job: tuple[int, int]) -> list[list[object]]:
        part, number = job
        random = np.random.default_rng([settings.simulation.seed, number, part + 1])
        kind, orders = "good", []
        if _PARTS[part] == "defective":
            kind = list(KINDS)[number % len(KINDS)]
            severity = list(SEVERITIES)[number % len(SEVERITIES)]
            orders = [order(kind, severity, settings, random)]
        board = make_board(settings, decor, orders, random)
        name = f"{'test' if part else 'train'}/{kind}/{number:04d}.png"
        write_image(folder / name, _padded(rig.image_of(board.stretch, random), settings))
        if orders:
            mask = _padded(board.mask(), settings)
            write_image(folder / "ground_truth" / kind / f"{number:04d}_mask.png", mask)
        rows = [[name, laid.kind, *laid.box_px, laid.severity] for laid in board.defects]
        return rows or [[name, *[""] * 6]]

    jobs = [(part, number) for part, count in enumerate(counts) for number in range(count)]
    labels = []
    for rows in Workers().each(write, jobs):
        labels += rows
        yield
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / "labels.csv").open("w", newline="") as file:
        csv.writer(file).writerows(
            [["image", "class", "x0", "y0", "x1", "y1", "severity"], *labels]
        )


def _padded(stretch: Image, settings: Settings) -> Image:
    """Blank below the trailing margin, as the line's board images are."""
    return np.pad(stretch, ((0, settings.image.rows - len(stretch)), (0, 0)))
