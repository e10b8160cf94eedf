"""Figures on simulated boards and stand-in materials, as Markdown. See tools/quality."""

import argparse
import shutil
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator, default_rng

from inspector.config import DecorName, Pitch, Settings
from inspector.recipes.taught_rules import first_rules
from inspector.runtime.arrays import Floats, Image
from inspector.runtime.workers import Workers
from inspector.simulation.boards.defects import Stamp, scratch_of, spot_of
from inspector.simulation.boards.maker import make_board
from inspector.simulation.rig.offline import OfflineRig
from inspector.teaching.good_boards import Method, teach
from inspector.teaching.network.training import DEFAULT_STEPS, Training
from inspector.teaching.samples import Sample
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe
from tools import standins
from tools.paper_quality import paper_figures
from tools.real_quality import SETS, detection, from_good_boards, from_labels, row, timber_verdicts

SETTINGS, WORKERS, MM_PER_PX = Settings(), Workers(), Pitch().across
DECORS: tuple[DecorName, ...] = ("white", "grey", "dark", "oak", "walnut", "rustic", "timber")
CONTRASTS = (5, 10, 15, 25, 45)
PERFECT = OfflineRig(SETTINGS)
PARTS = "panels", "paper", "lengths", "standins", "real", "labelled", "grades"
_PER_BOARD = 20
_LENGTHS_MM = 600, 2000, 6000


def clean_board(decor: DecorName, *seed: int, rig: OfflineRig = PERFECT) -> Image:
    random = default_rng(seed)
    return rig.image_of(make_board(rig.settings, decor, [], random).stretch, random)


def taught_on_twenty(decor: DecorName, rig: OfflineRig = PERFECT) -> Inspector:
    samples = [
        Sample(str(seed), partial(clean_board, decor, seed, 101, rig=rig)) for seed in range(20)
    ]
    method = Method(training=Training(DEFAULT_STEPS))
    teaching = teach(samples, Pitch(), workers=WORKERS, method=method)
    return Inspector(recipe=Recipe(decor, teaching.model, first_rules(teaching)))


def clean_outcomes(
    inspector: Inspector, decor: DecorName, boards: int, rig: OfflineRig = PERFECT
) -> tuple[int, int]:
    """How many score over 1, and how many are rejected."""
    results = WORKERS.map(
        lambda seed: inspector.inspect(clean_board(decor, seed, 102, rig=rig)).result, range(boards)
    )
    return sum(each.score > 1 for each in results), sum(
        each.verdict == "reject" for each in results
    )


def measured_areas(
    inspector: Inspector,
    decor: DecorName,
    make: Callable[[Generator], Stamp],
    boards: int,
    rig: OfflineRig = PERFECT,
) -> Floats:
    """Each defect's reported area over its true one; 0 for a miss."""

    def one_board(seed: int) -> list[float]:
        random = default_rng([seed, 103])
        board = make_board(
            rig.settings, decor, [("", "", make(random)) for _ in range(_PER_BOARD)], random
        )
        defects = inspector.inspect(rig.image_of(board.stretch, random)).result.defects
        return [
            sum(each.area_mm2 for each in defects if laid.touches(each.box_px))
            / (laid.mask.sum() * MM_PER_PX**2)
            for laid in board.defects
        ]

    return np.concatenate(WORKERS.map(one_board, range(boards)))


def shapes(contrast: float) -> dict[str, Callable[[Generator], Stamp]]:
    spots = {
        f"{area:g} mm²": partial(spot_of, area, contrast, MM_PER_PX)
        for area in (0.5, 1, 2, 10, 100)
    }
    return spots | {"scratch": partial(scratch_of, 20, 1, contrast, MM_PER_PX)}


def main() -> None:
    parser = argparse.ArgumentParser(prog="tools/quality", description=__doc__)
    parser.add_argument("--rig", choices=("perfect", "imperfect"), default="perfect")
    parser.add_argument("--clean", type=int, default=500, help="clean boards of each decor")
    parser.add_argument("parts", nargs="*", metavar="PART", help=f"of {', '.join(PARTS)}")
    parser.add_argument("--data", type=Path, default=Path("../shared/data"), help="public images")
    options = parser.parse_args()
    if not set(parts := options.parts or PARTS) <= set(PARTS):
        parser.error(f"the parts are {', '.join(PARTS)}")
    if "panels" in parts:
        rig = OfflineRig(Settings.model_validate({"simulation": {"rig": options.rig}}))
        decor_figures(rig, options.clean)
    if "paper" in parts:
        paper_figures(options.data, options.rig, options.clean)
    if "lengths" in parts:
        length_figures(options.clean // 5)
    if "standins" in parts:
        standin_figures()
    if "real" in parts:
        from_good_boards({name: options.data / name for name in SETS})
    if "labelled" in parts:
        from_labels(options.data)
    if "grades" in parts:
        timber_verdicts(options.data)


def decor_figures(rig: OfflineRig, clean: int) -> None:
    row(
        "Decor",
        f"Of {clean} clean: over 1",
        "rejected",
        "2 mm² spots",
        "Scratches",
        "Areas within 25%",
    )
    curves = []
    for decor in DECORS:
        inspector = taught_on_twenty(decor, rig)
        areas = {
            name: measured_areas(inspector, decor, make, 10, rig)
            for name, make in shapes(45).items()
        }
        within = np.mean(np.abs(np.r_[areas["10 mm²"], areas["100 mm²"]] - 1) <= 0.25)
        shares = np.mean(areas["2 mm²"] > 0), np.mean(areas["scratch"] > 0), within
        row(
            decor,
            *clean_outcomes(inspector, decor, clean, rig),
            *(f"{share:.1%}" for share in shares),
        )
        for contrast in CONTRASTS if decor in ("white", "rustic", "timber") else ():
            found = (
                measured_areas(inspector, decor, make, 2, rig) > 0
                for make in shapes(contrast).values()
            )
            curves.append((decor, contrast, *(f"{each.mean():.0%}" for each in found)))
    print()
    for cells in [("Decor", "Contrast", *shapes(0)), *curves]:
        row(*cells)
    print()


def length_figures(boards: int) -> None:
    """Timber that was taught on planks of 600 mm, without the learned detector."""

    def plank(length_mm: int, *seed: int) -> Image:
        settings = SETTINGS.changed(
            cameras={"count": 1, "width_px": 640},
            simulation={"board_width_mm": 230, "board_length_mm": length_mm},
        )
        return make_board(settings, "timber", [], default_rng([*seed, length_mm])).stretch

    row("Teaching", "Stated", *(f"Over 1 at {length_mm} mm" for length_mm in _LENGTHS_MM))
    for run in range(3):
        samples = [Sample(str(seed), partial(plank, 600, seed, run, 104)) for seed in range(40)]
        teaching = teach(samples, Pitch(), workers=WORKERS)
        inspector = Inspector(recipe=Recipe("timber", teaching.model))

        def flagged(length_mm: int, seed: int, inspector: Inspector = inspector) -> bool:
            return inspector.inspect(plank(length_mm, seed, 105)).result.score > 1

        shares = (
            np.mean(WORKERS.map(partial(flagged, each), range(boards))) for each in _LENGTHS_MM
        )
        stated = " to ".join(f"{each:.1%}" for each in teaching.false_rejects)
        row(run + 1, stated, *(f"{share:.0%}" for share in shares))
    print()


def standin_figures() -> None:
    with tempfile.TemporaryDirectory() as scratch:
        folders = {material: Path(scratch, material) for material in standins.MATERIALS}
        for material, folder in folders.items():
            standins.write_set(material, folder, 150, seed=2027)
        from_good_boards(folders)
        labelled = Path(scratch, "labelled")
        standins.write_set("mottled", labelled, 25, seed=2028)
        for part in "train", "test/good":
            shutil.rmtree(labelled / part)
        row(
            "mottled, with 25 labelled cracks",
            detection(folders["mottled"], "--labelled", labelled),
        )


if __name__ == "__main__":
    main()
