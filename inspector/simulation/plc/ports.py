"""The PLC's end of a link, speaking the real protocol."""

import socket

from inspector.plc.transports.link import Link
from inspector.plc.transports.protocols import PROTOCOLS, Target, resolve
from inspector.plc.transports.roles import PLC
from inspector.protocol.addresses import LOOPBACK
lazy from inspector.simulation.plc.logix_server import LogixServer
lazy from inspector.simulation.plc.s7_server import S7Server


def open_plc_end(target: Target) -> Link:
    """The end opposite to an adapter with this target: it reads TO_PLC and writes FROM_PLC."""
    transport, endpoint = resolve(target)
    if target.protocol == "s7":
        return S7Server(endpoint)
    if target.protocol == "ethernetip":
        return LogixServer(endpoint)
    return transport.open_end(endpoint, PLC.sized(target.orders), not target.listens)


def loopback_target(protocol: str, listens: bool | None = None) -> Target:
    """On a free port. Unless told otherwise, the adapter listens where the protocol lets it."""
    with socket.create_server((LOOPBACK, 0)) as probe:
        port = probe.getsockname()[1]
    if listens is None:
        listens = protocol in PROTOCOLS and PROTOCOLS[protocol].can_listen
    return Target(protocol, f"{LOOPBACK}:{port}", listens)
