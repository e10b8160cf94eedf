"""`inspector console` and `inspector user`"""

import logging
import secrets
import socket
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from importlib.util import find_spec
from pathlib import Path

import typer

from inspector.cli import output
from inspector.config import Settings
from inspector.console.listener import listen, url
from inspector.protocol.addresses import is_loopback
from inspector.runtime.errors import InputError
from inspector.runtime.processes import SPAWN, end, spawn
lazy from inspector.console.server import serve
lazy from inspector.console.users import Users

_EXTRA = ("argon2", "fastapi", "itsdangerous", "python_multipart", "uvicorn")
_MOST_LOADING_S = 5.0


def is_installed() -> bool:
    return all(map(find_spec, _EXTRA))


def need_extra() -> None:
    if not is_installed():
        raise InputError(
            "the console is not installed. Add its extra: pip install '.[console]' in the "
            "checkout, or with the wheel's path for the dot."
        )


def _serve(
    settings: Settings,
    listener: socket.socket,
    one_off: dict[str, str] | None,
    training_steps: int | None = None,
    on_loaded: Callable[[], None] = lambda: None,
) -> None:
    serve(settings, listener, one_off, training_steps, on_loaded)


def run_console(settings: Settings, address: str | None, training_steps: int | None) -> None:
    output.start_logging(logging.INFO)
    need_extra()
    with listen(address or settings.console.address) as listener:
        logging.info("The console is at %s", url(settings, listener))
        if not (is_loopback(listener.getsockname()[0]) or settings.console.certificate):
            logging.warning("Passwords cross the network in the clear. Set console.certificate.")
        _serve(settings, listener, None, training_steps)


@contextmanager
def demo_console(settings: Settings, address: str | None) -> Iterator[Callable[[], object]]:
    """Gives a function that waits until the console has loaded, or died."""
    need_extra()
    password = secrets.token_urlsafe(9)
    with listen(address) as listener:
        loaded, loading = SPAWN.Pipe(duplex=False)
        arguments = settings, listener, {"demo": password}, None, loading.close
        with loading:
            process = spawn("console", _serve, *arguments, leaf=False)
        output.aside.print(f"The console is at {url(settings, listener)}")
    output.aside.print(f"To make changes there, log in as demo with the password {password}")
    try:
        with loaded:
            yield lambda: loaded.poll(_MOST_LOADING_S)
    finally:
        end(process)


def set_user(settings: Settings, name: str, remove: bool) -> None:
    need_extra()
    password = None
    if not remove:
        password = typer.prompt("Password", hide_input=True, confirmation_prompt=True)
    Users(Path(settings.records.folder)).set_password(name, password)
    output.out.print(f"{name} {'can no longer' if remove else 'can'} log in.")
