"""A simulated Logix PLC's two INT arrays: just enough EtherNet/IP to read and write them."""

import socket
import struct
import threading
from contextlib import suppress

from inspector.plc.transports.endpoint import Endpoint
from inspector.plc.transports.ethernetip import HEADER, INT, receive_frame, slot, tag
from inspector.plc.transports.link import FROM_PLC, TO_PLC, Words
from inspector.plc.transports.roles import cannot_listen

REGISTER, UNCONNECTED, CONNECTED = 0x65, 0x6F, 0x70  # encapsulation commands
READ_TAG, WRITE_TAG, FORWARD_CLOSE, FORWARD_OPEN = 0x4C, 0x4D, 0x4E, 0x54  # CIP services
OK, BAD_PATH, UNSUPPORTED, TOO_LITTLE_DATA, BAD_PARAMETER = 0x00, 0x04, 0x08, 0x13, 0x20
SYMBOL = 0x91
BACKPLANE = 1
MESSAGE_ROUTER = bytes([0x20, 0x02, 0x24, 0x01])
ITEMS = struct.Struct("<IHHHH")  # interface, timeout, item count, address type, address length


class LogixServer:
    """Each access to an array is one slice operation, so no thread sees half a block."""

    def __init__(self, endpoint: Endpoint) -> None:
        self._to_plc = bytearray(2 * len(endpoint.to_plc.words))
        self._from_plc = bytearray(2 * len(endpoint.from_plc.words))
        route = b"" if (at := slot(endpoint)) is None else bytes([BACKPLANE, at])
        self._connection_path = route + MESSAGE_ROUTER
        self._tags = {
            tag(endpoint, TO_PLC).lower(): self._to_plc,
            tag(endpoint, FROM_PLC).lower(): self._from_plc,
        }
        try:
            self._listener = socket.create_server((endpoint.host, endpoint.port))
        except OSError as error:
            raise cannot_listen(endpoint, error) from error
        self._clients: dict[socket.socket, threading.Thread] = {}
        self._acceptor = threading.Thread(target=self._accept, name="logix", daemon=True)
        self._acceptor.start()

    def read(self) -> Words:
        return struct.unpack(f"<{len(self._to_plc) // 2}H", self._to_plc[:])

    def write(self, words: Words) -> None:
        self._from_plc[:] = struct.pack(f"<{len(words)}H", *words)

    def close(self) -> None:
        _end(self._listener, self._acceptor)
        for wire, thread in self._clients.copy().items():
            _end(wire, thread)

    def _accept(self) -> None:
        with suppress(OSError):
            while True:
                wire, _ = self._listener.accept()
                thread = threading.Thread(target=self._serve, args=(wire,), daemon=True)
                self._clients[wire] = thread
                thread.start()

    def _serve(self, wire: socket.socket) -> None:
        # A client that sends nonsense loses its connection.
        with wire, suppress(OSError, struct.error, IndexError, ValueError):
            wire.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            their_id = bytes(4)
            while True:
                frame = receive_frame(wire)
                command, _, _, _, context, _ = HEADER.unpack_from(frame)
                body = frame[HEADER.size :]
                if command == UNCONNECTED:
                    request = body[ITEMS.size + 4 :]
                    if request[0] == FORWARD_OPEN:
                        their_id = request[12:16]
                    body = _items(0x00, b"", 0xB2, self._answer(request))
                elif command == CONNECTED:
                    data = body[ITEMS.size + 8 :]  # a sequence count, then the request
                    body = _items(0xA1, their_id, 0xB1, data[:2] + self._answer(data[2:]))
                elif command != REGISTER:
                    break
                wire.sendall(HEADER.pack(command, len(body), 1, 0, context, 0) + body)
        del self._clients[wire]

    def _answer(self, request: bytes) -> bytes:
        service, end = request[0], 2 + 2 * request[1]
        status, data = self._perform(service, request[2:end], request[end:])
        return bytes([service | 0x80, 0, status, 0]) + data

    def _perform(self, service: int, path: bytes, data: bytes) -> tuple[int, bytes]:
        if service == FORWARD_OPEN and data[36:] != self._connection_path:
            return BAD_PATH, b""
        if service == FORWARD_OPEN:  # our ID, their ID and serial numbers, both intervals
            return OK, struct.pack("<I", 1) + data[6:18] + data[22:26] + data[28:32] + bytes(2)
        if service == FORWARD_CLOSE:
            return OK, data[2:10] + bytes(2)
        if service not in (READ_TAG, WRITE_TAG):
            return UNSUPPORTED, b""
        if (array := self._tags.get(_tag_name(path))) is None:
            return BAD_PATH, b""
        kind, count = struct.unpack_from(
            "<HH", data if service == WRITE_TAG else struct.pack("<H", INT) + data
        )
        if kind != INT or 2 * count > len(array):
            return BAD_PARAMETER, b""
        if service == READ_TAG:
            return OK, struct.pack("<H", INT) + array[: 2 * count]
        if len(data) < 4 + 2 * count:
            return TOO_LITTLE_DATA, b""
        array[: 2 * count] = data[4 : 4 + 2 * count]
        return OK, b""


def _tag_name(path: bytes) -> str:
    """Empty for a path with anything but names in it, such as an index."""
    names = []
    while path and path[0] == SYMBOL:
        size = path[1]
        names.append(path[2 : 2 + size].decode().lower())
        path = path[2 + size + size % 2 :]
    return "" if path else ".".join(names)


def _items(address_type: int, address: bytes, data_type: int, data: bytes) -> bytes:
    start = ITEMS.pack(0, 0, 2, address_type, len(address)) + address
    return start + struct.pack("<HH", data_type, len(data)) + data


def _end(wire: socket.socket, thread: threading.Thread) -> None:
    with suppress(OSError):
        wire.shutdown(socket.SHUT_RDWR)  # wakes the thread, which closing alone would not
    wire.close()
    thread.join(1.0)
