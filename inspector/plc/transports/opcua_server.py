"""An OPC UA server with one UInt16 node for each word."""

import logging
from datetime import UTC
from pathlib import Path
from typing import Any

from asyncua import ua
from asyncua.crypto.permission_rules import User, UserRole
from asyncua.server.binary_server_asyncio import BinaryServer
from asyncua.server.internal_server import InternalServer
from asyncua.server.server import Server
from asyncua.server.user_managers import UserManager

from inspector.plc.transports.certificates import is_trusted, own_identity, reject
from inspector.plc.transports.connections import Connections
from inspector.plc.transports.endpoint import Endpoint
from inspector.plc.transports.event_loop import LoopThread
from inspector.plc.transports.link import SECURE_CONNECT_S, Words
from inspector.plc.transports.opcua_nodes import (
    NamedPrefix,
    node_id,
    parse_prefix,
    variant,
    word_ids,
    word_in,
)
from inspector.plc.transports.roles import Side, cannot_listen
from inspector.runtime.errors import InputError, closed_on_error

NAMESPACE = "urn:panel-inspector:handshake"

log = logging.getLogger(__name__)


class OpcUaServer:
    """Reads and writes run on the server's loop, between its clients' requests. They have no
    timeout, because they never wait for a client.
    """

    def __init__(self, endpoint: Endpoint, side: Side) -> None:
        prefix = parse_prefix(endpoint)
        if not isinstance(prefix, NamedPrefix) or isinstance(prefix.namespace, str):
            raise InputError("This server has only string NodeIds. Give a prefix like ns=2;s=Name.")
        self._side, self._prefix = side, prefix
        self._written_ids = word_ids(prefix, side.writes)
        self._read_ids = word_ids(prefix, side.reads)
        self._written: Words = (0,) * len(self._written_ids)
        self._last_read: Words = (0,) * len(self._read_ids)
        self._loop = LoopThread("opcua")
        with closed_on_error(self._loop):
            self._loop.run(self._listen(endpoint))

    def read(self) -> Words:
        return self._loop.run(self._read())

    def write(self, words: Words) -> None:
        if words != self._written:  # clients cannot change these nodes: nothing to restore
            self._loop.run(self._write(words))

    def close(self) -> None:
        # Server.stop would also wait up to a second for its clock, which ends with the loop.
        if not self._loop.closed and self._server.bserver:
            self._loop.run(self._server.bserver.stop())
        self._loop.close()

    async def _read(self) -> Words:
        # A client can store bad quality or an array; the word then keeps its last good value.
        words = [word_in(self._server.read_attribute_value(node)) for node in self._read_ids]
        self._last_read = tuple(
            last if word is None else word
            for word, last in zip(words, self._last_read, strict=True)
        )
        return self._last_read

    async def _write(self, words: Words) -> None:
        now = ua.DateTime.now(UTC)
        for step in self._side.writes.writes(self._written, words):
            for node, old, new in zip(self._written_ids, self._written, step, strict=True):
                if new != old:
                    value = ua.DataValue(variant(new), SourceTimestamp=now, ServerTimestamp=now)
                    await self._server.write_attribute_value(node, value)
            self._written = step

    async def _listen(self, endpoint: Endpoint) -> None:
        server = self._server = Server(user_manager=_Admission(endpoint.certificates))
        server.iserver.max_pending_activation_seconds = SECURE_CONNECT_S
        await server.init()
        server.set_server_name("panel-inspector")
        server.set_endpoint(f"opc.tcp://{endpoint}")
        server.set_identity_tokens([ua.AnonymousIdentityToken])
        if endpoint.certificates is None:
            await server.set_application_uri("urn:panel-inspector")
            server.set_security_policy([ua.SecurityPolicyType.NoSecurity])
        else:
            identity = own_identity(endpoint.certificates, endpoint.host)
            await server.set_application_uri(identity.uri)
            await server.load_certificate(identity.certificate)
            await server.load_private_key(identity.key)
            server.set_security_policy([ua.SecurityPolicyType.Basic256Sha256_SignAndEncrypt])
        await self._add_nodes()
        # The steps of Server.start, which has no place for a listener of our own.
        await server._setup_server_nodes()
        await server.iserver.start()
        server.bserver = _Listener(server, endpoint)
        try:
            await server.bserver.start()
        except OSError as error:
            raise cannot_listen(endpoint, error) from error

    async def _add_nodes(self) -> None:
        await self._server.register_namespace(NAMESPACE)
        root_id = node_id(self._prefix)

        def name(text: str) -> ua.QualifiedName:
            return ua.QualifiedName(text, root_id.NamespaceIndex)

        root = await self._server.nodes.objects.add_object_with_id(root_id, name("Inspector"))
        for block in (self._side.writes, self._side.reads):
            parent = await root.add_object_with_id(
                node_id(self._prefix, block.name), name(block.name)
            )
            for word, word_id in zip(block.words, word_ids(self._prefix, block), strict=True):
                node = await parent.add_variable_with_id(word_id, name(word), variant(0))
                await node.set_writable(block == self._side.reads)


class _Listener(BinaryServer):
    def __init__(self, server: Server, endpoint: Endpoint) -> None:
        super().__init__(server.iserver, endpoint.host, endpoint.port, server.limits)
        self.set_policies(server._policies)
        self._connections = Connections()

    def _make_protocol(self) -> Any:
        return self._connections.wrap(super()._make_protocol())


class _Admission(UserManager):
    """Admits by the certificate that secures the channel. The library's certificate validator
    would not do: it sees only what a client claims, and lets in a client that claims nothing.
    """

    def __init__(self, folder: Path | None) -> None:
        self._folder = folder
        self._last_refusal = ""

    def get_user(
        self,
        iserver: InternalServer,
        username: str | None = None,
        password: str | None = None,
        certificate: Any = None,
    ) -> User | None:
        if self._folder is None or (certificate and is_trusted(self._folder, certificate)):
            return User(role=UserRole.User)
        refusal = (
            reject(self._folder, certificate)
            if certificate
            else "Refused an unencrypted OPC UA client. Set it to Basic256Sha256, SignAndEncrypt."
        )
        if refusal != self._last_refusal:  # a refused client keeps trying
            self._last_refusal = refusal
            log.warning(refusal)
        return None
