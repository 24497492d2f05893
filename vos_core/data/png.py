"""The usual mask file, without Pillow: on long runs, zlib-ng inflates over ten times as fast as zlib."""

import struct
from pathlib import Path

import numpy as np
from PIL import Image
from zlib_ng import zlib_ng

from vos_core.data.colours import PALETTE, border_of
from vos_core.data.limits import MAX_SIDE

_SIGNATURE = b"\x89PNG\r\n\x1a\n"
_START = _SIGNATURE + b"\0\0\0\rIHDR"
_EIGHT_BIT_PALETTE = bytes([8, 3, 0, 0, 0])  # and not interlaced
_EIGHT_BIT_GREY = bytes([8, 0, 0, 0, 0])
_LAST_FILTER = 4


def plain_png(indices: np.ndarray, palette: bytes) -> bytes:
    """The file that `plain_indices` reads, from (H, W) indices."""
    height, width = indices.shape
    rows = np.zeros((height, width + 1), np.uint8)
    rows[:, 1:] = indices
    stream = zlib_ng.compressobj(strategy=zlib_ng.Z_RLE)  # as fast as level 1, and a third of the size
    header = struct.pack(">II5s", width, height, _EIGHT_BIT_PALETTE)
    chunks = b"IHDR" + header, b"PLTE" + palette, b"IDAT" + stream.compress(rows.data) + stream.flush(), b"IEND"
    return _SIGNATURE + b"".join(
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib_ng.crc32(chunk)) for chunk in chunks
    )


def plain_indices(path: Path) -> tuple[np.ndarray, bytes] | None:
    """Indices and palette of a sound, unfiltered, opaque, 8-bit palette PNG. None leaves other files to Pillow."""
    rows, palette = _inflated(path, _EIGHT_BIT_PALETTE) or (None, b"")
    return None if rows is None or rows[:, 0].any() else (rows[:, 1:].copy(), palette)


def plain_object(path: Path) -> np.ndarray | None:
    """The boolean mask of one object that is white on black, or has one id in grey or in DAVIS's palette.

    Only the box that may hold it is decoded. None leaves any other file to the reader that knows every form.
    """
    rows, palette = _inflated(path, _EIGHT_BIT_GREY, _EIGHT_BIT_PALETTE) or (None, b"")
    if rows is None or (palette and not palette.startswith(PALETTE[:8].tobytes())) or rows[:, 0].max() > _LAST_FILTER:
        return None
    data, inside = rows[:, 1:], np.zeros((len(rows), rows.shape[1] - 1), bool)
    if not (used_rows := np.flatnonzero(data.max(axis=1))).size:
        return inside
    used_columns = np.flatnonzero(data[used_rows[0] : used_rows[-1] + 1].max(axis=0))
    # A filter looks left and up, so zeros mean black before the box, and after it too if its far edges are black.
    box: tuple[slice, slice] = np.s_[used_rows[0] : used_rows[-1] + 2, used_columns[0] : used_columns[-1] + 2]
    pixels = _unfiltered(rows[box[0], :1], data[box])
    if pixels[-1].any() or pixels[:, -1].any():
        box = np.s_[used_rows[0] :, used_columns[0] :]
        pixels = _unfiltered(rows[box[0], :1], data[box])
    value, inside[box] = pixels.max(), pixels > 0
    is_one_object = np.array_equal(pixels == value, inside[box]) and (value < 255 if palette else value in (1, 255))
    return inside if is_one_object and not border_of(inside).all() else None


def _inflated(path: Path, *kinds: bytes) -> tuple[np.ndarray, bytes] | None:
    """The rows of a sound and opaque file, each led by its filter's number; and any palette."""
    try:
        content = path.read_bytes()
        width, height, kind = struct.unpack_from(">II5s", content, len(_START))
        if (
            not content.startswith(_START)
            or kind not in kinds
            or not 0 < min(width, height) <= max(width, height) <= MAX_SIDE
        ):
            return None
        chunks = _chunks(content)
        stream = zlib_ng.decompressobj()
        rows = np.frombuffer(stream.decompress(b"".join(chunks[b"IDAT"]), height * (width + 1) + 1), np.uint8)
        if not stream.eof or chunks.keys() & {b"eXIf", b"tRNS"}:
            return None
        return rows.reshape(height, width + 1), chunks[b"PLTE"][0] if kind == _EIGHT_BIT_PALETTE else b""
    except OSError, KeyError, ValueError, struct.error, zlib_ng.error:  # type: ignore[misc]  # a wrong stub
        return None


def _unfiltered(filters: np.ndarray, data: np.ndarray) -> np.ndarray:
    """Pillow undoes the filters, from a stream that is stored and not compressed."""
    if not filters.any():
        return data
    stream = zlib_ng.compress(np.hstack([filters, data]).data, 0)
    return np.asarray(Image.frombytes("L", data.shape[::-1], stream, "zip", "L"))


def _chunks(content: bytes) -> dict[bytes, list[bytes]]:
    chunks: dict[bytes, list[bytes]] = {}
    position = len(_SIGNATURE)
    while b"IEND" not in chunks:
        length, name = struct.unpack_from(">I4s", content, position)
        chunks.setdefault(name, []).append(content[position + 8 : position + 8 + length])
        position += length + 12
    return chunks
