"""Which of the offered boards are good, and how each scores under a model that has not seen it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from inspector.protocol.messages import Defect
from inspector.runtime.errors import InputError
from inspector.runtime.workers import ALONE
from inspector.teaching.prints import Copies, find_print
from inspector.teaching.repeated_defects import RepeatedDefect, evident_defects, repeated_defects
from inspector.teaching.samples import LeftOut, Sample
from inspector.teaching.self_test.probes import Responses, respond_to_probes
from inspector.teaching.self_test.weighing import held_out_sigmas, weigh
from inspector.teaching.survey import Survey, survey_all
from inspector.teaching.threshold import outlier_limit
from inspector.vision.detectors.decor import LEAST_ALIKE, Decor
from inspector.vision.detectors.table import Scoring, detectors_for
from inspector.vision.detectors.view import GoodBoards
from inspector.vision.evidence import Peaks
from inspector.vision.model import Model

LEAST_BOARDS = 10
_FOLDS, _ROUNDS = 5, 3
_MOST_BAD_SHARE = 0.3
_KEPT_APART_EVERY, _MOST_KEPT_APART = 4, 50


class TooFewBoards(InputError):
    """Teaching could succeed with `needed` boards in all."""

    def __init__(self, message: str, needed: int) -> None:
        super().__init__(message)
        self.needed = needed


@dataclass(frozen=True)
class Fitter:
    """Makes a model, as yet without thresholds, from any of a teaching's boards."""

    samples: list[Sample]
    boards: GoodBoards
    scoring: Scoring
    copies: Copies | None

    def fit(self, some: Sequence[Sample]) -> Model:
        numbers = {sample: at for at, sample in enumerate(self.samples)}
        chosen = [numbers[sample] for sample in some]
        learnt = (each.learn(self.boards, chosen) for each in detectors_for(self.scoring))
        return Model(
            self.scoring,
            tuple(filter(None, learnt)),
            pitch=some[0].left_out.pitch,
            template=self.copies.template(some) if self.copies else None,
        )

    def probe(self, good: list[Sample]) -> Responses:
        """Draw the self-test's defects on some boards, for a model of the others."""
        seen, unseen = keep_apart(good)
        model = self.fit(seen)
        loads = [partial(each.load_for, model.template) for each in unseen]
        return respond_to_probes(model, loads, self.boards.workers)


@dataclass(frozen=True)
class Screened:
    fitter: Fitter
    surveys: dict[Sample, Survey]  # of the good boards
    peaks: dict[Sample, Peaks]
    responses: Responses
    left_out: dict[str, str]  # boards that are not good, and why
    unreadable: list[str]
    repeated: tuple[RepeatedDefect, ...]


def keep_apart(good: list[Sample]) -> tuple[list[Sample], list[Sample]]:
    """The boards to learn from, and those to test on."""
    unseen = good[1 :: max(_KEPT_APART_EVERY, len(good) // _MOST_KEPT_APART)]
    return [sample for sample in good if sample not in unseen], unseen


def screen(
    samples: Sequence[Sample],
    places: LeftOut,
    aids: GoodBoards,
    scoring: Scoring,
    progress: Callable[[str], None],
    repeated: tuple[RepeatedDefect, ...] = (),
) -> Screened:
    """`aids` has the workers and the classifier. A defect that the boards share is not learnt."""
    pitch, workers = places.pitch, aids.workers
    places = replace(places, repeated_mm=tuple(each.box_mm for each in repeated))
    samples = [Sample(sample.name, sample.read, places) for sample in samples]
    progress("Reading the boards")
    surveys, left_out, unreadable = survey_all(samples, pitch, workers)
    if len(good := list(surveys)) < LEAST_BOARDS:
        raise TooFewBoards(
            f"teaching needs {LEAST_BOARDS} or more different good boards, and {len(good)} can be "
            "used. Add more." + "".join(f"\n{line}" for line in unreadable) + _listed(left_out),
            len(samples) + LEAST_BOARDS - len(good),
        )
    tile_px, step = np.median([(each.tile_px, each.grey_step) for each in surveys.values()], axis=0)
    loads = [each.load for each in good]
    boards = replace(aids, surfaces=loads, tile_px=int(tile_px), grey_step=int(step))
    progress("Looking for a print")
    fitter = Fitter(good, boards, scoring, copies := find_print(good, min(pitch), workers))

    evident: dict[Sample, list[Defect]] = {}
    for _ in range(_ROUNDS):
        progress("Scoring each board with a model that has not seen it")
        responses = fitter.probe(good)
        peaks, bad = _cross_validate(good, fitter, responses, evident)
        left_out |= {sample.name: why for sample, why in bad.items()}
        good = [sample for sample in good if sample not in bad]
        alike = len(good) >= (1 - _MOST_BAD_SHARE) * len(surveys)
        # A bad board leaves its ghost in a template; the robust fits ignore it.
        if not (alike and bad and copies):
            break
    shared = tuple(copies.press_marks(list(surveys), pitch)) if copies and not repeated else ()
    on_boards = repeated_defects([evident[sample] for sample in (good if alike else surveys)])
    shared += tuple(each for each in on_boards if not any(map(each.overlaps, shared)))
    if shared and not repeated:
        for sample in samples:
            sample.kept = None
        return screen(samples, places, aids, scoring, progress, shared)
    if not alike:
        remedy = "Teach one decor at a time, from good boards only."
        raise InputError(f"these boards are not alike. {remedy}{_listed(left_out)}")
    surveys, peaks = {each: surveys[each] for each in good}, {each: peaks[each] for each in good}
    responses = fitter.probe(good) if bad else responses
    return Screened(fitter, surveys, peaks, responses, left_out, unreadable, repeated)


def _listed(reasons: dict[str, str]) -> str:
    return "".join(f"\n{name}: {why}" for name, why in reasons.items())


def _cross_validate(
    samples: list[Sample], fitter: Fitter, responses: Responses, evident: dict[Sample, list[Defect]]
) -> tuple[dict[Sample, Peaks], dict[Sample, str]]:
    """Each board's peaks under a model fitted without it, and the bad boards. Fills `evident`."""
    peaks, bad, off_tone = {}, {}, []
    for fold in np.array_split(np.arange(len(samples)), _FOLDS):
        unseen = [samples[at] for at in fold]
        model = fitter.fit([sample for sample in samples if sample not in unseen])

        def measure(sample: Sample, model: Model = model) -> None:
            evidence = model.measure(sample.load_for(model.template), ALONE)
            peaks[sample], evident[sample] = evidence.peaks, evident_defects(evidence, model.pitch)
            if wrong := evidence.mismatch:
                bad[sample] = wrong.reason
                varies = any(isinstance(each, Decor) and each.varies for each in model.detectors)
                if varies and wrong.kind == "wrong_tone":
                    off_tone.append(sample)

        fitter.boards.workers.map(measure, unseen)
    if len(off_tone) >= LEAST_ALIKE:  # some planks are darker, and the recipe must know them
        bad = {sample: why for sample, why in bad.items() if sample not in off_tone}
    every = [peaks[sample] for sample in samples]
    sigmas = held_out_sigmas(every, weigh(every, responses, all_good=False), all_good=False)
    for at in np.flatnonzero(sigmas > outlier_limit(sigmas)):
        bad.setdefault(samples[at], "it has a mark far stronger than any on the other boards")
    return peaks, {sample: bad[sample] for sample in samples if sample in bad}
