"""All the sections together, and what must hold between them."""

from collections.abc import Mapping
from typing import Self

from pydantic import Field, model_validator

from inspector.config.service import (
    AlarmSettings,
    ConsoleSettings,
    LineSettings,
    MetricSettings,
    PlantSettings,
    PlcSettings,
    PublishSettings,
    RecordSettings,
)
from inspector.config.simulation import SimulationSettings
from inspector.config.stations import (
    BeltSettings,
    BottomSettings,
    CameraSettings,
    ImageSettings,
    check_recipe_numbers,
)
from inspector.protocol.messages import Face
from inspector.runtime.typed_toml import Section

MIN_STRIP_PERIOD_S = 0.02  # the sensor's readout takes 14.7 ms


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

    def changed(self, **sections: Mapping[str, object]) -> Settings:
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

    def station(self, face: Face) -> Settings:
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
        check_recipe_numbers("recipes", self.recipes)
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
