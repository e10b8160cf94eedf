"""A trained one-against-one SVM as plain arrays."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

import numpy as np

from inspector.runtime.arrays import Flags, Floats, Ints

Kernel = Literal["linear", "rbf", "poly"]


@dataclass(frozen=True)
class Svm:
    kernel: Kernel
    gamma: float
    centre: Floats
    spread: Floats
    projection: Floats  # from standardised features to the space of the vectors
    vectors: Floats
    weights: Floats  # of each vector in each pair of classes: (0, 1), (0, 2), ... (1, 2), ...
    intercepts: Floats

    @cached_property
    def classes(self) -> int:
        return (1 + math.isqrt(1 + 8 * len(self.intercepts))) // 2

    @cached_property
    def _lengths_sq(self) -> Floats:
        return np.asarray(np.square(self.vectors).sum(axis=1))

    def margins(self, features: Floats) -> tuple[Floats, Floats]:
        """[crop, a, b] is positive where class a beats b. Also each crop's squared distance from
        the nearest support vector.
        """
        points = ((features - self.centre) / self.spread).astype(np.float32) @ self.projection
        products = points @ self.vectors.T
        distances_sq = (
            np.square(points).sum(axis=1, keepdims=True) + self._lengths_sq - 2 * products
        )
        if self.kernel == "rbf":
            products = np.exp(-np.float32(self.gamma) * np.minimum(distances_sq, 60 / self.gamma))
        elif self.kernel == "poly":
            products = (self.gamma * products) ** 3
        margins = np.zeros((len(points), self.classes, self.classes))
        first, second = np.triu_indices(self.classes, 1)
        margins[:, first, second] = products @ self.weights + self.intercepts
        return margins - margins.swapaxes(1, 2), distances_sq.min(axis=1)


def vote(margins: Floats, eligible: Flags | None = None) -> tuple[Ints, Floats]:
    """The eligible class that wins most pairs, and its least margin over any other class."""
    count = margins.shape[1]
    eligible = np.ones(count, np.bool_) if eligible is None else eligible
    least = np.where(np.eye(count, dtype=np.bool_), np.inf, margins).min(axis=2)
    wins = (margins[:, :, eligible] > 0).sum(axis=2) + 0.4 * np.tanh(least)
    best = np.where(eligible, wins, -np.inf).argmax(axis=1)
    return best, least[np.arange(len(best)), best]
