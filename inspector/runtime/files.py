"""Folders and files that a crash leaves in order."""

import errno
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


def sync(path: Path) -> None:
    """Put a file's content, or a folder's list of names, on the disk."""
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    except OSError as error:
        if error.errno not in (errno.EINVAL, errno.ENOTSUP):  # some network shares cannot
            raise
    finally:
        os.close(descriptor)


def sync_tree(folder: Path) -> None:
    for path in (*folder.rglob("*"), folder):
        sync(path)


def make_folder(folder: Path, mode: int = 0o777) -> None:
    """With its parents, so that a power cut leaves them all."""
    missing = [each for each in (folder, *folder.parents) if not each.exists()]
    folder.mkdir(mode, parents=True, exist_ok=True)
    for made in missing:
        sync(made.parent)


def move(source: Path, target: Path) -> None:
    """Rename in one step that outlasts a power cut. Sync the source's content first."""
    source.replace(target)
    for folder in {target.parent, source.parent}:
        sync(folder)


def write_whole(path: Path, content: bytes, mode: int = 0o666, durable: bool = True) -> None:
    """Readers find the old file or the new, never a part. `durable`: after a power cut too."""
    draft = path.with_name(f".{path.name}.draft")
    if durable:
        make_folder(path.parent)
    else:
        path.parent.mkdir(parents=True, exist_ok=True)
    try:
        draft.touch(mode)
        draft.write_bytes(content)
        if durable:
            sync(draft)
            move(draft, path)
        else:
            draft.replace(path)
    except OSError:
        draft.unlink(missing_ok=True)
        raise
