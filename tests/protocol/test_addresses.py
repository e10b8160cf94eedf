"""Addresses as people type them."""

import pytest

from inspector.protocol.addresses import is_loopback, split_address
from inspector.runtime.errors import InputError


@pytest.mark.parametrize(
    ("text", "host", "port", "loopback"),
    [
        ("1502", "127.0.0.1", 1502, True),
        (":1502", "127.0.0.1", 1502, True),
        ("localhost", "localhost", 502, True),
        ("[::1]:7", "::1", 7, True),
        ("0.0.0.0:7", "0.0.0.0", 7, False),
        ("127.0.0.1.example", "127.0.0.1.example", 502, False),
    ],
)
def test_address_forms(text, host, port, loopback):
    assert split_address(text, 502) == (host, port)
    assert is_loopback(host) == loopback


@pytest.mark.parametrize(
    "text", ["", ":", "plc:", "plc:0", "plc:65536", "::1", "[plc]:1", "127.1", "a b", "a..b", "²"]
)
def test_malformed_addresses(text):
    with pytest.raises(InputError, match="HOST:PORT"):
        split_address(text, 502)
