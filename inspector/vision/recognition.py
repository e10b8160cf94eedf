"""Which of many known decors a board shows, from a small signature of each."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass

import cv2
import numpy as np

from inspector.runtime.arrays import Floats, Image
from inspector.runtime.workers import ALONE
from inspector.vision.detectors.decor import LIGHT_DRIFT, Decor
from inspector.vision.detectors.view import View
from inspector.vision.geometry.paper import Paper, turn_of
from inspector.vision.geometry.registration import Register
from inspector.vision.geometry.surface import Surface
from inspector.vision.geometry.template import Template
from inspector.vision.kernels.cells import cell_shape
from inspector.vision.kernels.halving import pyramid_of

_LEAST_COLUMNS = 300  # of a print's small picture
_CANDIDATES, _RIVAL_SHARE = 6, 0.6


@dataclass(frozen=True)
class SmallPrint:
    """The mean of each column is the same wherever a sheet began, so it picks the candidates."""

    level: int
    tone: float
    profile: Floats
    picture: Callable[[], Image]  # read only for a candidate

    @staticmethod
    def of(template: Template) -> SmallPrint:
        pyramid = pyramid_of(template.paper.long_picture)
        level = max(0, sum(each.shape[1] >= _LEAST_COLUMNS for each in pyramid) - 1)
        picture = pyramid[level]
        profile = _profile(picture[: len(template.picture) >> level], template.layout.pose.turn)
        return SmallPrint(level, template.tone, profile, lambda: picture)


Signature = SmallPrint | Decor


def recognise(surface: Surface, known: Mapping[str, Signature]) -> str | None:
    """The name of the best match. A print is sure, so it comes before a texture."""
    view = View(ALONE, surface, None)
    prints = {name: each for name, each in known.items() if isinstance(each, SmallPrint)}
    fits = list(_fitting_prints(view, prints)) or [
        (max(mismatch.score for mismatch in each.respond(view)), name)
        for name, each in known.items()
        if isinstance(each, Decor)
    ]
    score, name = min(fits, default=(np.inf, ""))
    return name if score <= 1 else None


def _fitting_prints(view: View, prints: Mapping[str, SmallPrint]) -> Iterator[tuple[float, str]]:
    """Each with its difference in tone, as a share of the allowed: a design has colourways."""
    pyramid, turn = view.plain.pyramid, turn_of(view.surface)
    levels = {each.level for each in prints.values() if each.level < len(pyramid) - 1}
    profiles = {level: _profile(pyramid[level], turn) for level in levels}
    tone = float(np.median(pyramid[-1]))
    likely = {
        name: max(
            np.correlate(each.profile, profiles[each.level][::way], "full").max() for way in (1, -1)
        )
        for name, each in prints.items()
        if each.level in levels and abs(np.log((tone + 1) / (each.tone + 1))) < 2 * LIGHT_DRIFT
    }
    for name in sorted(likely, key=lambda name: -likely[name])[:_CANDIDATES]:
        if likely[name] >= _RIVAL_SHARE * max(likely.values()):
            picture = prints[name].picture()
            paper = Paper(picture, np.ones(cell_shape(picture.shape), np.uint8))
            placement = Register(paper, straight=True).place(pyramid[prints[name].level :], turn)
            if placement.found:
                yield abs(float(np.log(placement.gain))) / LIGHT_DRIFT, name


def _profile(picture: Image, turn: float) -> Floats:
    """The steps between the columns' means, along sides that lie at this angle. Its norm is 1."""
    shear = np.array([[1, -turn, turn * len(picture) / 2], [0, 1, 0]])
    flags = cv2.INTER_LINEAR | cv2.WARP_INVERSE_MAP
    upright = cv2.warpAffine(
        picture, shear, picture.shape[::-1], flags=flags, borderMode=cv2.BORDER_REPLICATE
    )
    means = upright.mean(axis=0, dtype=np.float32)[None]
    steps = (means - cv2.blur(means, (9, 1)))[0]
    limit = 3 * np.abs(steps).mean()
    steps = np.clip(steps, -limit, limit)
    return np.asarray(steps / (np.linalg.norm(steps) + 1e-6))
