"""A quick writer of PNG files. Pillow tries every filter on every row, at six times the cost."""

import struct

import numpy as np
from isal import isal_zlib as zlib
from PIL import Image

SIGNATURE = b"\x89PNG\r\n\x1a\n"
SOFTWARE = "Attention Zoo"  # Marks a picture as our own drawing.
UP = 2  # The filter that stores each row less the one above.


def png_bytes(picture: Image.Image) -> bytes:
    """8-bit RGB."""
    rgb = picture if picture.mode == "RGB" else picture.convert("RGB")
    pixels = np.asarray(rgb).reshape(rgb.height, -1)
    rows = np.empty((rgb.height, 1 + pixels.shape[1]), np.uint8)
    rows[:, 0], rows[0, 1:] = UP, pixels[0]
    np.subtract(pixels[1:], pixels[:-1], out=rows[1:, 1:])
    chunks = (
        _chunk(b"IHDR", struct.pack(">IIBBBBB", *rgb.size, 8, 2, 0, 0, 0)),
        _chunk(b"tEXt", f"Software\0{SOFTWARE}".encode()),
        _chunk(b"IDAT", zlib.compress(rows.data, 1)),
        _chunk(b"IEND", b""),
    )
    return b"".join([SIGNATURE, *chunks])


def is_drawing(picture: Image.Image) -> bool:
    return picture.info.get("Software") == SOFTWARE


def _chunk(kind: bytes, content: bytes) -> bytes:
    checksum = zlib.crc32(content, zlib.crc32(kind))
    return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", checksum)
