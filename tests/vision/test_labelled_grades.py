from dataclasses import replace
from pathlib import Path

import cv2
import numpy as np

from inspector.recipes.storage import load_recipe
from inspector.runtime.workers import ALONE
from inspector.vision.detectors.learned import Outlined
from inspector.vision.geometry.surface import find_surface
from inspector.vision.pipeline import Inspector
from tests.support.materials import stone
from tests.support.planks import rules_of

RECIPE = Path(__file__).parents[1] / "stored/recipe-2-labelled"
NO_CRACKS = 'kind = "crack", max_count = 0'


def marked(crack_grey, smeared):
    pixels = stone(400, (400, 400))
    crack = cv2.line(np.zeros_like(pixels), (250, 250), (300, 310), (crack_grey,), 2)
    if smeared:
        pixels[70:130, 60:120] = cv2.GaussianBlur(pixels, None, 7)[70:130, 60:120]
    return cv2.subtract(pixels, crack)


def test_a_likely_defect_counts_only_beside_a_sure_one_that_is_not_ignored():
    recipe = load_recipe(RECIPE, rules_of(NO_CRACKS))
    norms, faint = recipe.model.thresholds, 24
    lenient = replace(norms, threshold=norms.threshold + 5)  # the crack then scores under 1
    recipe = replace(recipe, model=replace(recipe.model, thresholds=lenient))

    def verdict(image, **rules):
        ruled = replace(recipe, rules=rules_of(NO_CRACKS, **rules))
        return Inspector(recipe=ruled).inspect(image).result.verdict

    assert verdict(marked(faint, False)) == "accept"
    assert verdict(marked(0, True)) == "accept"
    assert verdict(marked(faint, True)) == "reject"
    stamp = {"x_mm": [10, 90], "y_mm": [10, 90], "ignore": True}
    assert verdict(marked(faint, True), zone={"stamp": stamp}) == "accept"


def test_each_kind_has_a_channel_that_answers_to_it_alone():
    model = load_recipe(RECIPE).model
    for kind, image in ("crack", marked(60, False)), ("smear", marked(0, True)):
        channels = model.measure(find_surface(image), ALONE).channels
        _, _, *by_kind = (each.peak for each in channels if isinstance(each, Outlined))
        assert by_kind[model.network.kinds.index(kind)] > 1.5 * min(by_kind)
