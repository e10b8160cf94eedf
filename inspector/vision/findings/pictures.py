"""A board with its defects marked, for people."""

import textwrap

import cv2
import numpy as np

from inspector.protocol.messages import Result
from inspector.runtime.arrays import Flags, Image

_LONG_SIDE_PX = 1100
_LINE_PX = 22
_MOST_LABELS = 25
_BLUE = (0, 90, 255)
_RED, _GREEN, _AMBER, _WHITE = (215, 35, 35), (25, 125, 60), (190, 110, 0), (255, 255, 255)


def annotate(image: Image, result: Result, truth: Flags | None = None) -> Image:
    """A small RGB picture: the verdict in words above the board, and a box around each defect."""
    filled = np.flatnonzero(image[:, ::16].any(axis=1))
    image = image[: filled[-1] + 1] if filled.size else image
    shrink = -(-max(image.shape) // _LONG_SIDE_PX)
    size = (max(1, image.shape[1] // shrink), max(1, image.shape[0] // shrink))
    whole = image[: size[1] * shrink, : size[0] * shrink]  # a whole factor is much faster
    picture = cv2.cvtColor(
        cv2.resize(whole, size, interpolation=cv2.INTER_AREA), cv2.COLOR_GRAY2RGB
    )
    if truth is not None:
        grown = cv2.dilate(truth.view(np.uint8), np.ones((2 * shrink + 3,) * 2, np.uint8))
        rims, _ = cv2.findContours(
            grown[::shrink, ::shrink].copy(), cv2.RETR_EXTERNAL, cv2.CHAIN_APPROX_SIMPLE
        )
        cv2.drawContours(picture, rims, -1, _BLUE, 1)
    for rank, defect in enumerate(result.defects):
        x0, y0, x1, y1 = (at // shrink for at in defect.box_px)
        cv2.rectangle(picture, (x0 - 4, y0 - 4), (x1 + 4, y1 + 4), _RED, 2)
        if rank < _MOST_LABELS:
            top = y0 - 23 if y0 >= 23 else y1 + 6
            _label(picture, f"{defect.kind}, {defect.area_mm2:,.0f} mm²", x0 - 5, top, 13, _RED)

    colour = _AMBER if result.fault else _GREEN if result.verdict == "accept" else _RED
    width_px = max(640, size[0])
    lines = textwrap.wrap(f"{result.verdict.upper()}  {result.reason}", width_px // 9)
    banner_px = _LINE_PX * len(lines) + 12
    picture = np.pad(picture, ((banner_px, 0), (0, width_px - size[0]), (0, 0)))
    picture[:banner_px] = colour
    for number, line in enumerate(lines):
        _label(picture, line, 4, 6 + _LINE_PX * number, 16, colour)
    return picture


def _label(
    picture: Image, text: str, left: int, top: int, size_px: int, colour: tuple[int, int, int]
) -> None:
    font = cv2.FontFace("sans")
    width = cv2.getTextSize((0, 0), text, (0, 0), font, size_px)[2] + 8
    left = max(0, min(left, picture.shape[1] - width))
    picture[top : top + size_px + 5, left : left + width] = colour
    cv2.putText(picture, text, (left + 4, top + size_px), _WHITE, font, size_px)
