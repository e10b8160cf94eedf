"""Made-up defects and rules, for grading and cutting without an image."""

import tomllib

from inspector.protocol.messages import Defect
from inspector.vision.grading.rules import Rules


def mark(y0, y1, kind="spot", x=(40, 50), shape=None, **more):
    sizes = {"area_mm2": (y1 - y0) * (x[1] - x[0]), "length_mm": max(y1 - y0, x[1] - x[0])}
    sizes["diameter_mm"] = (y1 - y0 + x[1] - x[0]) / 2
    return Defect(
        kind=kind,
        shape=shape or (kind if kind in ("line", "patch", "edge") else "spot"),
        score=2,
        box_px=(0, 0, 1, 1),
        box_mm=(x[0], y0, x[1], y1),
        x_mm=sum(x) / 2,
        y_mm=(y0 + y1) / 2,
        **sizes | more,
    )


def rules_of(*limits, **more):
    """Each limit is written as in an inline table, and is of grade B unless it says otherwise."""
    rows = [{"grade": "B"} | tomllib.loads(f"row = {{{limit}}}")["row"] for limit in limits]
    return Rules.model_validate({"format": 2, "accept": ["A", "B"], "limit": rows} | more)


def cutting(kerf_mm, *pieces):
    keys = "length_mm", "grade", "value"
    return {"kerf_mm": kerf_mm, "piece": [dict(zip(keys, each, strict=True)) for each in pieces]}
