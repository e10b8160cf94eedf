"""Pixels as image files."""

import struct
from pathlib import Path

import numpy as np
from isal import isal_zlib
from PIL import Image as Pillow

from inspector.runtime.arrays import Image
from inspector.runtime.errors import writing

_PNG_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_GREY, _FILTER_UP = 0, 2
_WINDOW_BITS = 9  # the least: in a sensor's noise, distant matches are chance and cost bits
_CHUNK_PX = 1 << 19  # stays in the cache


def png_bytes(pixels: Image) -> bytes:
    """For 8-bit grey pixels. ISA-L deflates them in under a third of the time of OpenCV's PNG
    writer, and along the grain the row above predicts best.
    """
    assert pixels.dtype == np.uint8
    (rows, columns), deflater = pixels.shape, isal_zlib.compressobj(1, wbits=_WINDOW_BITS)
    parts = [_PNG_SIGNATURE, *_chunk(b"IHDR", struct.pack(">IIBBxxx", columns, rows, 8, _GREY))]
    step, above = _CHUNK_PX // columns + 1, np.zeros(columns, np.uint8)
    filtered = np.full((min(step, rows), 1 + columns), _FILTER_UP, np.uint8)
    for top in range(0, rows, step):
        some = pixels[top : top + step]
        np.subtract(some[0], above, out=filtered[0, 1:])
        np.subtract(some[1:], some[:-1], out=filtered[1 : len(some), 1:])
        above = some[-1]
        if deflated := deflater.compress(filtered[: len(some)].data):
            parts += _chunk(b"IDAT", deflated)
    return b"".join([*parts, *_chunk(b"IDAT", deflater.flush()), *_chunk(b"IEND", b"")])


def _chunk(kind: bytes, content: bytes) -> list[bytes]:
    check = isal_zlib.crc32(content, isal_zlib.crc32(kind))
    return [struct.pack(">I4s", len(content), kind), content, struct.pack(">I", check)]


def write_image(path: Path, pixels: Image) -> None:
    """Write grey or RGB pixels in the format that the suffix names."""
    with writing(path):
        path.parent.mkdir(parents=True, exist_ok=True)
        Pillow.fromarray(pixels).save(path, compress_level=1, quality=88)
