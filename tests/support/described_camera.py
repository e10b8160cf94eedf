"""A camera whose features are those of Basler's own description, over registers in memory.

The names, types, selectors, locks and fixed increments are the description's. The registers'
contents, which give the ranges and say what is implemented, are our guesses. No socket is opened.
"""

import os
from types import SimpleNamespace

os.environ["GENICAM_CACHE_V3_5"] = "/dev/null/off"

from pypylon import genicam, pylon

# Most features have a block of registers: what is implemented, the value, least, most and step.
BLOCK_BYTES = 32
VALUE, LEAST, MOST, STEP = 4, 8, 12, 16
IMPLEMENTED, LOCKED = 0xE000_0000, 0x1000_0000
WIDTH, HEIGHT, OFFSET_X, OFFSET_Y, CENTER_X = range(0x30200, 0x302A0, BLOCK_BYTES)
EXPOSURE_AUTO, EXPOSURE_BASE, EXPOSURE = range(0x40420, 0x40480, BLOCK_BYTES)
PIXEL_FORMAT, USER_SET_LOAD, USER_SET, LOOKUP_TABLE = 0x30020, 0x60000, 0x60040, 0x90060
SHUTTER_IS_IMPLEMENTED = 0x12000C


def _ranged(block, value, least, most):
    return {block + VALUE: value, block + LEAST: least, block + MOST: most, block + STEP: 1}


DEFAULT_SET = {
    **_ranged(WIDTH, 1280, 1, 1282),
    **_ranged(HEIGHT, 1024, 1, 1026),
    **_ranged(OFFSET_X, 1, 0, 2),
    **_ranged(OFFSET_Y, 1, 0, 2),
    **_ranged(EXPOSURE, 5000, 10, 1_000_000),
    EXPOSURE_BASE + 8: 1000,  # nanoseconds
    PIXEL_FORMAT + VALUE: 5,  # Mono12
    **{0xD04: 1500, 0xC000: 220, 0xC004: 16_404},  # the packet size, least and most
    **{0xD08: 0, 0xC008: 0, 0xC00C: 1_000_000},  # the packet gap
    **{0xC010: 0, 0xC014: 0, 0xC018: 50_000_000},  # the frame delay
    **{0x93C: 0, 0x940: 125_000_000, 0x948: 0, 0x94C: 0},  # ticks a second, and the timestamp
}


class Registers(genicam.CPortImpl):
    def __init__(self, lacks):
        super().__init__()
        self._default_set = DEFAULT_SET | dict.fromkeys(lacks, 0)
        self._words = dict(self._default_set)

    def GetAccessMode(self):
        return genicam.RW

    def Read(self, address, length):
        word = self._words.get(address, 0 if address % BLOCK_BYTES == VALUE else IMPLEMENTED)
        if address == OFFSET_X and self._words.get(CENTER_X + VALUE):
            word |= LOCKED
        return word.to_bytes(length, "big")

    def Write(self, address, data):
        if address != USER_SET_LOAD + VALUE:
            self._words[address] = int.from_bytes(data, "big")
        elif not self._words.get(USER_SET + VALUE):
            lookup_table = self._words.get(LOOKUP_TABLE + VALUE, 0)  # is in no user set
            self._words = self._default_set | {LOOKUP_TABLE + VALUE: lookup_table}


class DescribedCamera:
    """Takes the place of pylon.InstantCamera, with pypylon's own parameter classes."""

    def __init__(self, description, lacks=()):
        self._registers, self._nodes = Registers(lacks), genicam.CNodeMapRef()
        self._nodes._LoadXMLFromFile(str(description))
        self._nodes._Connect(self._registers, "Device")
        self.NodeMap = self._nodes.GetNode("Root").Node.GetNodeMap()
        # The stream grabber is the host's, so the camera does not describe it.
        self.StreamGrabber = SimpleNamespace(
            AutoPacketSize=SimpleNamespace(TrySetValue=lambda _: True),
            SocketBufferSize=SimpleNamespace(Value=64, Max=208, IsWritable=lambda: True),
        )

    def __getattr__(self, name):
        return pylon.ToParameter(self._nodes.GetNode(name))

    def describes(self, name):
        return self._nodes.Contains(name)

    def Open(self):
        pass

    def StartGrabbing(self, _):
        self.TLParamsLocked.Value = 1

    def DestroyDevice(self):
        self.TLParamsLocked.Value = 0
