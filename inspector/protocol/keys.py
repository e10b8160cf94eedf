"""CURVE keys. The service's folder holds its own pair and allowed/NAME.key for each client; a
client's folder holds its pair and the service's public key.
"""

import shutil
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import zmq
import zmq.auth

from inspector.protocol.requests import check_name
from inspector.runtime.errors import InputError, writing
from inspector.runtime.files import make_folder, scratch_folder, write_whole

_SERVICE, _CLIENT = "service", "client"


class Pair(NamedTuple):
    public: bytes
    secret: bytes


def make_keys(folder: Path, clients: list[str]) -> list[Path]:
    """Add whatever is missing, and never replace a key. Returns the clients' folders."""
    for name in clients:
        check_name(name)
    with writing(folder):
        _make_pair(folder, _SERVICE)
        make_folder(folder / "allowed")
        for name in clients:
            theirs = folder / "clients" / name
            allowed = folder / "allowed" / f"{name}.key"
            if allowed.exists() and not theirs.exists():
                raise InputError(f"{name} has a key already. To replace it, delete {allowed}.")
            if not allowed.exists():  # a revoked key is never let in again
                shutil.rmtree(theirs, ignore_errors=True)
            _make_pair(theirs, _CLIENT)
            write_whole(theirs / f"{_SERVICE}.key", (folder / f"{_SERVICE}.key").read_bytes())
            write_whole(allowed, (theirs / f"{_CLIENT}.key").read_bytes())
    return [folder / "clients" / name for name in clients]


def _make_pair(folder: Path, name: str) -> None:
    make_folder(folder, 0o700)
    if not (folder / f"{name}.key_secret").exists():
        with scratch_folder("keys") as scratch:
            public, secret = map(Path, zmq.auth.create_certificates(scratch, name))
            write_whole(folder / public.name, public.read_bytes())
            write_whole(folder / secret.name, secret.read_bytes(), 0o600)  # last: it marks the pair


def _load(path: Path) -> Pair:
    try:
        public, secret = zmq.auth.load_certificate(path)
        if len(public) != 40 or (path.suffix == ".key_secret" and len(secret or b"") != 40):
            raise ValueError
    except (OSError, ValueError) as error:
        raise InputError(
            f"{path} is missing, unreadable or no key. Name a folder that `inspector keys` made."
        ) from error
    return Pair(public, secret or b"")


def service_pair(folder: Path) -> Pair:
    return _load(folder / f"{_SERVICE}.key_secret")


def secure_client(socket: zmq.Socket[bytes], folder: Path) -> None:
    """The service's own folder serves too, for programs beside it."""
    own = _SERVICE if (folder / f"{_SERVICE}.key_secret").exists() else _CLIENT
    socket.curve_publickey, socket.curve_secretkey = _load(folder / f"{own}.key_secret")
    socket.curve_serverkey = _load(folder / f"{_SERVICE}.key").public


class AllowedClients:
    """Reads the list at each connection, so that adding or revoking a key needs no restart."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def callback(self, domain: str, key: bytes) -> bool:
        for path in (self._folder / f"{_SERVICE}.key", *self._folder.glob("allowed/*.key")):
            with suppress(InputError):
                if _load(path).public == key:
                    return True
        return False
