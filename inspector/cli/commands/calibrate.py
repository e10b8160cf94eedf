"""`inspector calibrate`: its options. The work is imported only when it runs."""

from pathlib import Path
from typing import Annotated, Literal

import typer
from typer import Option

from inspector.cli.commands.options import BitDepth, Config, Json
lazy from inspector.cli.calibrate import print_target, run_calibration
lazy from inspector.config import load_settings

_MOST_PRINT_ERROR = 0.1


def calibrate(
    config: Config = None,
    face: Annotated[Literal["top", "bottom"], Option(help="Whose station it is.")] = "top",
    target: Annotated[
        Path | None,
        Option(dir_okay=False, metavar="FILE.svg", help="Only write the target, for printing."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            dir_okay=False, metavar="FILE", show_default="cameras.calibration, or calibration.json"
        ),
    ] = None,
    frames: Annotated[
        Path | None,
        Option(exists=True, file_okay=False, metavar="DIR", help="Use shots that were saved."),
    ] = None,
    keep: Annotated[
        Path | None, Option(file_okay=False, metavar="DIR", help="Save the shots, for --frames.")
    ] = None,
    print_scale: Annotated[
        tuple[float, float],
        Option(metavar="ACROSS ALONG", help="The target's measured size over its stated size."),
    ] = (1.0, 1.0),
    json: Json = False,
    bit_depth: BitDepth = None,
) -> None:
    """Measure the cameras' flat field and geometry. With no cameras configured, simulate them."""
    if not all(abs(scale - 1) <= _MOST_PRINT_ERROR for scale in print_scale):
        raise typer.BadParameter("--print-scale takes two ratios near 1, such as 1.0005 0.9990.")
    if target and (out or frames or keep):
        raise typer.BadParameter("--target only writes the sheet. Calibrate in a second run.")
    if frames and keep:
        raise typer.BadParameter("the shots in --frames are saved already. Leave out --keep.")
    settings = load_settings(config)
    if face not in settings.faces:
        raise typer.BadParameter("this line has no bottom station. Set bottom.distance_mm first.")
    if target:
        print_target(settings, target, json)
    else:
        run_calibration(settings, face, out, frames, keep, print_scale, json)
