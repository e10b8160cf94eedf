"""Image files in and out."""

import logging
import os
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps, UnidentifiedImageError

from inspector.arrays import Image
from inspector.errors import InputError

log = logging.getLogger(__name__)

SUFFIXES = {".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff"}
MAX_PIXELS = 250_000_000  # twelve full boards
_FORMATS = ("PNG", "JPEG", "BMP", "TIFF")
_MONO12_TOP = 4095

Pillow.MAX_IMAGE_PIXELS = None  # MAX_PIXELS is checked instead, also before decoding
warnings.filterwarnings("ignore", module="PIL")


def find_images(paths: Iterable[Path]) -> Iterator[Path | InputError]:
    """Named files as they are, and the images below each folder, in name order."""
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on an overlong name)
            yield path
            continue
        found = list(_walk(path, set()))
        yield from found or [InputError(f"{path} holds no PNG, JPEG, BMP or TIFF file. Add some.")]


def _walk(folder: Path, seen: set[Path]) -> Iterator[Path | InputError]:
    seen.add(folder.resolve())
    try:
        # Hidden names are the file managers' own, such as macOS's "._board.png".
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except OSError as error:
        yield InputError(f"{folder}: {error.strerror}. Check its permissions.")
        return
    for entry in entries:
        if entry.is_dir():
            if entry.resolve() not in seen:
                yield from _walk(entry, seen)
        elif entry.suffix.lower() in SUFFIXES:
            yield entry


def read_grey(path: Path | str) -> Image:
    """The file's pixels as 8-bit grey, the way up that a viewer shows them."""
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"{path}: no such file. Check the path.")
    try:
        # Given a path, Pillow maps the file: it then misreads turned TIFFs, and a file that is
        # overwritten meanwhile kills the process.
        with Path(path).open("rb") as file, Pillow.open(file, formats=_FORMATS) as picture:
            if picture.width * picture.height > MAX_PIXELS:
                raise InputError(
                    f"{path}: {picture.width} x {picture.height} px is too large; the limit is "
                    f"{MAX_PIXELS // 10**6} megapixels. Cut it into single boards or scale it down."
                )
            if picture.format == "TIFF" and getattr(picture, "is_animated", False):
                raise InputError(f"{path} has several pages. Save each board as its own file.")
            if picture.mode in ("F", "I"):
                raise InputError(f"{path} has 32-bit or signed pixels. Save it with 8 or 16 bits.")
            ImageOps.exif_transpose(picture, in_place=True)
            return _to_grey(picture, path)
    except UnidentifiedImageError as error:
        raise InputError(
            f"{path} is not a readable PNG, JPEG, BMP or TIFF image. Save or copy it again."
        ) from error
    except PermissionError as error:
        raise InputError(f"{path}: {error.strerror}. Check its permissions.") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise InputError(f"{path} is truncated or damaged ({error}). Copy it again.") from error


def _to_grey(picture: Pillow.Image, path: Path | str) -> Image:
    if picture.mode.startswith("I;16"):
        deep = np.asarray(picture)
        if twelve := deep.max() <= _MONO12_TOP:  # cameras store 12 bits at the low end of 16
            log.warning("%s has no value over %d, so it is read as 12-bit", path, _MONO12_TOP)
        return np.asarray(deep >> (4 if twelve else 8), np.uint8)
    if picture.has_transparency_data:
        grey, alpha = np.moveaxis(np.asarray(picture.convert("RGBA").convert("LA")), 2, 0)
        return np.where(alpha > 0, grey, np.uint8(0))  # what is cut away is belt
    return np.asarray(picture if picture.mode == "L" else picture.convert("L"))


def png_bytes(pixels: Image) -> bytes:
    """For grey pixels. On noisy ones OpenCV's defaults are four times as fast as Pillow's best."""
    return cv2.imencode(".png", pixels)[1].tobytes()


def write_image(path: Path, pixels: Image) -> None:
    """Write grey or RGB pixels in the format that the suffix names."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        Pillow.fromarray(pixels).save(path, compress_level=1, quality=88)
    except OSError as error:
        raise InputError(f"cannot write {path}: {error.strerror}. Use another folder.") from error


def printable(path: Path) -> str:
    """The path as text that JSON can hold, also where its bytes are not UTF-8."""
    return os.fsencode(path).decode(errors="backslashreplace")
