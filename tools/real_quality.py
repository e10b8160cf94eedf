"""Figures on the public images, with full trainings, as Markdown. See tools/quality."""

import json
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np

from tools.timber_verdicts import MEASURES, MM_PER_PX, agreement

SETS = (
    "wood_vsb",
    "wood_vsb_fullres",
    "wood_oulu",
    "fabric_aitex",
    "tile_mvtec",
    "synthetic_dagm",
    "ferrite_magnetic",
)


def row(*cells: object) -> None:
    print("| " + " | ".join(map(str, cells)) + " |", flush=True)


def evaluate(folder: Path, *options: object) -> dict:
    with tempfile.TemporaryDirectory() as scratch:
        command = sys.executable, "-m", "inspector", "evaluate", folder.resolve(), "--json"
        done = subprocess.run(
            [*map(str, (*command, *options))], cwd=scratch, stdout=subprocess.PIPE, check=True
        )
    return json.loads(done.stdout)


def detection(folder: Path, *options: object) -> str:
    """AUROC, then the shares of defective images missed and of good ones flagged."""
    figures = evaluate(folder, *options)
    missed, flagged = 1 - figures["recall_at_threshold"], figures["false_rejects_at_threshold"]
    return f"{figures['auroc']:.3f}, {missed:.0%}, {flagged:.1%}"


def from_good_boards(folders: dict[str, Path]) -> None:
    row("Set", "Taught", "Taught without the learn extra", "Untaught")
    for name, folder in folders.items():
        ways = (), ("--training-steps", 0), ("--untaught",)
        row(name, *(detection(folder, *options) for options in ways))


def from_labels(data: Path) -> None:
    row("Labelled frames", "Found", "Cracks", "On a label", "IoU", "Named", "Good frames flagged")
    images = sorted((data / "wood_vsb_labelled/images").iterdir())
    for count in len(images), 100:
        with tempfile.TemporaryDirectory() as scratch:
            some = shutil.copytree(data / "wood_vsb_labelled", Path(scratch, "some"))
            for at in np.random.default_rng(0).permutation(len(images))[count:]:
                (some / "images" / images[at].name).unlink()
                (some / "masks" / f"{images[at].stem}.png").unlink()
            figures = evaluate(data / "wood_vsb", "--labelled", some, "--false-rejects", 0.05)
        row(
            count,
            f"{figures['defect_recall']:.0%}",
            f"{figures['kinds']['crack']['recall']:.0%}",
            f"{figures['defect_precision']:.0%}",
            f"{figures['defect_iou']:.2f}",
            f"{figures['naming']['accuracy']:.0%}",
            f"{figures['false_rejects_at_threshold']:.1%}",
        )


def timber_verdicts(data: Path) -> None:
    row("False rejects asked", "Live knots by", "Agrees", "Wrongly accepted", "Wrongly rejected")
    with tempfile.TemporaryDirectory() as scratch:
        recipe, good = Path(scratch, "spruce"), data / "wood_vsb/train/good"
        teach = sys.executable, "-m", "inspector", "teach", good, "--out", recipe
        # The second teaching keeps the first one's network.
        for share, labels in (0.05, ("--labelled", data / "wood_vsb_labelled")), (0.01, ()):
            options = "--mm-per-px", MM_PER_PX, "--false-rejects", share, *labels
            subprocess.run([*map(str, (*teach, *options))], stdout=subprocess.DEVNULL, check=True)
            for measure in MEASURES:
                shares = agreement(data / "wood_vsb", recipe, measure)
                row(share, measure, *(f"{each:.1%}" for each in shares))
