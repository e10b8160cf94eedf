"""What carries the simulated boards: a plain belt, or rollers that stay still under the cameras."""

import numpy as np
from numpy.random import Generator

from inspector.config import Settings
from inspector.runtime.arrays import Image
from inspector.simulation.boards.noise import expose, smooth_noise

_PITCH_MM, _DIAMETER_MM = 110, 60
_ROLLER_GREY, _GAP_GREY = 185, 20
_SCUFF_SHARE = 0.015


def travelling_grey(settings: Settings) -> int:
    """Of what moves with the boards. With rollers nothing does, and 0 marks where they show."""
    return 0 if settings.simulation.belt == "rollers" else settings.simulated_belt_grey


def rollers(settings: Settings, shape: tuple[int, ...]) -> Image:
    """Scuffed steel over a dark floor. Each roller is like the next, as would fool a match."""
    mm_per_row = settings.image.mm_per_px_along
    period = max(round(_PITCH_MM / mm_per_row), 4)
    round_it = (np.arange(period) - period / 2) * mm_per_row / (_DIAMETER_MM / 2)
    lit = np.sqrt(np.clip(1 - round_it**2, 0, 1))[:, None]
    scuffs = 1 + _SCUFF_SHARE * smooth_noise((period, shape[1]), 5, np.random.default_rng(0))
    one = (_GAP_GREY + (_ROLLER_GREY - _GAP_GREY) * lit * scuffs).astype(np.uint8)
    return np.asarray(one[np.arange(shape[0]) % period])


def over_rollers(travelling: Image, still: Image, settings: Settings, random: Generator) -> Image:
    still = still.copy()
    if settings.simulation.rig == "perfect":
        expose(still, random)
    return np.where(travelling > 0, travelling, still)
