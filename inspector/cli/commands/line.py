"""Commands that run a line, or check one."""

import logging
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Option
lazy from rich.table import Table
lazy from rich.text import Text

from inspector.cli.commands.options import (
    BitDepth,
    Config,
    Decors,
    Json,
    MmPerPx,
    Protocol,
    RecipePath,
)
lazy from inspector.cli import output
lazy from inspector.cli.compiling import compile_once
lazy from inspector.cli.demo import run_demo
lazy from inspector.config import Pitch, load_settings
lazy from inspector.runtime.files import scratch_folder
lazy from inspector.service.monitoring.doctor import examine
lazy from inspector.service.startup import line_inspector, run_on_cameras
lazy from inspector.simulation.demo import demo_load
lazy from inspector.simulation.demo_line import DemoWishes, demo_settings
lazy from inspector.simulation.line import run_endless

log = logging.getLogger(__name__)

_STYLES = {"ok": "green", "warn": "yellow", "fail": "bold red"}


def demo(
    boards: Annotated[
        int | None, Option(min=1, metavar="N", show_default="12, or each image once")
    ] = None,
    speed: Annotated[
        float | None, Option(metavar="M_S", help="The belt's speed in m/s.", show_default="1")
    ] = None,
    config: Annotated[
        Path | None, Option(metavar="FILE", help="Simulate the line that these settings describe.")
    ] = None,
    images: Annotated[
        Path | None, Option(exists=True, metavar="DIR", help="Put your own images on the belt.")
    ] = None,
    bottom_images: Annotated[
        Path | None, Option(exists=True, metavar="DIR", help="Their undersides, in the same order.")
    ] = None,
    both_faces: Annotated[
        bool, Option("--both-faces", help="Add a station for the underside.")
    ] = False,
    recipe: RecipePath = None,
    mm_per_px: MmPerPx = None,
    decors: Decors = None,
    publish: Annotated[
        str, Option(metavar="ENDPOINT", show_default="a free port on loopback")
    ] = "tcp://127.0.0.1:*",
    pictures: Annotated[
        Path, Option(file_okay=False, metavar="DIR", help="Where annotated boards are saved.")
    ] = Path("demo-boards"),
    metrics: Annotated[
        str | None, Option(metavar="HOST:PORT", help="Serve Prometheus metrics here.")
    ] = None,
    console: Annotated[
        str | None, Option(metavar="HOST:PORT", show_default="a free port, if it is installed")
    ] = None,
    belt: Annotated[
        Literal["dark", "grey", "white", "rollers"] | None,
        Option(help="What carries the boards.", show_default="dark"),
    ] = None,
    rig: Annotated[
        Literal["perfect", "imperfect"] | None,
        Option(help="The cameras and their light.", show_default="imperfect, and calibrated"),
    ] = None,
    speed_change: Annotated[
        float | None, Option(metavar="SHARE", help="Let the belt slow by up to this share.")
    ] = None,
    speed_error: Annotated[
        float | None,
        Option(metavar="SHARE", help="Run the belt this much faster than the line believes."),
    ] = None,
    stop_every: Annotated[
        int | None, Option(metavar="N", help="Stop the belt under every Nth board.")
    ] = None,
    plc: Annotated[
        Protocol | None, Option(help="Add an adapter, and a simulated PLC with its gate.")
    ] = None,
    shadow: Annotated[bool, Option("--shadow", help="Have that PLC bypass its gate.")] = False,
    records: Annotated[
        Path | None, Option(file_okay=False, metavar="DIR", help="Keep the journal, here.")
    ] = None,
    seed: Annotated[
        int | None, Option(min=0, metavar="S", help="The same seed gives the same boards.")
    ] = None,
    json: Json = False,
    bit_depth: BitDepth = None,
) -> None:
    """Run the real service on a simulated line."""
    options: dict[str, dict[str, Any]] = {
        "line": {"recipe": recipe and str(recipe), "mode": "shadow" if shadow else None},
        "belt": {"speed_m_s": speed},
        "publish": {"endpoint": publish},
        "metrics": {"address": metrics},
        "records": {"folder": records and str(records)},
        "simulation": {
            "seed": seed,
            "decors": decors or None,
            "belt": belt,
            "rig": rig,
            "speed_change": speed_change,
            "speed_error": speed_error,
            "stop_every": stop_every,
        },
    }
    output.start_logging()
    pitch = None if mm_per_px is None else Pitch.read(mm_per_px)
    wishes = DemoWishes(options, config, pitch, both_faces or bool(bottom_images))
    load = replace(demo_load(boards, images, bottom_images, bit_depth), to_the_gate=bool(plc))
    with scratch_folder("recipes") as recipes:
        settings = demo_settings(wishes, load, recipes)
        load = replace(load, encoder=not config or settings.cameras.trigger == "line1")
        run_demo(settings, plc, load, pictures, console, json)


def run(config: Config = None) -> None:
    """Run the service. With no cameras configured it runs on the emulator."""
    output.start_logging(logging.INFO)
    settings = load_settings(config)
    inspector = line_inspector(settings)
    compile_once(simulator=not settings.cameras.serials)
    if settings.cameras.serials:
        run_on_cameras(settings, inspector)
        return
    log.warning(
        "No cameras are configured (cameras.serials), so this runs on pylon's emulator with a "
        "simulated belt. Every verdict is marked simulated."
    )
    run_endless(settings, inspector)


def doctor(config: Config = None, json: Json = False) -> None:
    """Check cameras, trigger, network, memory, disk, recipe and time budget.

    Stop the service first. With an encoder on Line1, keep the belt moving.
    """
    output.start_logging()
    compile_once()
    checks = list(examine(load_settings(config)))
    table = Table("", "Check", "Finding", box=None, pad_edge=False)
    for each in checks:
        if json:
            output.print_json(each)
        words = Text.assemble(each.finding, (each.remedy and f"\n{each.remedy}", "bold"))
        table.add_row(Text(each.state.upper(), _STYLES[each.state]), Text(each.check), words)
    if not json:
        output.out.print(table)
    raise typer.Exit(any(each.state == "fail" for each in checks))
