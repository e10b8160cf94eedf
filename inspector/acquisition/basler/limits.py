"""What real cameras can do, against what the settings ask of them."""

from pathlib import Path

from inspector.acquisition.basler.bandwidth import transmission_s
from inspector.config import Settings

READOUT_S = 0.0147  # of the acA1300-60gmNIR; a triggered exposure cannot overlap it
MOST_BLUR_PX = 2.0  # a 2 mm² spot is three pixels across


def blur_px(settings: Settings) -> float:
    mm = settings.cameras.exposure_us * settings.belt.speed_m_s / 1000
    return mm / settings.image.mm_per_px_along


def frame_s(settings: Settings) -> float:
    """From a trigger until the frame has arrived."""
    return settings.cameras.exposure_us / 1e6 + max(READOUT_S, transmission_s(settings.cameras))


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
