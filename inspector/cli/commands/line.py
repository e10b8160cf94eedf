"""Commands that run a line, or check one."""

from pathlib import Path
from typing import Annotated, Any, Literal

from typer import Option

from inspector.cli.commands.options import (
    BitDepth,
    Config,
    Decors,
    Json,
    Protocol,
    RecipePath,
    Seed,
)


def demo(
    boards: Annotated[
        int | None, Option(min=1, metavar="N", show_default="12, or each image once")
    ] = None,
    speed: Annotated[float, Option(metavar="M_S", help="The belt's speed in m/s.")] = 1.0,
    images: Annotated[
        Path | None, Option(exists=True, metavar="DIR", help="Put your own images on the belt.")
    ] = None,
    recipe: RecipePath = None,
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
    seed: Seed = 0,
    json: Json = False,
    bit_depth: BitDepth = None,
) -> None:
    """Run the real service on a simulated line."""
    from inspector.cli.demo import run_demo
    from inspector.simulation.demo import demo_settings

    options: dict[str, dict[str, Any]] = {
        "line": {"recipe": recipe and str(recipe), "mode": "shadow" if shadow else None},
        "belt": {"speed_m_s": speed},
        "publish": {"endpoint": publish},
        "metrics": {"address": metrics},
        "records": {"folder": records and str(records)},
        "simulation": {
            "seed": seed,
            "decors": decors or None,
            "rig": rig,
            "speed_change": speed_change,
            "speed_error": speed_error,
            "stop_every": stop_every,
        },
    }
    settings = demo_settings(options, bool(images))
    run_demo(settings, plc, boards, images, bit_depth, pictures, console, json)


def run(config: Config = None) -> None:
    """Run the service. With no cameras configured it runs on the emulator."""
    from inspector.cli.run import run_service

    run_service(config)


def doctor(config: Config = None, json: Json = False) -> None:
    """Check cameras, trigger, network, memory, disk, recipe and time budget.

    Stop the service first. With an encoder on Line1, keep the belt moving.
    """
    from inspector.cli.doctor import run_doctor

    run_doctor(config, json)
