"""A smooth mapping of the plane, fitted to points."""

from typing import Annotated, Self

import numpy as np
from pydantic import Field

from inspector.runtime.arrays import Floats
from inspector.runtime.typed_toml import Section

TERMS = 12
_AFFINE_TERMS = 3

Pair = Annotated[list[float], Field(min_length=2, max_length=2)]


class Polynomial(Section):
    """A cubic holds offset, turn, tilt and a lens's first radial term; two more hold its second."""

    centre: Pair
    reach: float = Field(gt=0)
    weights: list[Pair] = Field(min_length=TERMS, max_length=TERMS)

    @classmethod
    def fit(cls, points: Floats, images: Floats, least_points: int = 3 * TERMS) -> Self:
        """Affine only, where the points are too few for more."""
        centre = (points.min(axis=0) + points.max(axis=0)) / 2
        reach = float(np.abs(points - centre).max()) or 1.0
        used = TERMS if len(points) >= least_points else _AFFINE_TERMS
        weights = np.zeros((TERMS, 2))
        weights[:used] = np.linalg.lstsq(_terms((points - centre) / reach)[:, :used], images)[0]
        return cls(centre=centre.tolist(), reach=reach, weights=weights.tolist())

    def __call__(self, points: Floats) -> Floats:
        return np.asarray(_terms((points - self.centre) / self.reach) @ self.weights)


def _terms(points: Floats) -> Floats:
    x, y = points[..., 0], points[..., 1]
    xx, yy = x * x, y * y
    r4 = (xx + yy) ** 2
    terms = np.ones_like(x), x, y, xx, x * y, yy, xx * x, xx * y, x * yy, yy * y, x * r4, y * r4
    return np.stack(terms, axis=-1)
