"""How often a verdict on VSB's frames is the one that their labels imply."""

import csv
from collections import defaultdict
from dataclasses import replace
from pathlib import Path

from inspector.api import Inspector, read_grey
from inspector.config import Pitch
from inspector.recipes.storage import load_recipe
from inspector.vision.grading.rules import Rules

MM_PER_PX, LARGEST_LIVE_MM = 0.282, 20
FORBIDDEN = ["dead_knot", "knot_missing", "knot_with_crack", "crack"]
# How a label's box gives each measure of a knot, from its two sides.
MEASURES = {"max_length_mm": max, "max_diameter_mm": lambda sides: sum(sides) / 2}


def rules(measure: str) -> Rules:
    limits = [
        {"grade": "B", "kind": FORBIDDEN, "max_count": 0},
        {"grade": "B", "kind": "live_knot", measure: LARGEST_LIVE_MM},
    ]
    return Rules.model_validate({"format": 2, "accept": ["A", "B"], "limit": limits})


def implies_reject(labels: list[tuple[str, tuple[int, int]]], measure: str) -> bool:
    return any(
        kind in FORBIDDEN
        or (kind == "live_knot" and MEASURES[measure](sides_px) * MM_PER_PX > LARGEST_LIVE_MM)
        for kind, sides_px in labels
    )


def agreement(folder: Path, recipe: Path, measure: str) -> tuple[float, float, float]:
    """The shares of the test frames that agree, are wrongly accepted and are wrongly rejected."""
    labels = defaultdict(list)
    with (folder / "labels.csv").open() as file:
        for row in filter(lambda row: row["class"], csv.DictReader(file)):
            sides_px = int(row["x1"]) - int(row["x0"]), int(row["y1"]) - int(row["y0"])
            labels[folder / row["image"]].append((row["class"], sides_px))
    ruled = replace(load_recipe(recipe), rules=rules(measure))
    inspector = Inspector(Pitch(MM_PER_PX, MM_PER_PX), recipe=ruled)
    errors = [
        (inspector.inspect(read_grey(path)).result.verdict == "reject")
        - implies_reject(labels[path], measure)
        for path in sorted(folder.glob("test/*/*.jpg"))
    ]
    agree, accepted, rejected = (errors.count(error) / len(errors) for error in (0, -1, 1))
    return agree, accepted, rejected
