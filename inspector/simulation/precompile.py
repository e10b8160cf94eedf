"""Run every kernel once, on a tiny line, with each type of argument that it will meet."""

from dataclasses import replace
from functools import partial

import numpy as np

from inspector.acquisition.assembly.assembler import Assembler
from inspector.acquisition.assembly.slots import BoardSlots
from inspector.config import DecorName, Settings
from inspector.recipes.model_file import load_model
from inspector.simulation import DEMO_MODEL
from inspector.simulation.boards.defects import KINDS
from inspector.simulation.boards.maker import make_board, order
from inspector.simulation.rig.offline import OfflineRig
from inspector.teaching.good_boards import LEAST_BOARDS, teach
from inspector.teaching.samples import Sample
from inspector.vision.classification.appearance import learn_appearance
from inspector.vision.classification.histograms import Histograms
from inspector.vision.detectors.mcd import fit_mcd
from inspector.vision.kernels.circular_lbp import METHODS
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe

_TINY = {
    "cameras": {"width_px": 320, "height_px": 256, "overlap_px": 35, "strip_overlap_px": 16},
    "image": {"length_px": 1400},
    "simulation": {"board_width_mm": 420, "board_length_mm": 600},
}


def rehearse() -> None:
    settings, random = Settings.model_validate(_TINY), np.random.default_rng(0)
    Assembler(settings, BoardSlots(1, settings.image_shape)).warm_up()
    imperfect = settings.changed(simulation={"rig": "imperfect"})
    OfflineRig(imperfect).image_of(make_board(imperfect, "white", [], random).stretch, random)
    untaught = Inspector(recipe=Recipe(classifier=load_model(DEMO_MODEL)))
    decors: tuple[DecorName, ...] = ("white", "rustic", "timber")
    for decor in decors:
        good = [make_board(settings, decor, [], random).stretch for _ in range(LEAST_BOARDS + 2)]
        samples = [Sample(str(at), partial(np.asarray, image)) for at, image in enumerate(good)]
        model = teach(samples, untaught.pitch).model
        orders = [order(kind, "clear", settings, random) for kind in KINDS]
        defective = make_board(settings, decor, orders, random).stretch
        for inspector in untaught, replace(untaught, recipe=Recipe(model=model)):
            inspector.warm_up()
            inspector.inspect(defective)
    crops = [defective[at : at + 60, 200:260] for at in range(100, 1100, 20)]
    learn_appearance(crops).describe(crops)
    for method in METHODS:
        Histograms(method, 8, 3.0).describe(crops[:1])
    fit_mcd(random.normal(size=(720, 15)))
