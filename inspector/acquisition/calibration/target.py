"""The printed target: a lattice of small and large dots.

Which dots are large follows from their place and from the spacing, so any patch of the sheet
tells where on it a camera looks, which way up, and at what scale.
"""

import hashlib
import math
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path

import numpy as np

from inspector.config import Settings
from inspector.runtime.arrays import Flags
from inspector.runtime.errors import InputError, writing

SMALL_RADIUS, LARGE_RADIUS = 0.2, 0.3  # in spacings
_VIEWS_LONG = 1.5  # so that it fills the view at two places on the belt


@dataclass(frozen=True)
class Target:
    octave: int  # the spacing is a power of two, in millimetres
    half_columns: int  # beside the middle dot
    half_rows: int

    @property
    def spacing_mm(self) -> float:
        return 2.0**self.octave

    @property
    def span_mm(self) -> tuple[float, float]:
        """Between the centres of the outermost dots, across and along."""
        return 2 * self.half_columns * self.spacing_mm, 2 * self.half_rows * self.spacing_mm


def target_for(settings: Settings) -> Target:
    cameras, pitch = settings.cameras, settings.image.pitch
    view_mm = min(cameras.width_px * pitch.across, cameras.height_px * pitch.along)
    spacing_mm = np.clip(view_mm / 12, 12 * max(pitch), 40 * max(pitch))
    octave = math.floor(math.log2(spacing_mm))
    return Target(
        octave,
        int(cameras.strip_width_px * pitch.across / 2 / 2.0**octave) - 1,
        int(_VIEWS_LONG * cameras.height_px * pitch.along / 2 / 2.0**octave),
    )


@lru_cache(maxsize=8)
def large_dots(target: Target) -> Flags:
    """By row and column. A larger sheet continues a smaller one's pattern on every side."""
    columns = np.arange(-target.half_columns, target.half_columns + 1)
    places = 2 * np.abs(columns) - (columns < 0)
    # A hash, since sheets that are already printed must outlast any random generator's version.
    rows = [
        hashlib.shake_128(f"{target.octave} {row}".encode()).digest(len(columns))
        for row in range(-target.half_rows, target.half_rows + 1)
    ]
    return np.array([np.frombuffer(row, np.uint8)[places] >= 128 for row in rows])


def write_target(target: Target, path: Path) -> None:
    if path.suffix.lower() != ".svg":
        raise InputError(f"{path}: the target is an SVG drawing. Give it a name that ends in .svg.")
    step, (across_mm, along_mm) = target.spacing_mm, target.span_mm
    width_mm, length_mm = across_mm + 2 * step, along_mm + 3 * step
    caption = (
        f"Print at 100%. Centres of the outermost dots: {across_mm:g} mm across the belt, "
        f"{along_mm:g} mm along it."
    )
    lines = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width_mm:g}mm" '
        f'height="{length_mm:g}mm" viewBox="0 0 {width_mm:g} {length_mm:g}">',
        f'<rect width="{width_mm:g}" height="{length_mm:g}" fill="white"/>',
        *(
            f'<circle cx="{(column + 1) * step:.9g}" cy="{(row + 1) * step:.9g}" '
            f'r="{step * (LARGE_RADIUS if large else SMALL_RADIUS):g}"/>'
            for (row, column), large in np.ndenumerate(large_dots(target))
        ),
        # Pale, so that no letter passes for a dot.
        f'<text x="{step:g}" y="{length_mm - step / 2:g}" font-family="sans-serif" fill="#aaa" '
        f'font-size="{min(step / 2, across_mm / 55):g}">{caption}</text>',
        "</svg>\n",
    ]
    with writing(path):
        path.write_text("\n".join(lines))
