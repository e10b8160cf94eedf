"""Teach a model: screen the boards, test the detectors on them, and train where they fall short."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from inspector.config import Pitch
from inspector.runtime.errors import InputError
from inspector.runtime.workers import ALONE, Workers
from inspector.teaching.few_boards import ENOUGH_BOARDS
from inspector.teaching.few_boards import LEAST_BOARDS as LEAST_BOARDS
from inspector.teaching.network.training import Progress, Training, add_network, can_train
from inspector.teaching.prints.coverage import lacks_paper, lone_boards
from inspector.teaching.repeated_defects import RepeatedDefect
from inspector.teaching.samples import LeftOut, Sample
from inspector.teaching.screening import Screened, screen
from inspector.teaching.self_test.results import SelfTest
from inspector.teaching.self_test.weighing import set_thresholds
from inspector.vision.classification.classifier import Classifier, defect_kinds
from inspector.vision.detectors.detector import DARK
from inspector.vision.detectors.mcd import robust_spread
from inspector.vision.detectors.table import Scoring
from inspector.vision.detectors.view import GoodBoards
from inspector.vision.geometry.template import Template
from inspector.vision.grading.grades import BoardSize
from inspector.vision.grading.rules import Rules, default_rules
from inspector.vision.model import Model

MOST_BOARDS = 2000
_WHOLE_SHARE = 0.8  # of the boards show all their edges, in a recipe for whole boards


@dataclass(frozen=True)
class Method:
    """How to teach, beyond the good boards."""

    classifier: Classifier | None = None
    scoring: Scoring = "fmcd"
    training: Training = Training()  # noqa: RUF009 (it is frozen)

    @property
    def kinds(self) -> list[str]:
        """What its recipe can name a defect."""
        return defect_kinds(self.classifier or self.training.labelled or self.training.kept)


@dataclass(frozen=True)
class Teaching:
    model: Model
    samples: list[Sample]  # the boards that it learnt from
    sizes: list[BoardSize]
    left_out: dict[str, str]  # boards that are not good, and why
    unreadable: list[str]
    lone: list[str]  # boards with paper that no other showed, so they are their own reference
    false_rejects_asked: float
    false_rejects: tuple[float, float]
    warnings: list[str]
    repeated_defects: tuple[RepeatedDefect, ...]
    self_test: SelfTest
    refusal: str | None  # why it must not become a recipe

    @property
    def boards(self) -> int:
        return len(self.sizes)

    def summary(self) -> list[str]:
        kind = "They share no print, so their texture alone is the model."
        if template := self.model.template:
            kind = f"They share a print, which is now its template. {_how_laid(template)}"
        if self.model.scoring == "svm":
            kind += " The SVM scores every tile."
        if network := self.model.network:
            names = f", and names {', '.join(network.kinds)}" if network.kinds else ""
            kind += f" The learned detector is on{names}."
        low, high = self.false_rejects
        return [
            kind,
            f"Good boards expected to score over 1: {low:.2%} to {high:.1%} (90% interval; "
            f"{100 * self.false_rejects_asked:g}% asked for). More boards narrow this.",
            *self.self_test.sentences(),
        ]


def teach(
    samples: Sequence[Sample],
    pitch: Pitch,
    false_rejects: float = 0.01,
    workers: Workers = ALONE,
    progress: Progress = lambda *_: None,
    method: Method = Method(),
    rules: Rules | None = None,
) -> Teaching:
    """What the `rules` ignore is not learnt."""
    if len(samples) > MOST_BOARDS:
        raise InputError(f"{len(samples)} boards are over the limit. Use {MOST_BOARDS} or fewer.")
    training, places = method.training, LeftOut(pitch, rules or default_rules())
    training.check()
    aids = GoodBoards(workers, classifier=method.classifier)
    boards = screen(samples, places, aids, method.scoring, lambda text: progress(text, None))

    area_px = float(np.mean([survey.area_px for survey in boards.surveys.values()]))
    peaks = list(boards.peaks.values())
    norms, threshold = set_thresholds(peaks, boards.responses, false_rejects, area_px)
    self_test, advice = SelfTest.of(boards.responses, norms), []
    if training.has_labels or (training.steps and not self_test.passed and can_train()):
        boards = add_network(boards, training, progress)
        peaks = list(boards.peaks.values())
        norms, threshold = set_thresholds(peaks, boards.responses, false_rejects, area_px)
        self_test = SelfTest.of(boards.responses, norms)
    elif not self_test.passed and not can_train():
        advice = [
            "The learned detector would probably see more on this surface. Install the learn "
            "extra, with pip install '.[learn]', and teach again."
        ]

    progress("Fitting the recipe", None)
    sizes = [survey.size for survey in boards.surveys.values()]
    whole = sum(size.whole_width and size.whole_length for size in sizes)
    model = replace(
        boards.fitter.fit(list(boards.surveys)),
        thresholds=norms,
        whole_boards=whole >= _WHOLE_SHARE * len(sizes),
        edge_blur_px=_usual_most([survey.edge_blur_px for survey in boards.surveys.values()]),
    )
    usual = {key: float(np.exp(norm.centre)) for key, norm in norms.channels.items()}
    warnings = [each.describe(len(sizes)) for each in boards.repeated]
    warnings += [
        f"{name} has a {marks[0].shape} at x {marks[0].x_mm:.0f}, y {marks[0].y_mm:.0f} mm"
        f"{f' and {len(marks) - 1} more' if marks[1:] else ''}. The rest of the board was learnt."
        for name, marks in boards.marks.items()
    ]
    if (copies := boards.fitter.copies) and lacks_paper(copies, pitch):
        warnings.append(
            "These boards do not show the whole of their print's repeat, and a board of other "
            "paper will get the fault untaught_surface. Add more boards."
        )
    if lone := [sample.name for sample in lone_boards(copies, pitch)] if copies else []:
        warnings.append(
            f"Part of the print was seen on one board only, on {', '.join(lone)}. A defect there "
            "would be taken for the design, so look those boards over, or add more."
        )
    warnings += [line for detector in model.detectors for line in detector.warnings(usual)]
    return Teaching(
        model,
        [Sample(each.name, each.read) for each in boards.surveys],
        sizes,
        boards.left_out,
        boards.unreadable,
        lone,
        false_rejects,
        threshold.false_rejects,
        warnings + advice,
        boards.repeated,
        self_test,
        " ".join([_why_blind(boards, false_rejects), *advice]) if self_test.blind else None,
    )


def _how_laid(template: Template) -> str:
    repeat = ""
    if repeat_px := template.paper.repeat_px:
        repeat = f"It repeats every {repeat_px * template.pitch.along:.0f} mm. "
    if template.layout.in_register:
        return f"{repeat}The sheets lie in register, so a displaced one is rejected."
    return f"{repeat}A sheet may begin anywhere in it."


def _why_blind(boards: Screened, false_rejects: float) -> str:

    def darkest_spot(sample: Sample) -> float:
        return max(peak for key, peak in boards.peaks[sample].items() if key.sign == DARK)

    marked = sorted(boards.peaks, key=darkest_spot, reverse=True)
    return (
        "this recipe would be blind: it missed most of the black holes that the self-test drew. "
        "The likely cause is that the good boards have marks as strong as those, most of all "
        f"{', '.join(sample.name for sample in marked[:3])}. Leave such boards out, or allow more "
        f"than {false_rejects:g} with --false-rejects."
    )


def _usual_most(values: list[float | None]) -> float | None:
    """The greatest that is no outlier, if enough are known."""
    known = [value for value in values if value is not None]
    if len(known) < min(len(values), ENOUGH_BOARDS / 2):
        return None
    centre, spread = robust_spread(np.array(known))
    return min(max(known), float(centre + 4 * spread))
