"""The one mask reader and writer. Labels are uint8 (H, W): 0 is background, 255 is void, the rest are object ids."""

from collections.abc import Sequence
from pathlib import Path
from typing import BinaryIO

import numpy as np
from PIL import Image

from vos_core.data.images import open_image
from vos_core.data.limits import MAX_OBJECTS
from vos_core.data.png import plain_indices, plain_png
from vos_core.errors import InputError

VOID = 255
# The DAVIS (PASCAL VOC) colours, (256, 3): an id's bits go in turn to red, green and blue, from the top bit down.
PALETTE = np.array(
    [
        [sum((label >> (3 * k + channel) & 1) << (7 - k) for k in range(3)) for channel in range(3)]
        for label in range(256)
    ],
    dtype=np.uint8,
)

# A mask without a palette is first read as "values": a grey level, or _COLOUR + 0xRRGGBB.
_WHITE = 255
_COLOUR = 1 << 24
_DAVIS_IDS = {_COLOUR + int.from_bytes(colour.tobytes()): label for label, colour in enumerate(PALETTE) if label}


def write_mask(path: Path | str | BinaryIO, labels: np.ndarray) -> None:
    if labels.dtype != np.uint8 and not 0 <= labels.min() <= labels.max() <= VOID:
        raise ValueError(f"{path}: labels from {labels.min()} to {labels.max()} do not fit in a byte")
    write = Path(path).write_bytes if isinstance(path, Path | str) else path.write
    write(plain_png(labels, PALETTE.tobytes()))


def read_labels(path: Path, threshold: int | None = None) -> np.ndarray:
    """The labels of a mask that stands alone."""
    return MaskReader([path], threshold).read(path)


def values_in(pixels: np.ndarray) -> list[int]:
    """The distinct values, sorted. Masks are long runs, so looking only where the value changes is much faster."""
    flat = pixels.ravel()
    return sorted({int(flat[-1]), *flat[np.flatnonzero(flat[1:] != flat[:-1])].tolist()})


def objects_in(labels: np.ndarray) -> list[int]:
    return [label for label in values_in(labels) if label not in (0, VOID)]


class MaskReader:
    """Reads one video's masks, given in order, so that a grey level or a colour is the same object in all of them.

    A value's meaning is settled by the first mask that shows it, so no mask's labels depend on a later mask.
    A reader of predictions takes its colours from the reader of the `truth`.
    """

    def __init__(self, paths: Sequence[Path], threshold: int | None = None, truth: "MaskReader | None" = None) -> None:
        self.paths, self.threshold, self.truth = paths, threshold, truth
        self._learned: tuple[dict[int, int], int] = ({0: 0}, 0)  # replaced whole, so that threads can share a reader

    def read(self, path: Path) -> np.ndarray:
        pixels, values = _decode(path, self.threshold)
        if values is None:
            return pixels
        ids = self._learn(values)
        labels = np.array([ids[value] for value in values], dtype=np.uint8)
        if len(set(labels[labels != VOID])) < np.count_nonzero(labels != VOID):
            raise InputError(
                f"{path}: holds object ids beside 255, which an earlier mask uses for the object. "
                "Save the video's masks as palette PNGs, where 255 is always void."
            )
        if pixels.dtype != np.uint8:
            return labels[np.searchsorted(values, pixels)]
        table = np.zeros(256, np.uint8)
        table[values] = labels
        return table.take(pixels)

    def _learn(self, wanted: list[int]) -> dict[int, int]:
        """Value -> id, from as few of the first masks as show all the wanted values."""
        ids, seen = self._learned
        while seen < len(self.paths) and not ids.keys() >= set(wanted):
            path = self.paths[seen]
            ids, seen = self._extend(ids, _decode(path, self.threshold)[1] or [], path), seen + 1
            self._learned = ids, seen
        return ids

    def _extend(self, known: dict[int, int], values: list[int], path: Path) -> dict[int, int]:
        ids = known | {value: value for value in values if value < _WHITE}
        for value in values:
            label = _DAVIS_IDS.get(value)
            if label and (self.truth or label == VOID or label not in ids.values()) and not self._from_truth(value):
                ids.setdefault(value, label)
        if _WHITE in values and any(0 < value < _WHITE or value in _DAVIS_IDS for value in ids):
            ids.setdefault(_WHITE, VOID)  # beside numbered objects, 255 is void
        for value in values:
            if value not in ids:
                ids[value] = self._from_truth(value) or self._free_id(value, ids, path)
        return ids

    def _from_truth(self, value: int) -> int | None:
        label = self.truth._learn([value]).get(value) if self.truth else None
        return None if label == VOID else label

    def _free_id(self, value: int, ids: dict[int, int], path: Path) -> int:
        if self.truth and value != _WHITE:
            raise InputError(
                f"{path}: colour #{value - _COLOUR:06x} is in neither the truth nor the DAVIS palette, so it names "
                "no object. Save the masks as palette PNGs with the truth's ids."
            )
        if free := set(range(1, MAX_OBJECTS + 1)) - set(ids.values()):
            return min(free)
        raise InputError(f"{path}: the video has more than {MAX_OBJECTS} objects, which is the limit. Split them up.")


def _decode(path: Path, threshold: int | None) -> tuple[np.ndarray, list[int] | None]:
    """The pixels, with their distinct values; or with None, where they are labels already."""
    if (plain := plain_indices(path)) and not _is_grey(plain[1]):
        return plain[0], None
    with open_image(path) as image:
        if image.mode == "1" or (image.mode == "P" and not _stores_grey_image(image, threshold)):
            return np.array(image, dtype=np.uint8), None
        lossy = image.format == "JPEG"
        pixels = _numbers(image, path, threshold) if image.mode[0] in "IF" else _channels(image)
    if threshold is not None:
        brightest = pixels.max(axis=2) if pixels.ndim == 3 else pixels
        return (brightest >= threshold).astype(np.uint8), None
    if pixels.ndim == 3:
        pixels = _pack_colours(pixels)
    values = values_in(pixels)
    if _has_soft_edges(pixels, values, lossy):
        raise InputError(
            f"{path}: {len(values)} grey levels or colours, most of them along edges, as anti-aliasing or JPEG "
            "compression leaves them. For one object set `threshold: 128` (--threshold 128); for several, export "
            "palette PNGs without smoothing."
        )
    return pixels, values


def _is_grey(palette: bytes) -> bool:
    return palette[0::3] == palette[1::3] == palette[2::3]


def _stores_grey_image(image: Image.Image, threshold: int | None) -> bool:
    """Whether a palette's indices are no object ids. A few greys may stand for objects, unless they smooth edges."""
    if not _is_grey(palette := bytes(image.getpalette() or [])):
        return False
    if len(set(palette)) > 16 or (threshold is not None and max(palette, default=0) >= threshold):
        return True
    grey = _channels(image.convert("LA"))
    return VOID not in np.asarray(image) and _has_soft_edges(grey, values_in(grey), lossy=False)


def _numbers(image: Image.Image, path: Path, threshold: int | None) -> np.ndarray:
    """A 16-bit, 32-bit or floating-point image as bytes."""
    pixels = np.asarray(image)
    if pixels.max() > 255 and threshold is not None:
        return (pixels // 256).clip(0, 255).astype(np.uint8)
    pixels = np.where(pixels == 65535, _WHITE, pixels)
    if (unfit := pixels[pixels != pixels.clip(0, 255).round()]).size:
        raise InputError(
            f"{path}: holds the value {unfit.max()}, but object ids are whole numbers up to {MAX_OBJECTS}. "
            "Renumber the objects; or for one soft-edged object, set `threshold: 128` (--threshold 128)."
        )
    return pixels.astype(np.uint8)


def _channels(image: Image.Image) -> np.ndarray:
    """(H, W) grey or (H, W, 3) colour, with what is transparent as background."""
    if image.mode in ("L", "RGB"):
        return np.asarray(image)
    rgba = np.asarray(image.convert("RGBA"))
    colour, alpha = rgba[..., :3], rgba[..., 3]
    if alpha.any() or (colour == colour[0, 0]).all():  # else a picture whose writer left alpha at zero
        colour = colour * (alpha > 0)[..., None]
    if not colour.any() and alpha.min() < alpha.max():  # black paint on a transparent canvas
        return alpha
    return colour[..., 0] if image.mode == "LA" else colour


def _pack_colours(rgb: np.ndarray) -> np.ndarray:
    red, green, blue = np.moveaxis(rgb.astype(np.int32), 2, 0)
    is_grey = (red == green) & (green == blue) & ((red == 0) | (red % 64 != 0))  # DAVIS has greys 64, 128 and 192
    return np.where(is_grey, red, _COLOUR + (red << 16) + (green << 8) + blue)


def _has_soft_edges(pixels: np.ndarray, values: list[int], lossy: bool) -> bool:
    """Objects fill areas; the values that smoothing adds lie in lines and specks."""
    unusual = [value for value in values if value not in (0, _WHITE) and (_WHITE in values or value not in _DAVIS_IDS)]
    if not unusual or lossy:
        return bool(unusual)
    index = pixels if pixels.dtype == np.uint8 else np.searchsorted(values, pixels)
    where = unusual if pixels.dtype == np.uint8 else np.searchsorted(values, unusual)
    corner = index[:-1, :-1]
    filled = corner[(corner == index[1:, :-1]) & (corner == index[:-1, 1:]) & (corner > 0)]
    inside, area = (np.bincount(part, minlength=256 + len(values))[where] for part in (filled, index[index > 0]))
    thin = np.array(unusual)[5 * inside < area]  # a 2x2 object has a quarter of its pixels inside
    rim_of_white = _WHITE in values and bool((thin >= 32).any())
    return 2 * len(thin) > len(unusual) and (len(thin) >= 4 or rim_of_white)
