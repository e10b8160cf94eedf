"""Cover marked places with the sound surface beside them, to see the board without them."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from inspector.runtime.arrays import Image, Ints
from inspector.runtime.compiling import kernel
from inspector.vision.geometry.surface import Surface, mirror_outside


def mended(
    surface: Surface, mask: Image, boxes_px: Iterable[Ints], plain: Image | None = None
) -> Surface:
    """`mask` is of the surface's size, and is set only within the boxes (x0, y0, x1, y1).

    `plain` is the surface less its print. The mending is then done there, so that the print stays.
    """
    pixels, plain = surface.pixels.copy(), surface.pixels if plain is None else plain
    for x0, y0, x1, y1 in boxes_px:
        room = min(x1 - x0, y1 - y0) + 1
        window = np.s_[max(y0 - room, 0) : y1 + room, max(x0 - room, 0) : x1 + room]
        hidden = mask[window] > 0
        change = _covered(plain[window], hidden).astype(np.int16) - plain[window]
        pixels[window][hidden] = np.clip(surface.pixels[window] + change, 0, 255)[hidden]
    mirror_outside(pixels, surface.row_spans, surface.column_spans)
    return replace(surface, pixels=pixels)


def _covered(pixels: Image, hidden: Image) -> Image:
    """Each hidden pixel is mirrored from beyond the nearest end of its row or column."""
    across, across_px = _mirror_rows(pixels.copy(), hidden.copy())
    along, along_px = _mirror_rows(pixels.T.copy(), hidden.T.copy())
    return np.where(across_px <= along_px.T, across, along.T)


@kernel
def _mirror_rows(pixels: Image, hidden: Image) -> tuple[Image, Ints]:
    """Also how far each pixel lies from the end that it was mirrored in."""
    rows, columns = pixels.shape
    far = rows + columns
    distances = np.full(pixels.shape, far, np.int32)
    for y in range(rows):
        for step in (1, -1):
            end, sound = -1, 0  # the last sound pixel, and how many lie in a row there
            for x in range(columns) if step > 0 else range(columns - 1, -1, -1):
                if not hidden[y, x]:
                    end, sound = x, sound + 1 if x - step == end else 1
                elif sound and abs(x - end) < distances[y, x]:
                    distances[y, x] = abs(x - end)
                    back = (distances[y, x] - 1) % (2 * sound)
                    pixels[y, x] = pixels[y, end - step * min(back, 2 * sound - 1 - back)]
    return pixels, distances
