"""The detectors, and the ways of scoring that use each."""

from typing import Literal

from inspector.vision.detectors.decor import Decor
from inspector.vision.detectors.detector import Detector
from inspector.vision.detectors.edges import Edges
from inspector.vision.detectors.learned import Learned
from inspector.vision.detectors.lines import Lines
from inspector.vision.detectors.spots import Spots, Tone
from inspector.vision.detectors.texture import OwnTexture, Texture
from inspector.vision.detectors.tile_svm import TileSvm

Scoring = Literal["untaught", "fmcd", "svm"]

# The slowest come first, so that the workers end together.
DETECTORS: dict[type[Detector], set[Scoring]] = {
    Learned: {"fmcd", "svm"},
    TileSvm: {"svm"},
    OwnTexture: {"untaught"},
    Texture: {"fmcd"},
    Lines: {"untaught", "fmcd", "svm"},
    Spots: {"untaught", "fmcd", "svm"},
    Tone: {"untaught", "fmcd", "svm"},
    Edges: {"untaught", "fmcd", "svm"},
    Decor: {"fmcd", "svm"},
}


def detectors_for(scoring: Scoring) -> list[type[Detector]]:
    return [detector for detector, scorings in DETECTORS.items() if scoring in scorings]
