"""Learn a model from good boards only."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace

import numpy as np

from inspector.config import Pitch
from inspector.protocol.messages import Defect
from inspector.runtime.arrays import Floats
from inspector.runtime.errors import InputError
from inspector.runtime.workers import ALONE, Workers
from inspector.teaching.prints import Copies, find_print
from inspector.teaching.repeated_marks import RepeatedMark, plain_marks, repeated_marks
from inspector.teaching.samples import KEPT_BYTES, LeftOut, Sample
from inspector.teaching.threshold import fit_threshold, outlier_limit
from inspector.vision.classification.classifier import Classifier
from inspector.vision.detectors import tiling
from inspector.vision.detectors.mcd import fit_mcd
from inspector.vision.geometry.focus import edge_blur_px
from inspector.vision.geometry.in_view import check_not_blank
from inspector.vision.geometry.silhouette import NotInspectable
from inspector.vision.geometry.surface import find_face
from inspector.vision.grading.rules import Rules, default_rules
from inspector.vision.model import Look, Taught
from inspector.vision.thresholds.taught import fit_norms, robust_spread

LEAST_BOARDS, MOST_BOARDS = 10, 2000
_FOLDS = 5
_FIT_TILES = 10_000
_MOST_BAD_SHARE = 0.3
_MOST_GOOD_MARGIN = 1.0  # of the SVM, where its surest training defects begin
_ROUNDS = 3
_WIDE_TONE = 0.6
_WHOLE_SHARE = 0.8  # of the boards show all their edges, in a recipe for whole boards

Progress = Callable[[str], None]


@dataclass(frozen=True)
class Lesson:
    model: Taught
    boards: int
    left_out: dict[str, str]  # boards that are not good, and why
    unreadable: list[str]
    false_rejects_asked: float
    false_rejects: tuple[float, float]
    widths_mm: list[float]  # of the boards that show both of those edges
    lengths_mm: list[float]
    repeated_marks: tuple[RepeatedMark, ...] = ()

    def summary(self) -> tuple[str, str]:
        kind = "They share no print, so their texture alone is the model."
        if self.model.template:
            kind = "They share a print, which is now its template."
        if self.model.tile_svm:
            kind = "The SVM scores every tile."
        low, high = self.false_rejects
        return kind, (
            f"Good boards expected to score over 1: {low:.2%} to {high:.1%} (90% interval; "
            f"{100 * self.false_rejects_asked:g}% asked for). More boards narrow this."
        )

    def warnings(self) -> Iterator[str]:
        yield from (mark.describe(self.boards) for mark in self.repeated_marks)
        if (allowed := self.model.look.tone_allowed) > _WIDE_TONE:
            yield (
                f"These boards differ so much in tone that one {np.expm1(allowed):.0%} lighter "
                "than usual will pass. If they are of several decors, teach each on its own."
            )
        if self.model.tile_svm and self.model.norms.channels["svm"].centre > 0:
            yield (
                "The model sees defects on most of these good boards, so the threshold is high and "
                "it will miss real ones. Train it on tiles of this decor, or use --scoring fmcd."
            )


@dataclass(frozen=True)
class _Survey:
    digest: bytes
    tile_px: int
    grey_step: int
    width_mm: float | None
    length_mm: float | None
    edge_blur_px: float | None


def teach(
    samples: Sequence[Sample],
    pitch: Pitch,
    false_rejects: float = 0.01,
    workers: Workers = ALONE,
    progress: Progress = lambda _: None,
    tile_svm: Classifier | None = None,
    rules: Rules | None = None,
) -> Lesson:
    """What the `rules` ignore is not learnt, and neither is a mark that the boards share."""
    if tile_svm and tile_svm.defects.all():
        raise InputError("svm scoring needs a model with a class named clear. Train one with it.")
    if len(samples) > MOST_BOARDS:
        raise InputError(f"{len(samples)} boards are over the limit. Use {MOST_BOARDS} or fewer.")

    def without(marks: Sequence[RepeatedMark]) -> Lesson:
        left_out = LeftOut(pitch, rules or default_rules(), tuple(mark.box_mm for mark in marks))
        covered = [Sample(sample.name, sample.read, left_out) for sample in samples]
        lesson = _teach(covered, pitch, false_rejects, workers, progress, tile_svm)
        return replace(lesson, repeated_marks=tuple(marks))

    try:
        return without([])
    except _SharedMarks as shared:
        marks = shared.marks
    return without(marks)


class _SharedMarks(Exception):
    """Teaching must begin again without them."""

    def __init__(self, marks: list[RepeatedMark]) -> None:
        self.marks = marks


def _teach(
    samples: Sequence[Sample],
    pitch: Pitch,
    false_rejects: float,
    workers: Workers,
    progress: Progress,
    tile_svm: Classifier | None,
) -> Lesson:
    progress("Reading the boards")
    surveys, left_out, unreadable = _survey_all(samples, pitch, workers)
    good = list(surveys)
    if len(good) < LEAST_BOARDS:
        raise InputError(
            f"teaching needs {LEAST_BOARDS} or more different good boards, and {len(good)} can be "
            "used. Add more." + "".join(f"\n{line}" for line in unreadable) + _listed(left_out)
        )
    tile_px = int(np.median([survey.tile_px for survey in surveys.values()]))
    step = int(np.median([survey.grey_step for survey in surveys.values()]))
    progress("Measuring their texture")
    described = workers.map(lambda sample: _describe(sample, tile_px, step, len(good)), good)
    tiles = dict(zip(good, described, strict=True))
    progress("Looking for a print")
    copies = None if tile_svm else find_print(good, min(pitch), workers)

    def look_for_shared(marks: list[list[Defect]]) -> None:
        if not samples[0].left_out.marks_mm and (shared := repeated_marks(marks)):
            raise _SharedMarks(shared)

    def fit(samples: Sequence[Sample]) -> Taught:
        return replace(_fit(samples, tiles, copies, pitch, tile_px, step), tile_svm=tile_svm)

    marks: dict[Sample, list[Defect]] = {}
    for _ in range(_ROUNDS):
        progress("Scoring each board with a model that has not seen it")
        peaks, bad = _cross_validate(good, fit, marks, workers)
        left_out |= {sample.name: why for sample, why in bad.items()}
        kept = [at for at, sample in enumerate(good) if sample not in bad]
        good = [good[at] for at in kept]
        if len(good) < (1 - _MOST_BAD_SHARE) * len(surveys):
            look_for_shared(list(marks.values()))
            raise InputError(
                "these boards are not alike. Teach one decor at a time, from good boards only."
                + _listed(left_out)
            )
        # A bad board leaves its ghost in a template; the robust fits ignore it.
        if not bad or copies is None:
            break

    look_for_shared([marks[sample] for sample in good])
    progress("Fitting the recipe")
    peaks = [peaks[at] for at in kept]
    norms = fit_norms(peaks)
    if tile_svm and norms.channels["svm"].centre > _MOST_GOOD_MARGIN:
        raise InputError(
            "the model takes these good boards for defects, so it could not tell real ones. Train "
            "it with clear crops of this decor, or use --scoring fmcd."
        )
    threshold = fit_threshold(_held_out_sigmas(peaks, all_good=True), false_rejects)
    seen = [surveys[sample] for sample in good]
    model = replace(
        fit(good),
        norms=replace(norms, threshold=threshold.sigmas),
        whole_boards=bool(
            np.mean([bool(s.width_mm and s.length_mm) for s in seen]) >= _WHOLE_SHARE
        ),
        edge_blur_px=_usual_most([s.edge_blur_px for s in seen if s.edge_blur_px is not None]),
    )
    return Lesson(
        model,
        len(good),
        left_out,
        unreadable,
        false_rejects,
        threshold.false_rejects,
        [survey.width_mm for survey in seen if survey.width_mm],
        [survey.length_mm for survey in seen if survey.length_mm],
    )


def _usual_most(values: list[float]) -> float | None:
    """The greatest that is no outlier."""
    if len(values) < LEAST_BOARDS / 2:
        return None
    centre, spread = robust_spread(np.array(values))
    return min(max(values), float(centre + 4 * spread))


def _listed(reasons: dict[str, str]) -> str:
    return "".join(f"\n{name}: {why}" for name, why in reasons.items())


def _survey_all(
    samples: Sequence[Sample], pitch: Pitch, workers: Workers
) -> tuple[dict[Sample, _Survey], dict[str, str], list[str]]:
    def survey(sample: Sample) -> _Survey | Exception:
        try:
            image = sample.read()
            outline, face = find_face(image)
            check_not_blank(image, outline)
        except (InputError, NotInspectable) as error:
            return error
        digest = hashlib.sha256(face.pixels.data).digest()
        face = sample.left_out.cover(outline, face)
        if face.pixels.size * len(samples) <= KEPT_BYTES:
            sample.kept = outline, face
        grid = tiling.lay_grid(face, tiling.tile_side_px(face))
        width_mm, length_mm = outline.size_mm(pitch)
        return _Survey(
            digest,
            grid.side_px,
            tiling.grey_step(face.pixels, grid),
            width_mm if outline.whole_width else None,
            length_mm if outline.whole_length else None,
            edge_blur_px(image, outline),
        )

    surveys, left_out, unreadable = {}, {}, []
    first: dict[bytes, Sample] = {}
    for sample, found in zip(samples, workers.map(survey, samples), strict=True):
        if isinstance(found, InputError):
            named = sample.name in str(found)
            unreadable.append(str(found) if named else f"{sample.name}: {found}")
        elif isinstance(found, Exception):
            left_out[sample.name] = str(found)
        elif first.setdefault(found.digest, sample) is not sample:
            # A copy would be scored by a model that has seen it.
            left_out[sample.name] = f"a copy of {first[found.digest].name}"
        else:
            surveys[sample] = found
    return surveys, left_out, unreadable


def _describe(sample: Sample, tile_px: int, step: int, boards: int) -> tuple[Floats, Floats]:
    """The board's median tile, and its share of the tiles to fit, less that median."""
    _, face = sample.load()
    grid = tiling.lay_grid(face, tile_px)
    features = tiling.describe_tiles(face.pixels, grid, step, ALONE)
    typical = tiling.typical_tile(features)
    some = np.random.default_rng(0).permutation(len(features))[: -(-_FIT_TILES // boards)]
    return typical, features[some] - typical


def _fit(
    samples: Sequence[Sample],
    tiles: dict[Sample, tuple[Floats, Floats]],
    copies: Copies | None,
    pitch: Pitch,
    tile_px: int,
    step: int,
) -> Taught:
    look = Look(*robust_spread(np.array([tiles[sample][0] for sample in samples])))
    pooled = np.concatenate([tiles[sample][1] for sample in samples])
    texture = fit_mcd(pooled, 0.75, tiling.floors(look.centre))
    return Taught(pitch, tile_px, step, texture, look, copies.template(samples) if copies else None)


def _cross_validate(
    samples: list[Sample],
    fit: Callable[[Sequence[Sample]], Taught],
    marks: dict[Sample, list[Defect]],
    workers: Workers,
) -> tuple[list[dict[str, float]], dict[Sample, str]]:
    """Each board's peaks under a model fitted without it, and the bad boards. Notes its `marks`."""
    peaks: dict[Sample, dict[str, float]] = {}
    bad = {}
    for fold in np.array_split(np.arange(len(samples)), _FOLDS):
        unseen = [samples[at] for at in fold]
        model = fit([sample for sample in samples if sample not in unseen])

        def measure(sample: Sample, model: Taught = model) -> None:
            outline, face = sample.load()
            evidence = model.measure(face, outline, ALONE)
            # Where a print was covered, it no longer matches its template.
            if model.template:
                covered = sample.left_out.cover(outline, face, evidence.pyramid[0])
                evidence = evidence if covered is face else model.measure(covered, outline, ALONE)
            peaks[sample], marks[sample] = evidence.peaks, plain_marks(evidence, model.pitch)
            if evidence.mismatch:
                bad[sample] = evidence.mismatch.reason

        workers.map(measure, unseen)
    ordered = [peaks[sample] for sample in samples]
    sigmas = _held_out_sigmas(ordered, all_good=False)
    for at in np.flatnonzero(sigmas > outlier_limit(sigmas)):
        bad.setdefault(samples[at], "it has a mark far stronger than any on the other boards")
    return ordered, {sample: bad[sample] for sample in samples if sample in bad}


def _held_out_sigmas(peaks: list[dict[str, float]], all_good: bool) -> Floats:
    sigmas = np.empty(len(peaks))
    for fold in np.array_split(np.arange(len(peaks)), min(len(peaks), 20)):
        norms = fit_norms(peaks[: fold[0]] + peaks[fold[-1] + 1 :], all_good)
        sigmas[fold] = [norms.sigmas(peaks[at]) for at in fold]
    return sigmas
