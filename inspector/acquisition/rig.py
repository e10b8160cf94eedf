"""Which cameras a line has, and what triggers them."""

import time
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from inspector.acquisition.basler.limits import refusals
from inspector.acquisition.triggers.clock import ClockTriggers, Triggers
from inspector.acquisition.triggers.wired import WiredTriggers
from inspector.config import Settings
from inspector.runtime.errors import InputError

FEED_FRAMES = 8  # an emulated camera reads a ring of this many files, one per trigger


@dataclass(frozen=True)
class Device:
    device_class: Literal["BaslerGigE", "BaslerCamEmu"]
    serial: str
    feed: Path | None = None  # the folder whose images an emulated camera shows


@dataclass(frozen=True)
class Rig:
    devices: tuple[Device, ...]  # from left to right
    triggers: Triggers
    encoder: bool = False  # the triggers count the belt's travel, and not the time

    @property
    def emulated(self) -> bool:
        return any(device.device_class == "BaslerCamEmu" for device in self.devices)


def emulated_device(index: int, feed: Path | None = None) -> Device:
    return Device("BaslerCamEmu", f"0815-{index:04d}", feed)


def configured_devices(settings: Settings) -> tuple[Device, ...]:
    gige = tuple(Device("BaslerGigE", serial.strip()) for serial in settings.cameras.serials)
    return gige or tuple(map(emulated_device, range(settings.cameras.count)))


def gige_rig(settings: Settings) -> Rig:
    if refused := refusals(settings):
        raise InputError("\n".join(refused))
    cameras, period_s = settings.cameras, settings.strip_period_s
    if cameras.trigger == "line1":
        return Rig(
            configured_devices(settings), WiredTriggers(cameras.count, period_s), encoder=True
        )
    clock = ClockTriggers(time.monotonic(), period_s, cameras.strip_rows)
    return Rig(configured_devices(settings), clock)
