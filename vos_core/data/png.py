"""A short cut for the usual mask file. Decoding is most of the time that scoring takes."""

import struct
import zlib
from pathlib import Path

import numpy as np

from vos_core.data.limits import MAX_SIDE

_START = b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR"
_EIGHT_BIT_PALETTE = bytes([8, 3, 0, 0, 0])  # and not interlaced


def plain_indices(path: Path) -> tuple[np.ndarray, bytes] | None:
    """Indices and palette of a sound, unfiltered, 8-bit palette PNG. None leaves any other file to Pillow."""
    try:
        content = path.read_bytes()
        width, height, kind = struct.unpack_from(">II5s", content, len(_START))
        if not content.startswith(_START) or kind != _EIGHT_BIT_PALETTE or not 0 < max(width, height) <= MAX_SIDE:
            return None
        chunks = _chunks(content)
        stream = zlib.decompressobj()
        rows = np.frombuffer(stream.decompress(b"".join(chunks[b"IDAT"]), height * (width + 1) + 1), np.uint8)
        rows = rows.reshape(height, width + 1)  # each row starts with its filter's number
        is_plain = stream.eof and not rows[:, 0].any() and b"eXIf" not in chunks
        return (rows[:, 1:].copy(), chunks[b"PLTE"][0]) if is_plain else None
    except (OSError, KeyError, ValueError, struct.error, zlib.error):
        return None


def _chunks(content: bytes) -> dict[bytes, list[bytes]]:
    chunks: dict[bytes, list[bytes]] = {}
    position = 8
    while b"IEND" not in chunks:
        length, name = struct.unpack_from(">I4s", content, position)
        chunks.setdefault(name, []).append(content[position + 8 : position + 8 + length])
        position += length + 12
    return chunks
