"""Image files in and out."""

from inspector.images.bit_depth import assume_bit_depth
from inspector.images.finding import SUFFIXES, NoImages, find_images, printable
from inspector.images.masks import read_mask
from inspector.images.reading import read_grey
from inspector.images.writing import png_bytes, write_image

__all__ = [
    "SUFFIXES",
    "NoImages",
    "assume_bit_depth",
    "find_images",
    "png_bytes",
    "printable",
    "read_grey",
    "read_mask",
    "write_image",
]
