"""Commands that run a line, or prepare one."""

from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from inspector.cli.commands.options import (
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
) -> None:
    """Run the real service on a simulated line."""
    from inspector.cli.demo import demo_settings, run_demo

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
            "stop_every": stop_every,
        },
    }
    run_demo(demo_settings(options, bool(images)), plc, boards, images, pictures, console, json)


def run(config: Config = None) -> None:
    """Run the service. With no cameras configured it runs on the emulator."""
    from inspector.cli.run import run_service

    run_service(config)


def plc(
    protocol: Annotated[
        Protocol, Argument(metavar="PROTOCOL", help="modbus, opcua, s7 or ethernetip.")
    ],
    service: Annotated[
        str, Option(metavar="ENDPOINT", help="Where the service publishes.")
    ] = "tcp://127.0.0.1:5555",
    listen: Annotated[str | None, Option(metavar="HOST:PORT", help="Be the server.")] = None,
    connect: Annotated[str | None, Option(metavar="ADDRESS", help="Be the PLC's client.")] = None,
    name: Annotated[
        str | None, Option(help="Each adapter of a line needs its own.", show_default="PROTOCOL")
    ] = None,
    keys: Annotated[
        Path | None, Option(metavar="DIR", help="This client's folder from `inspector keys`.")
    ] = None,
    certificates: Annotated[
        Path | None, Option(metavar="DIR", help="For signed and encrypted OPC UA.")
    ] = None,
    low_word_first: Annotated[
        bool, Option("--low-word-first", help="The order of 32-bit board IDs.")
    ] = False,
    test_pattern: Annotated[
        bool, Option("--test-pattern", help="Show the word order, and fire the gate once.")
    ] = False,
) -> None:
    """Carry a line's verdicts to a PLC."""
    from inspector.cli.plc import run_adapter, run_pattern
    from inspector.plc.adapter import Adapter
    from inspector.plc.protocols import Target

    if (listen is None) == (connect is None):
        raise typer.BadParameter("give either --listen or --connect.")
    target = Target(protocol, listen or connect or "", listen is not None, certificates)
    if test_pattern:
        run_pattern(target, low_word_first)
    else:
        run_adapter(Adapter(target, service, name or protocol, keys, low_word_first))


def keys(
    folder: Annotated[Path, Argument(file_okay=False, metavar="DIR")],
    client: Annotated[
        list[str] | None, Option(metavar="NAME", help="Make and allow a key for this client.")
    ] = None,
) -> None:
    """Make the keys that a line needs to publish off loopback."""
    from inspector.cli.plc import write_keys

    write_keys(folder, client or [])


def doctor(config: Config = None, json: Json = False) -> None:
    """Check cameras, network, memory, disk, recipe and time budget. Stop the service first."""
    from inspector.cli.doctor import run_doctor

    run_doctor(config, json)
