"""Figures on simulated boards and stand-in materials, as Markdown. See tools/quality."""

import json
import subprocess
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator, default_rng

from inspector.arrays import Floats, Image
from inspector.config import DecorName, Pitch, Settings
from inspector.recipes.samples import Sample
from inspector.recipes.storage import first_rules
from inspector.recipes.teach import teach
from inspector.scoring.board import Inspector
from inspector.scoring.recipe import Recipe
from inspector.simulation.boards import make_board
from inspector.simulation.flaws import Stamp, scratch_of, spot_of
from inspector.texture.workers import Workers
from tools import standins

SETTINGS, WORKERS, MM_PER_PX = Settings(), Workers(), Pitch().across
DECORS: tuple[DecorName, ...] = ("white", "grey", "dark", "oak", "walnut", "rustic", "timber")
CONTRASTS = (5, 10, 15, 25, 45)
_PER_BOARD = 20


def clean_board(decor: DecorName, *seed: int) -> Image:
    return make_board(SETTINGS, decor, [], default_rng(seed)).stretch


def taught_on_twenty(decor: DecorName) -> Inspector:
    samples = [Sample(str(seed), partial(clean_board, decor, seed, 101)) for seed in range(20)]
    lesson = teach(samples, Pitch(), workers=WORKERS)
    return Inspector(recipe=Recipe(decor, lesson.model, first_rules(lesson)))


def clean_outcomes(inspector: Inspector, decor: DecorName, boards: int) -> tuple[int, int]:
    """How many score over 1, and how many are rejected."""
    results = WORKERS.map(
        lambda seed: inspector.inspect(clean_board(decor, seed, 102)).result, range(boards)
    )
    return sum(each.score > 1 for each in results), sum(
        each.verdict == "reject" for each in results
    )


def measured_areas(
    inspector: Inspector, decor: DecorName, make: Callable[[Generator], Stamp], boards: int
) -> Floats:
    """Each defect's reported area over its true one; 0 for a miss."""

    def one_board(seed: int) -> list[float]:
        random = default_rng([seed, 103])
        board = make_board(
            SETTINGS, decor, [("", "", make(random)) for _ in range(_PER_BOARD)], random
        )
        defects = inspector.inspect(board.stretch).result.defects
        return [
            sum(each.area_mm2 for each in defects if flaw.touches(each.box_px))
            / (flaw.mask.sum() * MM_PER_PX**2)
            for flaw in board.flaws
        ]

    return np.concatenate(WORKERS.map(one_board, range(boards)))


def shapes(contrast: float) -> dict[str, Callable[[Generator], Stamp]]:
    spots = {
        f"{area:g} mm²": partial(spot_of, area, contrast, MM_PER_PX)
        for area in (0.5, 1, 2, 10, 100)
    }
    return spots | {"scratch": partial(scratch_of, 20, 1, contrast, MM_PER_PX)}


def row(*cells: object) -> None:
    print("|", " | ".join(map(str, cells)), "|", flush=True)


def main() -> None:
    row("Decor", "Of 500 clean: over 1", "rejected", "2 mm² spots", "Scratches", "Areas within 25%")
    curves = []
    for decor in DECORS:
        inspector = taught_on_twenty(decor)
        areas = {
            name: measured_areas(inspector, decor, make, 10) for name, make in shapes(45).items()
        }
        within = np.mean(np.abs(np.r_[areas["10 mm²"], areas["100 mm²"]] - 1) <= 0.25)
        shares = np.mean(areas["2 mm²"] > 0), np.mean(areas["scratch"] > 0), within
        row(decor, *clean_outcomes(inspector, decor, 500), *(f"{share:.1%}" for share in shares))
        for contrast in CONTRASTS if decor in ("white", "rustic", "timber") else ():
            found = (
                measured_areas(inspector, decor, make, 2) > 0 for make in shapes(contrast).values()
            )
            curves.append((decor, contrast, *(f"{each.mean():.0%}" for each in found)))
    print()
    for cells in [("Decor", "Contrast", *shapes(0)), *curves]:
        row(*cells)
    print()
    for material in standins.MATERIALS:
        with tempfile.TemporaryDirectory() as folder:
            standins.write_set(material, Path(folder), 150, seed=2027)
            command = [sys.executable, "-m", "inspector", "evaluate", ".", "--json"]
            figures = json.loads(
                subprocess.run(command, cwd=folder, capture_output=True, check=True).stdout
            )
        row(
            material,
            *(
                f"{figures[key]:.3f}"
                for key in (
                    "auroc",
                    "recall_at_5_percent",
                    "false_rejects_at_threshold",
                    "recall_at_threshold",
                )
            ),
        )


if __name__ == "__main__":
    main()
