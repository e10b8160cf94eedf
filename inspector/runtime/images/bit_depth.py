"""Cameras save 10, 12 or 14 bits at the low end of 16, and few files say how many."""

import logging
from pathlib import Path

import numpy as np

from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError

log = logging.getLogger(__name__)

_WHITE = {bits: 2**bits - 1 for bits in range(8, 17)}
_assumed_bits: int | None = None


def assume_bit_depth(bits: int | None) -> None:
    """For every 16-bit file that this process and its forks read, unless the file states one."""
    global _assumed_bits
    _assumed_bits = bits


def to_8_bits(samples: Image, stated_white: int, bits: int | None, path: Path | str) -> Image:
    """`stated_white` is the file's own top value; 65535 says nothing about the camera's."""
    brightest, bits = int(samples.max()), _assumed_bits if bits is None else bits
    if stated_white < _WHITE[16]:
        white = stated_white
    elif bits is None:
        white = _WHITE[_evident_bits(samples, brightest, path)]
    elif bits in _WHITE:
        white = _WHITE[bits]
    else:
        raise InputError(f"a bit depth of {bits!r} is not usable. Give one from 8 to 16.")
    if brightest > white:
        raise InputError(
            f"{path} has values up to {brightest}, but its bit depth ends at {white}. "
            "Check --bit-depth, or save the file again."
        )
    levels = (np.arange(white + 1) * 256 // (white + 1)).astype(np.uint8)
    return np.asarray(levels[samples])


def _evident_bits(samples: Image, brightest: int, path: Path | str) -> int:
    """Too few bits would brighten a board that was badly lit, and too many would hide defects."""
    # Editors widen 8 bits to 16 by these two factors.
    if brightest > _WHITE[14] or any(not (samples % factor).any() for factor in (256, 257)):
        return 16
    if _WHITE[10] < brightest <= _WHITE[12]:  # our cameras' own Mono12
        log.warning(
            "No --bit-depth is given, and %s has no value over %d, so it is read as 12-bit",
            path,
            _WHITE[12],
        )
        return 12
    least = next(bits for bits in (8, 10, 14) if brightest <= _WHITE[bits])
    raise InputError(
        f"{path} does not state its bit depth. Its values end at {brightest}, so it may be "
        f"{least}-bit, or a dark image of more bits. Give the camera's, such as "
        f"--bit-depth {least}, or save the file with 8 bits."
    )
