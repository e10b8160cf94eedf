"""The settings of the service, and of what it tells others and keeps."""

import re
from typing import Literal, Self
from zoneinfo import ZoneInfo

from pydantic import Field, model_validator

from inspector.protocol.messages import Mode
from inspector.runtime.typed_toml import Section


class LineSettings(Section):
    recipe: str = ""
    recipes: str = ""
    learn_decors: bool = False
    mode: Mode = "live"
    product: Literal["panel", "timber"] = "panel"
    simulated: bool = False
    workers: int = Field(default=0, ge=0, le=256, description="0 means one per core.")
    board_slots: int = Field(default=4, ge=3, le=64)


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
        except KeyError, ValueError, OSError:
            raise ValueError(
                f'plant.time_zone = {self.time_zone!r} is unknown. Write it like "Europe/Prague".'
            ) from None
        return self
