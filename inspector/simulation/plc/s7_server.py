"""A simulated S7 PLC's data block, served by python-snap7."""

import socket
from contextlib import suppress

from snap7.server import Server
from snap7.type import SrvArea

from inspector.plc.transports.endpoint import Endpoint
from inspector.plc.transports.link import Words
from inspector.plc.transports.roles import cannot_listen
from inspector.plc.transports.s7 import layout, to_bytes, to_words


class S7Server:
    """Each access to the data block is one slice operation, so no thread sees half a block."""

    def __init__(self, endpoint: Endpoint) -> None:
        where = layout(endpoint)
        self._to_plc, self._from_plc = where.span(endpoint.to_plc), where.span(endpoint.from_plc)
        self._data = bytearray(max(self._to_plc.stop, self._from_plc.stop))
        try:
            # The library would silently share a port with another server of its kind.
            with socket.create_server((endpoint.host, endpoint.port)) as probe:
                host = probe.getsockname()[0]
        except OSError as error:
            raise cannot_listen(endpoint, error) from error
        self._server = _PromptServer()
        self._server.register_area(SrvArea.DB, where.db, self._data)
        self._server.start_to(host, endpoint.port)

    def read(self) -> Words:
        return to_words(self._data[self._to_plc])

    def write(self, words: Words) -> None:
        self._data[self._from_plc] = to_bytes(words)

    def close(self) -> None:
        self._server.stop()


class _PromptServer(Server):
    """Hangs up when it stops; the library's would wait for each client and leave it connected."""

    def __init__(self) -> None:
        self._wires: set[socket.socket] = set()
        super().__init__(log=False)

    def _handle_client(self, client_socket: socket.socket, address: tuple[str, int]) -> None:
        self._wires.add(client_socket)
        try:
            super()._handle_client(client_socket, address)
        finally:
            self._wires.discard(client_socket)

    def stop(self) -> int:
        for wire in self._wires.copy():
            with suppress(OSError):
                wire.shutdown(socket.SHUT_RDWR)
        return super().stop()
