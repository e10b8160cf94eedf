"""Learn a model from good boards only."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import Defect
from inspector.runtime.arrays import Floats
from inspector.runtime.errors import InputError
from inspector.runtime.workers import ALONE, Workers
from inspector.teaching.prints import find_print
from inspector.teaching.repeated_defects import RepeatedDefect, evident_defects, repeated_defects
from inspector.teaching.samples import LeftOut, Sample
from inspector.teaching.survey import survey_all
from inspector.teaching.threshold import fit_threshold, outlier_limit
from inspector.vision.classification.classifier import Classifier
from inspector.vision.detectors.mcd import robust_spread
from inspector.vision.detectors.table import Scoring, detectors_for
from inspector.vision.detectors.view import GoodBoards
from inspector.vision.evidence import Peaks
from inspector.vision.grading.grades import BoardSize
from inspector.vision.grading.rules import Rules, default_rules
from inspector.vision.model import Model
from inspector.vision.thresholds.taught import fit_norms

LEAST_BOARDS, MOST_BOARDS = 10, 2000
_FOLDS, _NORM_FOLDS = 5, 20
_MOST_BAD_SHARE = 0.3
_ROUNDS = 3
_WHOLE_SHARE = 0.8  # of the boards show all their edges, in a recipe for whole boards


@dataclass(frozen=True)
class Teaching:
    model: Model
    sizes: list[BoardSize]  # of the boards that it learnt from
    left_out: dict[str, str]  # boards that are not good, and why
    unreadable: list[str]
    false_rejects_asked: float
    false_rejects: tuple[float, float]
    warnings: list[str]
    repeated_defects: tuple[RepeatedDefect, ...]

    @property
    def boards(self) -> int:
        return len(self.sizes)

    def summary(self) -> tuple[str, str]:
        kind = "They share no print, so their texture alone is the model."
        if self.model.template:
            kind = "They share a print, which is now its template."
        if self.model.scoring == "svm":
            kind = "The SVM scores every tile."
        low, high = self.false_rejects
        return kind, (
            f"Good boards expected to score over 1: {low:.2%} to {high:.1%} (90% interval; "
            f"{100 * self.false_rejects_asked:g}% asked for). More boards narrow this."
        )


def teach(
    samples: Sequence[Sample],
    pitch: Pitch,
    false_rejects: float = 0.01,
    workers: Workers = ALONE,
    progress: Callable[[str], None] = lambda _: None,
    classifier: Classifier | None = None,
    scoring: Scoring = "fmcd",
    rules: Rules | None = None,
    repeated: tuple[RepeatedDefect, ...] = (),
) -> Teaching:
    """What the `rules` ignore is not learnt, and neither is a defect that the boards share."""
    if len(samples) > MOST_BOARDS:
        raise InputError(f"{len(samples)} boards are over the limit. Use {MOST_BOARDS} or fewer.")
    places = LeftOut(pitch, rules or default_rules(), tuple(each.box_mm for each in repeated))
    samples = [Sample(sample.name, sample.read, places) for sample in samples]
    progress("Reading the boards")
    surveys, left_out, unreadable = survey_all(samples, pitch, workers)
    if len(good := list(surveys)) < LEAST_BOARDS:
        raise InputError(
            f"teaching needs {LEAST_BOARDS} or more different good boards, and {len(good)} can be "
            "used. Add more." + "".join(f"\n{line}" for line in unreadable) + _listed(left_out)
        )
    tile_px, step = np.median([(each.tile_px, each.grey_step) for each in surveys.values()], axis=0)
    boards = GoodBoards(workers, [each.load for each in good], int(tile_px), int(step), classifier)
    numbers = {sample: at for at, sample in enumerate(good)}
    progress("Looking for a print")
    copies = find_print(good, min(pitch), workers) if scoring == "fmcd" else None

    def fit(some: Sequence[Sample]) -> Model:
        chosen = [numbers[sample] for sample in some]
        detectors = tuple(each.learn(boards, chosen) for each in detectors_for(scoring))
        return Model(
            scoring, detectors, pitch=pitch, template=copies.template(some) if copies else None
        )

    evident: dict[Sample, list[Defect]] = {}
    for _ in range(_ROUNDS):
        progress("Scoring each board with a model that has not seen it")
        peaks, bad = _cross_validate(good, fit, evident, workers)
        left_out |= {sample.name: why for sample, why in bad.items()}
        good = [sample for sample in good if sample not in bad]
        alike = len(good) >= (1 - _MOST_BAD_SHARE) * len(surveys)
        # A bad board leaves its ghost in a template; the robust fits ignore it.
        if not (alike and bad and copies):
            break
    judged = good if alike else list(surveys)
    shared = tuple(copies.press_marks(list(surveys), pitch)) if copies and not repeated else ()
    on_boards = repeated_defects([evident[sample] for sample in judged])
    shared += tuple(each for each in on_boards if not any(map(each.overlaps, shared)))
    if shared and not repeated:
        for sample in samples:
            sample.kept = None
        return teach(
            samples, pitch, false_rejects, workers, progress, classifier, scoring, rules, shared
        )
    if not alike:
        remedy = "Teach one decor at a time, from good boards only."
        raise InputError(f"these boards are not alike. {remedy}{_listed(left_out)}")

    progress("Fitting the recipe")
    norms, sizes = fit_norms([peaks[each] for each in good]), [surveys[each].size for each in good]
    threshold = fit_threshold(_held_out_sigmas([peaks[each] for each in good], True), false_rejects)
    model = replace(
        fit(good),
        thresholds=replace(norms, threshold=threshold.sigmas),
        whole_boards=sum(s.whole_width and s.whole_length for s in sizes)
        >= _WHOLE_SHARE * len(sizes),
        edge_blur_px=_usual_most([surveys[sample].edge_blur_px for sample in good]),
    )
    usual = {key: float(np.exp(norm.centre)) for key, norm in norms.channels.items()}
    warnings = [each.describe(len(good)) for each in repeated]
    warnings += [line for detector in model.detectors for line in detector.warnings(usual)]
    expected = false_rejects, threshold.false_rejects
    return Teaching(model, sizes, left_out, unreadable, *expected, warnings, repeated)


def _usual_most(values: list[float | None]) -> float | None:
    """The greatest that is no outlier, if enough are known."""
    if len(known := [value for value in values if value is not None]) < LEAST_BOARDS / 2:
        return None
    centre, spread = robust_spread(np.array(known))
    return min(max(known), float(centre + 4 * spread))


def _listed(reasons: dict[str, str]) -> str:
    return "".join(f"\n{name}: {why}" for name, why in reasons.items())


def _cross_validate(
    samples: list[Sample],
    fit: Callable[[Sequence[Sample]], Model],
    evident: dict[Sample, list[Defect]],
    workers: Workers,
) -> tuple[dict[Sample, Peaks], dict[Sample, str]]:
    """Each board's peaks under a model fitted without it, and the bad boards. Fills `evident`."""
    peaks, bad = {}, {}
    for fold in np.array_split(np.arange(len(samples)), _FOLDS):
        unseen = [samples[at] for at in fold]
        model = fit([sample for sample in samples if sample not in unseen])

        def measure(sample: Sample, model: Model = model) -> None:
            evidence = model.measure(surface := sample.load(), ALONE)
            if model.template:  # where a print was covered, it no longer matches its template
                covered = sample.left_out.cover(surface, evidence.plain.pyramid[0])
                evidence = evidence if covered is surface else model.measure(covered, ALONE)
            peaks[sample], evident[sample] = evidence.peaks, evident_defects(evidence, model.pitch)
            if evidence.mismatch:
                bad[sample] = evidence.mismatch.reason

        workers.map(measure, unseen)
    sigmas = _held_out_sigmas([peaks[sample] for sample in samples], all_good=False)
    for at in np.flatnonzero(sigmas > outlier_limit(sigmas)):
        bad.setdefault(samples[at], "it has a mark far stronger than any on the other boards")
    return peaks, {sample: bad[sample] for sample in samples if sample in bad}


def _held_out_sigmas(peaks: list[Peaks], all_good: bool) -> Floats:
    sigmas = np.empty(len(peaks))
    for fold in np.array_split(np.arange(len(peaks)), min(len(peaks), _NORM_FOLDS)):
        norms = fit_norms(peaks[: fold[0]] + peaks[fold[-1] + 1 :], all_good)
        sigmas[fold] = [norms.sigmas(peaks[at]) for at in fold]
    return sigmas
