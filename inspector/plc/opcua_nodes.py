"""The OPC UA nodes of the two blocks: their names and their values."""

import re

from asyncua import ua

from inspector.errors import InputError
from inspector.plc.endpoint import Endpoint
from inspector.plc.link import Block

OWN_PREFIX = "ns=2;s=Inspector"


def node_id(endpoint: Endpoint, *path: str) -> ua.NodeId:
    prefix = endpoint.options.get("prefix", OWN_PREFIX)
    form = re.fullmatch(r"ns=([0-9]{1,5});s=(.+)", prefix)
    if not form or not 0 < int(form[1]) < 65536:
        raise InputError(
            f"{prefix!r} is not a node prefix. Give the string NodeId of the structure that holds "
            f'both blocks, such as {OWN_PREFIX} or ns=3;s="Inspector".'
        )
    quote = '"' if prefix.endswith('"') else ""  # Siemens quotes every part of a name
    name = form[2] + "".join(f".{quote}{part}{quote}" for part in path)
    return ua.NodeId(ua.String(name), ua.Int16(int(form[1])))


def word_ids(endpoint: Endpoint, block: Block) -> list[ua.NodeId]:
    return [node_id(endpoint, block.name, word) for word in block.words]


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
