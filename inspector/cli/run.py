"""`inspector run`"""

import logging
from pathlib import Path

from inspector.cli import output
from inspector.cli.compiling import compile_once
from inspector.config import load_settings
from inspector.service.startup import line_inspector, run_on_cameras

log = logging.getLogger(__name__)


def run_service(config: Path | None) -> None:
    output.start_logging(logging.INFO)
    settings = load_settings(config)
    inspector = line_inspector(settings)
    compile_once(simulator=not settings.cameras.serials)
    if settings.cameras.serials:
        run_on_cameras(settings, inspector)
        return
    from inspector.simulation.line import run_endless

    log.warning(
        "No cameras are configured (cameras.serials), so this runs on pylon's emulator with a "
        "simulated belt. Every verdict is marked simulated."
    )
    run_endless(settings, inspector)
