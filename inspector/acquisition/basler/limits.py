"""What real cameras can do, against what the settings ask of them."""

from pathlib import Path

from inspector.config import CameraSettings, Settings

READOUT_S = 0.0147  # of the acA1300-60gmNIR; a triggered exposure cannot overlap it
MOST_BLUR_PX = 2.0  # a 2 mm² spot is three pixels across
_LINK_BYTES_S = 125e6
_HEADERS_BYTES = 36  # IP, UDP and GigE Vision, within the packet's size
_ETHERNET_BYTES = 38  # header, checksum, preamble and gap, outside it
_RESERVE = 1.1  # for resends


def _packet_s(cameras: CameraSettings) -> float:
    return (cameras.packet_bytes + _ETHERNET_BYTES) / _LINK_BYTES_S


def packet_gap_s(cameras: CameraSettings) -> float:
    """Cameras that fire together share a link by leaving room for a packet from each other one."""
    return _packet_s(cameras) * (min(cameras.per_link, cameras.count) * _RESERVE - 1)


def frame_delay_s(cameras: CameraSettings, camera: int) -> float:
    return _packet_s(cameras) * (camera % cameras.per_link)


def blur_px(settings: Settings) -> float:
    mm = settings.cameras.exposure_us * settings.belt.speed_m_s / 1000
    return mm / settings.image.mm_per_px_along


def frame_s(settings: Settings) -> float:
    """From a trigger until the frame has arrived."""
    cameras = settings.cameras
    packets = cameras.width_px * cameras.height_px / (cameras.packet_bytes - _HEADERS_BYTES)
    transmission_s = (packets + 2) * (_packet_s(cameras) + packet_gap_s(cameras))
    return cameras.exposure_us / 1e6 + max(READOUT_S, transmission_s)


def refusals(settings: Settings) -> list[str]:
    cameras, found = settings.cameras, []
    if (blur := blur_px(settings)) > MOST_BLUR_PX:
        found.append(
            f"cameras.exposure_us = {cameras.exposure_us:g} smears a moving board over {blur:.1f} "
            f"rows, which hides small defects. Use {cameras.exposure_us / blur:.0f} or less, with "
            "more light."
        )
    if frame_s(settings) > settings.strip_period_s:
        found.append(
            f"a frame takes {1000 * frame_s(settings):.0f} ms to arrive, but one is due every "
            f"{1000 * settings.strip_period_s:.0f} ms. Slow the belt, or give each camera its own "
            "port and set cameras.per_link = 1."
        )
    for pfs in sorted({cameras.pfs.replace("{serial}", each.strip()) for each in cameras.serials}):
        if pfs and not Path(pfs).is_file():
            found.append(f"cameras.pfs: there is no file {pfs}. Check the path.")
    return found
