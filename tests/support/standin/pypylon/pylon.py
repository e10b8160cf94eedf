"""A stand-in for pypylon with acA1300-60gmNIR cameras, written from Basler's documents: what the
emulator lacks. It opens no socket. STANDIN names a folder that holds its world:

world.json   the encoder's start and period, and what goes wrong at which trigger, and what the
             cameras were left at, lack, or keep locked
belt.npy     the endless belt under the cameras
SERIAL.json  is written: the features as grabbing started, and how often that was
"""

import json
import os
import time
from contextlib import nullcontext
from pathlib import Path
from types import SimpleNamespace

import numpy as np

Unambiguous, GrabStrategy_OneByOne = object(), object()
TimeoutHandling_ThrowException, TimeoutHandling_Return = "throw", "return"
TICKS_PER_S = 125_000_000
SELECTORS = {
    "TriggerMode": "TriggerSelector",
    "TriggerSource": "TriggerSelector",
    "TriggerActivation": "TriggerSelector",
    "ChunkEnable": "ChunkSelector",
}
# Each feature's value in the default user set, and what it takes. These are SFNC 1 names.
FEATURES = {
    "PixelFormat": ("Mono12", ["Mono8", "Mono12"]),
    "Width": (1280, range(1, 1283)),
    "Height": (1024, range(1, 1027)),
    "OffsetX": (1, range(1282)),
    "OffsetY": (1, range(1026)),
    "ReverseX": (False, [True, False]),
    "CenterX": (False, [True, False]),
    "CenterY": (False, [True, False]),
    "SequenceEnable": (False, [True, False]),
    "LUTEnable": (False, [True, False]),
    "UserSetSelector": ("Default", ["Default", "HighGain", "UserSet1"]),
    "AcquisitionMode": ("Continuous", ["SingleFrame", "Continuous"]),
    "ShutterMode": ("Rolling", ["Global", "Rolling", "GlobalResetRelease"]),
    "ExposureAuto": ("Continuous", ["Off", "Once", "Continuous"]),
    "ExposureTimeAbs": (5000.0, None),
    "GainAuto": ("Off", ["Off", "Once", "Continuous"]),
    "GainRaw": (0, range(4)),
    "AcquisitionFrameRateEnable": (True, [True, False]),
    "TriggerSelector": ("FrameStart", ["AcquisitionStart", "FrameStart"]),
    "TriggerMode": ("Off", ["Off", "On"]),
    "TriggerSource": ("Line1", ["Line1", "Software"]),
    "TriggerActivation": ("FallingEdge", ["RisingEdge", "FallingEdge"]),
    "ChunkModeActive": (False, [True, False]),
    "ChunkSelector": ("Timestamp", ["Timestamp", "Framecounter", "Triggerinputcounter"]),
    "ChunkEnable": (False, [True, False]),
    "GevSCPSPacketSize": (1500, range(220, 16_405)),
    "GevSCPD": (0, range(1_000_000)),
    "GevSCFTD": (0, range(50_000_000)),
    "GevTimestampTickFrequency": (TICKS_PER_S, []),
    "GevTimestampValue": (0, []),
}
NOT_IN_USER_SETS = ("LUTEnable", "UserSetSelector")


class GenericException(Exception):
    pass


class Node:
    Min = 0

    def __init__(self, camera, name):
        self._camera, self._name = camera, name
        selector = SELECTORS.get(name)
        self._key = f"{name}[{Node(camera, selector).Value}]" if selector else name

    def IsReadable(self):
        return self._name in FEATURES and self._name not in self._camera.world.get("lacks", ())

    def IsWritable(self):
        camera = self._camera
        return self.IsReadable() and not (
            self._name in camera.world.get("locked", ())
            or (self._name == "ChunkEnable" and not camera.ChunkModeActive.Value)
            or (self._name == "ExposureTimeAbs" and camera.ExposureAuto.Value != "Off")
            or (self._name.startswith("Offset") and camera.values.get(f"Center{self._name[-1]}"))
        )

    @property
    def Value(self):
        if not self.IsReadable():
            raise GenericException(f"{self._name} is not readable : AccessException")
        return self._camera.values.get(self._key, FEATURES[self._name][0])

    @Value.setter
    def Value(self, value):
        if not self.IsWritable():
            raise GenericException(f"{self._name} is not writable : AccessException")
        first, allowed = FEATURES[self._name]
        if type(value) is not type(first) or (allowed is not None and value not in allowed):
            raise GenericException(f"{self._name} cannot be {value!r} : OutOfRangeException")
        if self._name != self._camera.world.get("stuck"):
            self._camera.values[self._key] = value


class FeaturePersistence:
    @staticmethod
    def Load(path, node_map, validate):
        for line in Path(path).read_text().splitlines():
            if not line.startswith("#"):
                name, text = line.split("\t")
                node = getattr(node_map.camera, name)
                node.Value = type(node.Value)(text)


class Result(SimpleNamespace):
    def __enter__(self):
        return self

    def __exit__(self, *_):
        pass

    def IsValid(self):
        return hasattr(self, "BlockID")

    def GrabSucceeded(self):
        return not self.ErrorDescription

    def IsChunkDataAvailable(self):
        return hasattr(self, "ChunkTimestamp")

    def GetArrayZeroCopy(self):
        return nullcontext(self.pixels)


class InstantCamera:
    def __init__(self, wanted, _):
        assert wanted["DeviceClass"] == "BaslerGigE"
        self.folder, self.serial = Path(os.environ["STANDIN"]), wanted["SerialNumber"]
        self.world = json.loads((self.folder / "world.json").read_text())
        if self.serial not in self.world["serials"] or self.trouble(self.latest()) == "unplugged":
            raise GenericException("No device is available : RuntimeException")
        self.index, self.values = self.world["serials"].index(self.serial), {}
        self.values |= self.world.get("left_at", {})
        self.belt = np.load(self.folder / "belt.npy", mmap_mode="r")
        # As in pylon, Contains is true also for a feature that the model lacks.
        self.NodeMap = SimpleNamespace(Contains=FEATURES.__contains__, camera=self)
        self.GevTimestampControlLatch = SimpleNamespace(Execute=self.latch)
        self.UserSetLoad = SimpleNamespace(Execute=self.load_user_set)
        self.StreamGrabber = SimpleNamespace(
            SocketBufferSize=SimpleNamespace(
                Value=64, Max=self.world.get("rmem_max_kb", 208), IsWritable=lambda: True
            ),
            AutoPacketSize=SimpleNamespace(TrySetValue=lambda _: True),
        )
        self.triggered_s, self.grabbing = None, False

    def __getattr__(self, name):
        return Node(self, name)  # pylon gives a placeholder for an unknown name

    def load_user_set(self):
        assert not self.grabbing
        if self.UserSetSelector.Value == "Default":
            self.values = {key: self.values[key] for key in NOT_IN_USER_SETS if key in self.values}

    def latest(self):
        return int((time.monotonic() - self.world["first_s"]) // self.world["period_s"])

    def trouble(self, trigger):
        return self.world.get("troubles", {}).get(f"{self.serial} {trigger}")

    def ticks(self, time_s):
        """Since its own power-on, by a quartz of its own."""
        return int((time_s + 1000 * self.index) * TICKS_PER_S * (1 + 5e-5 * (self.index - 1)))

    def latch(self):
        self.values["GevTimestampValue"] = self.ticks(time.monotonic())

    def Open(self):
        pass

    def GetDeviceInfo(self):
        return SimpleNamespace(
            GetModelName=lambda: "acA1300-60gmNIR", GetInterface=lambda: "127.0.0.1"
        )

    def StartGrabbing(self, _):
        record = self.folder / f"{self.serial}.json"
        starts = json.loads(record.read_text())["starts"] if record.exists() else 0
        record.write_text(json.dumps(self.values | {"starts": starts + 1}))
        self.next_trigger, self.grabbing = max(self.latest() + 1, 0), True
        # Both are about to wrap.
        self.block_id, self.triggers = 65_530, 2**32 - 3 - 7 * self.index

    def IsGrabbing(self):
        return self.grabbing

    def IsCameraDeviceRemoved(self):
        return self.trouble(self.latest()) == "unplugged"

    def DestroyDevice(self):
        self.grabbing = False

    def WaitForFrameTriggerReady(self, *_):
        pass

    def ExecuteSoftwareTrigger(self):
        assert self.values["TriggerSource[FrameStart]"] == "Software"
        self.triggered_s = time.monotonic()

    def RetrieveResult(self, timeout_ms, handling):
        assert type(timeout_ms) is int and handling == TimeoutHandling_Return
        if self.serial in self.world.get("stops_grabbing", ()):
            self.grabbing = False
        if not self.grabbing:
            return Result()  # at once, and with no error
        if self.values["TriggerSource[FrameStart]"] == "Software":
            at_s, self.triggered_s = self.triggered_s, None
            return self.frame(0, at_s - self.world.get("stale_s", 0)) if at_s else Result()
        end_s = time.monotonic() + timeout_ms / 1000
        while (at_s := self.world["first_s"] + self.next_trigger * self.world["period_s"]) < end_s:
            time.sleep(max(0, at_s + 0.0147 - time.monotonic()))
            trigger, self.next_trigger = self.next_trigger, self.next_trigger + 1
            trouble = self.trouble(trigger)
            if self.serial in self.world.get("unwired", ()):
                trouble = "no_trigger"
            self.triggers = (self.triggers + (trouble != "no_trigger")) % 2**32
            if trouble in ("no_trigger", "ignored", "unplugged"):
                continue
            result = self.frame(trigger, at_s)
            if trouble == "damaged":
                raise GenericException("Chunk parsing failed : RuntimeException")
            if trouble == "hung":
                time.sleep(3600)
            if trouble == "incomplete":
                result.ErrorDescription = "The buffer was incompletely grabbed"
            if trouble != "dropped":
                return result
        time.sleep(max(0, end_s - time.monotonic()))
        return Result()

    def frame(self, trigger, at_s):
        self.block_id = self.block_id % 65_535 + 1
        height, width = self.Height.Value, self.Width.Value
        rows = (trigger * self.world["strip_rows"] + np.arange(height)) % len(self.belt)
        left = self.index * self.world["step_px"]
        result = Result(BlockID=self.block_id, Height=height, Width=width, ErrorDescription="")
        result.pixels = self.belt[rows, left : left + width][:, :: -1 if self.ReverseX.Value else 1]
        for name, value in ("Timestamp", self.ticks(at_s)), ("Triggerinputcounter", self.triggers):
            if self.values.get(f"ChunkEnable[{name}]"):
                setattr(result, f"Chunk{name}", SimpleNamespace(Value=value))
        return result
