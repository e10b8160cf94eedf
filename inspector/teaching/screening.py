"""Which of the offered boards are good, and how each scores under a model that has not seen it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from inspector.protocol.messages import Defect
from inspector.runtime.errors import InputError
from inspector.runtime.workers import ALONE
from inspector.teaching.few_boards import (
    ENOUGH_BOARDS,
    LEAST_BOARDS,
    Marks,
    own_marks,
    steadied,
    too_marked,
)
from inspector.teaching.prints.copies import Copies
from inspector.teaching.prints.coverage import lacks_paper
from inspector.teaching.prints.layout import layout_of
from inspector.teaching.prints.press_marks import press_marks
from inspector.teaching.prints.roll import MOST_COPIES, find_roll
from inspector.teaching.repeated_defects import (
    RepeatedDefect,
    around_mm,
    evident_defects,
    repeated_defects,
)
from inspector.teaching.samples import LeftOut, Sample
from inspector.teaching.self_test.probes import Responses, respond_to_probes
from inspector.teaching.self_test.weighing import held_out_sigmas, weigh
from inspector.teaching.sizes import some_of_each_size
from inspector.teaching.survey import Survey, survey_all
from inspector.teaching.threshold import outlier_limit
from inspector.vision.detectors.decor import LEAST_ALIKE, Decor
from inspector.vision.detectors.table import Scoring, detectors_for
from inspector.vision.detectors.view import GoodBoards
from inspector.vision.evidence import Peaks
from inspector.vision.geometry.template import Template
from inspector.vision.model import Model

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
        pitch, template = some[0].left_out.pitch, None
        if self.copies:
            copies = self.copies.only(some)
            paper, layout = copies.paper(), layout_of(self.copies, pitch)
            template = Template(paper.picture, copies.tolerance(paper), layout, pitch)
        return Model(self.scoring, tuple(filter(None, learnt)), pitch=pitch, template=template)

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
    marks: Marks  # on single boards of a few, and not learnt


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
    marks: Marks | None = None,
) -> Screened:
    """`aids` has the workers and the classifier. A defect that the boards share is not learnt."""
    pitch, workers, again = places.pitch, aids.workers, marks is not None

    def unmarked(sample: Sample) -> Sample:
        boxes_mm = [each.box_mm for each in repeated]
        boxes_mm += [
            around_mm(np.array([each.box_mm])) for each in (marks or {}).get(sample.name, ())
        ]
        return Sample(sample.name, sample.read, replace(places, marks_mm=tuple(boxes_mm)))

    def need(boards: int, why: str) -> None:
        if len(good) < boards:
            raise TooFewBoards(
                f"{why} {boards} or more different good boards, and {len(good)} can be used. "
                "Add more." + "".join(f"\n{line}" for line in unreadable) + _listed(left_out),
                len(samples) + boards - len(good),
            )

    samples = [unmarked(sample) for sample in samples]
    progress("Reading the boards")
    surveys, left_out, unreadable = survey_all(samples, pitch, workers)
    good, few = list(surveys), len(surveys) < ENOUGH_BOARDS
    need(LEAST_BOARDS, "teaching needs")
    tile_px, step = np.median([(each.tile_px, each.grey_step) for each in surveys.values()], axis=0)
    loads = [each.load for each in good]
    boards = replace(aids, surfaces=loads, tile_px=int(tile_px), grey_step=int(step))
    progress("Looking for a print")
    some = some_of_each_size([each.size for each in surveys.values()], MOST_COPIES)
    fitter = Fitter(good, boards, scoring, copies := find_roll([good[at] for at in some], workers))
    if few and copies and lacks_paper(copies, pitch):
        need(len(good) + 1, "these boards do not show the whole of their print's repeat. It needs")
    if not copies and 2 * sum(each.plain for each in surveys.values()) <= len(good):
        need(ENOUGH_BOARDS, "these boards are not plain and share no print. Natural material needs")

    evident: dict[Sample, list[Defect]] = {}
    for _ in range(_ROUNDS):
        progress("Scoring each board with a model that has not seen it")
        peaks, bad, responses = _cross_validate(good, fitter, evident, few)
        left_out |= {sample.name: why for sample, why in bad.items()}
        good = [sample for sample in good if sample not in bad]
        if few:
            need(LEAST_BOARDS, "teaching needs")
        alike = (
            len(good) > len(surveys) / 2
            if few
            else len(good) >= (1 - _MOST_BAD_SHARE) * len(surveys)
        )
        # A bad board leaves its ghost in a template; the robust fits ignore it.
        if not (alike and bad and copies):
            break
    if not again:
        shared = tuple(press_marks(copies, pitch)) if copies else ()
        on_boards = repeated_defects([evident[sample] for sample in (good if alike else surveys)])
        shared += tuple(each for each in on_boards if not any(map(each.overlaps, shared)))
        marks = {sample.name: evident[sample] for sample in good if few and evident[sample]}
        if shared or marks:
            for sample in samples:
                sample.kept = None
            return screen(samples, places, aids, scoring, progress, shared, marks)
    if not alike:
        remedy = "Teach one decor at a time, from good boards only."
        raise InputError(f"these boards are not alike. {remedy}{_listed(left_out)}")
    surveys, peaks = {each: surveys[each] for each in good}, {each: peaks[each] for each in good}
    responses = fitter.probe(good) if bad or not responses else responses
    return Screened(fitter, surveys, peaks, responses, left_out, unreadable, repeated, marks or {})


def _listed(reasons: dict[str, str]) -> str:
    return "".join(f"\n{name}: {why}" for name, why in reasons.items())


def _cross_validate(
    samples: list[Sample], fitter: Fitter, evident: dict[Sample, list[Defect]], few: bool
) -> tuple[dict[Sample, Peaks], dict[Sample, str], Responses]:
    """Each board's peaks under a model fitted without it, the bad boards, and the self-test's
    responses if those were needed. Fills `evident`.
    """
    peaks, bad, off_tone = {}, {}, []
    for fold in np.array_split(np.arange(len(samples)), min(_FOLDS, len(samples))):
        unseen = [samples[at] for at in fold]
        model = fitter.fit([sample for sample in samples if sample not in unseen])

        def measure(sample: Sample, model: Model = model) -> None:
            evidence = model.measure(sample.load_for(model.template), ALONE)
            peaks[sample] = evidence.peaks
            evident[sample] = (own_marks if few else evident_defects)(evidence, model.pitch)
            if few and too_marked(evident[sample], evidence, model.pitch):
                bad[sample] = "too much of it is marked"
            if wrong := evidence.mismatch:
                bad[sample] = wrong.reason
                varies = any(isinstance(each, Decor) and each.varies for each in model.detectors)
                if varies and wrong.kind == "wrong_tone":
                    off_tone.append(sample)

        fitter.boards.workers.map(measure, unseen)
    every, responses = [peaks[sample] for sample in samples], []
    if few:
        peaks = dict(zip(samples, steadied(every, fitter.copies is not None), strict=True))
    else:
        if len(off_tone) >= LEAST_ALIKE:  # some planks are darker, and the recipe must know them
            bad = {sample: why for sample, why in bad.items() if sample not in off_tone}
        responses = fitter.probe(samples)
        sigmas = held_out_sigmas(every, weigh(every, responses, all_good=False), all_good=False)
        for at in np.flatnonzero(sigmas > outlier_limit(sigmas)):
            bad.setdefault(samples[at], "it has a mark far stronger than any on the other boards")
    return peaks, {sample: bad[sample] for sample in samples if sample in bad}, responses
