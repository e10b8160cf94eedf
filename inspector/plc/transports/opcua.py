"""OPC UA, as server or client. Off loopback it is always signed and encrypted."""

from inspector.plc.transports.certificates import own_identity
from inspector.plc.transports.endpoint import Endpoint
from inspector.plc.transports.link import Link
from inspector.plc.transports.opcua_client import OpcUaClient
from inspector.plc.transports.opcua_nodes import parse_prefix
from inspector.plc.transports.opcua_server import OpcUaServer
from inspector.plc.transports.roles import Side, silence
from inspector.protocol.addresses import is_loopback
from inspector.runtime.errors import InputError

silence("asyncua")


def check(endpoint: Endpoint, listens: bool) -> None:
    parse_prefix(endpoint)
    if endpoint.certificates is not None:
        own_identity(endpoint.certificates, endpoint.host if listens else None)
    elif not is_loopback(endpoint.host):
        raise InputError(
            f"OPC UA on {endpoint} leaves this machine, so it must be signed and encrypted. "
            "Add --certificates FOLDER; the inspector's certificate is made there on first use."
        )


def open_end(endpoint: Endpoint, side: Side, listens: bool) -> Link:
    return OpcUaServer(endpoint, side) if listens else OpcUaClient(endpoint, side)
