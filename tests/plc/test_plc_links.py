import asyncio
import gc
import pickle
import signal
import socket
import stat
import subprocess
import sys
import threading
import time
from contextlib import closing, contextmanager
from dataclasses import replace

import psutil
import pytest
from asyncua import Client as AsyncClient
from asyncua import ua
from asyncua.sync import Client
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding

from inspector.plc.transports.ethernetip import HEADER
from inspector.plc.transports.link import LinkError
from inspector.plc.transports.opcua_nodes import node_id, parse_prefix
from inspector.plc.transports.protocols import PROTOCOLS, Target, check_target, open_link, resolve
from inspector.protocol.addresses import split_address
from inspector.runtime.errors import InputError, LineError
from inspector.simulation.plc.ports import loopback_target, open_plc_end
from tests.support.plc_links import BACK, OUT, assert_exchange, both_ends, with_options
from tests.support.plc_peers import SCRIPTS, independent_plc, running

SERVERS = [("modbus", True), ("opcua", True)]
CLIENTS = [(protocol, False) for protocol in PROTOCOLS]
GENEROUS_S = 3


def roles(which):
    names = [f"{protocol}-{'server' if listens else 'client'}" for protocol, listens in which]
    return pytest.mark.parametrize(("protocol", "listens"), which, ids=names)


@contextmanager
def plc_process(target):
    role = "listens" if target.listens else "connects"
    command = [sys.executable, SCRIPTS / "own_plc.py", target.protocol, target.address, role]
    with running(command) as process:
        assert process.stdout.readline() == "ready\n"
        yield process


@contextmanager
def promptly():
    start = time.monotonic()
    yield
    assert time.monotonic() - start < GENEROUS_S


def resources():
    return threading.active_count(), psutil.Process().num_fds()


def assert_back_to(before):
    deadline = time.monotonic() + GENEROUS_S
    while any(now > then for now, then in zip(resources(), before, strict=True)):
        assert time.monotonic() < deadline, f"threads and descriptors: {before} -> {resources()}"
        time.sleep(0.02)


@pytest.fixture
def no_collector():
    """Or it would close the sockets that a link forgot."""
    gc.collect()
    gc.disable()
    yield
    gc.enable()


@roles(SERVERS + CLIENTS)
def test_words_cross_both_ways_and_results_are_never_torn(protocol, listens):
    def result(n):
        return (0, 1, 0, 0, n, n, n, n, n, n, 0, 0)

    with both_ends(loopback_target(protocol, listens)) as (adapter, plc):
        assert adapter.read() == (0,) * 8
        assert_exchange(adapter, plc)
        adapter.write(result(0))
        writer = threading.Thread(target=lambda: [adapter.write(result(n)) for n in range(1, 101)])
        writer.start()
        while writer.is_alive():
            words = plc.read()
            assert len(set(words[4:9])) == 1
            assert words[4] - words[9] in (0, 1)  # the sequence never runs ahead of its words
            time.sleep(0.0002)
        assert plc.read() == result(100)
    adapter.close()  # twice is harmless


@roles(CLIENTS)
def test_a_client_writes_the_sequence_last_and_withdraws_it_first(protocol, listens, monkeypatch):
    with both_ends(loopback_target(protocol, listens)) as (adapter, plc):
        seen, send = [], adapter._write

        def watched(words):
            send(words)
            arrived = plc.read()
            seen.append((arrived[4], arrived[9]))

        monkeypatch.setattr(adapter, "_write", watched)
        for board, sequence in [(7, 1), (8, 2), (0, 0)]:
            adapter.write((0, 0, 0, 0, board, 0, 0, 0, 0, sequence, 0, 0))
    assert seen == [(7, 0), (7, 1), (8, 1), (8, 2), (8, 0), (0, 0)]


@roles(CLIENTS)
def test_an_unchanged_write_restores_what_the_plc_lost(protocol, listens):
    target = loopback_target(protocol, listens)
    with both_ends(target) as (adapter, plc), closing(open_link(target)) as other:
        adapter.write(OUT)
        other.write((0,) * 12)
        adapter.write(OUT)
        assert plc.read() == OUT


@roles(CLIENTS)
def test_a_frozen_or_killed_plc_fails_the_link_in_time(protocol, listens, no_collector, capfd):
    target = loopback_target(protocol, listens)
    check_target(target)
    before = resources()
    with plc_process(target) as plc:
        link = open_link(target)
        plc.send_signal(signal.SIGSTOP)
        while psutil.Process(plc.pid).status() != psutil.STATUS_STOPPED:
            time.sleep(0.005)
        with promptly(), pytest.raises(LinkError, match=target.address):
            link.read()
        with promptly(), pytest.raises(LinkError), closing(open_link(target)) as second:
            second.write(OUT)
        with promptly():
            link.close()
        plc.send_signal(signal.SIGCONT)
        link = open_link(target)
        assert link.read() == tuple(range(1, 9))
    with promptly(), pytest.raises(LinkError):
        link.write(OUT)
    with both_ends(target) as ends:  # on the port of the PLC just killed
        assert_exchange(*ends)
        with pytest.raises(LinkError):
            link.read()  # a failed link stays failed
    link.close()
    assert_back_to(before)
    assert capfd.readouterr().err == ""


@roles(SERVERS)
def test_a_server_outlives_its_plc_and_keeps_its_port(protocol, listens, no_collector):
    target = loopback_target(protocol, listens)
    check_target(target)
    before = resources()
    with closing(open_link(target)) as adapter:
        listening = [c.laddr for c in psutil.Process().net_connections() if c.status == "LISTEN"]
        port = split_address(target.address, 1)[1]
        assert [address.ip for address in listening if address.port == port] == ["127.0.0.1"]
        with plc_process(target) as plc, promptly():
            plc.send_signal(signal.SIGSTOP)
            adapter.write(OUT)
            assert adapter.read() == tuple(range(1, 9))
        with pytest.raises(LineError, match="in use"):
            open_link(target)
        plc = open_plc_end(target)
        assert_exchange(adapter, plc)
    with closing(plc), pytest.raises(LinkError):
        plc.read()
    assert_back_to(before)


@roles(CLIENTS)
def test_reopening_leaks_nothing_and_logs_nothing(protocol, listens, no_collector, caplog):
    target = loopback_target(protocol, listens)
    check_target(target)
    before = resources()
    for _ in range(100):
        with pytest.raises(LinkError, match="Check the cable"):
            open_link(target)
    with closing(open_plc_end(target)) as plc:
        for _ in range(100):
            with closing(open_link(target)) as adapter:
                assert_exchange(adapter, plc)
    assert_back_to(before)
    assert not caplog.records


@roles(CLIENTS)
def test_a_reply_cut_short_fails_the_link(protocol, listens):
    target = loopback_target(protocol, listens)

    def answer_half():
        with listener.accept()[0] as wire:
            wire.recv(1000)
            wire.sendall(HEADER.pack(0x65, 400, 1, 0, bytes(8), 0))

    with socket.create_server(split_address(target.address, 1)) as listener:
        threading.Thread(target=answer_half, daemon=True).start()
        with promptly(), pytest.raises(LinkError), closing(open_link(target)) as link:
            link.read()


@pytest.mark.parametrize(
    ("protocol", "options", "cause"),
    [
        ("modbus", "unit=9&to=300&from=200", "Modbus exception 2"),
        ("opcua", 'prefix=ns=2;s="Line 1"', "BadNodeIdUnknown"),
        ("s7", "db=7&to=100&from=2&rack=1&slot=2", "data block"),
        ("ethernetip", "to=Program:Main.Out&from=Camera.In", "Inspector_FromPlc"),
        ("ethernetip", "slot=3", "slot"),
        ("ethernetip", "slot=none", "slot=none for a Micro800"),
    ],
)
def test_options_move_the_blocks(protocol, options, cause):
    default = loopback_target(protocol, listens=False)
    with both_ends(with_options(default, options)) as ends:
        assert_exchange(*ends)
        with pytest.raises(LinkError, match=cause), closing(open_link(default)) as lost:
            lost.read()


def test_siemens_node_names_are_quoted_part_by_part():
    _, endpoint = resolve(Target("opcua", 'opc.tcp://localhost/?prefix=ns=3;s="Inspector"', False))
    name = node_id(parse_prefix(endpoint), "ToPlc", "Ready").to_string()
    assert (endpoint.port, name) == (4840, 'ns=3;s="Inspector"."ToPlc"."Ready"')


@pytest.mark.parametrize(
    ("protocol", "address", "listens", "remedy"),
    [
        ("profinet", "localhost", False, "Choose one of"),
        ("s7", "localhost", True, "--connect"),
        ("ethernetip", "localhost", True, "--connect"),
        ("modbus", "localhost?unit=1", True, "takes none"),
        ("modbus", "localhost?db=1", False, "unit=1&to=0&from=100"),
        ("modbus", "localhost?to=1&to=2", False, "at most once"),
        ("modbus", "localhost?unit=256", False, "0 to 255"),
        ("modbus", "localhost?from=11", False, "overlap"),
        ("s7", "localhost?from=65", False, "even"),
        ("s7", "localhost?type=hmi", False, "pg, op, basic"),
        ("ethernetip", "localhost?slot=micro", False, "slot=none"),
        ("opcua", "localhost?prefix=ns=4;i=4294967296", False, "numeric"),
        ("opcua", "localhost?prefix=/Line//Inspector", False, "browse path"),
        ("s7", "[::1]", False, "IPv4"),
        ("ethernetip", "localhost?to=Words[3]", False, "whole INT array"),
        ("ethernetip", "localhost?to=A&from=a", False, "same tag"),
        ("opcua", "localhost?prefix=Inspector", False, "string NodeId"),
        ("opcua", "0.0.0.0", True, "--certificates"),
        ("opcua", "opc.tcp://plc.invalid", False, "--certificates"),
    ],
)
def test_bad_targets_name_their_remedy(protocol, address, listens, remedy):
    with pytest.raises(InputError, match=remedy):
        check_target(Target(protocol, address, listens))


def test_certificates_are_only_for_opcua(tmp_path):
    target = Target("modbus", "502", True, tmp_path)
    assert pickle.loads(pickle.dumps(target)) == target
    with pytest.raises(InputError, match="no encryption"):
        check_target(target)


def test_a_protocol_needs_only_its_own_extra():
    program = (
        "import sys; sys.modules.update(asyncua=None, snap7=None, pylogix=None)\n"
        "from inspector.simulation.plc.ports import Target\n"
        "from inspector.plc.transports.protocols import check_target\n"
        "check_target(Target('modbus', '502', True)); check_target(Target('s7', '102', False))"
    )
    done = subprocess.run([sys.executable, "-c", program], capture_output=True, text=True)
    assert "pip install '.[s7]'" in done.stderr.splitlines()[-1]


def trust_the_rejected(folder):
    (path,) = (folder / "rejected").iterdir()
    path.rename(folder / "trusted" / path.name)


@pytest.mark.parametrize("listens", [True, False], ids=["server", "client"])
def test_secure_opcua_needs_trust_both_ways(listens, tmp_path, caplog):
    target = loopback_target("opcua", listens)
    serve, dial = (open_link, open_plc_end) if listens else (open_plc_end, open_link)
    server_folder, client_folder = tmp_path / "server", tmp_path / "client"
    secure = replace(target, certificates=client_folder)
    with closing(serve(replace(target, certificates=server_folder))) as server:
        assert stat.S_IMODE((server_folder / "own-key.pem").stat().st_mode) == 0o600
        with pytest.raises(LinkError):
            dial(target)
        with pytest.raises(LinkError, match=r"not trusted.*move .*rejected.* into .*trusted"):
            dial(secure)
        trust_the_rejected(client_folder)
        for _ in range(2):
            with pytest.raises(LinkError, match=r"refused us.*own\.der"):
                dial(secure)
        assert caplog.text.count("is not trusted") == 1
        ours = x509.load_der_x509_certificate((client_folder / "own.der").read_bytes())
        (server_folder / "trusted/client.pem").write_bytes(ours.public_bytes(Encoding.PEM))
        with closing(dial(secure)) as client:
            assert_exchange(*((server, client) if listens else (client, server)))


def test_a_session_cannot_move_to_an_unencrypted_channel(tmp_path):
    target = replace(loopback_target("opcua"), certificates=tmp_path)
    check_target(target)
    (tmp_path / "trusted/self.der").write_bytes((tmp_path / "own.der").read_bytes())
    with both_ends(target) as (adapter, plc):
        (token,) = adapter._server.iserver._external_sessions

        async def take_over():
            client = AsyncClient(f"opc.tcp://{target.address}")
            await client.connect_socket()
            try:
                await client.send_hello()
                await client.open_secure_channel()
                client.uaclient.session.restore_authentication_token(token)
                await client.uaclient.activate_session(ua.ActivateSessionParameters())
            finally:
                client.disconnect_socket()

        with pytest.raises(ua.uaerrors.BadSecurityPolicyRejected):
            asyncio.run(take_over())
        assert_exchange(adapter, plc)


def test_a_damaged_certificate_is_reported(tmp_path):
    (tmp_path / "own.der").write_text("damaged")
    with pytest.raises(InputError, match=r"delete own\.der"):
        check_target(Target("opcua", "4840", True, tmp_path))


def test_opcua_clients_cannot_write_results_or_spoil_the_plcs_words(tmp_path):
    target = loopback_target("opcua")
    with both_ends(target) as (adapter, plc), Client(f"opc.tcp://{target.address}") as client:
        assert_exchange(adapter, plc)
        verdict = client.nodes.objects.get_child_from_string("/2:Inspector/2:ToPlc/2:Verdict")
        with pytest.raises(ua.uaerrors.BadNotWritable):
            verdict.write_value(1, ua.VariantType.UInt16)
        belt = client.get_node(ua.NodeId("Inspector.FromPlc.BeltSpeed", 2))
        belt.write_data_value(ua.DataValue(None, ua.StatusCode(ua.StatusCodes.BadSensorFailure)))
        assert (plc.read(), adapter.read()) == (OUT, BACK)
        with pytest.raises(LinkError, match="does not offer Basic256Sha256"):
            open_plc_end(replace(target, certificates=tmp_path))


@pytest.mark.parametrize("protocol", PROTOCOLS)
def test_words_cross_to_an_independent_peer(protocol):
    with independent_plc(protocol) as (target, peer), closing(open_link(target)) as adapter:
        assert_exchange(adapter, peer)


def test_an_independent_opcua_client_is_admitted_once_trusted(tmp_path):
    with independent_plc("opcua", tmp_path) as (target, peer), closing(open_link(target)) as link:
        peer.patience_s = 0
        with pytest.raises(LinkError, match="BadUserAccessDenied"):
            peer.read()
        trust_the_rejected(tmp_path)
        assert_exchange(link, peer)
