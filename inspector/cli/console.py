"""`inspector console` and `inspector user`"""

import logging
import secrets
import socket
from collections.abc import Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import typer

from inspector.cli import output
from inspector.config import Settings
from inspector.protocol.addresses import LOOPBACK, is_loopback, join_address, split_address
from inspector.runtime.errors import InputError, LineError
from inspector.runtime.processes import end, spawn

_EXTRA = ("argon2", "fastapi", "itsdangerous", "python_multipart", "tomlkit", "uvicorn")


def is_installed() -> bool:
    return all(map(find_spec, _EXTRA))


def need_extra() -> None:
    if not is_installed():
        raise InputError(
            "the console is not installed. Add its extra: pip install '.[console]' in the "
            "checkout, or with the wheel's path for the dot."
        )


def _listen(address: str | None) -> socket.socket:
    """With no address, on any free port of loopback."""
    need_extra()
    host, port = split_address(address, 8080) if address else (LOOPBACK, 0)
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except OSError as error:
        raise LineError(
            f"the console cannot listen on {address}: {error.strerror}. Choose another address."
        ) from error
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _url(settings: Settings, listener: socket.socket) -> str:
    scheme = "https" if settings.console.certificate else "http"
    return f"{scheme}://{join_address(*listener.getsockname()[:2])}/"


def _serve(settings: Settings, listener: socket.socket, one_off: dict[str, str] | None) -> None:
    from inspector.console.server import serve

    serve(settings, listener, one_off)


def run_console(settings: Settings, address: str | None) -> None:
    output.start_logging(logging.INFO)
    with _listen(address or settings.console.address) as listener:
        logging.info("The console is at %s", _url(settings, listener))
        if not (is_loopback(listener.getsockname()[0]) or settings.console.certificate):
            logging.warning("Passwords cross the network in the clear. Set console.certificate.")
        _serve(settings, listener, None)


@contextmanager
def demo_console(settings: Settings, address: str | None) -> Iterator[None]:
    password = secrets.token_urlsafe(9)
    with _listen(address) as listener:
        process = spawn("console", _serve, settings, listener, {"demo": password}, leaf=False)
        output.aside.print(f"The console is at {_url(settings, listener)}")
    output.aside.print(f"To make changes there, log in as demo with the password {password}")
    try:
        yield
    finally:
        end(process)


def set_user(settings: Settings, name: str, remove: bool) -> None:
    need_extra()
    from inspector.console.users import Users

    password = (
        None if remove else typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    )
    Users(Path(settings.records.folder)).set_password(name, password)
    output.out.print(f"{name} {'can no longer' if remove else 'can'} log in.")
