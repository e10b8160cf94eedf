"""The OPC UA nodes of the two blocks: their names, their lookup in a PLC, and their values."""

import re
from typing import NamedTuple

from asyncua import ua
from asyncua.client.client import Client
from asyncua.common.node import Node

from inspector.plc.transports.endpoint import Endpoint
from inspector.plc.transports.link import Block
from inspector.runtime.errors import InputError


class NamedPrefix(NamedTuple):
    """A string NodeId. Those of its members continue it."""

    namespace: int | str  # an index or a URI
    name: str


class NumberedPrefix(NamedTuple):
    namespace: int | str
    number: int


class BrowsePath(NamedTuple):
    names: tuple[str, ...]  # from Objects


Prefix = NamedPrefix | NumberedPrefix | BrowsePath  # the structure that holds both blocks

_MOST_LISTED = 20
OWN_PREFIX = NamedPrefix(2, "Inspector")
_NODE_ID = re.compile(
    r"(ns=(?P<index>[0-9]{1,5})|nsu=(?P<uri>[^;]+));(s=(?P<name>.+)|i=(?P<number>[0-9]{1,10}))"
)


def parse_prefix(endpoint: Endpoint) -> Prefix:
    if (text := endpoint.options.get("prefix")) is None:
        return OWN_PREFIX
    if re.fullmatch(r"(/[^/]+)+", text):
        return BrowsePath(tuple(text.removeprefix("/Objects/").lstrip("/").split("/")))
    form = _NODE_ID.fullmatch(text)
    if not form or not 0 < int(form["index"] or 1) < 2**16 or int(form["number"] or 0) >= 2**32:
        raise InputError(
            f"{text!r} is not a node prefix. Name the structure that holds both blocks by a string "
            'NodeId such as ns=3;s="Inspector", a numeric one such as ns=4;i=2 or nsu=URI;i=2, '
            "or a browse path such as /ServerInterfaces/Line/Inspector."
        )
    namespace = form["uri"] or int(form["index"])
    if form["name"]:
        return NamedPrefix(namespace, form["name"])
    return NumberedPrefix(namespace, int(form["number"]))


def node_id(prefix: NamedPrefix, *path: str) -> ua.NodeId:
    """The prefix's namespace must be an index."""
    quote = '"' if prefix.name.endswith('"') else ""  # Siemens quotes every part of a name
    name = prefix.name + "".join(f".{quote}{part}{quote}" for part in path)
    return ua.NodeId(ua.String(name), ua.Int16(prefix.namespace))


def word_ids(prefix: NamedPrefix, block: Block) -> list[ua.NodeId]:
    return [node_id(prefix, block.name, word) for word in block.words]


def variant(word: int) -> ua.Variant:
    return ua.Variant(word, ua.VariantType.UInt16)


def word_in(value: ua.DataValue) -> int | None:
    """None unless it is one UInt16 of good quality."""
    content = value.Value
    if content is None or (value.StatusCode is not None and not value.StatusCode.is_good()):
        return None
    if content.VariantType != ua.VariantType.UInt16 or not isinstance(content.Value, int):
        return None
    return content.Value


async def find_words(client: Client, prefix: Prefix, block: Block) -> list[ua.NodeId]:
    """Look them up at each connection: numeric NodeIds and namespace indexes can change with each
    download of the PLC's program.
    """
    if isinstance(prefix, BrowsePath):
        structure = client.nodes.objects
        for name in prefix.names:
            (structure,) = await _children(client, structure, name)
    else:
        index = await _namespace_index(client, prefix.namespace)
        if isinstance(prefix, NamedPrefix):
            return word_ids(prefix._replace(namespace=index), block)
        structure = client.get_node(ua.NodeId(ua.Int32(prefix.number), ua.Int16(index)))
    (parent,) = await _children(client, structure, block.name)
    return [node.nodeid for node in await _children(client, parent, *block.words)]


async def _namespace_index(client: Client, namespace: int | str) -> int:
    if isinstance(namespace, int):
        return namespace
    if namespace not in (uris := await client.get_namespace_array()):
        raise LookupError(f"the server has no namespace {namespace}, only {', '.join(uris)}")
    return uris.index(namespace)


async def _children(client: Client, parent: Node, *names: str) -> list[Node]:
    """By browse name, in any namespace unless the name is given like `4:Inspector`."""
    children, found = await parent.get_children_descriptions(), []
    for name in names:
        matches = {
            ua.NodeId(child.NodeId.Identifier, child.NodeId.NamespaceIndex)
            for child in children
            if name in (child.BrowseName.Name, child.BrowseName.to_string())
        }
        if len(matches) != 1:
            listed = ", ".join(child.BrowseName.to_string() for child in children[:_MOST_LISTED])
            raise LookupError(
                f"{parent.nodeid.to_string()} has {len(matches) or 'no'} nodes named {name} "
                f"(it holds {listed or 'nothing'})"
            )
        found.append(client.get_node(matches.pop()))
    return found
