"""Bring an open pylon camera from whatever it was left at to the line's settings."""

from typing import Any

from inspector.acquisition.basler.features import (
    LOOKUP_TABLE_OFF,
    SELF_ADJUSTMENT_OFF,
    Feature,
    gige_features,
)
from inspector.acquisition.camera import CameraError, translated
from inspector.config import CameraSettings

SOCKET_BUFFER_KB = 32_768  # 25 frames; pylon's largest follows net.core.rmem_max


def set_up_gige(pylon: Any, camera: Any, settings: CameraSettings, index: int, serial: str) -> None:
    _write(pylon, camera, SELF_ADJUSTMENT_OFF)
    # A camera keeps what its last user set until it loses power, and may start from a saved set.
    with translated(pylon, about="cannot load its default user set: "):
        camera.UserSetSelector.Value = "Default"
        camera.UserSetLoad.Execute()
    _write(pylon, camera, [LOOKUP_TABLE_OFF])
    if settings.pfs:
        pylon.FeaturePersistence.Load(
            settings.pfs.replace("{serial}", serial), camera.NodeMap, True
        )
    # A negotiated packet size would not fit the delays.
    camera.StreamGrabber.AutoPacketSize.TrySetValue(False)
    if (socket_kb := camera.StreamGrabber.SocketBufferSize).IsWritable():
        socket_kb.Value = min(socket_kb.Max, SOCKET_BUFFER_KB)
    ticks_per_s = camera.GevTimestampTickFrequency.Value
    set_features(pylon, camera, gige_features(settings, index, ticks_per_s))


def set_features(pylon: Any, camera: Any, features: list[Feature]) -> None:
    """With the frame at the sensor's corner. Raises CameraError if any does not take."""
    _write(pylon, camera, SELF_ADJUSTMENT_OFF)
    offsets = {name: getattr(camera, name) for name in ("OffsetX", "OffsetY")}
    corner = [Feature(name, node.Min) for name, node in offsets.items() if node.IsWritable()]
    _write(pylon, camera, corner + features)
    # Afterwards, since one setting can undo another.
    for feature in SELF_ADJUSTMENT_OFF + corner + features:
        node, wanted = _node(camera, feature), feature.value
        if feature.optional and not node.IsReadable():
            continue
        if (value := node.Value) != wanted and not (
            isinstance(wanted, float) and abs(value / wanted - 1) <= feature.tolerance
        ):
            raise CameraError(f"{feature.name} reads {value} after it was set to {wanted}")


def _write(pylon: Any, camera: Any, features: list[Feature]) -> None:
    for feature in features:
        with translated(pylon, about=f"cannot set {feature.name} to {feature.value}: "):
            # A model's description also lists the features that it does not implement.
            if (node := _node(camera, feature)).IsWritable() or not feature.optional:
                node.Value = feature.value


def _node(camera: Any, feature: Feature) -> Any:
    if feature.selector:
        getattr(camera, feature.selector[0]).Value = feature.selector[1]
    return getattr(camera, feature.name)
