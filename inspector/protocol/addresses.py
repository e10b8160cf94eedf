"""Network addresses as people type them."""

import ipaddress
import re

from inspector.runtime.errors import InputError

LOOPBACK = "127.0.0.1"

_FORM = re.compile(r"(?:\[(?P<v6>[^\]]+)\]|(?P<host>[A-Za-z0-9_.-]*))(?::(?P<port>[0-9]{1,5}))?")


def is_loopback(host: str) -> bool:
    """Judged by the text alone: what another name resolves to can change."""
    try:
        return ipaddress.ip_address(host.removeprefix("[").removesuffix("]")).is_loopback
    except ValueError:
        return host.lower() == "localhost"


def split_address(text: str, default_port: int) -> tuple[str, int]:
    """HOST, HOST:PORT or [IPv6]:PORT. A port alone means loopback, never every interface."""
    form = _FORM.fullmatch(f":{text}" if text.isdigit() else text)
    if text and form:
        host = form["v6"] or form["host"] or LOOPBACK
        port = int(form["port"] or default_port)
        if 0 < port < 65536 and _is_host(host, bracketed=bool(form["v6"])):
            return host, port
    raise InputError(
        f"{text!r} is not an address. Write HOST:PORT with a port from 1 to 65535, "
        f"such as {LOOPBACK}:{default_port} or [::1]:{default_port}."
    )


def join_address(host: str, port: int) -> str:
    return f"[{host}]:{port}" if ":" in host else f"{host}:{port}"


def _is_host(host: str, bracketed: bool) -> bool:
    # The resolver would read a mistyped "10.0.1" as 10.0.0.1, which is another machine.
    if bracketed or re.fullmatch(r"[0-9.]+", host):
        try:
            return ipaddress.ip_address(host).version == (6 if bracketed else 4)
        except ValueError:
            return False
    return all(0 < len(label) < 64 for label in host.removesuffix(".").split("."))
