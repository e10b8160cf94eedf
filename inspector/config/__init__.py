"""The line's settings. config/line.toml explains each one."""

from inspector.config.loading import load_settings
from inspector.config.pitch import DEFAULT_MM_PER_PX, Pitch
from inspector.config.service import (
    ConsoleSettings,
    PlantSettings,
    PlcSettings,
    PublishSettings,
    RecordSettings,
)
from inspector.config.settings import MIN_STRIP_PERIOD_S, Settings
from inspector.config.simulation import DecorName, SimulationSettings
from inspector.config.stations import (
    BELT_MAX_GREY,
    DEFAULT_BELT_GREY,
    DEFAULT_IMAGE_ROWS,
    MOST_IMAGE_ROWS,
    CameraSettings,
    station_words,
)

__all__ = [
    "BELT_MAX_GREY",
    "DEFAULT_BELT_GREY",
    "DEFAULT_IMAGE_ROWS",
    "DEFAULT_MM_PER_PX",
    "MIN_STRIP_PERIOD_S",
    "MOST_IMAGE_ROWS",
    "CameraSettings",
    "ConsoleSettings",
    "DecorName",
    "Pitch",
    "PlantSettings",
    "PlcSettings",
    "PublishSettings",
    "RecordSettings",
    "Settings",
    "SimulationSettings",
    "load_settings",
    "station_words",
]
