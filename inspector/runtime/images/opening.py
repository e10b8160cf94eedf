"""Open an image file at its one picture, with errors that name the remedy."""

import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import islice
from pathlib import Path

from PIL import Image as Pillow
from PIL import ImageSequence, UnidentifiedImageError
from PIL.ExifTags import Base as Tag
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import TiffImageFile

from inspector.runtime.errors import InputError
from inspector.runtime.images.listing import FORMAT_NAMES

MAX_PIXELS = 250_000_000  # twelve full boards
_FORMATS = ("PNG", "JPEG", "BMP", "PPM", "TIFF", "WEBP")
_MOST_PAGES = 32  # a pyramid that halves the largest image down to one pixel has 17
_REDUCED_OR_MASK = 0b101  # in NewSubfileType
_REDUCED = 2  # in the older SubfileType

Pillow.MAX_IMAGE_PIXELS = None  # MAX_PIXELS is checked instead, also before decoding
warnings.filterwarnings("ignore", module="PIL")


@contextmanager
def open_picture(path: Path | str) -> Iterator[ImageFile]:
    """Not yet decoded. Decode it within the block, where damage becomes an InputError."""
    if not os.path.isfile(path):  # noqa: PTH113
        raise InputError(f"{path}: no such file. Check the path.")
    try:
        # Given a path, Pillow maps the file: it then misreads turned TIFFs, and a file that is
        # overwritten meanwhile kills the process.
        with Path(path).open("rb") as file, Pillow.open(file, formats=_FORMATS) as picture:
            _turn_to_only_page(picture, path)
            if picture.width * picture.height > MAX_PIXELS:
                raise InputError(
                    f"{path}: {picture.width} x {picture.height} px is too large; the limit is "
                    f"{MAX_PIXELS // 10**6} megapixels. Cut it into single boards or scale it down."
                )
            yield picture
    except UnidentifiedImageError as error:
        raise InputError(
            f"{path} is not a readable {FORMAT_NAMES} image. Save it again as one of these."
        ) from error
    except PermissionError as error:
        raise InputError(f"{path}: {error.strerror}. Check its permissions.") from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise InputError(f"{path} is truncated or damaged ({error}). Copy it again.") from error


def _turn_to_only_page(picture: ImageFile, path: Path | str) -> None:
    # A JPEG's further pictures are the camera's previews of its first.
    if picture.format == "MPO" or not getattr(picture, "is_animated", False):
        return
    if isinstance(picture, TiffImageFile):
        pages = islice(ImageSequence.Iterator(picture), _MOST_PAGES)
        thumbnails = [_is_thumbnail(picture) for _ in pages]
        if thumbnails.count(False) == 1 and len(thumbnails) < _MOST_PAGES:
            picture.seek(thumbnails.index(False))
            return
    raise InputError(f"{path} has several pages. Save each board as its own file.")


def _is_thumbnail(page: TiffImageFile) -> bool:
    tags = page.tag_v2
    return bool(
        tags.get(Tag.NewSubfileType, 0) & _REDUCED_OR_MASK or tags.get(Tag.SubfileType) == _REDUCED
    )
