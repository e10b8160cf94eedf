"""Image files in and out."""

from inspector.runtime.images.bit_depth import assume_bit_depth
from inspector.runtime.images.listing import SUFFIXES, NoImages, find_images, printable
from inspector.runtime.images.masks import read_mask
from inspector.runtime.images.reading import image_shape, read_grey
from inspector.runtime.images.writing import png_bytes, write_image

__all__ = [
    "SUFFIXES",
    "NoImages",
    "assume_bit_depth",
    "find_images",
    "image_shape",
    "png_bytes",
    "printable",
    "read_grey",
    "read_mask",
    "write_image",
]
