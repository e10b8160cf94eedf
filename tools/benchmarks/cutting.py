"""The cut list of a 6 m plank under the shipped timber rules, with made-up defects."""

import tomllib
from functools import partial
from itertools import product

import numpy as np

from inspector.protocol.messages import Defect
from inspector.vision.cutting.cut_list import cut_list
from inspector.vision.grading.grades import BoardSize, GradedFace
from inspector.vision.grading.rules import Rules, shipped_rules_text
from tools.benchmarks.measure import cpu_ms

KINDS = "live_knot", "dead_knot", "crack", "resin"


def main() -> None:
    random = np.random.default_rng(0)

    def defect() -> Defect:
        y_mm, size_mm = round(random.uniform(0, 5970), 1), round(random.uniform(3, 30), 1)
        place = {"box_px": (0, 0, 1, 1), "box_mm": (50, y_mm, 50 + size_mm, y_mm + size_mm)}
        sizes = {"area_mm2": 0.8 * size_mm**2, "length_mm": size_mm, "diameter_mm": size_mm}
        kind = str(random.choice(KINDS))
        return Defect(kind=kind, shape="spot", score=2, x_mm=60, y_mm=y_mm, **place, **sizes)

    for count, sorts in product((30, 300, 1000), (5, 20, 100)):
        pieces = [
            {"length_mm": length_mm, "grade": "ABC"[at % 3], "value": random.uniform(1, 9)}
            for at, length_mm in enumerate(random.integers(150, 3000, sorts).tolist())
        ]
        cutting = {"cutting": {"kerf_mm": 3.2, "piece": pieces}}
        rules = Rules.model_validate(tomllib.loads(shipped_rules_text("timber")) | cutting)
        defects = [defect() for _ in range(count)]
        face = GradedFace(defects, [[]] * count, BoardSize(150, 6000), rules)
        took_ms = cpu_ms(partial(cut_list, [face], rules.cutting), 15)
        print(f"cutting, {count} defects and {sorts} sorts of piece: {took_ms:.1f} ms")
