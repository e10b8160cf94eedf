"""The settings of what sees the boards: the belt, the cameras, their image and the underside's."""

import math
import re
from typing import Literal, Self

from pydantic import Field, model_validator

from inspector.config.pitch import DEFAULT_MM_PER_PX, MAX_MM_PER_PX, MIN_MM_PER_PX, Pitch
from inspector.protocol.messages import Face
from inspector.runtime.typed_toml import Section

DEFAULT_BELT_GREY = 18
BELT_MAX_GREY = 48  # of a dark belt; a lighter one must show on more than one side of a board
DEFAULT_IMAGE_ROWS, MOST_IMAGE_ROWS = 5770, 65_000
_LONGER_SHARE, _ASKEW_MM = 0.025, 60  # by which a board of the longest size may take more belt


class BeltSettings(Section):
    speed_m_s: float = Field(default=1.0, ge=0.01, le=100)
    gate_distance_mm: float = Field(default=5000.0, gt=0, le=1e6)
    grey: int = Field(default=DEFAULT_BELT_GREY, ge=1, le=250, description="Use less exposure.")
    tolerance_grey: int = Field(default=6, ge=1, le=BELT_MAX_GREY)


class CameraSettings(Section):
    serials: list[str] = Field(default=[], description='For example ["21734501", "21734502"].')
    count: int = Field(default=3, ge=1, le=16)
    width_px: int = Field(default=1280, ge=64, le=4096, multiple_of=4)
    height_px: int = Field(default=1024, ge=64, le=4096)
    overlap_px: int = Field(default=135, ge=0)
    strip_overlap_px: int = Field(default=64, ge=0)
    exposure_us: float = Field(default=200.0, ge=10, le=100_000)
    dark_grey: int = Field(default=6, ge=0, le=BELT_MAX_GREY)
    trigger: Literal["clock", "line1"] = "clock"
    packet_bytes: int = Field(default=1500, ge=576, le=16_404, multiple_of=4)
    per_link: int = Field(default=3, ge=1, le=16)
    pfs: str = ""
    calibration: str = ""

    @property
    def strip_width_px(self) -> int:
        return self.count * (self.width_px - self.overlap_px) + self.overlap_px

    @property
    def strip_rows(self) -> int:
        """Rows by which the belt advances from one trigger to the next."""
        return self.height_px - self.strip_overlap_px

    def first_column(self, camera: int) -> int:
        return camera * (self.width_px - self.overlap_px)

    def band(self, camera: int) -> slice:
        """The strip's columns that come from this camera. Seams lie midway in the overlaps."""
        half = self.overlap_px // 2
        last = camera == self.count - 1
        return slice(
            self.first_column(camera) + half if camera else 0,
            self.strip_width_px if last else self.first_column(camera + 1) + half,
        )

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if self.serials and len(self.serials) != self.count:
            raise ValueError(
                f"cameras.serials names {len(self.serials)} cameras, but cameras.count is "
                f"{self.count}. List one serial for each camera, or change the count."
            )
        if len(set(self.serials)) < len(self.serials) or not all(map(str.strip, self.serials)):
            raise ValueError("cameras.serials has an empty or repeated entry. Name each one once.")
        for overlap, size in ("overlap_px", "width_px"), ("strip_overlap_px", "height_px"):
            if getattr(self, overlap) > (most := getattr(self, size) // 2):
                raise ValueError(
                    f"cameras.{overlap} is over half of cameras.{size}. Use {most} or less."
                )
        return self


class ImageSettings(Section):
    mm_per_px_across: float = Field(default=DEFAULT_MM_PER_PX, ge=MIN_MM_PER_PX, le=MAX_MM_PER_PX)
    mm_per_px_along: float = Field(default=DEFAULT_MM_PER_PX, ge=MIN_MM_PER_PX, le=MAX_MM_PER_PX)
    longest_board_mm: float = Field(default=0.0, ge=0, le=100_000)
    length_px: int = Field(default=DEFAULT_IMAGE_ROWS, ge=256, le=MOST_IMAGE_ROWS)
    margin_px: int = Field(default=64, ge=16)

    @property
    def rows(self) -> int:
        """The most that a board's image can have."""
        if not self.longest_board_mm:
            return self.length_px
        belt_mm = self.longest_board_mm * (1 + _LONGER_SHARE) + _ASKEW_MM
        return (
            max(math.ceil(belt_mm / self.mm_per_px_along), 2 * self.margin_px) + 2 * self.margin_px
        )

    def rows_for(self, board_rows: int) -> int:
        """Of the image of such a board. It ends with blank rows, if there is room for them."""
        own = board_rows + 3 * self.margin_px
        return min(own, self.rows) if self.longest_board_mm else self.rows

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if 0 < self.longest_board_mm < 50:
            raise ValueError("image.longest_board_mm is too short. Write 5.6 m as 5600.")
        if self.rows > MOST_IMAGE_ROWS:
            belt_mm = (MOST_IMAGE_ROWS - 2 * self.margin_px) * self.mm_per_px_along
            raise ValueError(
                f"image.longest_board_mm = {self.longest_board_mm:g} needs images of over "
                f"{MOST_IMAGE_ROWS:,} rows. Use {int((belt_mm - _ASKEW_MM) / (1 + _LONGER_SHARE))} "
                "or less, or larger pixels along the belt."
            )
        return self

    @property
    def pitch(self) -> Pitch:
        return Pitch(self.mm_per_px_across, self.mm_per_px_along)


class BottomSettings(Section):
    """The station for the underside. Its cameras are like the top's, and share their triggers."""

    distance_mm: float = Field(default=0.0, ge=-100_000, le=100_000)
    window_mm: float = Field(default=250.0, gt=0, le=10_000)
    serials: list[str] = Field(default=[], description='For example ["21734504", "21734505"].')
    calibration: str = ""
    exposure_us: float = Field(default=0.0, ge=0, le=100_000, description="0 means the top's.")
    pfs: str = ""
    grey: int = Field(default=DEFAULT_BELT_GREY, ge=1, le=250, description="Use less exposure.")
    recipe: str = ""
    recipes: dict[str, str] = Field(default={}, description='For example 1 = "recipes/backer".')

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        named = self.serials or self.calibration or self.recipe or self.recipes
        if named and not self.distance_mm:
            raise ValueError(
                "[bottom] is filled in, but bottom.distance_mm is 0, so no underside would be "
                "inspected. Set it to the distance from the top's view to the bottom's, or to 1 "
                "if they look at the same place."
            )
        if 0 < self.exposure_us < 10:
            raise ValueError("bottom.exposure_us is too short. Use 10 or more, or 0 for the top's.")
        check_recipe_numbers("bottom.recipes", self.recipes)
        return self


def check_recipe_numbers(section: str, recipes: dict[str, str]) -> None:
    for number, folder in recipes.items():
        if not (number.isascii() and number.isdigit() and 0 < int(number) < 2**16 and folder):
            raise ValueError(
                f"{section}.{number} is not usable. Write a number from 1 to 65535 and a "
                'recipe\'s folder, such as 1 = "recipes/oak".'
            )
    if len(set(map(int, recipes))) < len(recipes):
        raise ValueError(f"[{section}] has the same number twice. Give each recipe its own.")


def station_words(text: str, face: Face) -> str:
    """What was said of a `Settings.station`, in the keys of the file that it came from."""
    if face == "top":
        return text
    text = re.sub(
        r"\b(?:cameras\.(serials|calibration|exposure_us|pfs)|belt\.(grey))\b", r"bottom.\1\2", text
    )
    return text.replace("`inspector calibrate`", "`inspector calibrate --face bottom`")
