"""`inspector calibrate`: the prompts and the report."""

import json as json_text
import sys
from collections.abc import Iterator
from pathlib import Path

from pydantic import BaseModel

from inspector.acquisition.calibration.fitting import CalibrationReport, check_shot
from inspector.acquisition.calibration.procedure import calibrate, instructions, take_shot
from inspector.acquisition.calibration.shots import Shot, ShotName, read_shots
from inspector.acquisition.calibration.target import target_for, write_target
from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.config import Settings
from inspector.protocol.messages import Face
from inspector.runtime.errors import InputError
from inspector.runtime.images import printable
lazy from inspector.simulation.rig.commissioning import Commissioning
lazy from inspector.simulation.rig.optics import Optics
lazy from inspector.simulation.rig.stations import simulated_station


class _Sheet(BaseModel):
    file: str
    span_across_mm: float
    span_along_mm: float


def print_target(settings: Settings, path: Path, json: bool) -> None:
    write_target(target := target_for(settings), path)
    across_mm, along_mm = target.span_mm
    if json:
        output.print_json(
            _Sheet(file=printable(path), span_across_mm=across_mm, span_along_mm=along_mm)
        )
        return
    output.out.print(
        f"The target is in {printable(path)}. Print it at 100% on matt paper. The centres of its "
        f"outermost dots must be {across_mm:g} mm apart across and {along_mm:g} mm along: if they "
        "are not, calibrate with --print-scale."
    )


def run_calibration(
    line: Settings,
    face: Face,
    out: Path | None,
    frames: Path | None,
    keep: Path | None,
    print_scale: tuple[float, float],
    json: bool,
) -> None:
    output.start_logging()
    settings = line.station(face)
    simulated = not frames and not settings.cameras.serials
    compile_once(simulator=simulated)
    if frames:
        shots = _saved(frames, settings)
    else:
        shots = _simulated(line, face) if simulated else _guided(settings, face)
    report = calibrate(settings, shots, simulated, out, keep, print_scale, face)
    if json:
        output.print_json(report)
    else:
        _print_report(report, line, face)


def _saved(folder: Path, settings: Settings) -> Iterator[tuple[ShotName, Shot]]:
    yield from read_shots(folder, settings.cameras).items()


def _simulated(line: Settings, face: Face) -> Iterator[tuple[ShotName, Shot]]:
    output.aside.print(
        "No cameras are configured (cameras.serials), so this calibrates the simulated rig."
    )
    settings = simulated_station(line, face)
    yield from Commissioning(settings, Optics(settings)).shots().items()


def _guided(settings: Settings, face: Face) -> Iterator[tuple[ShotName, Shot]]:
    steps = instructions(settings, face)
    for number, (name, step) in enumerate(steps.items(), 1):
        while True:
            output.aside.print(f"{number} of {len(steps)}. {step} Then press Enter.")
            if not sys.stdin.readline():
                raise InputError(
                    "the input ended before the last shot. Run this in a terminal, or use --frames."
                )
            shot = take_shot(settings)
            try:
                check_shot(name, shot, settings)
            except InputError as error:
                output.error(error)
            else:
                yield name, shot
                break


def _print_report(report: CalibrationReport, settings: Settings, face: Face) -> None:
    heading = ["Camera", "Residual", "mm/px", "Turned", "Light", "Bad pixels", "Spare rows"]
    rows = [
        [
            str(number),
            f"{camera.residual_px:.3f} px",
            f"{camera.mm_per_px_across:.4f}",
            f"{camera.turn_degrees:+.2f}°",
            f"{camera.dimmest:.0%} to {camera.brightest:.0%}",
            str(camera.bad_pixels),
            str(camera.most_rows_late),
        ]
        for number, camera in enumerate(report.cameras)
    ]
    output.print_tables([("Simulated cameras" if report.simulated else "Cameras", heading, rows)])
    seams = "no dot lay in an overlap" if report.seam_px is None else f"{report.seam_px:.2f} px"
    spare_rows = min(camera.most_rows_late for camera in report.cameras)
    spare_ms = spare_rows * settings.image.mm_per_px_along / settings.belt.speed_m_s
    lines = [
        f"Residual: {report.residual_px:.3f} px. Worst dot in a seam: {seams}.",
        f"Flat field's residual: {max(each.flat_residual for each in report.cameras):.2%}.",
        f"The target lay {abs(report.target_askew_degrees):.2f}° askew, which is allowed for.",
        f"Trigger every {report.strip_mm:.2f} mm of belt, at most {spare_ms:.1f} ms late.",
        "",
        "Put these in the line's settings:",
        "",
        "[belt]" if face == "top" else "[bottom]",
        f"grey = {report.belt_grey}",
        *(["[cameras]"] if face == "top" else []),
        f"calibration = {json_text.dumps(report.file, ensure_ascii=False)}",
    ]
    if report.simulated:
        lines += ["[simulation]", 'rig = "imperfect"', f"seed = {settings.simulation.seed}"]
    output.out.print("\n".join(lines), soft_wrap=True)
