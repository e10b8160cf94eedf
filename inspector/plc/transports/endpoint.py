"""Where a link goes: a host, a port, and the options that follow `?` in its address."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from inspector.plc.transports.link import FROM_PLC, TO_PLC, Block
from inspector.protocol.addresses import join_address, split_address
from inspector.runtime.errors import InputError


@dataclass(frozen=True)
class Endpoint:
    host: str
    port: int
    options: Mapping[str, str]
    certificates: Path | None = None
    orders: bool = False

    @property
    def to_plc(self) -> Block:
        return TO_PLC.sized(self.orders)

    @property
    def from_plc(self) -> Block:
        return FROM_PLC.sized(self.orders)

    def __str__(self) -> str:
        return join_address(self.host, self.port)

    def number(self, name: str, low: int, high: int) -> int:
        text = self.options[name]
        if not re.fullmatch(r"[0-9]{1,9}", text) or not low <= int(text) <= high:
            raise InputError(
                f"{name}={text} in the address is out of range. "
                f"Give a whole number from {low} to {high}."
            )
        return int(text)

    def choice(self, name: str, choices: Mapping[str, int]) -> int:
        if (text := self.options[name]).lower() not in choices:
            raise InputError(
                f"{name}={text} in the address is unknown. Give one of {', '.join(choices)}."
            )
        return choices[text.lower()]

    def starts(self, to_size: int, from_size: int, limit: int) -> tuple[int, int]:
        """The options `to` and `from`, for blocks of these sizes in one stretch of memory."""
        to = self.number("to", 0, limit - to_size)
        back = self.number("from", 0, limit - from_size)
        if to < back + from_size and back < to + to_size:
            raise InputError(
                f"The blocks at to={to} ({to_size} long) and from={back} ({from_size} long) "
                "overlap. Move them apart."
            )
        return to, back

    def require_ipv4(self, protocol: str) -> None:
        if ":" in self.host:
            raise InputError(f"{protocol} cannot use IPv6. Give the PLC's IPv4 address.")


def parse_endpoint(
    address: str, default_port: int, defaults: Mapping[str, str], certificates: Path | None
) -> Endpoint:
    place, _, query = address.partition("?")
    host, port = split_address(place, default_port)
    given: dict[str, str] = {}
    # Not urllib's parser: node names hold `;`, `+` and `%`, and are typed as they are.
    for option in query.split("&") if query else ():
        name, _, value = option.partition("=")
        if name not in defaults or name in given or not value:
            known = "&".join(f"{key}={text}" for key, text in defaults.items())
            remedy = f"Give each at most once, like ?{known}" if known else "This role takes none."
            raise InputError(f"{option!r} is not an option of this address. {remedy}")
        given[name] = value
    return Endpoint(host, port, {**defaults, **given}, certificates)
