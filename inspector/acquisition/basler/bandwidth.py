"""Cameras that fire together share a gigabit link by taking turns, packet by packet."""

from inspector.config import CameraSettings

_LINK_BYTES_S = 125e6
_HEADERS_BYTES = 36  # IP, UDP and GigE Vision, within the packet's size
_ETHERNET_BYTES = 38  # header, checksum, preamble and gap, outside it
_RESERVE = 1.1  # for resends


def packet_s(cameras: CameraSettings) -> float:
    return (cameras.packet_bytes + _ETHERNET_BYTES) / _LINK_BYTES_S


def _sharing(cameras: CameraSettings) -> int:
    return min(cameras.per_link, cameras.count)


def packet_gap_s(cameras: CameraSettings) -> float:
    """Room for one packet from each of the others."""
    return packet_s(cameras) * (_sharing(cameras) * _RESERVE - 1)


def frame_delay_s(cameras: CameraSettings, camera: int) -> float:
    return packet_s(cameras) * (camera % _sharing(cameras))


def transmission_s(cameras: CameraSettings) -> float:
    packets = cameras.width_px * cameras.height_px / (cameras.packet_bytes - _HEADERS_BYTES)
    return (packets + 2) * (packet_s(cameras) + packet_gap_s(cameras))
