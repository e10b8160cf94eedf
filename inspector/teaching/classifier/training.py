"""What goes into a training, and what comes out."""

from collections.abc import Sequence
from dataclasses import dataclass

from inspector.vision.classification.classifier import Classifier
from inspector.vision.kernels.circular_lbp import METHODS, Method


@dataclass(frozen=True)
class PaperGrid:
    """The LBP settings to search. The defaults are the melamine paper's Table 2."""

    methods: Sequence[Method] = METHODS
    points: Sequence[int] = (8, 13, 18)
    radii: Sequence[float] = (3, 8)


@dataclass(frozen=True)
class Training:
    classifier: Classifier
    truths: list[str]  # of crops that were held out,
    guesses: list[str]  # and what they were taken for
    settings: str
