"""Score every labelled board, or name every labelled crop, of a folder."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path

from inspector.runtime.errors import InputError
from inspector.runtime.workers import Workers
from inspector.teaching.classifier.crops import Skip, class_crops
from inspector.teaching.evaluation.confusion import Example
from inspector.teaching.evaluation.trial import Trial, try_case
from inspector.teaching.labelled.sets import Case, LabelledSet, find_sets
from inspector.vision.classification.classifier import Classifier
from inspector.vision.pipeline import Inspector


def try_sets(
    folder: Path,
    inspector_for: Callable[[LabelledSet], Inspector],
    workers: Workers,
    track: Callable[[Iterator[Trial | None], int], Iterable[Trial | None]],
    unusable: Callable[[InputError, Path], None],
) -> list[Trial]:
    """`track` is given each set's outcomes and their number, to show the progress."""

    def attempt(inspector: Inspector, case: Case) -> Trial | None:
        try:
            return try_case(case, inspector)
        except InputError as error:
            unusable(error, case.path)
            return None

    trials: list[Trial] = []
    for labelled in find_sets(folder):
        outcomes = workers.each(partial(attempt, inspector_for(labelled)), labelled.test)
        trials += filter(None, track(outcomes, len(labelled.test)))
    return trials


def try_classes(
    folder: Path, classifier: Classifier, workers: Workers, skip: Skip
) -> list[Example]:
    if not (crops := class_crops(folder, skip)):
        raise InputError(f"{folder} holds no images. Add a folder of them for each class.")
    namings = classifier.classify([crop.pixels for crop in crops], workers)
    return [
        Example(crop.kind, naming.kind, crop.pixels.copy)
        for crop, naming in zip(crops, namings, strict=True)
    ]
