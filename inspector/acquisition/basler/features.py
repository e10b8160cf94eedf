"""What a camera is set to, in SFNC 1 names and in the order of setting."""

from typing import NamedTuple

from inspector.acquisition.basler import limits
from inspector.config import CameraSettings


class Feature(NamedTuple):
    name: str
    value: str | int | float | bool
    selector: tuple[str, str] | None = None
    optional: bool = False  # not every model has it, or lets it be changed
    tolerance: float = 0.0  # the camera rounds it


# A sequencer would go on changing what is set, and centring locks the offsets.
SELF_ADJUSTMENT_OFF = [
    Feature(name, False, optional=True) for name in ("SequenceEnable", "CenterX", "CenterY")
]
LOOKUP_TABLE_OFF = Feature("LUTEnable", False, optional=True)  # no user set includes it


def frame_features(cameras: CameraSettings) -> list[Feature]:
    return [
        Feature("PixelFormat", "Mono8"),
        Feature("Width", cameras.width_px),
        Feature("Height", cameras.height_px),
        Feature("ExposureAuto", "Off", optional=True),
        Feature("GainAuto", "Off", optional=True),
        Feature("ExposureMode", "Timed", optional=True),
        Feature("ExposureTimeAbs", float(cameras.exposure_us), tolerance=0.1),
    ]


def trigger_features(source: str) -> list[Feature]:
    frame_start = ("TriggerSelector", "FrameStart")
    return [
        Feature("TriggerSource", source, frame_start),
        Feature("TriggerMode", "On", frame_start),
    ]


def gige_features(cameras: CameraSettings, camera: int, ticks_per_s: int) -> list[Feature]:
    wired = cameras.trigger == "line1"
    chunks = ["Timestamp", "Triggerinputcounter"] if wired else ["Timestamp"]
    # The opto-coupler passes a rising edge in 2 µs, and a falling one in up to 60.
    edge = Feature("TriggerActivation", "RisingEdge", ("TriggerSelector", "FrameStart"))
    return [
        Feature("ShutterMode", "Global", optional=True),  # a rolling one would shear the board
        Feature("AcquisitionMode", "Continuous"),
        *frame_features(cameras),
        Feature("TestImageSelector", "Off", optional=True),
        Feature("AcquisitionFrameRateEnable", False, optional=True),  # a limit ignores triggers
        Feature("TriggerMode", "Off", ("TriggerSelector", "AcquisitionStart")),
        *([*trigger_features("Line1"), edge] if wired else trigger_features("Software")),
        Feature("ChunkModeActive", True),
        *(Feature("ChunkEnable", True, ("ChunkSelector", chunk)) for chunk in chunks),
        Feature("GevSCPSPacketSize", cameras.packet_bytes),
        Feature("GevSCPD", round(limits.packet_gap_s(cameras) * ticks_per_s)),
        Feature("GevSCFTD", round(limits.frame_delay_s(cameras, camera) * ticks_per_s)),
    ]
