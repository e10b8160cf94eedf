"""Run every kernel but the simulator's once, with each type of argument that it will meet."""

from functools import partial

import cv2
import numpy as np

from inspector.acquisition.rehearsal import rehearse
from inspector.config import Pitch
from inspector.runtime.arrays import Floats, Image
from inspector.runtime.workers import ALONE
from inspector.teaching.few_boards import ENOUGH_BOARDS
from inspector.teaching.good_boards import teach
from inspector.teaching.samples import Sample
from inspector.vision.classification.appearance import learn_appearance
from inspector.vision.classification.histograms import Histograms
from inspector.vision.detectors.mcd import fit_mcd
from inspector.vision.detectors.u_net import Network, weight_shapes
from inspector.vision.kernels.circular_lbp import METHODS
from inspector.vision.kernels.pooling import pool_means
from inspector.vision.pipeline import Inspector
from inspector.vision.recipe import Recipe

_SHAPE = 1000, 800


def precompile() -> None:
    random = np.random.default_rng(0)

    def board(decor: Floats) -> Image:
        return np.pad(random.normal(150 + decor, 1.5).astype(np.uint8), 64, constant_values=18)

    grain = np.asarray(cv2.GaussianBlur(random.normal(0, 120, _SHAPE), (0, 0), 3), np.float64)
    for decor in np.zeros(_SHAPE), grain:  # a plain colour and a print
        good = [board(decor) for _ in range(ENOUGH_BOARDS)]
        samples = [Sample(str(at), partial(np.asarray, image)) for at, image in enumerate(good)]
        damaged = board(decor)
        damaged[300:340, 300:340] = damaged[500:502, 200:600] = damaged[700:730, :80] = 18
        for recipe in Recipe(), Recipe(model=teach(samples, Pitch()).model):
            (inspector := Inspector(recipe=recipe)).warm_up()
            inspector.inspect(damaged)
    weights = {name: np.zeros(shape, np.float32) for name, shape in weight_shapes(0).items()}
    Network(1.0, (), weights).outputs(damaged, ALONE)
    pool_means(damaged.astype(np.float32), damaged > 0, 2)
    rehearse()
    crops = [damaged[at : at + 60, 200:260] for at in range(60, 1060, 20)]
    learn_appearance(crops).describe(crops)
    for method in METHODS:
        Histograms(method, 8, 3.0).describe(crops[:1])
    fit_mcd(random.normal(size=(720, 15)))
