"""Folders and files that a crash leaves in order."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path


@contextmanager
def locked(folder: Path, wait: bool = False) -> Iterator[None]:
    """If another process has it, waits or raises BlockingIOError."""
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | (0 if wait else fcntl.LOCK_NB))
        yield
    finally:
        os.close(descriptor)


@contextmanager
def scratch_folder(purpose: str) -> Iterator[Path]:
    """A temporary folder. If a kill leaves it behind, the next one for this purpose removes it."""
    prefix = f"inspector-{purpose}-"
    # A folder is filled only once it is locked, so a filled one that we can lock has no owner.
    for filled in {path.parent for path in Path(tempfile.gettempdir()).glob(f"{prefix}*/*")}:
        with suppress(OSError), locked(filled):
            shutil.rmtree(filled)
    with tempfile.TemporaryDirectory(prefix=prefix) as folder, locked(Path(folder)):
        (inside := Path(folder, purpose)).mkdir()
        yield inside


def write_whole(path: Path, content: bytes, mode: int = 0o666, durable: bool = True) -> None:
    """Readers find the old file or the new, never a part. `durable`: after a power cut too."""
    path.parent.mkdir(parents=True, exist_ok=True)
    draft = path.with_name(f".{path.name}.draft")
    try:
        draft.touch(mode)
        with draft.open("wb") as file:
            file.write(content)
            file.flush()
            if durable:
                os.fsync(file.fileno())
        draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise
