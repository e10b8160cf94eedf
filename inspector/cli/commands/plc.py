"""Commands that connect a line to a PLC and to other computers."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from inspector.cli.commands.options import Protocol
lazy from inspector.cli import output
lazy from inspector.cli.plc import run_adapter, run_pattern
lazy from inspector.plc.adapter import Adapter
lazy from inspector.plc.transports.protocols import Target
lazy from inspector.protocol.keys import make_keys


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
        str | None,
        Option(
            "--name",
            metavar="NAME",
            help="Each adapter of a line needs its own.",
            show_default="PROTOCOL",
        ),
    ] = None,
    keys: Annotated[
        Path | None, Option(metavar="DIR", help="This client's folder from `inspector keys`.")
    ] = None,
    certificates: Annotated[
        Path | None, Option(metavar="DIR", help="For signed and encrypted OPC UA.")
    ] = None,
    low_word_first: Annotated[
        bool, Option("--low-word-first", help="The order of words in 32-bit numbers.")
    ] = False,
    orders: Annotated[
        bool, Option("--orders", help="Both blocks end in the words for orders.")
    ] = False,
    test_pattern: Annotated[
        bool, Option("--test-pattern", help="Show the word order, and fire the gate once.")
    ] = False,
) -> None:
    """Carry a line's verdicts to a PLC."""
    if (listen is None) == (connect is None):
        raise typer.BadParameter("give either --listen or --connect.")
    target = Target(protocol, listen or connect or "", listen is not None, certificates, orders)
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
    theirs = make_keys(folder, client or [])
    output.out.print(f'In the settings: [publish] keys = "{folder.absolute()}"', soft_wrap=True)
    for own in theirs:
        output.out.print(f"Move {own} to that client, and give it as --keys.", soft_wrap=True)
