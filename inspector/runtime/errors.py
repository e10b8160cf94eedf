"""Errors that are meant for people: each message names the cause and the remedy."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any


class InputError(Exception):
    """A file, setting or argument cannot be used. Commands exit with status 2."""


class LineError(Exception):
    """The line cannot start or go on. Commands exit with status 1."""


@contextmanager
def writing(path: Path, remedy: str = "Use another folder.") -> Iterator[None]:
    """Within the block, a disk's refusal becomes an InputError."""
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. {remedy}") from error


@contextmanager
def closed_on_error(resource: Any) -> Iterator[None]:
    """For a block that finishes opening something, which stays open only if it succeeds."""
    try:
        yield
    except BaseException:
        resource.close()
        raise
