"""Which cameras a line has, and what triggers them."""

import time
from typing import NamedTuple

from inspector.acquisition.basler.emulator import emulated_device
from inspector.acquisition.basler.gige import GigeCamera
from inspector.acquisition.basler.limits import refusals
from inspector.acquisition.camera import Device
from inspector.acquisition.triggers.clock import ClockTriggers
from inspector.acquisition.triggers.source import Triggers
from inspector.acquisition.triggers.wired import WiredTriggers
from inspector.config import Settings
from inspector.runtime.errors import InputError


class Rig(NamedTuple):
    devices: tuple[Device, ...]  # from left to right
    triggers: Triggers
    encoder: bool = False  # the triggers count the belt's travel, and not the time

    @property
    def emulated(self) -> bool:
        return any(device.emulated for device in self.devices)


def configured_devices(settings: Settings) -> tuple[Device, ...]:
    gige = tuple(Device(serial.strip(), GigeCamera) for serial in settings.cameras.serials)
    return gige or tuple(map(emulated_device, range(settings.cameras.count)))


def gige_rig(settings: Settings) -> Rig:
    if refused := refusals(settings):
        raise InputError("\n".join(refused))
    devices = configured_devices(settings)
    cameras, period_s = settings.cameras, settings.strip_period_s
    if cameras.trigger == "line1":
        return Rig(devices, WiredTriggers(cameras.count, period_s), encoder=True)
    return Rig(devices, ClockTriggers(time.monotonic(), period_s, cameras.strip_rows))
