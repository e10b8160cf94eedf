"""Who may change things. There is nobody until `inspector user` adds someone."""

import json
import re
import secrets
import threading
import time
from collections import deque
from pathlib import Path
from typing import NamedTuple

from argon2 import PasswordHasher
from argon2.exceptions import InvalidHashError, VerificationError

from inspector.runtime.errors import InputError, writing
from inspector.runtime.files import write_whole

SESSION_S = 12 * 3600
_LEAST_PASSWORD = 10
_FAILURES, _FAILURES_WITHIN_S = 10, 60.0  # for each address
_PROXY_FAILURES = 50  # for all behind it together, since an address can be made up
_HASHER = PasswordHasher()


class Visitor(NamedTuple):
    address: str
    by_proxy: bool = False


class TooManyTries(Exception):
    pass


class Users:
    def __init__(self, records: Path, one_off: dict[str, str] | None = None) -> None:
        """`one_off` passwords last for this process only."""
        self._file = records / "users.json"
        self._one_off = {name: _HASHER.hash(word) for name, word in (one_off or {}).items()}
        self._sessions: dict[str, tuple[str, str, float]] = {}
        self._failures: deque[tuple[Visitor, float]] = deque(maxlen=1000)
        self._checking = threading.Lock()  # a check takes 64 MB and a core

    def _stored(self) -> dict[str, str]:
        try:
            stored = json.loads(self._file.read_bytes())
            if stored["format"] != 1:
                raise ValueError("it is from a newer release")
            return dict(stored["users"])
        except FileNotFoundError:
            return {}
        except (OSError, ValueError, KeyError, TypeError) as error:
            raise InputError(
                f"cannot read {self._file}: {error}. It must belong to the console's user; if it "
                "is damaged, delete it and add the users again."
            ) from error

    @property
    def hashes(self) -> dict[str, str]:
        return self._stored() | self._one_off

    def set_password(self, name: str, password: str | None) -> None:
        """None removes the user. Either way, that user's sessions end."""
        users = self._stored()
        if password is None:
            if users.pop(name, None) is None:
                raise InputError(f"there is no user {name!r}. There are: {', '.join(users)}.")
        elif not re.fullmatch(r"\w[\w .@-]{0,39}", name):
            raise InputError(f"{name!r} cannot name a user. Use up to 40 letters and digits.")
        elif len(password) < _LEAST_PASSWORD:
            raise InputError(
                f"that password is too short. Use {_LEAST_PASSWORD} or more characters."
            )
        else:
            users[name] = _HASHER.hash(password)
        with writing(self._file, "Run this as the console's user."):
            write_whole(self._file, json.dumps({"format": 1, "users": users}).encode(), 0o600)

    def log_in(self, name: str, password: str, visitor: Visitor) -> str | None:
        """A new session's key."""
        with self._checking:
            now_s = time.monotonic()
            recent = [at for at, at_s in self._failures if now_s - at_s < _FAILURES_WITHIN_S]
            by_proxy = sum(each.by_proxy for each in recent) if visitor.by_proxy else 0
            if recent.count(visitor) >= _FAILURES or by_proxy >= _PROXY_FAILURES:
                raise TooManyTries
            try:
                if (stored := self.hashes.get(name)) is None:
                    _HASHER.hash(password)  # as slow as a check, so that names cannot be guessed
                    raise VerificationError
                _HASHER.verify(stored, password)
            except VerificationError, InvalidHashError:
                self._failures.append((visitor, now_s))
                return None
            live = {key: each for key, each in self._sessions.items() if each[2] > now_s}
            key = secrets.token_urlsafe()
            self._sessions = live | {key: (name, stored, now_s + SESSION_S)}
            return key

    def log_out(self, key: str) -> None:
        self._sessions.pop(key, None)

    def user_of(self, key: str) -> str | None:
        name, stored, end_s = self._sessions.get(key, ("", "", 0.0))
        return name if time.monotonic() < end_s and self.hashes.get(name) == stored else None
