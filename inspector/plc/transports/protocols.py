"""The protocols, and opening a link in one of them. Only the chosen one's library is imported."""

import importlib
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Protocol, cast

from inspector.plc.transports.endpoint import Endpoint, parse_endpoint
from inspector.plc.transports.link import Link
from inspector.plc.transports.roles import ADAPTER, Side
from inspector.runtime.errors import InputError


@dataclass(frozen=True)
class Target:
    protocol: str
    address: str
    listens: bool
    certificates: Path | None = None
    orders: bool = False  # both blocks have their order words, which older PLC programs lack


@dataclass(frozen=True)
class Traits:
    port: int
    can_listen: bool
    options: Mapping[str, str]  # of an address to connect to, with their defaults


PROTOCOLS = {
    "modbus": Traits(502, True, {"unit": "1", "to": "0", "from": "100"}),
    "opcua": Traits(4840, True, {"prefix": "ns=2;s=Inspector"}),
    "s7": Traits(
        102, False, {"rack": "0", "slot": "1", "db": "1", "to": "0", "from": "64", "type": "pg"}
    ),
    "ethernetip": Traits(
        44818, False, {"slot": "0", "to": "Inspector_ToPlc", "from": "Inspector_FromPlc"}
    ),
}


class Transport(Protocol):
    """The module named after a protocol."""

    def check(self, endpoint: Endpoint, listens: bool) -> None: ...

    def open_end(self, endpoint: Endpoint, side: Side, listens: bool) -> Link: ...


def check_target(target: Target) -> None:
    """Raise InputError for whatever can be known to be wrong without the network."""
    resolve(target)


def open_link(target: Target) -> Link:
    """The adapter's end. LinkError if the PLC cannot be reached, LineError if we cannot listen."""
    transport, endpoint = resolve(target)
    return transport.open_end(endpoint, ADAPTER.sized(target.orders), target.listens)


def resolve(target: Target) -> tuple[Transport, Endpoint]:
    name, address = target.protocol, target.address
    if name not in PROTOCOLS:
        raise InputError(f"There is no protocol {name!r}. Choose one of {', '.join(PROTOCOLS)}.")
    traits = PROTOCOLS[name]
    if target.listens and not traits.can_listen:
        raise InputError(f"With {name} the PLC is the server. Use --connect with its address.")
    if name == "opcua":
        place, mark, query = address.removeprefix("opc.tcp://").partition("?")
        address = place.removesuffix("/") + mark + query
    elif target.certificates is not None:
        raise InputError(f"{name} has no encryption. Leave out --certificates, or use opcua.")
    options = {} if target.listens else traits.options
    endpoint = parse_endpoint(address, traits.port, options, target.certificates)
    endpoint = replace(endpoint, orders=target.orders)
    try:
        transport = cast(Transport, importlib.import_module(f"inspector.plc.transports.{name}"))
    except ImportError as error:
        raise InputError(
            f"The library for {name} is not installed ({error}). Run pip install '.[{name}]' "
            "in the checkout, or with the wheel's path for the dot."
        ) from error
    transport.check(endpoint, target.listens)
    return transport, endpoint
