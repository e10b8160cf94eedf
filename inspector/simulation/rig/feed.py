"""The files from which pylon's emulated cameras read their frames."""

import ctypes
import io
import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
from PIL import Image as Pillow

from inspector.acquisition.basler.emulator import FEED_FRAMES
from inspector.config import CameraSettings
from inspector.runtime.arrays import Image
from inspector.runtime.files import scratch_folder

_CLOSE_ON_EXEC = 1


@contextmanager
def feed_folders(cameras: CameraSettings, stations: int = 1) -> Iterator[list[Path]]:
    """A folder of BMP files for each camera.

    The files are links to this process's nameless memory, which the kernel frees even after
    SIGKILL. The links that a kill leaves behind are swept up at the next start.
    """
    blank = io.BytesIO()
    Pillow.new("L", (cameras.width_px, cameras.height_px)).save(blank, "BMP")
    with ExitStack() as stack:
        root = stack.enter_context(scratch_folder("feed"))
        folders = [root / f"camera-{camera}" for camera in range(cameras.count * stations)]
        for folder in folders:
            folder.mkdir()
            for frame in range(FEED_FRAMES):
                memory = stack.enter_context(os.fdopen(_nameless_memory(), "wb", 0))
                memory.write(blank.getvalue())
                (folder / f"{frame:02d}.bmp").symlink_to(
                    f"/proc/{os.getpid()}/fd/{memory.fileno()}"
                )
        yield folders


def _nameless_memory() -> int:
    """Through the C library, since portable builds of Python lack `os.memfd_create`."""
    descriptor = int(ctypes.CDLL(None, use_errno=True).memfd_create(b"frame", _CLOSE_ON_EXEC))
    if descriptor < 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
    return descriptor


def map_frames(folder: Path, cameras: CameraSettings) -> list[Image]:
    """Writable views of the pixels in one camera's files."""
    shape = (cameras.height_px, cameras.width_px)
    files = [np.memmap(path, np.uint8, "r+") for path in sorted(folder.iterdir())]
    # A BMP ends with its rows, the bottom one first.
    return [file[-shape[0] * shape[1] :].reshape(shape)[::-1] for file in files]
