"""A taught model as plain data, and the steps up from older formats."""

from typing import Any, Literal

import numpy as np
from pydantic import BaseModel, ConfigDict, Field, PositiveFloat

from inspector.teaching.repeated_defects import RepeatedDefect
from inspector.teaching.self_test.results import SelfTest
from inspector.vision.detectors.detector import BRIGHT, DARK
from inspector.vision.detectors.table import Scoring
from inspector.vision.geometry.template import Layout
from inspector.vision.thresholds.taught import Norm

FORMAT = 3


class StoredModel(BaseModel):
    """model.json. What each detector learnt is in detectors.npz, as arrays named DETECTOR.FIELD."""

    model_config = ConfigDict(allow_inf_nan=False)

    format: Literal[3] = 3
    software: str
    taught_at: str
    boards: int
    left_out: dict[str, str]
    false_rejects_asked: float
    false_rejects_expected: tuple[float, float]
    mm_per_px: tuple[PositiveFloat, PositiveFloat]
    scoring: Scoring = "fmcd"
    detectors: list[str]
    norms: list[tuple[tuple[str, int, int, str], Norm]]  # by detector, sign, scale and variant
    threshold: float
    threshold_area_px: float = Field(default=0.0, ge=0)
    tail_sigmas: float = Field(default=0.0, ge=0)
    print_layout: Layout | None
    whole_boards: bool = False
    edge_blur_px: float | None = Field(default=None, ge=0)
    repeated_defects: tuple[RepeatedDefect, ...] = ()
    self_test: SelfTest | None = None
    can_see: list[str] = []  # the same in words, for people who open the file


def from_format_1(values: dict[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Its values in format 2, and its detectors' arrays. It had all of them in model.json."""
    svm = values.get("scoring") == "svm"
    detectors = ["svm"] if svm else ["texture", "line", "spot", "tone"]
    arrays: dict[str, Any] = {}
    for name, old, keys in ("texture", "texture", "covariance"), ("decor", "look", "spread"):
        arrays |= {f"{name}.{key}": np.array(values[key]) for key in ("tile_px", "grey_step")}
        arrays |= {f"{name}.{key}": np.array(values[f"{old}_{key}"]) for key in ("centre", keys)}
    norms = [(_channel(name), norm) for name, norm in values["norms"]["channels"].items()]
    changed = {
        "detectors": [*detectors, "edge", "decor"],
        "threshold": values["norms"]["threshold"],
    }
    return values | changed | {"format": 2, "norms": norms}, arrays


def from_format_2(values: dict[str, Any]) -> dict[str, Any]:
    """Its prints were all in register."""
    pose = values["print_pose"]
    return values | {"format": 3, "print_layout": {"pose": pose} if pose else None}


def _channel(name: str) -> tuple[str, int, int, str]:
    """Format 1 named its channels in words, such as "dark line 0 across"."""
    match name.split():
        case ["widespread"]:
            return "texture", 0, 0, "widespread"
        case [shade, detector, *more]:
            sign = DARK if shade == "dark" else BRIGHT
            return detector, sign, int(more[0]) if more else 0, "".join(more[1:])
    return name, 0, 0, ""
