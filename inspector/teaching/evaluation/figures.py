"""What the trials add up to."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import ArrayLike
from sklearn import metrics

from inspector.protocol.messages import Message
from inspector.runtime.arrays import Floats
from inspector.runtime.errors import InputError
from inspector.teaching.evaluation.confusion import Confusion, Table, confusion_of
from inspector.teaching.evaluation.paper import METHODS, MIXED, PaperRow, run_protocol
from inspector.teaching.evaluation.trial import Trial


class KindFigures(Message):
    defects: int
    recall: float


class Figures(Message):
    source: str
    taught: bool
    good_images: int
    defective_images: int
    unlabelled_images: int  # defective ones that the figures per defect leave out
    faults: int
    auroc: float
    recall_at_5_percent: float
    false_rejects_at_threshold: float
    recall_at_threshold: float
    false_rejects_after_grading: float
    recall_after_grading: float
    defect_recall: float | None
    defect_precision: float | None
    defect_iou: float | None
    kinds: dict[str, KindFigures]
    paper_f: dict[str, float]
    paper: list[PaperRow]
    naming: Confusion | None  # of the defects that lie on a label

    def tables(self) -> list[Table]:
        """The same tables serve the terminal and the report."""
        images = [
            ["Good and defective images", f"{self.good_images} and {self.defective_images}"],
            ["AUROC", f"{self.auroc:.4f}"],
            ["Recall at 5% false rejects", _share(self.recall_at_5_percent)],
            ["Good images that score over 1", _share(self.false_rejects_at_threshold)],
            ["Defective images that score over 1", _share(self.recall_at_threshold)],
            ["Good images rejected after grading", _share(self.false_rejects_after_grading)],
            ["Defective images rejected after grading", _share(self.recall_after_grading)],
            ["Faults, counted as rejects", str(self.faults)],
            ["Defective images with no mask or box", str(self.unlabelled_images)],
            ["Labelled defects found (recall)", _share(self.defect_recall)],
            ["Defects that lie on a label (precision)", _share(self.defect_precision)],
            ["Overlap of defects and labels (IoU)", _share(self.defect_iou)],
        ]
        kinds = [[kind, str(of.defects), _share(of.recall)] for kind, of in self.kinds.items()]
        ratios = dict.fromkeys(row.ratio for row in self.paper)
        by_kind = [
            [kind, *self._paper_cells([row for row in self.paper if row.kind == kind])]
            for kind in dict.fromkeys(row.kind for row in self.paper)
        ]
        mixed = [row for row in self.paper if row.kind == MIXED]
        by_ratio = [
            [f"{ratio:.0%}", *self._paper_cells([row for row in mixed if row.ratio == ratio])]
            for ratio in ratios
        ]
        title = "The timber paper's protocol by {}: F (over-, under-detection)"
        tables = [
            ("Detection", ["Measure", "Value"], images),
            ("Defects by kind", ["Kind", "Labelled", "Found"], kinds),
            (title.format("kind"), ["Kind", *METHODS], by_kind),
            (title.format("ratio"), ["Defective", *METHODS], by_ratio),
        ]
        tables += self.naming.tables("The defects' kinds") if self.naming else []
        return [table for table in tables if table[2]]

    @staticmethod
    def _paper_cells(rows: list[PaperRow]) -> list[str]:
        figures = [[row.f, row.over_detection, row.under_detection] for row in rows]
        means = np.reshape(figures, (-1, len(METHODS), 3)).mean(axis=0)
        return [f"{f:.2f} ({over:.0%}, {under:.0%})" for f, over, under in means]


def _share(value: float | None) -> str:
    return "no masks or defects" if value is None else f"{value:.1%}"


def scores_of(trials: Sequence[Trial]) -> tuple[Floats, Floats]:
    """Of the good images, and of the defective ones."""
    scores = np.array([trial.result.score for trial in trials])
    defective = np.array([trial.defective for trial in trials], np.bool_)
    return scores[~defective], scores[defective]


def roc_curve(good: Floats, bad: Floats) -> tuple[Floats, Floats]:
    """False rejects and recall, as the threshold falls through every score."""
    defective, scores = np.repeat([False, True], [len(good), len(bad)]), np.r_[good, bad]
    false_rejects, recall, _ = metrics.roc_curve(defective, scores, drop_intermediate=False)
    return false_rejects, recall


def _mean(values: ArrayLike) -> float:
    return float(np.asarray(values).mean())


def add_up(trials: Sequence[Trial], source: str, taught: bool) -> Figures:
    good, bad = scores_of(trials)
    if not good.size or not bad.size:
        raise InputError(f"{source} needs both good and defective test images. Add the missing.")
    false_rejects, recall = roc_curve(good, bad)
    rejected = defaultdict(list)
    found = defaultdict(list)
    for trial in trials:
        rejected[trial.defective].append(trial.result.verdict == "reject")
        for kind, hit in trial.found:
            found[kind].append(hit)
    hits = [hit for kind in found.values() for hit in kind]
    true = [hit for trial in trials for hit in trial.on_a_label]
    both, either = np.sum([trial.overlap_cells for trial in trials], axis=0)
    paper = run_protocol([trial.tiles for trial in trials if trial.tiles])
    mixed = [row for row in paper if row.kind == MIXED]
    named = [
        (true, each.kind)
        for trial in trials
        for true, each in trial.namings
        if each.confidence is not None
    ]
    return Figures(
        source=source,
        taught=taught,
        good_images=len(good),
        defective_images=len(bad),
        unlabelled_images=sum(trial.unlabelled for trial in trials),
        faults=sum(trial.result.fault is not None for trial in trials),
        auroc=metrics.auc(false_rejects, recall),
        recall_at_5_percent=float(recall[false_rejects <= 0.05].max()),
        false_rejects_at_threshold=_mean(good > 1),
        recall_at_threshold=_mean(bad > 1),
        false_rejects_after_grading=_mean(rejected[False]),
        recall_after_grading=_mean(rejected[True]),
        defect_recall=_mean(hits) if hits else None,
        defect_precision=_mean(true) if hits and true else None,
        defect_iou=both / either if hits else None,
        kinds={
            kind: KindFigures(defects=len(found[kind]), recall=_mean(found[kind]))
            for kind in sorted(found)
        },
        paper_f={m: _mean([row.f for row in mixed if row.method == m]) for m in METHODS if mixed},
        paper=paper,
        naming=confusion_of(*zip(*named, strict=True)) if named else None,
    )
