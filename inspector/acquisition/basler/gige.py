"""A real Basler camera, on GigE Vision."""

import math
import time
from typing import Any

from inspector.acquisition.basler.driver import CLOCK_ERROR_S, PylonCamera, summary
from inspector.acquisition.basler.features import (
    LOOKUP_TABLE_OFF,
    SELF_ADJUSTMENT_OFF,
    gige_features,
)
from inspector.acquisition.camera import Exposure, FrameLost

SOCKET_BUFFER_KB = 32_768  # 25 frames; pylon's largest follows net.core.rmem_max
_BLOCK_IDS = 65_535  # from 1; 0 means that the camera does not count
_RELATCH_S = 2.0  # two quartzes drift apart by up to 0.1 ms a second


class GigeCamera(PylonCamera):
    device_class = "BaslerGigE"
    _block_ids = 0, 0  # of the last two frames

    def _configure(self, serial: str, index: int) -> None:
        camera = self._camera
        self._set(SELF_ADJUSTMENT_OFF)
        # It keeps what its last user set until it loses power, and may start from a saved set.
        with self._translated("cannot load its default user set: "):
            camera.UserSetSelector.Value = "Default"
            camera.UserSetLoad.Execute()
        self._set([LOOKUP_TABLE_OFF])
        if pfs := self._settings.pfs.replace("{serial}", serial):
            self._pylon.FeaturePersistence.Load(pfs, camera.NodeMap, True)
        # A negotiated packet size would not fit the delays.
        camera.StreamGrabber.AutoPacketSize.TrySetValue(False)
        if (socket_kb := camera.StreamGrabber.SocketBufferSize).IsWritable():
            socket_kb.Value = min(socket_kb.Max, SOCKET_BUFFER_KB)
        self._ticks_per_s = camera.GevTimestampTickFrequency.Value
        self._set_and_verify(gige_features(self._settings, index, self._ticks_per_s))
        self._latch(tries=20, quickest_s=math.inf)

    def _latch(self, tries: int, quickest_s: float) -> None:
        """Tie the camera's clock to the host's. A slow answer says too little about when."""
        for _ in range(tries):
            before_s = time.monotonic()
            self._camera.GevTimestampControlLatch.Execute()
            if (took_s := time.monotonic() - before_s) < quickest_s:
                ticks, quickest_s = self._camera.GevTimestampValue.Value, took_s
                self._epoch_s = before_s + took_s / 2 - ticks / self._ticks_per_s
        self._latched_s = time.monotonic()

    def _retrieve(self, timeout_ms: int) -> Any:
        try:
            result = super()._retrieve(timeout_ms)
        except self._pylon.GenericException as error:
            if not self._camera.IsGrabbing():
                raise
            raise FrameLost(f"a damaged buffer: {summary(error)}") from error
        if result.IsValid():
            self._block_ids = self._block_ids[1], result.BlockID
        return result

    def _exposure(self, result: Any) -> Exposure:
        if not result.IsChunkDataAvailable():
            raise FrameLost("the frame has no timestamp")
        previous, block_id = self._block_ids
        return Exposure(
            self._epoch_s + result.ChunkTimestamp.Value / self._ticks_per_s,
            result.ChunkTriggerinputcounter.Value if self._settings.trigger == "line1" else 0,
            (block_id - previous - 1) % _BLOCK_IDS if block_id and previous else 0,
        )

    def check(self) -> None:
        super().check()
        if time.monotonic() - self._latched_s > _RELATCH_S:
            with self._translated():
                self._latch(tries=3, quickest_s=CLOCK_ERROR_S)

    def facts(self) -> dict[str, str]:
        with self._translated():
            return super().facts() | {
                "interface": self._camera.GetDeviceInfo().GetInterface(),
                "socket_kb": str(self._camera.StreamGrabber.SocketBufferSize.Value),
            }
