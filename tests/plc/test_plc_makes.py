"""What particular makes of PLC need of the links."""

import asyncio
import socket
import struct
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace

import pytest
from asyncua import Server, ua
from asyncua.server.internal_session import InternalSession

from inspector.plc.transports.event_loop import LoopThread
from inspector.plc.transports.link import FROM_PLC, TO_PLC, LinkError
from inspector.plc.transports.protocols import check_target, open_link
from inspector.plc.transports.reconnecting import ReconnectingLink
from inspector.protocol.addresses import split_address
from inspector.simulation.plc.ports import loopback_target, open_plc_end
from tests.support.helpers import until
from tests.support.plc_links import BACK, OUT, assert_exchange, both_ends, with_options
from tests.support.plc_peers import independent_plc

INTERFACE_URI = "http://Line"


def dial(target):
    return socket.create_connection(split_address(target.address, 1), timeout=30)


def modbus_reply(wire, request):
    wire.sendall(struct.pack(">HHHB", 1, 0, len(request) + 1, 255) + request)
    with wire.makefile("rb") as replies:
        return replies.read(struct.unpack(">HHHB", replies.read(7))[2] - 1)


def test_mbpoll_reads_the_results_from_holding_registers():
    with independent_plc("modbus") as (target, peer), closing(open_link(target)) as adapter:
        peer.read_from, peer.patience_s = ["-t", "4:hex", "-r", "100"], 0
        assert_exchange(adapter, peer)


def test_an_io_scanner_exchanges_both_blocks_with_function_23():
    target = loopback_target("modbus")
    with closing(open_link(target)) as adapter, dial(target) as wire:
        adapter.write(OUT)
        reply = modbus_reply(wire, struct.pack(">BHHHHB8H", 23, 100, 12, 0, 8, 16, *BACK))
        assert struct.unpack(">BB12H", reply) == (23, 24, *OUT)
        assert adapter.read() == BACK
        for write in (
            struct.pack(">BHH", 6, 106, 1),
            struct.pack(">BHHBH", 16, 106, 1, 2, 1),
            struct.pack(">BHHHHBH", 23, 0, 8, 106, 1, 2, 1),
            struct.pack(">BHHH", 22, 106, 0, 1),
        ):
            assert modbus_reply(wire, write) == bytes([write[0] | 0x80, 2])
        assert modbus_reply(wire, struct.pack(">BHH", 3, 100, 12))[2:] == reply[2:]


@pytest.mark.parametrize("protocol", ["modbus", "opcua"])
def test_idle_connections_neither_lock_out_nor_displace_a_plc(protocol, caplog, monkeypatch):
    monkeypatch.setattr("inspector.plc.transports.connections.SILENCE_S", 600)  # for slow runs
    for client in "modbus", "opcua_client":  # a lock-out would last a minute
        monkeypatch.setattr(f"inspector.plc.transports.{client}.TIMEOUT_S", 20)
    target = loopback_target(protocol)
    with both_ends(target) as (adapter, plc), ExitStack() as stack:
        assert_exchange(adapter, plc)
        idle = [stack.enter_context(dial(target)) for _ in range(101)]
        with suppress(ConnectionResetError):
            assert idle[0].recv(1) == b""
        with closing(open_plc_end(target)) as reconnected:
            assert_exchange(adapter, reconnected)
        assert_exchange(adapter, plc)
    assert caplog.text.count("the idlest, from 127.0.0.1, was closed") == 1


@contextmanager
def numbered_server(target, other_namespaces=0):
    """Laid out as an S7-1200 is: numeric NodeIds, in an interface with a namespace of its own."""
    server, words = Server(), {}

    async def start():
        await server.init()
        server.set_endpoint(f"opc.tcp://{target.address}")
        for number in range(other_namespaces):
            await server.register_namespace(f"urn:other:{number}")
        siemens = await server.register_namespace("http://www.siemens.com/simatic-s7-opcua")
        index = await server.register_namespace(INTERFACE_URI)
        interfaces = await server.nodes.objects.add_folder(siemens, "ServerInterfaces")
        line = await interfaces.add_object_with_id(
            ua.NodeId(1, index), ua.QualifiedName("Line", index)
        )
        await interfaces.add_object(siemens, "Twin"), await interfaces.add_object(index, "Twin")
        structure = await line.add_object_with_id(
            ua.NodeId(500, index), ua.QualifiedName("Inspector", index)
        )
        for block, values in (FROM_PLC, BACK), (TO_PLC, (0,) * 12):
            parent = await structure.add_object(index, block.name)
            for word, value in sorted(zip(block.words, values, strict=True)):
                node = await parent.add_variable(index, word, value, ua.VariantType.UInt16)
                await node.set_writable()
                words[block.name, word] = node.nodeid
        await server.start()

    def results():
        nodes = (words[TO_PLC.name, word] for word in TO_PLC.words)
        return tuple(server.read_attribute_value(node).Value.Value for node in nodes)

    with closing(LoopThread("numbered")) as loop:
        loop.run(start())
        try:
            yield results
        finally:
            loop.run(server.bserver.stop())


def test_numeric_node_ids_are_found_by_number_uri_or_browse_path():
    target = loopback_target("opcua", listens=False)
    with numbered_server(target, other_namespaces=1) as results:
        for beat, prefix in enumerate(
            [
                "ns=4;i=500",
                f"nsu={INTERFACE_URI};i=500",
                "/ServerInterfaces/Line/Inspector",
                "/Objects/3:ServerInterfaces/4:Line/Inspector",
            ]
        ):
            with closing(open_link(with_options(target, f"prefix={prefix}"))) as adapter:
                adapter.write((beat, *OUT[1:]))
                assert (results(), adapter.read()) == ((beat, *OUT[1:]), BACK)
        for prefix, cause in {
            "nsu=http://Lime;i=500": f"no namespace http://Lime, only .*{INTERFACE_URI}",
            "ns=4;i=1": r"no nodes named ToPlc \(it holds 4:Inspector\)",
            "ns=4;i=9999": "ns=4;i=9999|BadNodeIdUnknown",
            "/ServerInterfaces/Twin": "2 nodes named Twin .*3:Twin, 4:Twin",
        }.items():
            with pytest.raises(LinkError, match=cause):
                open_link(with_options(target, f"prefix={prefix}"))


def test_a_string_node_id_may_name_its_namespace_by_uri():
    target = loopback_target("opcua", listens=False)
    by_uri = with_options(target, "prefix=nsu=urn:panel-inspector:handshake;s=Inspector")
    with closing(open_plc_end(target)) as plc, closing(open_link(by_uri)) as adapter:
        assert_exchange(adapter, plc)


def test_a_secure_connect_may_be_slow(tmp_path, monkeypatch):
    create_session = InternalSession.create_session

    async def slowly(*arguments, **named):
        await asyncio.sleep(5.5)
        return await create_session(*arguments, **named)

    monkeypatch.setattr(InternalSession, "create_session", slowly)
    target = replace(loopback_target("opcua", listens=False), certificates=tmp_path)
    check_target(target)
    (tmp_path / "trusted/self.der").write_bytes((tmp_path / "own.der").read_bytes())
    with both_ends(target) as ends:
        assert_exchange(*ends)


@pytest.mark.parametrize("abandoned", [False, True])
def test_a_slow_connect_does_not_hold_up_the_adapters_loop(abandoned):
    target, connected = loopback_target("modbus"), threading.Event()
    links = []

    def open_slowly():
        assert connected.wait(30)
        links.append(open_link(target))
        return links[-1]

    with closing(ReconnectingLink(open_slowly)) as wire:
        assert [wire.read(), wire.read()] == [None, None]
        if abandoned:
            wire.close()
        connected.set()
        until(lambda: (links and links[0]._loop.closed) if abandoned else wire.read())
    assert len(links) == 1


def first_request(target):
    with socket.create_server(split_address(target.address.partition("?")[0], 1)) as listener:
        with pytest.raises(LinkError):
            open_link(target)
        with listener.accept()[0] as wire:
            return wire.recv(1000)


@pytest.mark.parametrize(("option", "code"), [("", 1), ("&type=op", 2), ("&type=basic", 3)])
def test_the_s7_connection_type_is_a_choice(option, code):
    request = first_request(with_options(loopback_target("s7"), f"slot=2{option}"))
    assert bytes([0xC2, 2, code, 2]) in request  # the called TSAP: type, then rack and slot


@pytest.mark.parametrize(
    ("protocol", "option", "peer_options"),
    [("s7", "type=basic", []), ("ethernetip", "slot=none", ["--simple"])],
)
def test_an_independent_peer_takes_the_option(protocol, option, peer_options):
    with (
        independent_plc(protocol, options=peer_options) as (target, peer),
        closing(open_link(with_options(target, option))) as adapter,
    ):
        assert_exchange(adapter, peer)
