"""Train the demo's classifier on simulated boards: python -m tools.demo_model"""

import numpy as np

from inspector.config import Settings
from inspector.recipes.model_file import save_model
from inspector.runtime.workers import Workers
from inspector.simulation import DEMO_MODEL
from inspector.simulation.boards.defects import KINDS, SEVERITIES
from inspector.simulation.boards.maker import make_board, order
from inspector.teaching.classifier.crops import Crop, board_crops
from inspector.teaching.classifier.train import train_default
from inspector.teaching.evaluation.confusion import confusion_of

SETTINGS = Settings.model_validate(
    {"cameras": {"width_px": 640}, "simulation": {"board_width_mm": 820, "board_length_mm": 900}}
)


def crops_of(number: int) -> list[Crop]:
    random = np.random.default_rng([number, 201])
    kind, severity = list(KINDS)[number % len(KINDS)], random.choice(list(SEVERITIES))
    decor = random.choice(SETTINGS.simulation.decors)
    board = make_board(SETTINGS, decor, [order(kind, severity, SETTINGS, random)], random)
    labels = [(laid.kind, laid.box_px, laid.mask) for laid in board.defects]
    # The demo names whole findings, so the tiles at the end are of no use to it.
    crops = board_crops(board.stretch, labels, f"{number:05d}")
    return [crop for crop in crops if crop.pixels.shape != (60, 60)]


if __name__ == "__main__":
    workers = Workers()
    crops = [crop for some in workers.map(crops_of, range(1000)) for crop in some]
    training = train_default(crops, workers)
    save_model(training.classifier, DEMO_MODEL)
    print(training.settings, confusion_of(training.truths, training.guesses).accuracy)
