"""Find the words' nodes in a PLC's OPC UA server. Numeric NodeIds and namespace indexes can change
with each download of its program, so they are looked up at each connection.
"""

from asyncua import ua
from asyncua.client.client import Client
from asyncua.common.node import Node

from inspector.plc.transports.link import Block
from inspector.plc.transports.opcua_nodes import BrowsePath, NamedPrefix, Prefix, word_ids

_MOST_LISTED = 20


async def find_words(client: Client, prefix: Prefix, block: Block) -> list[ua.NodeId]:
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
