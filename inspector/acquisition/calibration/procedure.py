"""Calibrating a line: what the engineer does before each shot, and what becomes of the shots."""

from collections.abc import Iterator
from pathlib import Path

from inspector.acquisition.calibration.fitting import CalibrationReport, fit_calibration
from inspector.acquisition.calibration.geometry import LEAST_TRAVEL
from inspector.acquisition.calibration.shots import Shot, ShotName, Shots, mean_frame, write_shot
from inspector.acquisition.calibration.storage import check_destination, save_calibration
from inspector.acquisition.snapshot import visit_cameras
from inspector.config import Settings
from inspector.protocol.messages import Face
from inspector.runtime.errors import InputError, LineError
from inspector.runtime.images import printable

_FRAMES = 8


def instructions(settings: Settings, face: Face = "top") -> dict[ShotName, str]:
    step_mm = 2 * LEAST_TRAVEL * settings.cameras.height_px * settings.image.mm_per_px_along
    onto = "to" if face == "top" else "flat to the underside of"
    return {
        "belt": "Stop the service and the belt. Leave the belt bare, with the lights on.",
        "target-1": f"Tape the target {onto} a board, long side across the belt. Lay it with "
        f"its middle about {step_mm / 2:.0f} mm before the middle of the view.",
        "target-2": f"Without touching the target, run the belt forward about {step_mm:.0f} mm.",
        "plain-1": "Replace it with a clean, plain, pale board of full width.",
        "plain-2": f"Run the belt forward about {step_mm:.0f} mm, so that the board still fills "
        "the view.",
    }


def take_shot(settings: Settings) -> Shot:
    """Of whatever lies still under the cameras."""
    visits = visit_cameras(settings, _FRAMES)
    for visit in visits:
        if visit.problem:
            raise LineError(
                f"camera {visit.serial}: {visit.problem}. Stop the service if it runs, and try "
                "`inspector doctor`."
            )
    return [mean_frame(visit.frames) for visit in visits]


def calibrate(
    settings: Settings,
    coming: Iterator[tuple[ShotName, Shot]],
    simulated: bool,
    out: Path | None,
    keep: Path | None,
    print_scale: tuple[float, float],
    face: Face = "top",
) -> CalibrationReport:
    """Fit and save. No shot is asked for until the destinations are known to be usable."""
    # A trial on simulated cameras must not replace what was measured on real ones.
    usual = "calibration.json" if face == "top" else f"calibration-{face}.json"
    path = out or Path(f"simulated-{usual}" if simulated else settings.cameras.calibration or usual)
    check_destination(path)
    if simulated and keep and any(keep.glob("*")):
        raise InputError(f"{keep} is not empty, and these shots are simulated. Use a new folder.")
    shots: Shots = {}
    for name, shot in coming:
        shots[name] = shot
        if keep:
            write_shot(keep, name, shot)
    calibration, report = fit_calibration(shots, settings, print_scale)
    save_calibration(calibration, path)
    return report.model_copy(update={"file": printable(path.absolute()), "simulated": simulated})
