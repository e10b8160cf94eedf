"""Modbus TCP, as server or client."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, cast

from pymodbus.client import AsyncModbusTcpClient
from pymodbus.constants import ExcCodes
from pymodbus.pdu import ModbusPdu, PDUexception
from pymodbus.server import ModbusTcpServer
from pymodbus.simulator import DataType, SimData, SimDevice

from inspector.plc.transports.connections import Connections
from inspector.plc.transports.endpoint import Endpoint
from inspector.plc.transports.event_loop import LoopThread
from inspector.plc.transports.link import TIMEOUT_S, Block, Link, Words
from inspector.plc.transports.roles import ClientLink, Side, cannot_listen, silence
from inspector.runtime.errors import closed_on_error

READ_INPUT_REGISTERS = 4
BIT_FUNCTIONS = (1, 2, 5, 15)
SCANNER_START = 100  # I/O scanners read only holding registers, so ToPlc is there too
SILENCE_S = 60.0  # a PLC that lost power never closes its connection

silence("pymodbus")


@dataclass(frozen=True)
class Registers:
    start: int
    count: int
    inputs: bool = False  # otherwise holding registers

    @property
    def span(self) -> slice:
        return slice(self.start, self.start + self.count)


@dataclass(frozen=True)
class RegisterMap:
    unit: int
    to_plc: Registers
    from_plc: Registers
    to_plc_copies: tuple[Registers, ...] = ()  # read-only

    def of(self, block: Block) -> Registers:
        return self.to_plc if block.is_to_plc else self.from_plc


def layout(endpoint: Endpoint, adapter_listens: bool) -> RegisterMap:
    to_size, from_size = len(endpoint.to_plc.words), len(endpoint.from_plc.words)
    if adapter_listens:
        copy = Registers(SCANNER_START, to_size)
        return RegisterMap(1, Registers(0, to_size, inputs=True), Registers(0, from_size), (copy,))
    to, back = endpoint.starts(to_size, from_size, limit=65535)
    return RegisterMap(
        endpoint.number("unit", 0, 255), Registers(to, to_size), Registers(back, from_size)
    )


def check(endpoint: Endpoint, listens: bool) -> None:
    layout(endpoint, listens)


def open_end(endpoint: Endpoint, side: Side, listens: bool) -> Link:
    end = ModbusServer if listens else ModbusClient
    return end(endpoint, side, layout(endpoint, adapter_listens=listens == side.writes.is_to_plc))


class ModbusServer:
    """Each access to a table is one slice operation, so no thread sees half a block."""

    def __init__(self, endpoint: Endpoint, side: Side, layout: RegisterMap) -> None:
        self._written, self._read = layout.of(side.writes), layout.of(side.reads)
        self._copies = layout.to_plc_copies
        self._blocks = self._written, self._read, *self._copies
        size = max(block.span.stop for block in self._blocks)
        self._tables = {inputs: [0] * size for inputs in (True, False)}
        self._loop = LoopThread("modbus")
        with closed_on_error(self._loop):
            self._server = self._loop.run(self._listen(endpoint))

    def read(self) -> Words:
        return tuple(self._tables[self._read.inputs][self._read.span])

    def write(self, words: Words) -> None:
        for block in (self._written, *self._copies):
            self._tables[block.inputs][block.span] = words

    def close(self) -> None:
        if not self._loop.closed:
            self._loop.run(self._server.shutdown())
            self._loop.close()

    async def _listen(self, endpoint: Endpoint) -> ModbusTcpServer:
        def table(inputs: bool) -> list[SimData]:
            return [
                SimData(
                    block.start,
                    count=block.count,
                    datatype=DataType.REGISTERS,
                    readonly=block in self._copies,
                )
                for block in self._blocks
                if block.inputs == inputs
            ] or [SimData(0, datatype=DataType.INVALID)]

        bits = [SimData(0, values=False, datatype=DataType.BITS)]  # required, but never served
        any_unit = SimDevice(0, (bits, bits, table(False), table(True)), action=self._access)
        address = endpoint.host, endpoint.port
        server = _Listener(any_unit, address)
        if not await server.listen():
            # pymodbus only logs the reason, so ask the system again.
            try:
                loop = asyncio.get_running_loop()
                (await loop.create_server(asyncio.Protocol, *address)).close()
            except OSError as error:
                raise cannot_listen(endpoint, error) from error
            raise cannot_listen(endpoint, OSError("the port was in use"))
        return server

    async def _access(
        self,
        function: int,
        first: int,
        address: int,
        count: int,
        registers: list[int],
        values: list[int] | list[bool] | None,
    ) -> ExcCodes | None:
        if function in BIT_FUNCTIONS:
            return ExcCodes.ILLEGAL_FUNCTION
        table = self._tables[function == READ_INPUT_REGISTERS]
        if values:
            table[address : address + count] = values
        else:
            registers[address - first : address - first + count] = table[address : address + count]
        return None


class _Listener(ModbusTcpServer):
    """Leaves the limit on connections to `Connections`."""

    def __init__(self, device: SimDevice, address: tuple[str, int]) -> None:
        self._connections = Connections()
        super().__init__(device, address=address, max_silence=SILENCE_S)

    def is_full(self) -> bool:
        return False

    def handle_new_connection(self) -> Any:
        return self._connections.wrap(cast(asyncio.Protocol, super().handle_new_connection()))


class ModbusClient(ClientLink):
    remedy = "Check the cable, the address and unit, and that the peer serves these registers."

    def __init__(self, endpoint: Endpoint, side: Side, layout: RegisterMap) -> None:
        self._layout = layout
        self._loop = LoopThread("modbus")
        super().__init__(endpoint, side)

    def _connect(self) -> None:
        self._loop.run(self._dial(), TIMEOUT_S)

    async def _dial(self) -> None:
        self._client = AsyncModbusTcpClient(
            self._endpoint.host, port=self._endpoint.port, reconnect_delay=0, retries=0
        )
        if not await self._client.connect():
            raise ConnectionError("cannot connect")

    def _read(self) -> Words:
        return tuple(self._request(self._layout.of(self._side.reads), None).registers)

    def _write(self, words: Words) -> None:
        self._request(self._layout.of(self._side.writes), words)

    def _request(self, block: Registers, words: Words | None) -> ModbusPdu:
        client, unit = self._client, self._layout.unit

        async def exchange() -> ModbusPdu:
            if not client.connected:
                raise ConnectionError("the peer closed the connection")
            if words is not None:
                return await client.write_registers(block.start, list(words), device_id=unit)
            read = client.read_input_registers if block.inputs else client.read_holding_registers
            return await read(block.start, count=block.count, device_id=unit)

        reply = self._loop.run(exchange(), TIMEOUT_S)
        if isinstance(reply, PDUexception):
            raise ValueError(
                f"Modbus exception {reply.exception_code} "
                f"for registers {block.start} to {block.span.stop - 1}"
            )
        return reply

    def _disconnect(self) -> None:
        async def hang_up() -> None:
            self._client.close()

        with suppress(Exception):
            self._loop.run(hang_up(), TIMEOUT_S)
        self._loop.close()
