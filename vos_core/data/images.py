"""Finding and decoding image files. Pillow, unlike OpenCV, refuses a truncated JPEG and keeps palette indices."""

import os
import re
import struct
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from natsort import natsorted
from PIL import ExifTags, Image, ImageOps, UnidentifiedImageError

from vos_core.data.limits import MAX_SIDE
from vos_core.errors import InputError

if TYPE_CHECKING:
    from vos_core.data.brightness import ValueRange

SUFFIXES = frozenset({"jpg", "jpeg", "png", "bmp", "tif", "tiff", "webp"})
CLUTTER = (".", "__MACOSX", "@eaDir")


def natural(names: Iterable[str]) -> list[str]:
    """2 before 10. The plain sort settles ties such as 1 and 01, which would otherwise follow the disk's order."""
    ordered = sorted(names)
    is_zero_padded = len(set(map(len, ordered))) == 1 and "".join(ordered).isdecimal()
    return ordered if is_zero_padded else natsorted(ordered)  # natsort is slow on a data set's 100,000 names


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not entry.name.startswith(CLUTTER)]
    except FileNotFoundError, NotADirectoryError:
        return []
    except OSError as error:
        raise InputError(f"{folder}: cannot be listed ({error.strerror}). Check its permissions.") from error


def list_folders(folder: Path) -> list[str]:
    return sorted(entry.name for entry in _entries(folder) if entry.is_dir())


def list_images(folder: Path, suffixes: frozenset[str] = SUFFIXES) -> dict[str, Path]:
    """Images by stem, in no order. A folder that does not exist has none."""
    images: dict[str, Path] = {}
    faults = []
    for entry in _entries(folder):
        stem, _, suffix = entry.name.rpartition(".")
        if stem and suffix.lower() in suffixes:
            if stem in images:
                faults.append(f"{entry.path}: {images[stem].name} beside it has the same stem. Keep one of them.")
            images[stem] = folder / entry.name
    if faults:
        raise InputError(*faults)
    return images


def check_size(path: Path, width: int, height: int) -> None:
    if max(width, height) > MAX_SIDE:
        raise InputError(f"{path}: {width}x{height} is past the limit of {MAX_SIDE} pixels a side. Scale it down.")


def size_of(pixels: np.ndarray) -> str:
    return f"{pixels.shape[1]}x{pixels.shape[0]}"


def size_fault(mask: Path | str, size: str, frame_size: str) -> InputError:
    rotated = size.split("x") == frame_size.split("x")[::-1]
    fix = "One is rotated against the other: turn the mask to match." if rotated else "Export it at the frame's size."
    return InputError(f"{mask}: the mask is {size}, but its frame is {frame_size}. {fix}")


@contextmanager
def _refusing_damage(path: Path) -> Iterator[None]:
    try:
        yield
    except FileNotFoundError as error:
        raise InputError(f"{path}: no such file. Check the path.") from error
    except Image.DecompressionBombError as error:
        raise InputError(f"{path}: past the limit of {MAX_SIDE} pixels a side. Scale it down.") from error
    except (OSError, EOFError, SyntaxError, ValueError) as error:  # Pillow raises each of these for damaged files
        raise InputError(f"{path}: not a readable image ({error}). Copy or export it again.") from error


def _frame_pages(path: Path, image: Any) -> Sequence[int]:
    """The pages that are frames. A JPEG's further pictures, a TIFF's previews and an animation's poster are not."""
    if image.format in ("JPEG", "MPO"):
        return [0]
    if image.format == "GIF" and not path.read_bytes().rstrip(b"\0").endswith(b"\0;"):  # it states no length
        raise OSError("it is cut short")
    try:
        if image.format == "TIFF":
            return _tiff_pages(path, image)
        return range(1 if image.info.get("default_image") else 0, getattr(image, "n_frames", 1))
    except (TypeError, IndexError, struct.error) as error:  # a page's header is cut off
        raise OSError("it is cut short") from error


def _tiff_pages(path: Path, image: Any) -> list[int]:
    description = str(image.tag_v2.get(ExifTags.Base.ImageDescription))
    imagej = {name: int(number) for name, number in re.findall(r"^(images|channels)=(\d+)$", description, re.M)}
    if imagej.get("images", 1) > image.n_frames or (imagej.get("channels", 1) > 1 and image.n_frames > 1):
        raise InputError(f"{path}: an ImageJ stack whose pages are not its frames. Save it as an image sequence.")
    pages = [0]
    for page in range(1, image.n_frames):
        image.seek(page)
        is_preview = image.tag_v2.get(ExifTags.Base.NewSubfileType, 0) & 1
        if not is_preview:
            pages.append(page)
    image.seek(0)
    return pages


def _refuse_stack(path: Path, pages: int) -> None:
    if pages > 1:
        raise InputError(
            f"{path}: holds {pages} frames, where one image is expected. Save each as a file of its own; "
            "or, if it is the video for `vos segment`, give this file in place of its folder."
        )


@contextmanager
def open_image(path: Path) -> Iterator[Image.Image]:
    """The decoded image, turned upright as a viewer shows it. Its size is checked from the header, before decoding."""
    with _refusing_damage(path), Image.open(path) as image:
        check_size(path, *image.size)
        _refuse_stack(path, len(_frame_pages(path, image)))
        ImageOps.exif_transpose(image, in_place=True)
        yield image


@contextmanager
def open_pages(path: Path) -> Iterator[tuple[int, Callable[[int], np.ndarray]]]:
    """How many frames an image file holds, and a function that reads one as `read_pixels` does."""
    with _refusing_damage(path):
        try:
            image = Image.open(path)
        except UnidentifiedImageError:
            with path.open("rb") as file:
                if file.read(2) not in (b"II", b"MM"):  # as a TIFF starts
                    raise
            import cv2  # Pillow does not open TIFFs of doubles, or of floats in colour

            yield cv2.imcount(str(path)), partial(_read_with_opencv, path)
            return
        with image:
            pages = _frame_pages(path, image)
            yield len(pages), lambda index: _read_page(path, image, pages[index])


def read_pixels(path: Path) -> np.ndarray:
    """uint8 RGB; or, from a file of more than 8 bits, its own numbers, (H, W) or (H, W, 3)."""
    with open_pages(path) as (count, read):
        _refuse_stack(path, count)
        return read(0)


def _read_page(path: Path, image: Image.Image, page: int) -> np.ndarray:
    image.seek(page)
    check_size(path, *image.size)
    if _has_deep_colour(image):
        return _read_with_opencv(path, page)
    if image.getexif().get(ExifTags.Base.Orientation, 1) != 1:
        image = ImageOps.exif_transpose(image)
    if image.mode[0] in "IF":
        pixels = np.asarray(image)
        return pixels.astype(pixels.dtype.newbyteorder("="))
    return np.array(image if image.mode == "RGB" else image.convert("RGB"))


def _has_deep_colour(image: Any) -> bool:
    """Pillow would keep only the high byte of each channel."""
    if image.mode[0] in "IF":
        return False
    if image.format == "TIFF":
        return max(image.tag_v2.get(ExifTags.Base.BitsPerSample, [1])) > 8
    return image.format == "PNG" and any(";16" in tile[3] for tile in image.tile)


def _read_with_opencv(path: Path, page: int) -> np.ndarray:
    import cv2  # slow to import, and scoring never needs it

    _, found = cv2.imreadmulti(str(path), page, 1, flags=cv2.IMREAD_ANYDEPTH | cv2.IMREAD_ANYCOLOR)
    if not found or found[0].dtype == np.uint8:
        raise OSError("it is damaged, or of an unusual kind")
    check_size(path, found[0].shape[1], found[0].shape[0])
    return found[0][..., 2::-1] if found[0].ndim == 3 else found[0]


def read_image(path: Path) -> np.ndarray:
    """An image that stands alone, as uint8 RGB, (H, W, 3)."""
    return FrameReader([path]).read(0)


class FrameReader:
    """Reads one video's frames, so that a value is the same brightness in all of them."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.paths = paths

    def read(self, index: int) -> np.ndarray:
        """uint8 RGB, (H, W, 3)."""
        pixels = read_pixels(self.paths[index])
        if pixels.dtype == np.uint8:
            return pixels
        values, eight_bit_frames = self._measured
        if eight_bit_frames and (values.black, values.white) != (0, 65535):  # only that range agrees with 8 bits
            raise InputError(
                f"{eight_bit_frames[0]}: has 8 bits, but other frames of its video have more. Export them all alike."
            )
        return values.to_rgb(pixels)

    def describe_range(self) -> str:
        """The values that are read as black and white; empty for 8-bit frames."""
        return "" if read_pixels(self.paths[0]).dtype == np.uint8 else str(self._measured[0])

    @cached_property
    def _measured(self) -> tuple[ValueRange, list[Path]]:
        from vos_core.data.brightness import measure_range  # imports OpenCV

        eight_bit_frames = []

        def deep_frames() -> Iterator[np.ndarray]:
            for path in self.paths:
                with suppress(InputError):  # a damaged frame is refused when it is asked for
                    if (pixels := read_pixels(path)).dtype == np.uint8:
                        eight_bit_frames.append(path)
                    else:
                        yield pixels

        return measure_range(deep_frames()), eight_bit_frames
