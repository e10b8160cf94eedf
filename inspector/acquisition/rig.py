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
from inspector.config import Settings, station_words
from inspector.protocol.messages import Face
from inspector.runtime.errors import InputError


class Rig(NamedTuple):
    devices: tuple[Device, ...]  # from left to right; the top's, and then any of the bottom's
    triggers: Triggers
    encoder: bool = False  # the triggers count the belt's travel, and not the time
    first_camera: int = 0  # by which the triggers know the first of these devices

    def station(self, face: Face, count: int) -> Rig:
        first = 0 if face == "top" else count
        return self._replace(devices=self.devices[first : first + count], first_camera=first)

    @property
    def emulated(self) -> bool:
        return any(device.emulated for device in self.devices)


def configured_devices(settings: Settings) -> tuple[Device, ...]:
    serials = settings.cameras.serials + settings.bottom.serials
    gige = tuple(Device(serial.strip(), GigeCamera) for serial in serials)
    return gige or tuple(map(emulated_device, range(settings.cameras.count * len(settings.faces))))


def gige_rig(settings: Settings) -> Rig:
    for face in settings.faces:
        if refused := "\n".join(refusals(settings.station(face))):
            raise InputError(station_words(refused, face))
    devices = configured_devices(settings)
    cameras, period_s = settings.cameras, settings.strip_period_s
    if cameras.trigger == "line1":
        return Rig(devices, WiredTriggers(len(devices), period_s), encoder=True)
    return Rig(devices, ClockTriggers(time.monotonic(), period_s, cameras.strip_rows))
