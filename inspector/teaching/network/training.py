"""Train the learned detector, and measure the good boards and the self-test's defects with it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from importlib.util import find_spec

import numpy as np

from inspector.runtime.arrays import Flags
from inspector.runtime.errors import InputError
from inspector.runtime.workers import ALONE
from inspector.teaching.labelled.folder import LabelledFolder, LabelledImage
from inspector.teaching.network.batches import Batches
from inspector.teaching.network.pieces import Piece, cut_pieces, surface_kinds
from inspector.teaching.samples import Sample
from inspector.teaching.screening import Screened, keep_apart
from inspector.vision.detectors.learned import Learned
from inspector.vision.detectors.u_net import Network
from inspector.vision.detectors.view import View
from inspector.vision.evidence import Peaks
from inspector.vision.geometry.silhouette import NotInspectable
from inspector.vision.geometry.surface import find_surface
from inspector.vision.model import Model
lazy from inspector.teaching.network.fitting import fit_weights  # it takes a second to import

Progress = Callable[[str, float | None], None]  # what is being done, and the share that is done

DEFAULT_STEPS = 3000
_LABELLED_STEPS = 2.5  # times as many
_GOOD_PX, _LABELLED_PX = 150e6, 250e6  # at most so many are kept to train on
_MOST_LABELLED = 10_000
_HIGH_SHARES = 0.7, 0.8, 0.9


@dataclass(frozen=True)
class Training:
    steps: int = 0  # with none, no learned detector is trained
    labelled: LabelledFolder | None = None
    kept: Network | None = None  # from an earlier teaching's labels

    @property
    def has_labels(self) -> bool:
        return bool(self.labelled or self.kept)

    def check(self) -> None:
        if not self.labelled:
            return
        if not can_train():
            raise InputError(
                "learning from labels needs the learn extra. Run pip install '.[learn]'."
            )
        if not self.steps:
            raise InputError("nothing is learnt from labels in 0 steps. Raise --training-steps.")
        if (count := len(self.labelled.images)) > _MOST_LABELLED:
            raise InputError(f"{count} labelled images are over the limit. Use {_MOST_LABELLED}.")


def can_train() -> bool:
    return all(map(find_spec, ("jax", "optax")))


def add_network(boards: Screened, training: Training, progress: Progress) -> Screened:
    good, fitter = list(boards.surveys), boards.fitter
    (seen, unseen), workers = keep_apart(good), fitter.boards.workers
    model, unreadable = fitter.fit(good), list(boards.unreadable)
    network = training.kept or _train(model, seen, training, boards, unreadable, progress)

    progress("Testing the learned detector", None)
    alone = replace(model, detectors=(Learned(network),))
    peaks = workers.map(
        lambda each: alone.measure(each.load_for(model.template), ALONE).peaks, good
    )
    _as_if_unseen(peaks, np.array([sample in unseen for sample in good]))
    fitter = replace(fitter, boards=replace(fitter.boards, network=network))
    return replace(
        boards,
        fitter=fitter,
        peaks={sample: boards.peaks[sample] | own for sample, own in zip(good, peaks, strict=True)},
        responses=fitter.probe(good),
        unreadable=unreadable,
    )


def _train(
    model: Model,
    seen: list[Sample],
    training: Training,
    boards: Screened,
    unreadable: list[str],
    progress: Progress,
) -> Network:
    """Adds to `unreadable`."""
    images, workers = (
        training.labelled.images if training.labelled else [],
        boards.fitter.boards.workers,
    )
    kinds = training.labelled.kinds if training.labelled else ()

    def of_good(sample: Sample) -> list[Piece]:
        plain = View(ALONE, sample.load_for(model.template), model.template).plain.pyramid[0]
        return cut_pieces(plain, None, _GOOD_PX / len(seen))

    def of_labelled(image: LabelledImage) -> list[Piece] | str:
        try:
            surface = find_surface(pixels := image.read())
            pyramid, placement, *_ = View(ALONE, surface, model.template).plain
            if placement and not placement.found:
                raise InputError("it does not show the good boards' print. Label whole boards.")
            plain = pyramid[0]
            labels = surface_kinds(surface, plain, *image.labels(pixels.shape))
        except (InputError, NotInspectable) as error:
            return str(error) if image.name in str(error) else f"{image.name}: {error}"
        return cut_pieces(plain, labels, _LABELLED_PX / len(images))

    progress("Preparing the training", None)
    good = [piece for pieces in workers.map(of_good, seen) for piece in pieces]
    read = workers.map(of_labelled, images)
    unreadable += [each for each in read if isinstance(each, str)]
    batches = Batches(good, [piece for each in read if isinstance(each, list) for piece in each])
    if kinds and not batches.has_labels:
        raise InputError(
            "\n".join(["no labelled defect lies on a board. Check the labels.", *unreadable[:10]])
        )
    steps = round(training.steps * (_LABELLED_STEPS if kinds else 1))

    done = partial(progress, "Training the learned detector")
    return Network(batches.contrast, kinds, fit_weights(batches, steps, len(kinds), done))


def _as_if_unseen(peaks: list[Peaks], unseen: Flags) -> None:
    """In place. The network responds less to boards that it trained on, so those are raised by the
    difference between the higher peaks of both.
    """
    for key in peaks[0]:
        least = key.detector.prior(key).least_peak
        logarithms = np.log(np.maximum([board[key] for board in peaks], least))
        rises = [np.quantile(logarithms[side], _HIGH_SHARES).mean() for side in (unseen, ~unseen)]
        rise = max(rises[0] - rises[1], 0)
        for board, logarithm in zip(peaks, logarithms + rise * ~unseen, strict=True):
            board[key] = float(np.exp(logarithm))
