"""How well kinds are named."""

import warnings
from collections.abc import Callable, Sequence
from typing import NamedTuple

from sklearn.metrics import confusion_matrix, precision_recall_fscore_support

from inspector.protocol.messages import Message
from inspector.runtime.arrays import Image

Table = tuple[str, list[str], list[list[str]]]  # title, heading, rows


class Example(NamedTuple):
    true: str
    named: str
    read: Callable[[], Image]


class ClassFigures(Message):
    count: int
    precision: float
    recall: float
    f: float


class Confusion(Message):
    accuracy: float
    macro_f: float  # over the kinds that are really there
    classes: dict[str, ClassFigures]
    kinds: list[str]
    matrix: list[list[int]]  # [true kind][named kind]

    def tables(self, title: str) -> list[Table]:
        scores = [
            [kind, str(of.count), f"{of.precision:.3f}", f"{of.recall:.3f}", f"{of.f:.3f}"]
            for kind, of in self.classes.items()
        ]
        numbers = [str(number) for number in range(1, len(self.kinds) + 1)]
        matrix = [
            [f"{number} {kind}", *(str(count or "·") for count in row)]
            for number, kind, row in zip(numbers, self.kinds, self.matrix, strict=True)
        ]
        return [
            (
                f"{title}: accuracy {self.accuracy:.3f}, macro F {self.macro_f:.3f}",
                ["Kind", "Count", "Precision", "Recall", "F"],
                scores,
            ),
            ("Confusion matrix", ["True kind, named as", *numbers], matrix),
        ]


def confusion_of(truths: Sequence[str], guesses: Sequence[str]) -> Confusion:
    kinds = sorted({*truths, *guesses})
    with warnings.catch_warnings(action="ignore"):  # of a single kind, or of one never named
        matrix = confusion_matrix(truths, guesses, labels=kinds)
        columns = precision_recall_fscore_support(truths, guesses, labels=kinds)
    classes = {
        kind: ClassFigures(count=count, precision=precision, recall=recall, f=f)
        for kind, precision, recall, f, count in zip(kinds, *columns, strict=True)
        if count
    }
    return Confusion(
        accuracy=matrix.trace() / matrix.sum(),
        macro_f=sum(each.f for each in classes.values()) / len(classes),
        classes=classes,
        kinds=kinds,
        matrix=matrix.tolist(),
    )
