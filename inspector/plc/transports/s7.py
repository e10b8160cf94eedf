"""Siemens S7, as a client: both blocks lie in one data block of the PLC."""

import struct
from dataclasses import dataclass

from snap7.client import Client
from snap7.connection import ISOTCPConnection

from inspector.plc.transports.endpoint import Endpoint
from inspector.plc.transports.link import TIMEOUT_S, Block, Link, Words
from inspector.plc.transports.roles import ClientLink, Side, silence
from inspector.runtime.errors import InputError

CONNECTION_TYPES = {"pg": 1, "op": 2, "basic": 3}  # a CPU reserves connections for each

silence("snap7")


@dataclass(frozen=True)
class BlockAddresses:
    rack: int
    slot: int
    db: int
    to_byte: int
    from_byte: int

    def span(self, block: Block) -> slice:
        """In bytes of the data block."""
        start = self.to_byte if block.is_to_plc else self.from_byte
        return slice(start, start + 2 * len(block.words))


def layout(endpoint: Endpoint) -> BlockAddresses:
    to_size, from_size = 2 * len(endpoint.to_plc.words), 2 * len(endpoint.from_plc.words)
    to, back = endpoint.starts(to_size, from_size, limit=65534)
    if to % 2 or back % 2:
        raise InputError(f"S7 words start at even bytes. Change to={to} or from={back}.")
    rack, slot = endpoint.number("rack", 0, 7), endpoint.number("slot", 0, 31)
    return BlockAddresses(rack, slot, endpoint.number("db", 1, 65535), to, back)


def to_bytes(words: Words) -> bytearray:
    return bytearray(struct.pack(f">{len(words)}H", *words))


def to_words(data: bytearray) -> Words:
    return struct.unpack(f">{len(data) // 2}H", data)


def check(endpoint: Endpoint, listens: bool) -> None:
    endpoint.require_ipv4("s7")
    endpoint.choice("type", CONNECTION_TYPES)
    layout(endpoint)


def open_end(endpoint: Endpoint, side: Side, listens: bool) -> Link:
    return S7Client(endpoint, side)


class S7Client(ClientLink):
    remedy = (
        "Check the cable, the address, rack and slot, that the PLC permits PUT/GET and has a free "
        "connection of this type (pg, op or basic), and that the data block is long enough "
        "and not optimised."
    )

    def __init__(self, endpoint: Endpoint, side: Side) -> None:
        self._layout = layout(endpoint)
        self._client = Client()
        super().__init__(endpoint, side)

    def _connect(self) -> None:
        # Client.connect waits 5 s whatever its parameters say, so take its steps here.
        client = self._client
        client.connection_type = self._endpoint.choice("type", CONNECTION_TYPES)
        cpu = client.connection_type << 8 | self._layout.rack << 5 | self._layout.slot
        client.connection = ISOTCPConnection(
            self._endpoint.host, self._endpoint.port, client.local_tsap, cpu
        )
        client.connection.connect(TIMEOUT_S)
        client._setup_communication()
        client.connected = True

    def _read(self) -> Words:
        span = self._layout.span(self._side.reads)
        return to_words(self._client.db_read(self._layout.db, span.start, span.stop - span.start))

    def _write(self, words: Words) -> None:
        start = self._layout.span(self._side.writes).start
        self._client.db_write(self._layout.db, start, to_bytes(words))

    def _disconnect(self) -> None:
        connection = self._client.connection
        sock = connection.socket if connection else None
        self._client.disconnect()
        if sock:
            sock.close()  # the library skips this when its goodbye cannot be sent
