"""The files from which pylon's emulated cameras read their frames."""

import fcntl
import io
import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import numpy as np
from PIL import Image as Pillow

from inspector.acquisition.rig import FEED_FRAMES
from inspector.arrays import Image
from inspector.config import CameraSettings

_PREFIX = "inspector-feed-"


@contextmanager
def feed_folders(cameras: CameraSettings) -> Iterator[list[Path]]:
    """A folder of BMP files for each camera.

    The files are links to this process's nameless memory, which the kernel frees even after
    SIGKILL. The links that a kill leaves behind are swept up at the next start.
    """
    _sweep()
    blank = io.BytesIO()
    Pillow.new("L", (cameras.width_px, cameras.height_px)).save(blank, "BMP")
    with ExitStack() as stack:
        root = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix=_PREFIX)))
        stack.enter_context(_locked(root))
        folders = [root / f"camera-{camera}" for camera in range(cameras.count)]
        for folder in folders:
            folder.mkdir()
            for frame in range(FEED_FRAMES):
                memory = stack.enter_context(os.fdopen(os.memfd_create("frame"), "wb", 0))
                memory.write(blank.getvalue())
                (folder / f"{frame:02d}.bmp").symlink_to(
                    f"/proc/{os.getpid()}/fd/{memory.fileno()}"
                )
        yield folders


def map_frames(folder: Path, cameras: CameraSettings) -> list[Image]:
    """Writable views of the pixels in one camera's files."""
    shape = (cameras.height_px, cameras.width_px)
    files = [np.memmap(path, np.uint8, "r+") for path in sorted(folder.iterdir())]
    # A BMP ends with its rows, the bottom one first.
    return [file[-shape[0] * shape[1] :].reshape(shape)[::-1] for file in files]


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    descriptor = os.open(folder, os.O_RDONLY | os.O_DIRECTORY | os.O_NOFOLLOW)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        yield
    finally:
        os.close(descriptor)


def _sweep() -> None:
    # A folder is filled only once it is locked, so a filled one that we can lock has no owner.
    for filled in Path(tempfile.gettempdir()).glob(f"{_PREFIX}*/camera-0"):
        with suppress(OSError), _locked(filled.parent):
            shutil.rmtree(filled.parent)
