"""The `svm` scoring: every tile against the classifier's clear class."""

import numpy as np

from inspector.runtime.workers import Workers
from inspector.vision.classification.classifier import Classifier
from inspector.vision.detectors.channels import Channel
from inspector.vision.detectors.tiling import lay_grid
from inspector.vision.geometry.surface import Face


def svm_channel(face: Face, classifier: Classifier, workers: Workers) -> tuple[Channel, int]:
    """Its response is 1 on the SVM's boundary. Also the tiles' side."""
    grid = lay_grid(face, classifier.tile_px)
    side = grid.side_px
    crops = [face.pixels[top : top + side, left : left + side] for top, left in grid.corners_px]
    responses = np.exp(np.clip(classifier.defect_margins(crops, workers), -20, 20))
    cells = grid.to_cells(responses, face.cells_on_board.shape) * face.cells_on_board
    return Channel("svm", "svm", cells), side
