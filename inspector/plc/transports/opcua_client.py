"""An OPC UA client that reads and writes one UInt16 node for each word."""

import asyncio
from pathlib import Path

from asyncua import ua
from asyncua.client.client import Client
from asyncua.crypto.security_policies import SecurityPolicyBasic256Sha256
from asyncua.ua.attribute_ids import AttributeIds
from asyncua.ua.status_codes import StatusCodes
from asyncua.ua.uaerrors import UaStatusCodeError

from inspector.plc.transports.certificates import is_trusted, own_identity, reject
from inspector.plc.transports.endpoint import Endpoint
from inspector.plc.transports.event_loop import LoopThread
from inspector.plc.transports.link import SECURE_CONNECT_S, TIMEOUT_S, LinkError, Words
from inspector.plc.transports.opcua_nodes import find_words, parse_prefix, variant, word_in
from inspector.plc.transports.roles import GOODBYE_S, ClientLink, Side

SESSION_MS = 30_000  # a PLC has few sessions, and keeps an abandoned one for this long
KEEP_ALIVE_S = 5.0
LOOKUP_S = 10.0
REFUSALS = {
    StatusCodes.BadCertificateUntrusted,
    StatusCodes.BadSecurityChecksFailed,
    StatusCodes.BadUserAccessDenied,
}


class OpcUaClient(ClientLink):
    remedy = (
        "Check the cable, the address, the node prefix and the security settings, "
        "and that every word is a UInt16 node that this client may use."
    )

    def __init__(self, endpoint: Endpoint, side: Side) -> None:
        self._prefix = parse_prefix(endpoint)
        # The limits that count are ours, on each call; the library's lie beyond them.
        self._client = Client(
            f"opc.tcp://{endpoint}", timeout=SECURE_CONNECT_S, watchdog_intervall=KEEP_ALIVE_S
        )
        self._client.name = self._client.description = "panel-inspector"
        self._client.session_timeout = SESSION_MS
        self._loop = LoopThread("opcua")
        super().__init__(endpoint, side)

    def _connect(self) -> None:
        if (folder := self._endpoint.certificates) is None:
            self._loop.run(self._client.connect(), TIMEOUT_S)
        else:
            self._connect_securely(folder)
        self._written_ids, self._read_ids = (
            self._loop.run(find_words(self._client, self._prefix, block), LOOKUP_S)
            for block in (self._side.writes, self._side.reads)
        )

    def _connect_securely(self, folder: Path) -> None:
        client, mode = self._client, ua.MessageSecurityMode.SignAndEncrypt
        identity, policy = own_identity(folder, None), SecurityPolicyBasic256Sha256
        client.application_uri = identity.uri
        self._loop.run(self._greet(), TIMEOUT_S)  # a PLC that is away must not cost the long wait
        for offer in self._loop.run(self._offers(), SECURE_CONNECT_S):
            if (offer.SecurityPolicyUri, offer.SecurityMode) == (policy.URI, mode):
                break
        else:
            raise LinkError(
                f"{self._endpoint} does not offer Basic256Sha256 with SignAndEncrypt. "
                "Enable that policy in its OPC UA server."
            )
        theirs = _leaf(offer.ServerCertificate or b"")
        if not is_trusted(folder, theirs):
            raise LinkError(reject(folder, theirs))

        async def connect() -> None:
            await client.set_security(
                policy, identity.certificate, identity.key, server_certificate=theirs, mode=mode
            )
            await client.connect()

        try:
            self._loop.run(connect(), SECURE_CONNECT_S)
        except UaStatusCodeError as error:
            if error.code not in REFUSALS:
                raise
            raise LinkError(
                f"{self._endpoint} refused us ({ua.StatusCode(error.code).name}). Add "
                f"{identity.certificate} to its trusted certificates, and allow anonymous users."
            ) from error

    async def _greet(self) -> None:
        await self._client.connect_socket()
        await self._client.send_hello()

    async def _offers(self) -> list[ua.EndpointDescription]:
        await self._client.open_secure_channel()
        offers = await self._client.get_endpoints()
        await self._client.close_secure_channel()
        self._client.disconnect_socket()
        return offers

    def _read(self) -> Words:
        request = ua.ReadParameters(
            TimestampsToReturn=ua.TimestampsToReturn.Neither,
            NodesToRead=[ua.ReadValueId(node, AttributeIds.Value) for node in self._read_ids],
        )
        values = self._loop.run(self._client.uaclient.read(request), TIMEOUT_S)
        words = []
        for node, value in zip(self._read_ids, values, strict=True):
            _check(node, value.StatusCode)
            if (word := word_in(value)) is None:
                raise TypeError(f"{node.to_string()} is not a UInt16")
            words.append(word)
        return tuple(words)

    def _write(self, words: Words) -> None:
        # The value alone: Siemens refuses a write that has a timestamp or a status.
        values = [ua.DataValue(variant(word), None) for word in words]
        request = self._client.uaclient.write_attributes(self._written_ids, values)
        statuses = self._loop.run(request, TIMEOUT_S)
        for node, status in zip(self._written_ids, statuses, strict=True):
            _check(node, status)

    def _disconnect(self) -> None:
        self._loop.run(self._hang_up())
        self._loop.close()

    async def _hang_up(self) -> None:
        protocol = self._client.uaclient.protocol
        transport = protocol.transport if protocol else None
        goodbye = asyncio.create_task(self._client.disconnect())
        await asyncio.wait([goodbye], timeout=GOODBYE_S)
        if transport:
            transport.abort()


def _leaf(chain: bytes) -> bytes:
    """A server may append its issuers. A certificate's length is in its bytes 2 and 3."""
    return chain[: 4 + int.from_bytes(chain[2:4], "big")]


def _check(node: ua.NodeId, status: ua.StatusCode | None) -> None:
    if status is not None and not status.is_good():
        raise ValueError(f"{node.to_string()}: {status.name}")
