"""How well kinds are named."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from inspector.protocol.messages import Message

Table = tuple[str, list[str], list[list[str]]]  # title, heading, rows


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
    kinds, pairs = sorted({*truths, *guesses}), Counter(zip(truths, guesses, strict=True))
    matrix = np.array([[pairs[true, named] for named in kinds] for true in kinds])
    classes = {
        kind: ClassFigures(
            count=count,
            precision=right / max(named, 1),
            recall=right / count,
            f=2 * right / (count + named),
        )
        for kind, right, count, named in zip(
            kinds, matrix.diagonal(), matrix.sum(axis=1), matrix.sum(axis=0), strict=True
        )
        if count
    }
    return Confusion(
        accuracy=matrix.trace() / matrix.sum(),
        macro_f=sum(each.f for each in classes.values()) / len(classes),
        classes=classes,
        kinds=kinds,
        matrix=matrix.tolist(),
    )
