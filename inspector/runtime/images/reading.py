"""An image file as the 8-bit grey that a camera on the line would give."""

from pathlib import Path

import cv2
import numpy as np
from PIL import Image as Pillow
from PIL import ImageOps
from PIL.ExifTags import Base as Tag
from PIL.ImageFile import ImageFile
from PIL.TiffImagePlugin import TiffImageFile

from inspector.runtime.arrays import Image
from inspector.runtime.errors import InputError
from inspector.runtime.images.bit_depth import to_8_bits
from inspector.runtime.images.opening import open_picture

_WHITE_IS_ZERO = 0  # a TIFF's PhotometricInterpretation
_SEPARATE_PLANES = 2  # its PlanarConfiguration
_BLOCK_ROWS = 32


def read_grey(path: Path | str, bit_depth: int | None = None) -> Image:
    """The file's pixels as 8-bit grey, the way up that a viewer shows them.

    `bit_depth` says how many of a 16-bit file's bits the camera used.
    """
    with open_picture(path) as picture:
        if picture.mode == "F" or (picture.mode == "I" and picture.format != "PPM"):
            raise InputError(f"{path} has 32-bit or signed pixels. Save it with 8 or 16 bits.")
        if (white := _stated_white(picture)) > 255:
            return _deep_grey(picture, white, bit_depth, path)
        if (picture.format, picture.mode) == ("BMP", "L"):
            return _decoded_in_place(picture)
        ImageOps.exif_transpose(picture, in_place=True)
        if picture.has_transparency_data:
            return _cut_away(np.asarray(picture.convert("RGBA").convert("L")), picture)
        return np.asarray(picture if picture.mode == "L" else picture.convert("L"))


def image_shape(path: Path | str) -> tuple[int, int]:
    """The rows and columns that `read_grey` would give, mostly from the header alone."""
    with open_picture(path) as picture:
        # Pillow has turned a TIFF's size already.
        turned = picture.format != "TIFF" and picture.getexif().get(Tag.Orientation, 1) > 4
        return picture.size if turned else (picture.height, picture.width)


def _decoded_in_place(picture: ImageFile) -> Image:
    """Pillow hands its own pixels over in two copies, which take as long as reading a BMP."""
    pixels = np.empty(picture.size[::-1], np.uint8)
    picture.im = Pillow.fromarray(pixels).im
    picture.decodermaxblock = _BLOCK_ROWS * -(-picture.width // 4) * 4  # no row is left half read
    picture.load()
    pixels.flags.writeable = False
    return pixels


def _stated_white(picture: ImageFile) -> int:
    """The top value that the file's header allows. Pillow's mode does not tell it for colour."""
    if isinstance(picture, TiffImageFile):
        return int(2 ** picture.tag_v2.get(Tag.BitsPerSample, (1,))[0] - 1)
    if picture.format in ("PNG", "PPM") and picture.tile:
        layout = picture.tile[0].args
        if isinstance(layout, tuple):
            return int(layout[-1])  # a PGM's or PPM's own maximum
        if ";16" in str(layout):
            return 2**16 - 1
    return 255


def _deep_grey(picture: ImageFile, white: int, bit_depth: int | None, path: Path | str) -> Image:
    tags = picture.tag_v2 if isinstance(picture, TiffImageFile) else dict[int, int]()
    if picture.mode.startswith("I;16"):
        ImageOps.exif_transpose(picture, in_place=True)
        grey = to_8_bits(np.asarray(picture), white, bit_depth, path)
        # Pillow inverts such files only up to 8 bits.
        return ~grey if tags.get(Tag.PhotometricInterpretation) == _WHITE_IS_ZERO else grey
    if picture.mode == "CMYK" or tags.get(Tag.PlanarConfiguration) == _SEPARATE_PLANES:
        raise InputError(  # OpenCV would scramble the colours, in silence
            f"{path} has 16-bit CMYK or separate colour planes. Save it as grey or as plain RGB."
        )
    colour = to_8_bits(_deep_colours(picture, path), white, bit_depth, path)
    grey = np.asarray(Pillow.fromarray(colour).convert("L"))
    if picture.has_transparency_data:
        ImageOps.exif_transpose(picture, in_place=True)
        return _cut_away(grey, picture)
    return grey


def _deep_colours(picture: ImageFile, path: Path | str) -> Image:
    """Through OpenCV, since Pillow keeps only each sample's upper byte."""
    page = picture.tell()
    flags = cv2.IMREAD_ANYDEPTH | cv2.IMREAD_COLOR_RGB
    _, pages = cv2.imdecodemulti(np.fromfile(path, np.uint8), flags, range=(page, page + 1))
    if not pages:
        raise ValueError("its pixels cannot be decoded")
    return pages[0]


def _cut_away(grey: Image, picture: Pillow.Image) -> Image:
    """What is wholly transparent is belt."""
    alpha = np.asarray(picture.convert("RGBA").getchannel("A"))
    return np.where(alpha > 0, grey, np.uint8(0))
