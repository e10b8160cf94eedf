"""EtherNet/IP explicit messaging, as a client: each block is an INT array tag in the PLC."""

import re
import socket
import struct
from typing import Any

from pylogix import PLC

from inspector.plc.transports.endpoint import Endpoint
from inspector.plc.transports.link import FROM_PLC, TIMEOUT_S, TO_PLC, Block, Link, Words
from inspector.plc.transports.roles import GOODBYE_S, ClientLink, Side
from inspector.runtime.errors import InputError

INT = 0xC3  # CIP's signed 16-bit type
HEADER = struct.Struct("<HHII8sI")  # command, length, session, status, context, options
CONNECTION_BYTES = 504  # every Logix accepts this; a larger size may need a second attempt

_NAME = r"[A-Za-z_][A-Za-z0-9_]{0,39}"
_TAG = re.compile(rf"(Program:)?{_NAME}(\.{_NAME})*")


def tag(endpoint: Endpoint, block: Block) -> str:
    name = endpoint.options["to" if block.is_to_plc else "from"]
    if not _TAG.fullmatch(name):
        raise InputError(
            f"{name!r} is not a tag name. Name a whole INT array, "
            "such as Inspector_ToPlc or Program:Main.Inspector.ToPlc."
        )
    return name


def slot(endpoint: Endpoint) -> int | None:
    """None for a controller without a backplane: a Micro800 refuses any route."""
    if endpoint.options["slot"].lower() == "none":
        return None
    try:
        return endpoint.number("slot", 0, 255)
    except InputError as error:
        raise InputError(f"{error} For a Micro800, give slot=none.") from error


def receive_frame(sock: socket.socket) -> bytes:
    frame, size = b"", HEADER.size
    while len(frame) < size:
        if not (part := sock.recv(size - len(frame))):
            raise ConnectionError("the peer closed the connection")
        frame += part
        if len(frame) == HEADER.size:
            size += HEADER.unpack(frame)[1]
    return frame


def check(endpoint: Endpoint, listens: bool) -> None:
    endpoint.require_ipv4("ethernetip")
    slot(endpoint)
    if tag(endpoint, TO_PLC).lower() == tag(endpoint, FROM_PLC).lower():
        raise InputError("to= and from= name the same tag. Give each block an array of its own.")


def open_end(endpoint: Endpoint, side: Side, listens: bool) -> Link:
    return LogixClient(endpoint, side)


class LogixClient(ClientLink):
    remedy = (
        "Check the cable, the address and slot (slot=none for a Micro800), and that both tags "
        "are INT arrays, long enough, with external access Read/Write."
    )

    def __init__(self, endpoint: Endpoint, side: Side) -> None:
        self._read_tag, self._written_tag = tag(endpoint, side.reads), tag(endpoint, side.writes)
        self._plc = PLC(slot=slot(endpoint) or 0, timeout=TIMEOUT_S, port=endpoint.port)
        self._plc.Micro800 = slot(endpoint) is None
        self._plc.ConnectionSize = CONNECTION_BYTES
        super().__init__(endpoint, side)

    def _connect(self) -> None:
        connection = self._plc.conn
        # The library's own receiver spins for ever if the peer dies in the middle of a reply.
        connection.receive_data = lambda: receive_frame(connection.Socket)
        # It also takes a name's first address, which may be IPv6, for an IPv4 socket.
        self._plc.IPAddress = socket.gethostbyname(self._endpoint.host)
        connected, cause = connection.connect()
        if not connected:
            raise ConnectionError(cause)
        connection.Socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        for name in (self._read_tag, self._written_tag):
            _value(self._plc.Read(name))
            if self._plc.KnownTags[name][0] != INT:
                raise TypeError(f"{name} is not an INT array")

    def _read(self) -> Words:
        values = _value(self._plc.Read(self._read_tag, len(self._side.reads.words)))
        return tuple(value & 0xFFFF for value in values)

    def _write(self, words: Words) -> None:
        signed = [word - 0x10000 if word & 0x8000 else word for word in words]
        _value(self._plc.Write(self._written_tag, signed))

    def _disconnect(self) -> None:
        if (sock := self._plc.conn.Socket) and sock.fileno() >= 0:
            sock.settimeout(GOODBYE_S)
        self._plc.Close()


def _value(response: Any) -> Any:
    if response.Status != "Success":
        raise ConnectionError(f"{response.TagName}: {response.Status}")
    return response.Value
