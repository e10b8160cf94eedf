"""The line's settings. config/line.toml explains each one."""

import hashlib
import math
import os
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Annotated, Literal, NamedTuple, Self
from zoneinfo import ZoneInfo

from pydantic import AfterValidator, Field, model_validator

from inspector.protocol.messages import Face, Mode
from inspector.runtime.errors import InputError
from inspector.runtime.typed_toml import Section, read_toml, validate

DEFAULT_MM_PER_PX = 0.53
MIN_MM_PER_PX, MAX_MM_PER_PX = 0.001, 100.0
DEFAULT_BELT_GREY = 18
BELT_MAX_GREY = 48  # of a dark belt; a lighter one must show on more than one side of a board
MIN_STRIP_PERIOD_S = 0.02  # the sensor's readout takes 14.7 ms
DEFAULT_IMAGE_ROWS, MOST_IMAGE_ROWS = 5770, 65_000
_LONGER_SHARE, _ASKEW_MM = 0.025, 60  # by which a board of the longest size may take more belt


def _known_decor(name: str) -> str:
    if not re.fullmatch("white|grey|dark|black|timber|(oak|walnut|rustic)(-[0-9]{1,4})?", name):
        raise ValueError(
            f"{name!r} is not a simulated decor. Use white, grey, dark, black, timber, or one of "
            "the prints oak, walnut and rustic. A number, as in oak-2, gives another design."
        )
    return name


DecorName = Annotated[str, AfterValidator(_known_decor)]
BeltName = Literal["dark", "grey", "white", "rollers"]


class Pitch(NamedTuple):
    """Millimetres per pixel."""

    across: float = DEFAULT_MM_PER_PX
    along: float = DEFAULT_MM_PER_PX

    @classmethod
    def read(cls, given: "float | str | Sequence[float]") -> "Pitch":
        """One number for square pixels; or across and along, as a pair or as ACROSSxALONG."""
        try:
            parts = re.split("[xX\u00d7]", given) if isinstance(given, str) else given
            sides = [float(side) for side in (parts if isinstance(parts, Iterable) else [parts])]
        except (TypeError, ValueError):
            sides = []
        if len(sides) not in (1, 2) or not all(MIN_MM_PER_PX <= s <= MAX_MM_PER_PX for s in sides):
            raise InputError(
                f"the pixel size (--mm-per-px, mm_per_px) must be from {MIN_MM_PER_PX:g} to "
                f"{MAX_MM_PER_PX:g}, not {given!r}. Write 0.5 for square pixels, or 0.25x0.5 "
                "for across and along."
            )
        return cls(sides[0], sides[-1])

    def is_like(self, other: "Pitch") -> bool:
        return all(abs(mine / its - 1) <= 0.02 for mine, its in zip(self, other, strict=True))

    @property
    def words(self) -> str:
        """As `read` takes it."""
        return "x".join(dict.fromkeys(f"{side:g}" for side in self))


class LineSettings(Section):
    recipe: str = ""
    recipes: str = ""
    learn_decors: bool = False
    mode: Mode = "live"
    product: Literal["panel", "timber"] = "panel"
    simulated: bool = False
    workers: int = Field(default=0, ge=0, le=256, description="0 means one per core.")
    board_slots: int = Field(default=4, ge=3, le=64)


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
        _check_numbers("bottom.recipes", self.recipes)
        return self


def _check_numbers(section: str, recipes: dict[str, str]) -> None:
    for number, folder in recipes.items():
        if not (number.isascii() and number.isdigit() and 0 < int(number) < 2**16 and folder):
            raise ValueError(
                f"{section}.{number} is not usable. Write a number from 1 to 65535 and a "
                'recipe\'s folder, such as 1 = "recipes/oak".'
            )
    if len(set(map(int, recipes))) < len(recipes):
        raise ValueError(f"[{section}] has the same number twice. Give each recipe its own.")


class PublishSettings(Section):
    endpoint: str = Field(
        default="tcp://127.0.0.1:5555",
        pattern="^(tcp|ipc)://.+",
        description='For example "tcp://127.0.0.1:5555".',
    )
    replay_port: int = Field(default=0, ge=0, le=65_535)
    keys: str = ""
    heartbeat_s: float = Field(default=0.5, ge=0.05, le=60)

    @property
    def local_endpoint(self) -> str:
        """Where a program on this computer finds the line."""
        return re.sub(r"//(0\.0\.0\.0|\*|lo):", "//127.0.0.1:", self.endpoint).replace(
            "[::]", "[::1]"
        )


class PlcSettings(Section):
    photo_eye_mm: float = Field(default=0.0, ge=0, le=100_000)
    window_mm: float = Field(default=250.0, gt=0, le=10_000)


class RecordSettings(Section):
    folder: str = ""
    images_gb: float = Field(default=5.0, ge=0, le=1e6)
    images_days: float = Field(default=30.0, gt=0, le=36_500)
    good_every: int = Field(default=50, ge=0)
    recent_boards: int = Field(default=500, ge=0)
    maps: int = Field(default=5000, ge=1, le=1_000_000)


class AlarmSettings(Section):
    rejects_in_a_row: int = Field(default=5, ge=2)
    repeats: int = Field(default=3, ge=2, le=8)


class MetricSettings(Section):
    address: str = Field(default="", description='For example "127.0.0.1:9464".')


class ConsoleSettings(Section):
    address: str = Field(default="127.0.0.1:8080", description='For example "0.0.0.0:8080".')
    hosts: list[str] = Field(default=[], description='For example ["line1.example"].')
    certificate: str = ""
    recipes: str = ""  # the name of line.recipes in release 0.2


class PlantSettings(Section):
    time_zone: str = ""
    shifts: list[str] = Field(default=["06:00", "14:00", "22:00"], min_length=1)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        for start in self.shifts:
            if not re.fullmatch("([01]?[0-9]|2[0-3]):(00|15|30|45)", start):
                raise ValueError(
                    f"plant.shifts has {start!r}. Write each start on a quarter of an hour, like "
                    '"06:00" or "21:45".'
                )
        try:
            ZoneInfo(self.time_zone or "UTC")
        except (KeyError, ValueError, OSError):
            raise ValueError(
                f'plant.time_zone = {self.time_zone!r} is unknown. Write it like "Europe/Prague".'
            ) from None
        return self


class SimulationSettings(Section):
    seed: int = Field(default=0, ge=0)
    decors: list[DecorName] = Field(
        default=["white", "oak", "dark", "timber", "grey", "walnut"], min_length=1
    )
    bottom_decors: list[DecorName] = []  # noqa: RUF012 (pydantic copies it)
    paper: Literal["endless", "in_register"] = "endless"
    repeat_mm: float = Field(default=0.0, ge=0, le=20_000, description="0 leaves it to the decor.")
    defective_share: float = Field(default=0.4, ge=0, le=1)
    board_width_mm: float = Field(default=1830.0, ge=20)
    board_length_mm: float = Field(default=2500.0, ge=20)
    other_lengths_mm: list[Annotated[float, Field(ge=20)]] = Field(default=[], max_length=100)
    gap_mm: float = Field(default=100.0, ge=0, le=100_000)
    belt: BeltName = "dark"
    rig: Literal["perfect", "imperfect"] = "perfect"
    speed_change: float = Field(default=0.0, ge=0, le=0.9)
    speed_error: float = Field(default=0.0, ge=-0.9, le=1)
    stop_every: int = Field(default=0, ge=0)
    stop_s: float = Field(default=3.0, gt=0, le=86_400)

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if 0 < self.repeat_mm < 50:
            raise ValueError("simulation.repeat_mm is too short. Use 50 or more, or 0.")
        return self


class Settings(Section):
    line: LineSettings = LineSettings()
    belt: BeltSettings = BeltSettings()
    cameras: CameraSettings = CameraSettings()
    image: ImageSettings = ImageSettings()
    bottom: BottomSettings = BottomSettings()
    publish: PublishSettings = PublishSettings()
    plc: PlcSettings = PlcSettings()
    recipes: dict[str, str] = Field(default={}, description='For example 1 = "recipes/oak".')
    records: RecordSettings = RecordSettings()
    alarms: AlarmSettings = AlarmSettings()
    metrics: MetricSettings = MetricSettings()
    console: ConsoleSettings = ConsoleSettings()
    plant: PlantSettings = PlantSettings()
    simulation: SimulationSettings = SimulationSettings()

    def changed(self, **sections: Mapping[str, object]) -> "Settings":
        values = self.model_dump()
        return Settings.model_validate(
            values | {name: values[name] | dict(new) for name, new in sections.items()}
        )

    @property
    def image_shape(self) -> tuple[int, int]:
        return self.image.rows, self.cameras.strip_width_px

    @property
    def faces(self) -> tuple[Face, ...]:
        return ("top", "bottom") if self.bottom.distance_mm else ("top",)

    @property
    def last_station_mm(self) -> float:
        """How far past the top's view a board has been seen on every face."""
        return max(self.bottom.distance_mm, 0.0)

    @property
    def named_recipes(self) -> list[str]:
        """Every folder that the settings name, the top's first."""
        top, bottom = (*self.recipes.values(), self.line.recipe), self.bottom
        return list(filter(None, (*top, *bottom.recipes.values(), bottom.recipe)))

    def station(self, face: Face) -> "Settings":
        """As if this face's station were the only one."""
        bottom, alone = self.bottom, BottomSettings().model_dump()
        if face == "top":
            return self.changed(bottom=alone)
        cameras: dict[str, object] = {
            "serials": bottom.serials,
            "calibration": bottom.calibration,
            "exposure_us": bottom.exposure_us or self.cameras.exposure_us,
            "pfs": bottom.pfs or self.cameras.pfs,
        }
        line: dict[str, object] = {"recipe": bottom.recipe or self.line.recipe}
        return self.changed(bottom=alone, cameras=cameras, belt={"grey": bottom.grey}, line=line)

    @property
    def simulated_belt_grey(self) -> int:
        return {"grey": 84, "white": 236}.get(self.simulation.belt, self.belt.grey)

    @property
    def strip_mm(self) -> float:
        return self.cameras.strip_rows * self.image.mm_per_px_along

    @property
    def strip_overlap_mm(self) -> float:
        return self.cameras.strip_overlap_px * self.image.mm_per_px_along

    @property
    def strip_period_s(self) -> float:
        return self.strip_mm / 1000 / self.belt.speed_m_s

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        _check_numbers("recipes", self.recipes)
        if self.strip_period_s < MIN_STRIP_PERIOD_S:
            raise ValueError(
                f"belt.speed_m_s = {self.belt.speed_m_s:g} is faster than the cameras can follow. "
                f"Use {self.strip_mm / 1000 / MIN_STRIP_PERIOD_S - 0.05:.1f} or less."
            )
        if self.image.margin_px > (most := min(self.cameras.strip_rows, self.image.rows // 4)):
            raise ValueError(f"image.margin_px does not fit the strips. Use {most} or less.")
        # One strip to finish the board's image, and one in which to score it.
        least = self.image.rows * self.image.pitch.along + 2 * self.strip_mm + self.last_station_mm
        if self.belt.gate_distance_mm < least:
            raise ValueError(
                f"belt.gate_distance_mm = {self.belt.gate_distance_mm:g} puts a board at the gate "
                f"before it can be scored. Use {least + 1:.0f} or more, or lower "
                f"image.longest_board_mm{' or bottom.distance_mm' if self.last_station_mm else ''}."
            )
        if self.bottom.distance_mm:
            self._check_bottom_serials()
        return self

    def _check_bottom_serials(self) -> None:
        top, bottom = self.cameras.serials, self.bottom.serials
        if len(top) != len(bottom):
            raise ValueError(
                f"cameras.serials names {len(top)} cameras, and bottom.serials {len(bottom)}. "
                f"Name {self.cameras.count} in each, or none in either for the emulator."
            )
        if len(set(filter(None, map(str.strip, top + bottom)))) < len(top + bottom):
            raise ValueError(
                "bottom.serials has an entry that is empty, repeated or also in cameras.serials. "
                "Name each camera once."
            )
        if self.bottom.calibration and self.bottom.calibration == self.cameras.calibration:
            raise ValueError(
                "bottom.calibration is the top's file. Make the bottom's own with `inspector "
                "calibrate --face bottom`."
            )


def station_words(text: str, face: Face) -> str:
    """What was said of a `Settings.station`, in the keys of the file that it came from."""
    if face == "top":
        return text
    text = re.sub(
        r"\b(?:cameras\.(serials|calibration|exposure_us|pfs)|belt\.(grey))\b", r"bottom.\1\2", text
    )
    return text.replace("`inspector calibrate`", "`inspector calibrate --face bottom`")


def load_settings(config: Path | None, records: Path | None = None) -> Settings:
    """The settings in this file, or the defaults, with every path made absolute."""
    values = (read_toml(config, Settings) if config else Settings()).model_dump()
    home = config.absolute().parent if config else Path.cwd()
    places = [("line", "recipe"), ("publish", "keys"), ("records", "folder")]
    places += [("cameras", "pfs"), ("cameras", "calibration")]
    places += [("console", "certificate"), ("console", "recipes"), ("line", "recipes")]
    places += [("bottom", "recipe"), ("bottom", "pfs"), ("bottom", "calibration")]
    entries = [(values[section], key) for section, key in places]
    for numbered in values["recipes"], values["bottom"]["recipes"]:
        entries += [(numbered, number) for number in numbered]
    for table, key in entries:
        if table[key]:
            table[key] = str(home / Path(table[key]).expanduser())
    values["records"]["folder"] = str(
        records.absolute() if records else values["records"]["folder"] or _default_records(config)
    )
    settings = validate(values, Settings, str(config))
    folders = {Path(re.sub("@[0-9]+$", "", each)).resolve() for each in settings.named_recipes}
    if len({folder.name for folder in folders}) < len(folders):
        raise InputError(
            f"{config}: two recipes' folders have the same name, so their verdicts could not be "
            "told apart. Rename one."
        )
    return settings


def _default_records(config: Path | None) -> Path:
    """Not beside the file, which may be read-only; and no two lines may share a journal."""
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state")
    if config is None:
        return state / "panel-inspector" / "default"
    digest = hashlib.sha256(bytes(config.resolve())).hexdigest()[:8]
    return state / "panel-inspector" / f"{config.stem}-{digest}"
